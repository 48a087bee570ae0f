#include "sim/sampling/scouts.hpp"

#include <cmath>

#include "sim/sampling/turns.hpp"

namespace warpcast {
namespace {

constexpr std::uint64_t most_size_scouts = 4, blocks_a_size_scout = 64, fewest_spans = 4;
// Warps drift apart over a long loop, which its first turns do not show. So they are left out only to save this much.
constexpr double turns_seconds = 1.5;
constexpr double most_requests_scouted = 300e3, most_line_surprise = 0.05;

Needs needs_of(Study& study, const std::unique_ptr<BlockStream>& stream) {
  return needs_of_block(*stream, {study.trace(), nullptr, study.gpu, study.occupancy, Sieve(8), study.options});
}

BlockNeeds through(const Needs& shorter, std::uint64_t kept, const Needs& longer, std::uint64_t more) {
  BlockNeeds block{.fixed = shorter, .a_turn = longer * (1 / static_cast<double>(more - kept)), .turns = more};
  block.a_turn.add(shorter, -1 / static_cast<double>(more - kept));
  block.fixed.add(block.a_turn, -static_cast<double>(kept));
  return block;
}

// Empty where it would save little, or where shorter loops would fit L1 and the whole ones do not.
std::optional<BlockNeeds> scout_by_proof(Study& study, const Proof& proof) {
  const std::uint64_t middle = study.grid() / 2, more = std::min<std::uint64_t>(proof.spans, 5);
  BlockNeeds block =
      through(needs_of(study, study.with_spans(1)(middle)), 1, needs_of(study, study.with_spans(more)(middle)), more);
  block.turns = proof.spans;
  block.proved = true;
  const Needs expected = block.with(block.turns);
  if (HostTime(expected * static_cast<double>(study.grid())).whole() < turns_seconds) return std::nullopt;
  if (expected[Need::requests] > most_requests_scouted) return block;
  const double lines = needs_of(study, study.trace().open(middle))[Need::lines];
  return std::abs(lines - expected[Need::lines]) <= most_line_surprise * lines ? std::optional(block) : std::nullopt;
}

BlockNeeds scout_by_cutting(Study& study) {
  KernelTrace& trace = study.trace();
  const std::uint64_t count = study.in_order() != nullptr
                                  ? 1
                                  : std::clamp<std::uint64_t>(study.grid() / blocks_a_size_scout, 1, most_size_scouts);
  const double each = 1 / static_cast<double>(count);
  std::vector<std::shared_ptr<const HeldBlock>> blocks;
  Needs whole, part;
  for (std::uint64_t n = 0; n < count; ++n) {
    const std::uint64_t block = scale_to(static_cast<std::uint32_t>(n * 0x9E3779B9),
                                         static_cast<std::uint32_t>(std::min<std::uint64_t>(study.grid(), ~0U)));
    whole.add(
        needs_of(study,
                 stream_of(blocks.emplace_back(std::make_shared<HeldBlock>(hold(*trace.open(block), trace.info()))))),
        each);
  }
  if (study.in_order() != nullptr || HostTime(whole * static_cast<double>(study.grid())).whole() < turns_seconds)
    return {whole};
  std::vector<Turns> loops;
  std::uint64_t turns = 0;
  for (const auto& block : blocks) turns = std::max(turns, loops.emplace_back(*block, *trace.program()).longest());
  if (turns == 0) return {whole};
  const std::uint64_t kept = turns / 8 + 1;
  for (const Turns& own : loops)
    part.add(needs_of(study, stream_of(std::make_shared<HeldBlock>(own.shortened(kept, turns)))), each);
  return through(part, kept, whole, turns);
}

}  // namespace

BlockNeeds scout_blocks(Study& study) {
  if (const Proof* proof = study.proof(); proof != nullptr && proof->spans >= fewest_spans)
    if (const std::optional<BlockNeeds> block = scout_by_proof(study, *proof)) return *block;
  return scout_by_cutting(study);
}

}  // namespace warpcast
