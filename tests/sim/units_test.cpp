#include <gtest/gtest.h>

#include <random>

#include "models/catalog.hpp"
#include "sim/rules/occupancy.hpp"
#include "sim/schedule/schedule.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

const GpuModel& h100() {
  static const GpuModel gpu = load_model("h100");
  return gpu;
}

TEST(Schedule, AUseWaitsForALoadThatIsMetLater) {
  Program program;
  program.segments.push_back({{Instruction{.unit = Unit::fma, .reads = {5}, .writes = {6}}}});
  Schedules schedules(h100());
  schedules.update(program);
  EXPECT_EQ(schedules.of(0).turns[0].awaits, 0);
  program.segments.push_back({{Instruction{.unit = Unit::memory, .writes = {5}}}});
  schedules.update(program);
  EXPECT_EQ(schedules.of(0).turns[0].awaits, 1);
}

TEST(Schedule, AChainTakesItsLatenciesAndIndependentWorkItsIssueSlots) {
  Program program{{Segment{}, Segment{}}};
  for (Register i = 0; i < 10; ++i) {
    program.segments[0].instructions.push_back({.unit = Unit::fma, .reads = {0}, .writes = {0}});
    program.segments[1].instructions.push_back({.unit = Unit::fma, .reads = {i}, .writes = {i}});
  }
  Schedules schedules(h100());
  schedules.update(program);
  const auto alone = [&](SegmentId segment) {
    Tick time;
    for (const Turn& turn : schedules.of(segment).turns) time += Tick{turn.stall};
    return time;
  };
  EXPECT_EQ(alone(0), ticks(h100().issue.alu_latency) * 9 + one_cycle);
  EXPECT_EQ(alone(1), one_cycle * 10);
  EXPECT_EQ(schedules.of(1).turns.size(), 2U) << "only a new stretch of code breaks the run";
}

LaunchInfo launch_of(std::uint32_t threads, std::uint32_t registers, std::uint32_t fixed, std::uint32_t dynamic) {
  return {.kernel = "k",
          .block = {threads},
          .registers = registers,
          .static_shared_bytes = fixed,
          .dynamic_shared_bytes = dynamic};
}

TEST(Occupancy, FollowsTheTightestLimit) {
  EXPECT_EQ(occupancy_of(launch_of(32, 16, 0, 0), h100()).limited_by, "blocks");
  EXPECT_EQ(occupancy_of(launch_of(256, 32, 0, 0), h100()).blocks_per_sm, 8U);
  EXPECT_EQ(occupancy_of(launch_of(128, 96, 0, 0), h100()).blocks_per_sm, 5U);
  EXPECT_EQ(occupancy_of(launch_of(128, 32, 0, 16384), h100()).blocks_per_sm, 13U);
}

// The sizes are those that Nsight Compute reported for such launches.
TEST(Occupancy, CarvesOutWhatTheDriverDoes) {
  EXPECT_EQ(occupancy_of(launch_of(1024, 16, 0, 0), h100()).carveout_bytes, 8U << 10);
  EXPECT_EQ(occupancy_of(launch_of(256, 16, 0, 0), h100()).carveout_bytes, 32U << 10);
  EXPECT_EQ(occupancy_of(launch_of(256, 32, 4096, 0), h100()).carveout_bytes, 100U << 10);
  EXPECT_EQ(occupancy_of(launch_of(128, 96, 0, 32768), h100()).carveout_bytes, 196U << 10);
}

TEST(Occupancy, RefusesWhatTheGpuWould) {
  for (const LaunchInfo& launch :
       {launch_of(2048, 16, 0, 0), launch_of(1024, 128, 0, 0), launch_of(32, 16, 0, 300'000), launch_of(0, 16, 0, 0)})
    EXPECT_THROW(static_cast<void>(occupancy_of(launch, h100())), InputError);
}

}  // namespace
}  // namespace warpcast
