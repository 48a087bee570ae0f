#include "traces/exec/ops/checks.hpp"

#include <type_traits>

#include "traces/exec/ops/context.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

[[noreturn]] void report_overrun(const MicroOp& op, const Context& context, unsigned lane, std::int64_t byte) {
  const CheckedArray& array = context.launch->checks->arrays[op.site];
  const auto size = static_cast<std::int64_t>(array.element_bytes);
  context.fault(op.statement, lane,
                text_of("is out of bounds: it {} element {} of '{}', which has {}", op.writes ? "writes" : "reads",
                        byte / size - (byte % size < 0 ? 1 : 0), array.name, array.elements),
                "check the index, the grid and the array's size");
}

template <class T>
void check_lanes(const MicroOp& op, Context& context) {
  const auto shift = static_cast<T>(op.immediate - context.at(op.in[1]).line.base);
  const auto last = static_cast<T>(context.at(op.in[2]).line.base);
  const Value& value = context.at(op.in[0]);
  if ((value.form & Value::lanes_only) == 0) {
    const std::int64_t stride = static_cast<std::make_signed_t<T>>(value.line.stride);
    const Wide first = static_cast<T>(value.line.base + shift);
    if (stride == static_cast<std::int32_t>(stride) && first <= last &&
        first + static_cast<Wide>(stride * value.line.span) <= last)
      return;
  }
  const LaneMask active = context.passing(op);
  if (active == 0) return;
  const T* addresses = context.lanes<T>(op.in[0]);
  // The top bit is set for a place before the start or after the last, which needs no comparison of wide lanes.
  T outside = 0;
  for (unsigned n = 0; n < warp_size; ++n) {
    const T into = addresses[n] + shift;
    outside |= (into | (last - into)) & (T{0} - (active >> n & 1));
  }
  if (static_cast<std::make_signed_t<T>>(outside) >= 0) return;
  for_lanes(active, [&](unsigned n) {
    const T into = addresses[n] + shift;
    if (into > last) report_overrun(op, context, n, static_cast<std::make_signed_t<T>>(into));
  });
}

}  // namespace

void refuse_if_reached(const MicroOp& op, Context& context) {
  if (context.mask != 0) throw InputError(context.launch->checks->refusals[op.immediate]);
}

void check_index(const MicroOp& op, Context& context) {
  op.in[0].wide() ? check_lanes<Wide>(op, context) : check_lanes<Word>(op, context);
}

}  // namespace warpcast::exec
