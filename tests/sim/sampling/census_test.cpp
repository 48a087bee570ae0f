// Which blocks count as alike, and how they are put into gangs.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "models/catalog.hpp"
#include "sim/sampling/gangs.hpp"
#include "sim/simulate.hpp"
#include "tests/sim/sampling/agreement.hpp"

namespace warpcast::testing {
namespace {

constexpr const char* large_launch =
    "param n = 40000 * 256; grid 40000; block 256; global f32 a[2 * n + 64], b[40000]\n";

// None if no census was taken.
std::size_t kinds_of(const std::string& statements) {
  const auto workload =
      Input::from_text(large_launch + statements + "\nload a[tid]; store a[n + tid]").load().workload();
  const Step step = *workload->next();
  const std::optional<Census> census = take_census(*std::get<0>(step), load_model("h100"), {});
  return census ? census->kinds.size() : 0;
}

TEST(Census, BlocksOnTheirOwnPartsOfTheArraysAreOneKind) {
  EXPECT_EQ(kinds_of("flops 3"), 1U);
  EXPECT_EQ(kinds_of("if threadIdx.x == 0 { store b[blockIdx.x] }"), 1U) << "one word may lie anywhere in its line";
}

TEST(Census, OneBlockThatDiffersInAnyWayIsAKindOfItsOwn) {
  const std::string odd = "let odd = blockIdx.x == 12345; shared f32 s[512]\n";
  for (const char* statement :
       {"if odd { flops 50 }", "if !odd || lane != 7 { load a[tid] }", "load a[tid + odd]", "load a[tid + odd * 32]",
        "load a[tid + odd * lane]", "load a[tid ^ (odd && lane == 9)]", "load s[threadIdx.x * (1 + odd)]"})
    EXPECT_EQ(kinds_of(odd + "load a[tid]\n" + statement), 2U) << statement;
}

TEST(Census, BlocksThatShareTheirDataAreNotLikeThoseThatDoNot) {
  EXPECT_EQ(kinds_of("global f32 c[n]; load c[blockIdx.x % 3 == 0 ? threadIdx.x : tid]"), 2U);
}

TEST(Census, IsNotTakenWhereNoTwoBlocksAreAlike) {
  EXPECT_EQ(kinds_of("global i32 index[n] = random(n); load a[index[tid]]"), 0U);
}

TEST(Gangs, HoldEveryBlockOnceAndNeverTwoKinds) {
  std::mt19937 random(5);
  for (int round = 0; round < 40; ++round) {
    const std::uint64_t grid = 500 + random() % 5000, run = 1 + random() % 300;
    Census census{.kinds = {{0, {0}}, {run, {0}}, {2 * run, {0}}}};
    for (std::uint32_t block = 0; block < grid; ++block) {
      census.kind_of.push_back(block / run % 3);
      census.first_anchor.push_back(block);
      census.anchors.push_back(Address{block} * line_bytes);
    }
    const BlockPlan plan = form_gangs(census, {0, grid}, {82, 8, 4, 1});
    std::vector<int> times(grid);
    for (std::uint64_t place = 0; place < plan.size(); ++place) {
      ++times[plan.block(place)];
      ASSERT_LE(plan.members(place), 11U);
      for (const Shift shift : plan.gang(place)->shifts_in(0)) {
        const std::uint64_t block = number_of(shift.of(LineId{plan.block(place)}));
        ++times.at(block);
        ASSERT_EQ(census.kind_of[block], census.kind_of[plan.block(place)]);
      }
    }
    ASSERT_EQ(std::ranges::count(times, 1), static_cast<std::ptrdiff_t>(grid));
  }
}

TEST(Sampling, CountsEveryBlockAndIgnoresTheNumberOfThreads) {
  const LoadedCase loaded = Input::from_text(std::string(large_launch) + "a[n + tid] = a[tid + 1]; flops 9").load();
  const GpuModel gpu = load_model("h100");
  const Prediction exact = simulate(*loaded.workload(), gpu, {.exact = true});
  const Prediction alone = simulate(*loaded.workload(), gpu, {.threads = 1});
  ASSERT_TRUE(alone.sampled);
  for (std::size_t site = 0; site < 2; ++site)
    EXPECT_EQ(alone.sites.at(site).transactions, exact.sites.at(site).transactions);
  EXPECT_EQ(simulate(*loaded.workload(), gpu, {.threads = 3}).counters, alone.counters);
}

TEST(Sampling, KeepsTheQueueAtOneAddress) {
  const char* sketch = "grid 40000; block 256; global f32 sum[1]; if lane == 0 { atomic sum[0] }; sync; flops 90";
  EXPECT_TRUE(expect_modes_agree(Input::from_text(sketch).load(), load_model("h100")).first.sampled);
}

TEST(Sampling, LeavesASmallGridAlone) {
  const LoadedCase loaded = Input::from_text("grid 100; block 256; global f32 a[25600]; load a[tid]").load();
  EXPECT_FALSE(simulate(*loaded.workload(), load_model("h100")).sampled);
}

}  // namespace
}  // namespace warpcast::testing
