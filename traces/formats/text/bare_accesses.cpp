#include "traces/formats/text/bare_accesses.hpp"

#include <utility>

#include "traces/support/format.hpp"

namespace warpcast {
namespace {

bool fills_register(const Operation& operation) {
  return operation.site.op == Op::load && !operation.instruction.asynchronous;
}

// Reading its own register makes a load wait for the one that filled it last.
Operation filling(Operation load, Register target) {
  load.instruction.reads = load.instruction.writes = {target};
  return load;
}

}  // namespace

BareAccesses::Kind BareAccesses::define(const Operation& operation) {
  if (kinds_.empty())
    builder_.note(
        text_of("the trace has only memory accesses: no arithmetic and no barriers were assumed between them, up to {} "
                "loads of "
                "a warp overlap, and a store waits for the loads before it",
                loads_in_flight));
  Operation first = fills_register(operation) ? filling(operation, 0) : operation;
  first.position = kinds_.size();
  first.ends_segment = true;
  for (Register n = 0; n < loads_in_flight && operation.site.op != Op::load; ++n) first.instruction.reads.push_back(n);
  kinds_.emplace_back().fill(no_operation);
  kinds_.back()[0] = builder_.define(std::move(first));
  return static_cast<Kind>(kinds_.size() - 1);
}

void BareAccesses::add(OpenWarp& warp, Kind kind, LaneMask active, const LaneAddresses& lanes) {
  const unsigned target = fills_register(operation(kind)) ? warp.loads++ % loads_in_flight : 0;
  OperationId& id = kinds_[kind][target];
  if (id == no_operation) id = builder_.define(filling(operation(kind), target));
  builder_.issue(warp, id);
  builder_.accesses().add(warp.trace, id, active, lanes);
  if (operation(kind).instruction.asynchronous && warp.copy_target)
    builder_.accesses().set_copy_target(warp.trace, id, *std::exchange(warp.copy_target, nullptr));
}

}  // namespace warpcast
