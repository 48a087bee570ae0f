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
    for (Address word = address / 4; word <= (address + op.bytes - 1) / 4; ++word)
      visit(area == Area::global ? context.launch->writers : context.block->writers, word);
  });
}

Wait make_signal(const MicroOp& op, Context& context) {
  Wait signal{context.block->number, context.warp->number, context.warp->signals++};
  if (op.traced) {
    context.trace->accesses.back().flags |= Access::signals;
    signal.writer = context.trace->accesses.back().site;
  }
  return signal;
}

}  // namespace

void record_wait(const MicroOp& op, Context& context) {
  const Located& located = context.located;
  const bool acquired = located.active != 0 && op.writes && located.changed != 0;
  const Writer* latest = nullptr;
  for_words(op, context, located.active, [&](const Writers& writers, Address word) {
    context.poll.global |= &writers == &context.launch->writers;
    const auto found = writers.by_word.find(word);
    if (found == writers.by_word.end()) return;
    const Wait& signal = found->second.signal;
    if (signal.block == context.block->number && signal.warp == context.warp->number)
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
  if (!op.traced || context.located.active == 0) return;
  WarpTrace& trace = *context.trace;
  const Access test = trace.accesses.back();
  trace.accesses.pop_back();
  Address previous = 0;
  for_lanes(context.located.active, [&](unsigned lane) {
    const Address address = context.located.generic(lane);
    if (std::exchange(previous, address) == address) return;
    for (const Arrivals::Arrival& arrival : context.block->mbarriers[address].passed) {
      if (arrival.signal.warp == context.warp->number && !arrival.after_copies) continue;
      trace.accesses.push_back({.site = test.site, .flags = Access::waits | Access::continued});
      trace.waits.push_back(arrival.signal);
    }
  });
  trace.accesses.push_back(test);
}

void record_arrival(const MicroOp& op, Context& context) {
  const Located& located = context.located;
  if (!op.traced || located.active == 0) return;
  const Arrivals::Arrival own{make_signal(op, context), op.mode.variant == 1};
  Address previous = 0;
  Arrivals* arrivals = nullptr;
  for_lanes(located.active, [&](unsigned lane) {
    if (const Address address = located.generic(lane);
        std::exchange(previous, address) != address || arrivals == nullptr) {
      arrivals = &context.block->mbarriers[address];
      // A warp's later arrival covers its earlier one.
      std::erase_if(arrivals->current, [&](const Arrivals::Arrival& other) {
        return other.signal.warp == own.signal.warp && other.after_copies == own.after_copies;
      });
      arrivals->current.push_back(own);
    }
    if ((located.changed & lane_bits[lane]) == 0) return;
    arrivals->passed = std::exchange(arrivals->current, {});
    arrivals = nullptr;
  });
}

}  // namespace warpcast::exec
