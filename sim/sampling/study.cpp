#include "sim/sampling/study.hpp"

#include "traces/support/error.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

// In segments and accesses. A census of more than the second takes seconds.
constexpr double small_events = 400e3, long_events = 48e6;
// Arithmetic makes no events, but takes as long to time.
constexpr double few_instructions = 12e6;
// A proof that fails then costs a small part of the census.
constexpr double events_a_proof_step = 8;

// An access whose lanes lie apart counts as several.
std::uint64_t events_in(const WarpTrace& warp) {
  std::uint64_t events = warp.segments.size() + warp.words.size() / 4;
  for (const Access& access : warp.accesses)
    events += 1 + std::min(std::abs(std::int64_t{access.stride}) / 16, std::int64_t{8});
  return events;
}

}  // namespace

Study::Study(KernelTrace& trace, const Occupancy& own_occupancy, const GpuModel& own_gpu, SimulationOptions own_options,
             bool in_order)
    : occupancy(own_occupancy),
      gpu(own_gpu),
      options(std::move(own_options)),
      trace_(trace),
      source_(dynamic_cast<Provable*>(&trace)) {
  if (in_order) in_order_.emplace(trace);
}

// As the middle block suggests, and no more than a long launch has. Findings draw on the first run of the first block,
// which must not be one that is cut short.
double Study::events() {
  if (events_) return *events_;
  std::vector<WarpTrace> warps(trace_.info().warps_per_block());
  double events = 0;
  try {
    const std::unique_ptr<BlockStream> stream = trace().open(in_order_ ? 0 : grid() / 2);
    for (bool more = true; more && events < long_events;) {
      more = stream->next(warps);
      const std::shared_ptr<const Program> program = trace_.program();
      for (const WarpTrace& warp : warps) {
        events += static_cast<double>(grid() * events_in(warp));
        for (const SegmentId segment : warp.segments)
          instructions_ += static_cast<double>(grid() * program->segments[segment].instructions.size());
      }
    }
  } catch (const InputError&) {
    // An earlier block may be the first at fault.
    events = instructions_ = 0;
  }
  return *(events_ = std::min(events, long_events));
}

bool Study::is_small() { return events() < small_events && instructions_ < few_instructions; }

const Proof* Study::proof() {
  if (proof_) return *proof_;
  proof_ = nullptr;
  if (source_ == nullptr || !source_->may_prove() || is_small()) return nullptr;
  try {
    proof_ = source_->prove(static_cast<std::int64_t>(std::max(events(), small_events) / events_a_proof_step));
  } catch (const InputError&) {
    // A census finds the first faulty block, where there is time for one.
    if (events() == long_events) throw;
  }
  if (*proof_ != nullptr && has_phases(**proof_) && !gives_kinds(**proof_, grid())) proof_ = nullptr;
  return *proof_;
}

const Census* Study::census() {
  if (!census_) {
    AbridgedTrace whole(trace_, whole_blocks(), {});
    census_ = proof() != nullptr ? whole.census(*proof(), gpu) : std::nullopt;
    if (!*census_ && !in_order_) census_ = take_census(trace_, gpu, options);
  }
  return *census_ ? &**census_ : nullptr;
}

std::optional<Census> Study::census_of(AbridgedTrace& part) {
  if (proof() != nullptr) {
    std::optional<Census> own = part.census(*proof(), gpu);
    if (own || events() == long_events) return own;
  }
  return census() != nullptr ? std::optional(part.census(*census())) : std::nullopt;
}

bool Study::prove_turns() {
  return source_->prove(static_cast<std::int64_t>(long_events / events_a_proof_step)) != nullptr;
}

Opener Study::with_spans(std::uint64_t spans) {
  return [this, spans](std::uint64_t block) { return source_->open_abridged(block, spans); };
}

Opener Study::whole_blocks() {
  return [this](std::uint64_t block) { return trace().open(block); };
}

unsigned Study::threads() const { return options.threads != 0 ? options.threads : usable_cores(); }

}  // namespace warpcast
