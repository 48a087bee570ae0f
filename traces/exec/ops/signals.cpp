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
  Wait signal{context.block->number, context.warp->number, context.warp->signals++};
  if (op.traced) {
    context.trace->accesses.back().flags |= Access::signals;
    signal.writer = context.trace->accesses.back().site;
  }
  for_words(op, context, context.located.changed, [&](Writers& writers, Address word) {
    writers.by_word[word] = {signal, ++writers.count};
  });
}

}  // namespace warpcast::exec
