#include "traces/exec/proof/prover.hpp"

#include <algorithm>
#include <set>

#include "traces/exec/ops/memory.hpp"
#include "traces/exec/proof/follower.hpp"

namespace warpcast::exec {
namespace {

constexpr std::size_t most_classes = 64;
// Turns in a period: enough to bring an address to the start of a line again, or a ring of buffers round.
constexpr std::uint64_t periods_to_try[] = {1, 2, 4, 8, 12, 32};
constexpr unsigned deepest_loop = 1;
constexpr double stray_share = 0.01, revisited_share = 0.05;

std::vector<bool> heads_at(unsigned depth, const Instance& instance) {
  const kernel::Outline& outline = *instance.state.outline;
  std::vector<bool> heads;
  for (const CodeBlock& block : instance.code.blocks) {
    unsigned loops = 0;
    for (std::uint32_t loop = outline.blocks[heads.size()].loop; loop != none; loop = outline.outer_loops[loop])
      ++loops;
    heads.push_back(block.heads_loop && loops == depth + 1);
  }
  return heads;
}

void find_drifts(const std::map<Touch, double>& touches, BlockClass& blocks) {
  using Steps = std::array<std::int64_t, 3>;
  std::map<Address, std::map<Steps, double>> arrays;
  for (const auto& [touch, count] : touches) {
    Steps steps{};
    for (unsigned axis = 0; axis < steps.size(); ++axis) steps[axis] = blocks.extent[axis] > 1 ? touch.slopes[axis] : 0;
    arrays[touch.array->address][steps] += count;
  }
  for (const auto& [array, counts] : arrays) {
    const auto commonest = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    double all = 0;
    for (const auto& [steps, count] : counts) all += count;
    blocks.drifts.push_back({array, commonest->first});
    blocks.drifts_whole &= commonest->second >= (1 - stray_share) * all;
  }
}

// A span takes an equal share of each stretch, and what that leaves over always runs. So both should be short.
std::uint64_t spans_in(const std::vector<Stretch>& stretches) {
  constexpr std::uint64_t usual_spans_run = 6, longest_span = 4096;
  if (stretches.empty()) return 0;
  const auto periods_run = [&](std::uint64_t spans) {
    std::uint64_t periods = 0;
    for (const Stretch& stretch : stretches)
      periods += stretch.periods % spans + usual_spans_run * (stretch.periods / spans);
    return periods;
  };
  std::uint64_t best = stretches[0].periods;
  for (const Stretch& stretch : stretches)
    for (std::uint64_t length = 1; length <= std::min(longest_span, stretch.periods); ++length)
      if (const std::uint64_t spans = stretch.periods / length; periods_run(spans) < periods_run(best)) best = spans;
  return best;
}

// One try at a launch, with one way to count turns.
class Attempt {
 public:
  Attempt(const Instance& instance, const Counting& counting, Isa isa, std::int64_t& budget)
      : instance_(instance), counting_(counting), isa_(isa), budget_(budget), follower_(instance, counting, isa) {}

  // Null if the blocks fall into too many classes.
  std::unique_ptr<ProvedLaunch> run() {
    const Dim3 grid = instance_.state.info->grid;
    for (pending_ = {{{0, 0, 0}, {grid.x, grid.y, grid.z}}}; !pending_.empty(); pending_.pop_front()) {
      if (proof_.classes.size() == most_classes) return nullptr;
      take_corner(pending_.front());
    }
    proof_.spans = spans_in(stretches_);
    for (const Allocation* array : arrays_) proof_.array_bytes += array->bytes;
    proof_.advances = advancing_ != 0;
    proof_.revisits = static_cast<double>(revisiting_) > revisited_share * static_cast<double>(advancing_);
    return std::make_unique<ProvedLaunch>(instance_, isa_, std::move(proof_), counting_, std::move(stretches_));
  }

