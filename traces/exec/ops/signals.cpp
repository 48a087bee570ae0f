#include <algorithm>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/memory_ops.hpp"

namespace warpcast::exec {
namespace {

// Calls `visit(writers, word)` for each word of global or shared memory that the lanes touched.
template <class Visit>
void for_words(const MicroOp& op, Context& context, LaneMask lanes, Visit visit) {
  for_lanes(lanes, [&](unsigned lane) {
    const Address address = context.located.generic(lane);
    const Area area = area_of(address);
    if (area > Area::shared) return;
    const Address start = area == Area::global ? address : address & rank_offset_mask;
    for (Address word = start / 4; word <= (start + op.bytes - 1) / 4; ++word)
      visit(area == Area::global ? context.launch->writers : context.holder_of(address).writers, word);
  });
}

Arrivals& arrivals_at(const Context& context, Address generic) {
  return context.holder_of(generic).mbarriers[generic & rank_offset_mask];
}

bool is_own(const Wait& signal, const Context& context) {
  return signal.block == context.block->number && signal.warp == context.warp->number;
}

}  // namespace

void Arrivals::add(const Arrival& arrival, bool completes_phase) {
  // A warp's later arrival covers its earlier one, but bulk copies land in any order.
  std::erase_if(current, [&](const Arrival& other) {
    return other.signal.block == arrival.signal.block && other.signal.warp == arrival.signal.warp &&
           other.kind == arrival.kind && other.kind != Kind::landing;
  });
  current.push_back(arrival);
  if (!completes_phase) return;
  passed.swap(current);
  current.clear();
}

Wait make_signal(const MicroOp& op, Context& context) {
  Wait signal{context.block->number, context.warp->number, context.warp->signals++};
  if (op.traced) {
    context.trace->accesses.back().flags |= Access::signals;
    signal.writer = context.trace->accesses.back().site;
  }
  return signal;
}

void record_wait(const MicroOp& op, Context& context) {
  const Located& located = context.located;
  const bool acquired = located.active != 0 && op.writes && located.changed != 0;
  const Writer* latest = nullptr;
  for_words(op, context, located.active, [&](const Writers& writers, Address word) {
    context.poll.global |= &writers == &context.launch->writers;
    const auto found = writers.by_word.find(word);
    if (found == writers.by_word.end()) return;
    if (is_own(found->second.signal, context))
      context.poll.own_write = true;
    else if (latest == nullptr || found->second.order > latest->order)
      latest = &found->second;
  });
  context.poll.acquired |= acquired;
  context.poll.statement = op.statement;
  // A lock goes to whoever comes first, so its taker does not depend on a later block that happened to hold it here.
  if (latest == nullptr || !op.traced || (acquired && latest->signal.block > context.block->number)) return;
  context.trace->accesses.back().flags |= Access::waits;
  context.trace->waits.push_back(latest->signal);
}

void record_signal(const MicroOp& op, Context& context) {
  if (context.located.active == 0 || context.located.changed == 0) return;
  const Wait signal = make_signal(op, context);
  for_words(op, context, context.located.changed, [&](Writers& writers, Address word) {
    writers.by_word[word] = {signal, ++writers.count};
  });
}

void record_phase_wait(const MicroOp& op, Context& context) {
  context.poll.statement = op.statement;
  if (context.located.active == 0) return;
  context.poll.mbarrier = context.located.generic(std::countr_zero(context.located.active)) & rank_offset_mask;
  if (!op.traced) return;
  WarpTrace& trace = *context.trace;
  const Access test = trace.accesses.back();
  trace.accesses.pop_back();
  Address previous = 0;
  for_lanes(context.located.active, [&](unsigned lane) {
    const Address address = context.located.generic(lane);
    if (std::exchange(previous, address) == address) return;
    for (const Arrivals::Arrival& arrival : arrivals_at(context, address).passed) {
      if (is_own(arrival.signal, context) && arrival.kind == Arrivals::Kind::plain) continue;
      trace.accesses.push_back({.site = test.site, .flags = Access::waits | Access::continued});
      trace.waits.push_back(arrival.signal);
    }
  });
  trace.accesses.push_back(test);
}

void record_arrival(const MicroOp& op, Context& context) {
  const Located& located = context.located;
  if (!op.traced || located.active == 0) return;
  const Arrivals::Arrival own{make_signal(op, context), static_cast<Arrivals::Kind>(op.mode.variant)};
  Address previous = 0;
  for_lanes(located.active, [&](unsigned lane) {
    const Address address = located.generic(lane);
    const bool completes = (located.changed & lane_bits[lane]) != 0;
    if (address != previous || completes) arrivals_at(context, address).add(own, completes);
    previous = completes ? 0 : address;
  });
}

}  // namespace warpcast::exec
