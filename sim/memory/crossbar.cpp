#include "sim/memory/crossbar.hpp"

#include "sim/core/hashing.hpp"
#include "sim/core/host_memory.hpp"

namespace warpcast {
namespace {

// Room for all that its SMs can have in flight.
constexpr std::uint32_t open_reads_a_group = 8192;

// SMs are numbered in the order in which they get blocks, which fills one group after another.
std::uint32_t group_of(std::uint32_t sm, const GpuModel& gpu) {
  return sm * std::min(gpu.sm.groups, gpu.sm.count) / gpu.sm.count;
}

bool has_lone_group(const GpuModel& gpu) { return gpu.sm.groups < gpu.l2.partitions; }

}  // namespace

// A lone group has SMs on every side.
std::uint32_t side_for(std::uint32_t sm, const GpuModel& gpu) {
  return (has_lone_group(gpu) ? sm : group_of(sm, gpu)) % gpu.l2.partitions;
}

Crossbar::Crossbar(const GpuModel& gpu, LastLevel& l2, unsigned one_in)
    : l2_(l2),
      wiring_(gpu.sm.count),
      most_riders_(gpu.l2.merged_reads),
      reads_a_group_(open_reads_a_group / one_in),
      l1_latency_(ticks(gpu.l1.latency)),
      l2_latency_(ticks(gpu.l2.latency)),
      lone_group_(has_lone_group(gpu)) {
  const std::uint32_t groups = std::min(gpu.sm.groups, gpu.sm.count);
  for (std::uint32_t sm = 0; sm < wiring_.size(); ++sm)
    wiring_[sm] = {group_of(sm, gpu) * reads_a_group_, side_for(sm, gpu)};
  if (most_riders_ > 1) open_reads_.resize(std::size_t{groups} * reads_a_group_);
}

inline Crossbar::OpenRead* Crossbar::open_read(std::uint32_t sm, LineId line) {
  if (open_reads_.empty()) return nullptr;
  // Neighbouring lines share a line of the host's cache.
  const std::uint64_t number = number_of(line);
  return &open_reads_[wiring_[sm].first_read + deal(number / 4, reads_a_group_ / 4) * 4 + number % 4];
}

Reply Crossbar::read(const Caller& caller, Read read, Tick held) {
  const auto [line, sectors, merged] = read;
  const std::uint32_t groups = caller.account->brought != nullptr ? caller.account->brought->groups : 1;
  const LineId key = line + (groups == 1 ? 0 : std::uint64_t{caller.sm % groups} * 0x1F000000);
  // The counters show hardly any merging of lone sectors.
  OpenRead* open = sectors.count() > 1 ? open_read(caller.sm, key) : nullptr;
  const auto tag = static_cast<std::uint32_t>(number_of(key));
  const auto sm = static_cast<std::uint16_t>(caller.sm);
  const bool follows = open != nullptr && open->tag == tag && open->sm != sm;
  if (follows && open->done > caller.at + l1_latency_ && !sectors.without(open->sectors).any() &&
      open->riders < most_riders_) {
    ++open->riders;
    open->sm = sm;
    merged_ += sectors.bytes();
    const Tick soonest = caller.at + l2_latency_, done = std::max(open->done, soonest);
    return {done, done - soonest - (caller.at - caller.now)};
  }
  // In a lone group, those that lead merged reads might all be on one side.
  const std::uint32_t side = follows && lone_group_ ? scramble(mixed(tag, sm)) >> 31 : side_of(caller.sm);
  const Reply reply = l2_.read(caller, side, read);
  if (open != nullptr) *open = {arrival_of(reply, caller, held), tag, sm, sectors, 1};
  return reply;
}

void Crossbar::foresee_read(std::uint32_t sm, LineId line) { hint_host(open_read(sm, line)); }

}  // namespace warpcast