 private:
  // Makes a class of the first blocks of a box, and leaves the rest for later.
  void take_corner(const BlockClass& box) {
    const auto [x, y, z] = box.first;
    const Followed found = follower_.follow(instance_.state.info->block_number(x, y, z),
                                            {{box.extent[0] - 1U, box.extent[1] - 1U, box.extent[2] - 1U}}, budget_);
    if (proof_.classes.empty()) stretches_ = found.stretches[0];
    for (const std::vector<Stretch>& own : found.stretches) keep_common(own);
    BlockClass taken = box;
    for (unsigned axis = 3; axis-- > 0;) {
      BlockClass rest = taken;
      taken.extent[axis] = static_cast<std::uint32_t>(found.box.last[axis] + 1);
      rest.first[axis] += taken.extent[axis];
      rest.extent[axis] -= taken.extent[axis];
      if (rest.extent[axis] != 0) pending_.push_back(rest);
    }
    taken.splits_alike = found.splits_alike;
    find_drifts(found.touches, proof_.classes.emplace_back(taken));
    for (const auto& [touch, count] : found.touches) arrays_.insert(touch.array);
    advancing_ += found.advancing;
    revisiting_ += found.revisiting;
  }

  // Warps meet at barriers, so all must leave out the same turns.
  void keep_common(const std::vector<Stretch>& own) {
    for (Stretch& stretch : stretches_) {
      const auto same = std::ranges::find(own, stretch.first_turn, &Stretch::first_turn);
      stretch.periods =
          same != own.end() && same->steps == stretch.steps ? std::min(stretch.periods, same->periods) : 0;
    }
    std::erase_if(stretches_, [](const Stretch& stretch) { return stretch.periods == 0; });
  }

  const Instance& instance_;
  const Counting& counting_;
  Isa isa_;
  std::int64_t& budget_;
  Follower follower_;
  std::deque<BlockClass> pending_;
  Proof proof_;
  std::vector<Stretch> stretches_;
  std::set<const Allocation*> arrays_;
  std::uint64_t advancing_ = 0, revisiting_ = 0;
};

}  // namespace

bool ProvedLaunch::may_prove(const Instance& instance) {
  const Code& code = instance.code;
  return instance.state.info->cluster_size() == 1 && !code.communicates &&
         (code.moves_data_in & origin::on_chip) == 0 && std::ranges::none_of(code.blocks, [](const CodeBlock& block) {
           return (block.flags & (CodeBlock::spins | CodeBlock::polls)) != 0 || block.ending == Ending::exchange ||
                  (block.ending == Ending::barrier &&
                   static_cast<BarrierKind>(block.end->mode.variant) > BarrierKind::arrive);
         });
}

std::unique_ptr<ProvedLaunch> ProvedLaunch::prove(const Instance& instance, Isa isa, std::int64_t whole_budget) {
  for (unsigned depth = 0; depth <= deepest_loop; ++depth) {
    std::int64_t budget = whole_budget / (deepest_loop + 1);
    Counting counting{heads_at(depth, instance)};
    if (depth != 0 && std::ranges::count(counting.heads, true) == 0) break;
    for (const std::uint64_t period : periods_to_try) {
      counting.period = period;
      try {
        return Attempt(instance, counting, isa, budget).run();
      } catch (const Unproved&) {
        if (budget < 0) break;
      }
    }
  }
  return nullptr;
}

std::unique_ptr<BlockStream> ProvedLaunch::open(std::uint64_t block, std::uint64_t spans) {
  const std::lock_guard lock(mutex_);
  auto launch = abridged_.find(spans);
  if (launch == abridged_.end()) {
    std::vector<Stretch> left_out = stretches_;
    for (Stretch& stretch : left_out) stretch.periods = stretch.periods / proof_.spans * (proof_.spans - spans);
    launch = abridged_.try_emplace(spans, instance_, counting_, std::move(left_out), isa_).first;
  }
  return launch->second.open(block);
}

}  // namespace warpcast::exec
