// Launches with no proof that are timed from short versions, and sequences that repeat themselves.
#include <algorithm>

#include "models/catalog.hpp"
#include "sim/run/simulate.hpp"
#include "tests/helpers/paths.hpp"
#include "tests/sim/sampling/agreement.hpp"

namespace warpcast::testing {
namespace {

bool has_note(const Prediction& result, std::string_view words) {
  return std::ranges::any_of(result.notes,
                             [&](const std::string& note) { return note.find(words) != std::string::npos; });
}

// Returns the default mode's.
Prediction expect_close_to_exact(const LoadedCase& loaded, double tolerance) {
  const GpuModel gpu = load_model("t4");
  Prediction quick = simulate(*loaded.workload(), gpu);
  const Prediction exact = simulate(*loaded.workload(), gpu, {.exact = true});
  EXPECT_NEAR(quick.time_us / exact.time_us, 1, tolerance);
  EXPECT_NEAR(quick.traffic.dram_to_l2, exact.traffic.dram_to_l2, 2 * tolerance * exact.traffic.dram_to_l2);
  EXPECT_EQ(quick.warp_instructions, exact.warp_instructions);
  EXPECT_TRUE(std::ranges::equal(quick.sites, exact.sites, {}, &SiteCost::transactions, &SiteCost::transactions));
  return quick;
}

LoadedCase gather(const std::string& more = "") {
  return Input::from_text(
             "param n = 3 << 21; grid n / 256; block 256\n"
             "global i32 k[n] = random(n * 4); global f32 a[n * 4], b[n]\nb[tid] = a[k[tid]]\n" +
             more)
      .load();
}

TEST(ShortVersions, StandForAGather) {
  const Prediction quick = expect_close_to_exact(gather(), 0.03);
  EXPECT_TRUE(has_note(quick, "short versions"));
  for (const unsigned threads : {1, 3})
    EXPECT_EQ(simulate(*gather().workload(), load_model("t4"), {.threads = threads}).time_us, quick.time_us);
}

TEST(ShortVersions, DoNotStandForABlockThatTheyLack) {
  const LoadedCase hub = gather("for j in 0 .. (blockIdx.x == 4000 ? 500 : 1) { load a[k[tid + j]] }");
  EXPECT_FALSE(has_note(simulate(*hub.workload(), load_model("t4")), "short versions"));
}

TEST(ShortVersions, StandForBlocksThatSteerEachOther) {
  const LoadedCase compaction =
      Input::from_text(
          "param n = 1 << 22; grid n / 256; block 256; global i32 x[n] = random(100), count[1]; global i32 out[n]\n"
          "if x[tid] < 50 { let at = atomic count[0]; out[at] = tid }")
          .load();
  EXPECT_TRUE(has_note(expect_close_to_exact(compaction, 0.03), "short versions"));
}

TEST(ShortVersions, StandForLocalMemoryThatOverflowsL2) {
  const LoadedCase spills =
      Input::from_text(
          "grid 1280; block 256; local f32 t[160]; global f32 out[1280 * 256]; let sum = 0.0\n"
          "for k in 0 .. 160 { t[k] = sum; flops 4 }\nfor k in 0 .. 160 { sum += t[159 - k] }\nout[tid] = sum")
          .load();
  EXPECT_TRUE(has_note(expect_close_to_exact(spills, 0.03), "short versions"));
}

TEST(Repeats, RoundsAreTimedUntilTheyAgreeAndAnOddLaunchAsItIs) {
  const ScratchFolder folder;
  folder.write("step.sketch",
               "param work = 1; param n = 1 << 15; grid n / 256; block 256; global f32 a[n], b[n]\n"
               "b[tid] = a[tid]; for k in 0 .. work { flops 10 }");
  const std::string there = "args = ['$x', '$y']\n", back = "args = ['$y', '$x']\n";
  const std::string rounds =
      "[[case.launch]]\nfor = 't in 0 .. 20'\n[[case.launch.launch]]\n" + there + "[[case.launch.launch]]\n" + back;
  const auto steps = folder.write("steps.toml",
                                  "source = 'step.sketch'\nbuffers = { x = 'f32[32768]', y = 'f32[32768]' }\n"
                                  "[[case]]\nname = 'steps'\n" +
                                      rounds + "[[case.launch]]\nfor = 'work in 200 .. 201'\n" + there + rounds);
  const Prediction quick = expect_close_to_exact(Input::from_file(steps).load(), 0.01);
  EXPECT_TRUE(has_note(quick, "equal launches"));
  ASSERT_EQ(quick.launches.size(), 81U);
  EXPECT_GT(quick.launches[40].time_us, 2 * quick.launches[39].time_us);
}

}  // namespace
}  // namespace warpcast::testing
