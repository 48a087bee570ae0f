#include "traces/exec/ops/warp_ops.hpp"

#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {
namespace {

// Calls `visit(group)` for each set of executing lanes that name the same members.
template <class Visit>
void for_groups(Context& context, Slot members, Visit visit) {
  if (context.at(members).uniform()) {
    const auto named = static_cast<LaneMask>(context.read(members, 0));
    if (context.mask != 0) visit(context.mask, named & context.mask);
    return;
  }
  const Word* named = context.lanes<Word>(members);
  for (LaneMask left = context.mask; left != 0;) {
    const LaneMask own = named[std::countr_zero(left)];
    LaneMask alike = 0;
    for_lanes(left, [&](unsigned n) { alike |= named[n] == own ? lane_bits[n] : 0; });
    visit(alike, own & context.mask);
    left &= ~alike;
  }
}

// Gives each lane the result of its group, as one uniform value where there is one group.
template <class Compute>
void write_by_group(Context& context, Slot out, Slot members, Compute compute) {
  Lanes<Wide> results;
  bool whole = false;
  for_groups(context, members, [&](LaneMask lanes, LaneMask group) {
    const Wide result = compute(group);
    whole = lanes == context.mask;
    if (whole) return context.write_uniform(out, result);
    if ((lanes >> std::countr_zero(context.mask) & 1) != 0) results.fill(0);
    for_lanes(lanes, [&](unsigned n) { results[n] = result; });
  });
  if (!whole && context.mask != 0) context.write_any(out, results);
}

LaneMask lanes_holding(const Lanes<Wide>& values, Wide value) {
  LaneMask found = 0;
  for (unsigned n = 0; n < warp_size; ++n) found |= values[n] == value ? lane_bits[n] : 0;
  return found;
}

// The lane that each one reads. One that is out of range, or not executing, reads itself.
template <Shuffle Kind>
LaneMask source_lanes(const Word* picks, const Word* bounds, Lanes<Word>& sources) {
  LaneMask found = 0;
  for (int n = 0; n < static_cast<int>(warp_size); ++n) {
    const int pick = static_cast<int>(picks[n] & 31), segment = static_cast<int>(bounds[n] >> 8 & 31);
    const int limit = (n & segment) | (static_cast<int>(bounds[n] & 31) & ~segment);
    const int source = Kind == Shuffle::up          ? n - pick
                       : Kind == Shuffle::down      ? n + pick
                       : Kind == Shuffle::butterfly ? n ^ pick
                                                    : (n & segment) | (pick & ~segment);
    const bool within = Kind == Shuffle::up ? source >= limit : source <= limit;
    sources[n] = within ? source : n;
    found |= lane_bits[n] & (within ? all_lanes : 0);
  }
  return found;
}

// Returns whether the shuffle was one that gives a running lane's value to the whole warp.
bool broadcast(const MicroOp& op, Context& context) {
  if (static_cast<Shuffle>(op.mode.variant) != Shuffle::index || !context.at(op.in[1]).uniform() ||
      !context.at(op.in[2]).uniform() || (context.read(op.in[2], 0) & 0x1F1F) != 31)
    return false;
  const auto source = static_cast<unsigned>(context.read(op.in[1], 0) % warp_size);
  if ((context.mask >> source & 1) == 0) return false;
  context.write_uniform(op.out, context.read(op.in[0], source));
  context.write_predicate(op.output(1), all_lanes);
  return true;
}

Wide special_value(const MicroOp& op, const Context& context, unsigned lane) {
  const LaunchInfo& info = *context.launch->info;
  const auto along = [&](Dim3 shape) { return op.immediate == 0 ? shape.x : op.immediate == 1 ? shape.y : shape.z; };
  switch (static_cast<Special>(op.mode.variant)) {
    case Special::thread: return context.thread_index(lane)[op.immediate];
    case Special::block_shape: return along(info.block);
    case Special::block: return context.block->index[op.immediate];
    case Special::grid_shape: return along(info.grid);
    case Special::lane: return lane;
    case Special::warp: return context.warp->number;
    case Special::lanes_equal: return lane_bits[lane];
    case Special::lanes_below: return low_bits(lane);
    case Special::lanes_up_to: return low_bits(lane + 1);
    case Special::lanes_above: return ~low_bits(lane + 1);
    case Special::lanes_from: return ~low_bits(lane);
    case Special::multiprocessor: return context.block->number % nominal_multiprocessors;
    case Special::dynamic_shared: return info.dynamic_shared_bytes;
    case Special::total_shared: return context.launch->own_shared_bytes;
    case Special::reserved_shared: return context.launch->reserved_shared_offset();
    case Special::workspace: return context.launch->grid_workspace >> op.immediate;
    case Special::cluster: return context.block->index[op.immediate] / along(info.cluster);
    case Special::cluster_shape: return along(info.cluster);
    case Special::clusters: return along(info.grid) / along(info.cluster);
    case Special::block_in_cluster: return context.block->index[op.immediate] % along(info.cluster);
    case Special::rank: return context.block->rank;
    case Special::cluster_size: return info.cluster_size();
    case Special::clock: return context.warp->instructions * 4 >> op.immediate;
    default: return context.mask;
  }
}

}  // namespace

