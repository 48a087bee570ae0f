// Launches that a sample of a few runs of blocks gets wrong.
#include "models/catalog.hpp"
#include "tests/helpers/paths.hpp"
#include "tests/sim/analysis/predicting.hpp"
#include "tests/sim/sampling/agreement.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::testing {
namespace {

LoadedCase fault(const std::string& file, const InputOptions& options = {}) {
  return Input::from_file(project_root() / "tests/sim/sampling/faults" / file).load(options);
}

ModeOutcome agreed(const LoadedCase& loaded, const char* gpu = "h100") {
  return expect_modes_agree(loaded, load_model(gpu)).first;
}

double gain_of(const char* kind, const LoadedCase& loaded, const char* gpu, bool exact) {
  const Prediction result = predict(*loaded.workload(), load_model(gpu), {.simulation = {.exact = exact}}).at(0);
  return finding_of(result, kind).speedup.value_or(1);
}

TEST(DistantReuse, AStencilsPlanes) {
  EXPECT_TRUE(agreed(fault("stencil.sketch"), "rtx4090").sampled);
  agreed(fault("stencil.sketch", {.defines = {{"n", "512"}, {"nz", "96"}}}));
}

TEST(DistantReuse, AMatrixProductOnASmallCache) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  EXPECT_FALSE(agreed(fault("hgemm.toml", {.defines = {{"n", "2048"}}}), "rtx3090").refused);
}

TEST(DistantReuse, WriteBacksThatStartLate) { EXPECT_TRUE(agreed(fault("stores.sketch"), "rtx4090").sampled); }

TEST(DistantReuse, AWarmStreamStillComesFromDram) {
  const LoadedCase stream = Input::from_text("param n = 1 << 25; grid n / 256; block 256; global f64 a[n]; load a[tid]")
                                .load({.shared = "102400"});
  const ModeOutcome outcome = outcome_of(stream, load_model("h200"), {.cache = CacheState::warm});
  EXPECT_TRUE(outcome.sampled);
  EXPECT_GT(outcome.dram_bytes, 0.9 * (8 << 25));
}

TEST(UnlikeBlocks, AHub) { EXPECT_GT(agreed(fault("hub.sketch")).time_us, 800); }

TEST(UnlikeBlocks, SortedKeys) { EXPECT_GT(agreed(fault("sorted.sketch")).time_us, 900); }

TEST(UnlikeBlocks, ABandAnywhere) {
  agreed(fault("band.sketch"));
  agreed(fault("band.sketch", {.defines = {{"lo", "1200"}, {"hi", "1500"}}}));
}

TEST(UnlikeBlocks, ARaggedBatch) { agreed(fault("ragged.sketch", {.defines = {{"batch", "16"}, {"tiles", "512"}}})); }

TEST(UnlikeBlocks, FusedJobs) { agreed(fault("fused.sketch")); }

TEST(UnlikeBlocks, OneBadIndexIsRefused) { EXPECT_TRUE(agreed(fault("oob.sketch")).refused); }

TEST(UnlikeBlocks, OneStaleReadIsFound) { EXPECT_EQ(agreed(fault("stale.sketch")).hazards.size(), 1U); }

TEST(Sequences, ALaunchWithOtherArgumentsIsTimedAsItIs) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  EXPECT_GT(agreed(fault("phases.toml", {.cases = {"phases"}})).time_us, 1500);
  EXPECT_GT(agreed(fault("phases.toml", {.cases = {"periodic"}})).time_us, 3000);
}

TEST(Sequences, TheLastLaunchIsCheckedToo) {
  EXPECT_TRUE(outcome_of(fault("rows.toml"), load_model("h100"), {}).refused);
}

TEST(Gains, ComeFromTheBlocksThatHaveTheFault) {
  for (const bool exact : {false, true}) {
    EXPECT_GT(gain_of("atomic-contention", fault("sorted.sketch"), "h100", exact), 20);
    EXPECT_NEAR(gain_of("uncoalesced", fault("fused.sketch"), "h100", exact), 1.58, 0.3);
  }
  EXPECT_LT(gain_of("misaligned", fault("stencil.sketch", {.defines = {{"nz", "10"}}}), "rtx4090", true), 1.15);
}

}  // namespace
}  // namespace warpcast::testing
