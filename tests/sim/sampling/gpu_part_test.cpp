// Launches that are timed on a few of a GPU's SMs.
#include "sim/sampling/gpu_part.hpp"

#include <gmock/gmock.h>

#include "models/catalog.hpp"
#include "sim/run/simulate.hpp"
#include "sim/sampling/last_end.hpp"
#include "tests/sim/sampling/agreement.hpp"

namespace warpcast::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

std::vector<Needs> blocks_of(std::uint64_t count, const std::function<double(std::uint64_t)>& instructions) {
  std::vector<Needs> all(count);
  for (std::uint64_t place = 0; place < count; ++place) all[place][Need::instructions] = instructions(place);
  return all;
}

PickedBlocks picked_from(const std::vector<Needs>& all) {
  return pick_blocks({all.size(), 16, 4}, load_model("h100"),
                     [&](std::uint64_t place) -> const Needs& { return all[place]; });
}

TEST(GpuPart, HasItsShareOfWhatTheSmsHaveInCommon) {
  const GpuModel whole = load_model("h100"), part = part_of(whole, 16, 0.125, 0.25);
  EXPECT_EQ(part.sm.count, 16U);
  EXPECT_EQ(part.l2.size, whole.l2.size / 8);
  EXPECT_EQ(part.l2.slices, whole.l2.slices / 4);
  EXPECT_EQ(part.dram.bandwidth_gbs, whole.dram.bandwidth_gbs / 8);
  EXPECT_EQ(part.launch.block_interval_ns, whole.launch.block_interval_ns * 8);
  EXPECT_EQ(part.l2.latency, whole.l2.latency);
  EXPECT_EQ(sms_of_part(15, whole), 16U);
  EXPECT_EQ(sms_of_part(70, whole), whole.sm.count);
}

TEST(GpuPart, HasTheBlocksThatShareAnSmInTheFirstWave) {
  const std::vector<std::uint64_t> places = picked_from(blocks_of(4 * 132, [](auto) { return 100; })).places;
  ASSERT_EQ(places.size(), 64U);
  for (std::size_t n = 17; n < 63; ++n) EXPECT_EQ(places[n] - places[n - 16], 132U) << n;
}

TEST(GpuPart, HasAFairShareOfUnlikeBlocks) {
  const auto instructions = [](std::uint64_t place) { return place % 128 < 32 ? 300 : 100; };
  const PickedBlocks picked = picked_from(blocks_of(40 * 132, instructions));
  ASSERT_EQ(picked.places.size(), 640U);
  EXPECT_NEAR(std::ranges::count(picked.places, 300, instructions), 160, 8);
  EXPECT_LT(picked.unfairness, 0.02);
}

TEST(GpuPart, IsUnfairToOneHugeBlock) {
  EXPECT_GT(picked_from(blocks_of(40 * 132, [](auto place) { return place == 777 ? 1e6 : 100; })).unfairness, 0.5);
}

TEST(LastEnd, GoesByWholeBlocks) {
  EXPECT_EQ(last_end(9, 4, 1, [](auto) { return 10.0; }), 30);
  EXPECT_EQ(last_end(8, 4, 2, [](auto place) { return place % 4 == 0 ? 10.0 : 1.0; }), 20);
  EXPECT_EQ(last_end(8, 4, 1, [](auto place) { return place % 4 == 0 ? 10.0 : 1.0; }), 11);
}

// Returns the default mode's prediction, and then that of --exact.
std::pair<Prediction, Prediction> expect_a_part_agrees(const std::string& sketch, const char* model, double tolerance) {
  const LoadedCase loaded = Input::from_text(sketch).load();
  const GpuModel gpu = load_model(model);
  const Prediction quick = simulate(*loaded.workload(), gpu),
                   exact = simulate(*loaded.workload(), gpu, {.exact = true});
  EXPECT_THAT(quick.notes, Contains(HasSubstr("of the GPU's SMs")));
  EXPECT_NEAR(quick.time_us / exact.time_us, 1, tolerance);
  return {quick, exact};
}

// Each line of the table is read by 64 blocks, most of which the part lacks.
TEST(GpuPart, FindsInL2WhatOtherSmsWouldHaveFetched) {
  const auto [quick, exact] = expect_a_part_agrees(
      "grid 4096; block 256; global f32 table[64][40][256], out[4096 * 256]; let sum = 0.0\n"
      "for k in 0 .. 40 { sum += table[blockIdx.x / 64][k][threadIdx.x]; flops 12 }\n"
      "out[tid] = sum",
      "h100", 0.03);
  EXPECT_NEAR(quick.traffic.dram_to_l2, exact.traffic.dram_to_l2, 0.03 * exact.traffic.dram_to_l2);
}

// With one side left idle, it comes out about a quarter too slow.
TEST(GpuPart, SpreadsMergedReadsOverBothSidesOfL2) {
  expect_a_part_agrees(
      "grid 114; block 256; global f64 data[108][16][256], out[114 * 256]; let sum = 0.0\n"
      "for k in 0 .. 216 { for n in 0 .. 16 { sum += data[k % 108][n][threadIdx.x] } }\n"
      "out[tid] = sum",
      "h100-pcie", 0.12);
}

}  // namespace
}  // namespace warpcast::testing
