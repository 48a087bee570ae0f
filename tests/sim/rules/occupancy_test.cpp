// Occupancy against the toolkit's own calculator.
#include "sim/rules/occupancy.hpp"

#include <gtest/gtest.h>

#include <random>

#include "models/catalog.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

TEST(Barriers, LimitTheResidentBlocksFromHopperOn) {
  const LaunchInfo launch{.block = {64}, .registers = 16, .barriers = 16};
  const Occupancy occupancy = occupancy_of(launch, load_model("h100"));
  EXPECT_EQ(occupancy.blocks_per_sm, 4U);
  EXPECT_EQ(occupancy.limited_by, "barriers");
  EXPECT_EQ(occupancy_of(launch, load_model("a100")).blocks_per_sm, 32U);
}

}  // namespace
}  // namespace warpcast

#ifdef WARPCAST_CUDA_INCLUDE
#include <cuda_occupancy.h>

namespace warpcast {
namespace {

// As the CUDA Programming Guide gives them, so that the models' values are checked too.
struct PublishedLimits {
  const char* model;
  int major, minor, threads;
  std::size_t shared_kib, block_kib;
};

constexpr PublishedLimits published_limits[] = {
    {"k40", 3, 5, 2048, 48, 48},           {"gtx745", 5, 0, 2048, 64, 48},   {"gtx980", 5, 2, 2048, 96, 48},
    {"titanx-pascal", 6, 1, 2048, 96, 48}, {"v100", 7, 0, 2048, 96, 96},     {"t4", 7, 5, 1024, 64, 64},
    {"a100", 8, 0, 2048, 164, 163},        {"rtx3090", 8, 6, 1536, 100, 99}, {"rtx4090", 8, 9, 1536, 100, 99},
    {"h100", 9, 0, 2048, 228, 227},        {"h200", 9, 0, 2048, 228, 227},   {"b200", 10, 0, 2048, 228, 227},
    {"rtx5090", 12, 0, 1536, 100, 99}};

// Nothing if this toolkit does not know the GPU.
std::optional<int> toolkits_blocks(const LaunchInfo& launch, const PublishedLimits& limits) {
  cudaOccDeviceProp device;
  device.computeMajor = limits.major;
  device.computeMinor = limits.minor;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = limits.threads;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.numSms = 1;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerMultiprocessor = limits.shared_kib << 10;
  device.sharedMemPerBlockOptin = limits.block_kib << 10;
  device.reservedSharedMemPerBlock = limits.major >= 8 ? 1024 : 0;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.numRegs = static_cast<int>(launch.registers);
  kernel.sharedSizeBytes = launch.static_shared_bytes;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = launch.dynamic_shared_bytes;
  kernel.numBlockBarriers = static_cast<int>(launch.barriers);
  cudaOccDeviceState state;
  if (launch.carveout_percent) state.carveoutConfig = static_cast<int>(*launch.carveout_percent);
  cudaOccResult result;
  if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, static_cast<int>(launch.block.x),
                                              launch.dynamic_shared_bytes) != CUDA_OCC_SUCCESS)
    return std::nullopt;
  return result.activeBlocksPerMultiprocessor;
}

LaunchInfo random_launch(std::mt19937& random) {
  const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
  // Small values are as likely as large ones, so that each limit gets its turn.
  const auto any_scale = [&](std::uint32_t end, std::uint32_t halvings) { return below(end >> below(halvings)); };
  LaunchInfo launch{.block = {1 + any_scale(1024, 5)}, .registers = 1 + any_scale(255, 4)};
  if (below(2) == 0) launch.static_shared_bytes = any_scale(48 << 10, 8);
  if (below(2) == 0) launch.dynamic_shared_bytes = any_scale(240 << 10, 10);
  if (below(2) == 0) launch.carveout_percent = any_scale(101, 4);
  launch.barriers = any_scale(17, 4);
  return launch;
}

int our_blocks(const LaunchInfo& launch, const GpuModel& gpu) try {
  return static_cast<int>(occupancy_of(launch, gpu).blocks_per_sm);
} catch (const InputError&) {
  return 0;
}

TEST(OccupancyCalculator, AgreesOnRandomLaunches) {
  std::mt19937 random(1);
  int compared = 0;
  for (const PublishedLimits& limits : published_limits) {
    const GpuModel gpu = load_model(limits.model);
    for (int n = 0; n < 5000; ++n) {
      const LaunchInfo launch = random_launch(random);
      const std::optional<int> theirs = toolkits_blocks(launch, limits);
      if (!theirs) continue;
      ++compared;
      ASSERT_EQ(our_blocks(launch, gpu), *theirs) << limits.model << ", launch " << n;
    }
  }
  EXPECT_GE(compared, 50'000);
}

}  // namespace
}  // namespace warpcast
#else
TEST(OccupancyCalculator, AgreesOnRandomLaunches) { GTEST_SKIP() << "needs the headers of CUDA 12.6 or later"; }
#endif
