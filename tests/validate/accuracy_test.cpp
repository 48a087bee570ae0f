// Fails when the error against recorded measurements grows past a ceiling. Each lies a little above the error that
// the model has: lower it when the model gets better.
#include <gtest/gtest.h>

#include "tests/helpers/environment.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/toolkit/tools.hpp"
#include "validate/render.hpp"
#include "validate/validate.hpp"

namespace warpcast::testing {
namespace {

struct Ceiling {
  std::size_t cases = 0;
  double mean_percent = 0, worst_percent = 0;
};

void expect_within(const Ceiling& ceiling, const std::vector<std::string>& files, const std::string& recorded,
                   std::vector<std::string> cases = {}) {
  Request request;
  request.input.cases = std::move(cases);
  std::vector<Input> inputs;
  for (const std::string& file : files) inputs.push_back(Input::from_file(project_root() / file));
  const Validation result = validate(inputs, read_recording(project_root() / "validate/recorded" / recorded), request);
  SCOPED_TRACE(to_text(result));
  ASSERT_EQ(result.summary.compared, ceiling.cases);
  EXPECT_LT(result.summary.mean_error_percent, ceiling.mean_percent);
  EXPECT_LT(std::abs(result.cases[result.summary.worst.front()].error_percent), ceiling.worst_percent);
}

TEST(Accuracy, StaysOnSketches) {
  const ScopedVariable no_toolkit("WARPCAST_CUDA", "none");
  expect_within({27, 7, 28}, {"traces/examples/labs/labs.toml"}, "labs-h100.json");
}

TEST(Accuracy, StaysOnApplicationsAndLibraries) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  expect_within({31, 5.5, 25}, {"gpu/reference/apps.toml", "gpu/reference/classics.toml", "gpu/reference/triton.toml"},
                "reference-h100.json");
}

TEST(Accuracy, StaysOnWhatSharesTheDataBanks) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  expect_within({3, 5, 10}, {"gpu/probes/data_pipe.toml"}, "data_pipe-h100.json", {"beside_*_4x4"});
}

TEST(Accuracy, StaysOnEvictionHints) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  Request request;
  request.input.cases = {"keep_*_16mb_read_*", "keep_last_8mb_*", "fetch_*_sparse"};
  const Validation result = validate({Input::from_file(project_root() / "gpu/probes/l2_hints.toml")},
                                     read_recording(project_root() / "validate/recorded/l2_hints-h100.json"), request);
  SCOPED_TRACE(to_text(result));
  ASSERT_EQ(result.summary.compared, 11U);
  EXPECT_LT(result.summary.mean_error_percent, 8);
}

TEST(Accuracy, StaysOnWritesThatMeetInALine) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  expect_within({7, 7, 13}, {"gpu/probes/writes.toml"}, "writes-h200.json",
                {"*_8_words", "fill_3_*", "add_floats_2_3_*"});
}

TEST(Accuracy, StaysOnLateRegisters) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  expect_within({1, 3.5, 3.5}, {"gpu/probes/late_registers.toml"}, "late_registers-h200.json", {"shared_vector_1"});
}

// The model was never tuned on these. If this fails, look for the cause on other kernels, so that it stays so.
TEST(Accuracy, StaysOnHeldOutKernels) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  expect_within({22, 7, 40}, {"gpu/heldout/round12/cases.toml"}, "round12-h200.json",
                {"b*", "c*", "r*", "s*", "triton_*"});
}

}  // namespace
}  // namespace warpcast::testing
