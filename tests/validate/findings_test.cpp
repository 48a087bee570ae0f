// A finding's gain against what the corrected kernel gained on an H100.
#include <gtest/gtest.h>

#include "tests/helpers/paths.hpp"
#include "tests/sim/analysis/predicting.hpp"
#include "traces/toolkit/tools.hpp"
#include "validate/compare/recording.hpp"

namespace warpcast::testing {
namespace {

void expect_cause(const std::string& file, const std::string& slow, const std::string& kind, const std::string& fast) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  const Measurement measured = read_recording(project_root() / "validate/recorded/reference-h100.json").measurement;
  const double gain = measured.find(slow)->time_us.value() / measured.find(fast)->time_us.value();
  const LoadedCase loaded = Input::from_file(project_root() / "gpu/reference" / file).load({.cases = {slow}});
  const std::vector<Finding> findings = predict(*loaded.workload(), load_model("h100")).at(0).findings;
  ASSERT_FALSE(findings.empty());
  EXPECT_EQ(findings[0].kind, kind);
  EXPECT_NEAR(findings[0].speedup.value_or(0), gain, 0.25 * gain);
}

TEST(MeasuredGains, OfPadding) { expect_cause("apps.toml", "transpose_tiled", "bank-conflict", "transpose_padded"); }

TEST(MeasuredGains, OfSharingALoad) { expect_cause("classics.toml", "conv3_one_loader", "idle-lanes", "conv3_staged"); }

TEST(MeasuredGains, OfLargerBlocks) {
  expect_cause("coalescing.toml", "load_block_32", "dispatch-bound", "load_offset_0");
}

}  // namespace
}  // namespace warpcast::testing
