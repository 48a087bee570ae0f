#include "sim/analysis/access_habits.hpp"

#include <algorithm>

#include "sim/analysis/accesses.hpp"
#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

bool same_addresses(const Access* one, const Access& other, const WarpTrace& warp) {
  if (one == nullptr || one->active != other.active || one->form != other.form || one->base != other.base) return false;
  if (other.form == Access::Form::strided) return one->stride == other.stride;
  LaneAddresses first{}, second{};
  expand(*one, warp.words.data(), first);
  expand(other, warp.words.data(), second);
  bool same = true;
  for_each_bit(other.active, [&](unsigned n) { same = same && first[n] == second[n]; });
  return same;
}

// Volatile and bare accesses are meant to be made, and the others here have no value that a register could hold.
bool could_stay_in_register(const Access& access, const Instruction& instruction, const Site& site) {
  return access.flags == 0 && access.run == 0 && site.op != Op::atomic && !instruction.value_unused &&
         instruction.hint != CacheHint::l2_only && !instruction.prefetch && !instruction.asynchronous &&
         !instruction.matrix && (site.op == Op::load || !instruction.reads.empty());
}

struct ArrayHistory {
  const Access* last = nullptr;
  std::uint64_t moves = 0, writes = 0;  // accesses to other addresses than the one before; stores and atomics
};

}  // namespace

void note_habits(const Program& program, const WarpTrace& warp, const LaunchInfo& launch, AccessHabits& habits) {
  std::map<std::pair<Space, std::uint32_t>, ArrayHistory> arrays;
  std::map<std::pair<SiteId, std::uint32_t>, ArrayHistory> sites;  // the array's history at the site's last access
  for_each_traced(program, warp, [&](const Access& access, const Instruction& instruction, std::size_t position) {
    // After a barrier, other warps may have read or written the value.
    if (instruction.unit == Unit::barrier || (access.flags & Access::waits) != 0) return sites.clear();
    if (access.active == 0 || access.site >= program.sites.size() || access.form == Access::Form::texels) return;
    const Site& site = program.sites[access.site];
    const std::uint32_t index = array_at(launch, site.space, first_address(access, warp.words.data(), launch)).index;
    ArrayHistory& array = arrays[{site.space, index}];
    array.moves += same_addresses(array.last, access, warp) ? 0 : 1;
    array.writes += site.op == Op::load ? 0 : 1;
    array.last = &access;
    const ArrayHistory before = std::exchange(sites[{access.site, index}], array);

    const SegmentId segment = warp.segments[position];
    const auto at = static_cast<std::uint32_t>(&instruction - program.segments[segment].instructions.data());
    AccessHabit& habit = habits[{segment, at}];
    habit.site = access.site;
    ++habit.runs;
    const bool undisturbed = before.moves == array.moves || before.writes == array.writes;
    if (undisturbed && could_stay_in_register(access, instruction, site) && same_addresses(before.last, access, warp))
      ++habit.repeats;
  });
}

}  // namespace warpcast
