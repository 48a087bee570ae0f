#include "sim/memory/crossbar.hpp"

#include "sim/core/hashing.hpp"
#include "sim/core/host_memory.hpp"

namespace warpcast {
namespace {

// Room for all that its SMs can have in flight.
constexpr std::uint32_t open_reads_a_group = 8192;

}  // namespace

Crossbar::Crossbar(const GpuModel& gpu, LastLevel& l2, unsigned one_in)
    : l2_(l2),
      wiring_(gpu.sm.count),
      most_riders_(gpu.l2.merged_reads),
      reads_a_group_(open_reads_a_group / one_in),
      l1_latency_(ticks(gpu.l1.latency)),
      l2_latency_(ticks(gpu.l2.latency)) {
  const std::uint32_t groups = std::min(gpu.sm.groups, gpu.sm.count);
  for (std::uint32_t sm = 0; sm < wiring_.size(); ++sm)
    wiring_[sm] = {sm % groups * reads_a_group_, sm % groups % gpu.l2.partitions};
  if (most_riders_ > 1) open_reads_.resize(std::size_t{groups} * reads_a_group_);
}

inline Crossbar::OpenRead* Crossbar::open_read(std::uint32_t sm, LineId line) {
  if (open_reads_.empty()) return nullptr;
  return &open_reads_[wiring_[sm].first_read + deal(number_of(line), reads_a_group_)];
}

Reply Crossbar::read(const Caller& caller, LineId line, Sectors sectors, Tick held) {
  OpenRead* open = open_read(caller.sm, line);
  if (open != nullptr && open->line == line && open->done > caller.at + l1_latency_ &&
      !sectors.without(open->sectors).any() && open->riders < most_riders_) {
    ++open->riders;
    merged_ += sectors.bytes();
    const Tick soonest = caller.at + l2_latency_, done = std::max(open->done, soonest);
    return {done, done - soonest - (caller.at - caller.now)};
  }
  const Reply reply = l2_.read(caller, side_of(caller.sm), line, sectors);
  if (open != nullptr) *open = {line, arrival_of(reply, caller, held), sectors, 1};
  return reply;
}

void Crossbar::foresee_read(std::uint32_t sm, LineId line) { hint_host(open_read(sm, line)); }

}  // namespace warpcast