void shuffle(const MicroOp& op, Context& context) {
  constexpr decltype(&source_lanes<Shuffle::up>) finders[] = {source_lanes<Shuffle::up>, source_lanes<Shuffle::down>,
                                                              source_lanes<Shuffle::butterfly>,
                                                              source_lanes<Shuffle::index>};
  if (context.mask == 0) return;
  if (broadcast(op, context)) return;
  Lanes<Word> sources;
  const LaneMask found =
      finders[op.mode.variant](context.lanes<Word>(op.in[1]), context.lanes<Word>(op.in[2]), sources);
  if (context.mask != all_lanes)
    for (unsigned n = 0; n < warp_size; ++n) sources[n] = (context.mask >> sources[n] & 1) != 0 ? sources[n] : n;
  Word spread = 0;
  for (const Word source : sources) spread |= source ^ sources[0];
  if (spread == 0) {
    context.write_uniform(op.out, context.read(op.in[0], sources[0]));
  } else {
    const Word* values = context.lanes<Word>(op.in[0]);
    alignas(64) Lanes<Word> results;
    for (unsigned n = 0; n < warp_size; ++n) results[n] = values[sources[n]];
    context.write_lanes(op.out, results.data());
  }
  context.write_predicate(op.output(1), found);
}

void vote(const MicroOp& op, Context& context) {
  const LaneMask ayes = context.predicate(op.in[0]);
  write_by_group(context, op.out, op.in[1], [&](LaneMask group) -> Wide {
    const LaneMask cast = ayes & group;
    switch (static_cast<Vote>(op.mode.variant)) {
      case Vote::all: return cast == group;
      case Vote::any: return cast != 0;
      case Vote::uniform: return cast == 0 || cast == group;
      default: return cast;
    }
  });
}

void match_any(const MicroOp& op, Context& context) {
  const Lanes<Wide> values = context.read(op.in[0]);
  Lanes<Wide> results{};
  for_groups(context, op.in[1], [&](LaneMask lanes, LaneMask group) {
    while (lanes != 0) {
      const LaneMask alike = lanes_holding(values, values[std::countr_zero(lanes)]);
      for_lanes(alike & lanes, [&](unsigned n) { results[n] = alike & group; });
      lanes &= ~alike;
    }
  });
  context.write_any(op.out, results);
}

void match_all(const MicroOp& op, Context& context) {
  const Lanes<Wide> values = context.read(op.in[0]);
  write_by_group(context, op.out, op.in[1], [&](LaneMask group) -> Wide {
    return group != 0 && (lanes_holding(values, values[std::countr_zero(group)]) & group) == group ? group : 0;
  });
}

void reduce_lanes(const MicroOp& op, Context& context) {
  const Lanes<Wide> values = context.read(op.in[0]);
  write_by_group(context, op.out, op.in[1], [&](LaneMask group) {
    Wide total = values[std::countr_zero(group) % warp_size];
    for_lanes(group & (group - 1), [&](unsigned n) { total = op.function({total, values[n]}, op.mode); });
    return total;
  });
}

void elect(const MicroOp& op, Context& context) {
  write_by_group(context, op.out, op.in[0], [](LaneMask group) -> Wide { return std::countr_zero(group); });
}

void read_special(const MicroOp& op, Context& context) {
  const auto which = static_cast<Special>(op.mode.variant);
  if (which == Special::block) return context.write(op.out, {context.block->index[op.immediate], 0});
  if (which != Special::thread && (which < Special::lane || which > Special::lanes_from))
    return context.write_uniform(op.out, special_value(op, context, 0));
  Lanes<Wide> values;
  for (unsigned n = 0; n < warp_size; ++n) values[n] = special_value(op, context, n);
  context.write_any(op.out, values);
}

void load_immediate(const MicroOp& op, Context& context) { context.write_uniform(op.out, op.immediate); }

void trap(const MicroOp& op, Context& context) {
  if (context.mask == 0) return;
  context.fault(op.statement, std::countr_zero(context.mask), "executes a trap",
                "check the arguments and the launch; a kernel that synchronises its grid needs cooperative = true");
}

}  // namespace warpcast::exec
