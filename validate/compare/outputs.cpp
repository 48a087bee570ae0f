#include "validate/compare/outputs.hpp"

#include <algorithm>
#include <cstring>

#include "gpu/device.hpp"
#include "gpu/runtime/device_case.hpp"
#include "gpu/runtime/worker.hpp"
#include "traces/exec/executor.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

std::uint64_t scramble(std::uint64_t x) {
  for (int round = 0; round < 2; ++round) x = (x ^ x >> 32) * 0xD6E8FEB86659FD93;
  return x ^ x >> 32;
}

// Eight bytes of scalars. Floats lie between 1/16 and 1 in size, and one in four is negative, so that long sums
// neither overflow nor cancel to nothing.
std::uint64_t random_word(ScalarType type, std::uint64_t bits) {
  struct Pattern {
    std::uint64_t signs, free, fixed;
  };
  Pattern pattern{};
  switch (type) {
    case ScalarType::f16: pattern = {0x8000800080008000, 0x0FFF0FFF0FFF0FFF, 0x2C002C002C002C00}; break;
    case ScalarType::bf16: pattern = {0x8000800080008000, 0x01FF01FF01FF01FF, 0x3D803D803D803D80}; break;
    case ScalarType::f32: pattern = {0x8000000080000000, 0x01FFFFFF01FFFFFF, 0x3D8000003D800000}; break;
    case ScalarType::f64: pattern = {0x8000000000000000, 0x003FFFFFFFFFFFFF, 0x3FB0000000000000}; break;
    default: return bits;
  }
  return (bits & bits << 1 & pattern.signs) | (pattern.fixed + (bits & pattern.free));
}

void fill_randomly(std::uint64_t seed, ScalarType type, std::uint64_t offset, std::span<std::byte> out) {
  for (std::size_t done = 0; done < out.size();) {
    const std::uint64_t at = offset + done, word = random_word(type, scramble(seed + at / 8));
    const std::size_t bytes = std::min<std::size_t>(8 - at % 8, out.size() - done);
    if (bytes == 8)
      std::memcpy(&out[done], &word, 8);
    else
      std::memcpy(&out[done], reinterpret_cast<const char*>(&word) + at % 8, bytes);
    done += bytes;
  }
}

unsigned affordable_workers(std::span<const std::shared_ptr<const Case>> cases, const OutputOptions& options) {
  constexpr std::uint64_t context_bytes = std::uint64_t{1} << 30;  // on the host and on the GPU, with room to spare
  const Device device = describe_device(options.device);
  if (device.attribute("compute_mode") != 0) return 1;  // one process at a time
  std::uint64_t largest = 0;
  for (const auto& work : cases) {
    std::uint64_t bytes = 0;
    for (const Buffer& buffer : work->buffers) bytes += buffer.bytes;
    largest = std::max(largest, work->textures.empty() ? bytes : 2 * bytes);
  }
  const std::uint64_t fit_on_gpu = device.memory_bytes / (largest + context_bytes);
  // A worker takes a second to start, which a few cases do not repay.
  const std::uint64_t useful = (cases.size() + 1) / 2;
  const std::uint64_t cores = usable_cores(std::min(options.limits.memory_bytes, largest) + context_bytes);
  return static_cast<unsigned>(std::min({cores, fit_on_gpu, useful}));
}

OutputCheck check_one(gpu::Context& context, const Case& original, const OutputOptions& options) {
  const Case work = with_random_data(original);
  Case part = work;
  std::optional<gpu::DeviceCase> loaded;
  const auto run_on_gpu = [&](std::size_t steps) -> BufferReader {
    part.steps.resize(steps);
    loaded.emplace(context, part);
    const gpu::Deadline deadline(options.timeout_s);
    loaded->run();
    gpu::synchronize();
    return [&](std::uint32_t buffer, std::uint64_t offset, std::span<std::byte> out) {
      loaded->memory().download(buffer, offset, out);
    };
  };
  return compare_outputs(work, run_on_gpu, options);
}

}  // namespace

Case with_random_data(const Case& work) {
  Case result = work;
  const std::vector<BufferUse> uses = buffer_uses(work);
  for (std::uint64_t n = 0; n < uses.size(); ++n) {
    Buffer& buffer = result.buffers[n];
    if (uses[n].steers || buffer.structured || !buffer.references.empty()) continue;
    buffer.fill = [seed = (n + 1) << 44, type = buffer.type](std::uint64_t offset, std::span<std::byte> out) {
      fill_randomly(seed, type, offset, out);
    };
  }
  return result;
}

std::vector<OutputCheck> check_outputs(std::span<const std::shared_ptr<const Case>> cases,
                                       const OutputOptions& options) {
  std::optional<gpu::Context> context;
  const auto job = [&](std::size_t index) {
    if (!context) context.emplace(options.device);
    const OutputCheck check = check_one(*context, *cases[index], options);
    return gpu::Message{std::to_string(static_cast<int>(check.verdict)), check.detail,
                        std::to_string(check.bytes_compared), std::to_string(check.steps_left_out)};
  };
  std::vector<OutputCheck> checks(cases.size());
  std::size_t done = 0;
  const unsigned workers = options.workers != 0 ? options.workers : affordable_workers(cases, options);
  gpu::run_jobs(cases.size(), workers, job, [&](std::size_t index, const gpu::Reply& reply) {
    if (reply.error.empty())
      checks[index] = {static_cast<OutputCheck::Verdict>(std::stoi(reply.message[0])), reply.message[1],
                       std::stoull(reply.message[2]), std::stoull(reply.message[3])};
    else
      checks[index] = {OutputCheck::Verdict::failed, reply.error};
    if (options.progress) options.progress(++done, cases.size());
  });
  return checks;
}

}  // namespace warpcast
