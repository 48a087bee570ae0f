#include <algorithm>
#include <atomic>

#include "sim/forecast.hpp"
#include "traces/exec/executor.hpp"

namespace warpcast {
namespace {

std::shared_ptr<const Case> only_case(const Input& input, const Request& request) {
  LoadedCase loaded = input.load(request.input, request.gpus.load_one().compute_capability);
  if (!loaded.work) throw InputError({input.origin()}, "a trace holds no values", "give the kernel itself");
  return std::move(loaded.work);
}

}  // namespace

std::vector<ArrayUse> array_uses(const Input& input, const Request& request) {
  const std::vector<BufferUse> uses = buffer_uses(*only_case(input, request));
  std::vector<ArrayUse> result;
  for (std::size_t n = 0; n < request.input.arrays.size(); ++n) result.push_back({uses[n].steers, uses[n].written});
  return result;
}

// Memory is filled on first touch, so the share that has been filled serves as progress.
void compute(const Input& input, const Request& request, const ArraySink& sink) {
  Case work = *only_case(input, request);
  Activity activity(request.monitor, "computing");
  std::uint64_t all_bytes = 0;
  std::atomic<std::uint64_t> touched = 0;
  for (Buffer& buffer : work.buffers) {
    all_bytes += buffer.bytes;
    if (!buffer.fill) continue;
    buffer.fill = [&, fill = buffer.fill](std::uint64_t offset, std::span<std::byte> out) {
      activity.update(std::min(1.0, static_cast<double>(touched += out.size()) / static_cast<double>(all_bytes)));
      fill(offset, out);
    };
  }
  // The caller has found room for its arrays, so they do not count towards the limit: once read and once written.
  Limits limits = request.input.limits;
  for (const HostArray& array : request.input.arrays) limits.memory_bytes += 2 * array.data.size();
  const auto hand_over = [&](std::uint32_t buffer, std::uint64_t offset, std::span<const std::byte> bytes) {
    if (buffer < request.input.arrays.size()) sink(buffer, offset, bytes);
  };
  compute_outputs(work, hand_over, {.limits = limits});
}

}  // namespace warpcast
