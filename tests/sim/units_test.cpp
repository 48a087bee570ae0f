#include <gtest/gtest.h>

#include <list>
#include <map>
#include <random>

#include "models/catalog.hpp"
#include "sim/core/sectors.hpp"
#include "sim/memory/l2.hpp"
#include "sim/rules/occupancy.hpp"
#include "sim/run/sampling.hpp"
#include "sim/schedule/schedule.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

const GpuModel& h100() {
  static const GpuModel gpu = load_model("h100");
  return gpu;
}

Arena arena;

bool access(TagArray& tags, std::uint64_t line) {
  TagArray::Place place = tags.find(line);
  if (place.found()) {
    TagArray::touch(place);
    return true;
  }
  tags.choose_victim(place);
  TagArray::install(place, line);
  return false;
}

TEST(Sectors, MasksConvertBothWays) {
  for (unsigned sectors = 0; sectors < 16; ++sectors) {
    EXPECT_EQ(whole_sectors(words_of(sectors)), sectors);
    EXPECT_EQ(sector_count(sectors), std::popcount(sectors));
  }
  EXPECT_EQ(words_of(0b0101), 0x00FF00FFU);
  EXPECT_EQ(whole_sectors(0xFF7FFF01), 0b1010U);
}

TEST(TagArray, AgreesWithAListForEachSet) {
  for (const unsigned ways : {1U, 4U, 11U, 16U}) {
    TagArray tags(std::uint64_t{7} * ways, ways, ways, arena);
    ASSERT_EQ(tags.capacity(), 7 * ways);
    std::map<std::uint64_t, std::list<std::uint64_t>> sets;
    std::mt19937 random(ways);
    for (int i = 0; i < 20000; ++i) {
      const std::uint64_t line = random() % (14 * ways);
      std::list<std::uint64_t>& set = sets[line % 7];
      const bool held = set.remove(line) != 0;
      set.push_front(line);
      if (set.size() > ways) set.pop_back();
      ASSERT_EQ(access(tags, line), held) << ways << " ways, access " << i;
    }
  }
}

TEST(TagArray, HoldsAnyPowerOfTwoStride) {
  for (std::uint64_t stride = 1; stride <= 1 << 16; stride *= 2) {
    TagArray tags(1792, 16, 16, arena);
    for (std::uint64_t i = 0; i < 1700; ++i) access(tags, i * stride);
    for (std::uint64_t i = 0; i < 1700; ++i) ASSERT_TRUE(access(tags, i * stride)) << stride;
  }
}

TEST(TagArray, ADoomedLineGoesFirst) {
  TagArray tags(4, 4, 4, arena);
  for (const std::uint64_t line : {1, 2, 3, 4}) access(tags, line);
  TagArray::doom(tags.find(4));
  access(tags, 5);
  EXPECT_TRUE(tags.find(1).found());
  EXPECT_FALSE(tags.find(4).found());
}

TEST(Port, ServesOneRequestAtATime) {
  Port port;
  EXPECT_EQ(port.reserve(100, 30), 130);
  EXPECT_EQ(port.queue(110, 30), 20);
  EXPECT_EQ(port.reserve(500, 30), 530);
  EXPECT_EQ(port.busy(), 90);
}

TEST(L2, AMissFetchesASectorPairAndBothSidesThenHit) {
  L2 l2(h100(), h100());
  for (const std::uint32_t side : {0, 1}) {
    l2.read({0, 0, 0, side}, 77, 0b0001);
    l2.read({0, 0, 0, side}, 77, 0b0010);
  }
  EXPECT_EQ(l2.dram().sectors_read(), 2U);
  EXPECT_EQ(l2.counts().fabric_sectors, 2U);
}

TEST(L2, OnlyPartlyWrittenSectorsAreReadFromDram) {
  for (const auto& [words, reads] : {std::pair{0xFFU, false}, {0x0FU, true}}) {
    L2 l2(h100(), h100());
    for (std::uint64_t line = 0; line < 500'000; ++line) l2.write({}, {line, 1, words, 1});
    EXPECT_GT(l2.dram().sectors_written(), 100'000U);
    EXPECT_EQ(l2.dram().sectors_read() != 0, reads);
  }
}

TEST(L2, AtomicsOnOneLineSkipTheLeastTimeOfARequest) {
  const std::vector<std::string> changes = {"l2.slices=2", "l2.atomic_interval=1", "l2.least_atomic_interval=4",
                                            "l2.atomic_miss_interval=0"};
  const GpuModel gpu = load_model("h100", changes);
  const auto cycles_each = [&](std::uint64_t lines) {
    L2 l2(gpu, gpu);
    for (std::uint64_t i = 0; i < 6400; ++i) l2.update({}, i % lines, 1, {.line = i % lines, .sectors = 1});
    return static_cast<double>(l2.busiest_atomic_unit()) / ticks_per_cycle / 6400;
  };
  EXPECT_NEAR(cycles_each(1), 1, 0.01);
  EXPECT_NEAR(cycles_each(128), 4.0 / 2, 0.1);
}

TEST(Schedule, AUseWaitsForALoadThatIsMetLater) {
  Program program;
  program.segments.push_back({{Instruction{.unit = Unit::fma, .reads = {5}, .writes = {6}}}});
  Schedules schedules(h100());
  schedules.update(program);
  EXPECT_EQ(schedules.of(0).stages[0].reads, 0);
  program.segments.push_back({{Instruction{.unit = Unit::memory, .writes = {5}}}});
  schedules.update(program);
  EXPECT_EQ(schedules.of(0).stages[0].reads, 1);
}

TEST(Schedule, AChainTakesItsLatenciesAndIndependentWorkItsIssueSlots) {
  Program program{{Segment{}, Segment{}}};
  for (Register i = 0; i < 10; ++i) {
    program.segments[0].instructions.push_back({.unit = Unit::fma, .reads = {0}, .writes = {0}});
    program.segments[1].instructions.push_back({.unit = Unit::fma, .reads = {i}, .writes = {i}});
  }
  Schedules schedules(h100());
  schedules.update(program);
  EXPECT_EQ(schedules.of(0).stages[0].alone, 9 * ticks(h100().issue.alu_latency) + ticks(1));
  EXPECT_NEAR(schedules.of(1).stages[0].alone, ticks(10), ticks(1));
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

TEST(Sampling, PlansRiseAndHoldTheFirstAndLastBlocks) {
  std::mt19937 random(1);
  const GpuModel slice = slice_of(h100());
  for (int i = 0; i < 300; ++i) {
    const auto side = [&](unsigned most) { return static_cast<std::uint32_t>(random() % most + 1); };
    const LaunchInfo launch{.grid = {side(i % 2 == 0 ? 40 : 3000), side(i % 3 == 0 ? 1 : 300)}, .block = {256}};
    const BlockPlan plan = sample_for(launch, occupancy_of(launch, h100()), slice, h100()).plan;
    ASSERT_EQ(plan.block(0), 0U);
    ASSERT_EQ(plan.block(plan.blocks() - 1), launch.grid.count() - 1);
    for (std::uint64_t n = 1; n < plan.blocks(); ++n) ASSERT_LT(plan.block(n - 1), plan.block(n));
  }
}

}  // namespace
}  // namespace warpcast
