#include "gpu/device.hpp"

#include "gpu/measurement.hpp"
#include "gpu/runtime/query.hpp"
#include "gpu/runtime/worker.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {

std::vector<std::string> warnings_about(const DeviceState& state) {
  std::vector<std::string> warnings;
  if (state.other_processes > 0 || state.utilization_percent >= busy_percent)
    warnings.push_back(text_of("the GPU is busy (other processes: {}, utilization: {}%), so times may be too long",
                               state.other_processes, state.utilization_percent));
  if (!state.throttle_reasons.empty())
    warnings.push_back(text_of("the GPU is throttling ({}), so times may be too long", joined(state.throttle_reasons)));
  if (state.partitioned) warnings.emplace_back("the GPU is partitioned (MIG), so times are those of one slice");
  return warnings;
}

Device describe_device(unsigned ordinal) {
  Device device;
  gpu::run_jobs(
      1, 1,
      [&](std::size_t) {
        return gpu::Message{measurement_json({gpu::query_device(ordinal), {}, {}})};
      },
      [&](std::size_t, const gpu::Reply& reply) {
        if (!reply.error.empty()) throw MissingError("the GPU cannot be used: " + reply.error, "");
        device = parse_measurement(reply.message[0], "the worker").device;
      });
  return device;
}

}  // namespace warpcast
