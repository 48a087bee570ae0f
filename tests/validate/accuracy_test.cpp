// Guards the model's error on the quicker reference cases.
#include <gtest/gtest.h>

#include "models/catalog.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/toolkit/tools.hpp"
#include "validate/compare/compare.hpp"

namespace warpcast::testing {
namespace {

TEST(Accuracy, StaysOnApplicationsAndLibraries) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  std::vector<Input> inputs;
  for (const char* file : {"apps.toml", "classics.toml", "triton.toml"})
    inputs.push_back(Input::from_file(project_root() / "gpu/reference" / file));
  const Recording recording = read_recording(project_root() / "validate/recorded/reference-h100.json");
  const Validation result = validate(load_subjects(inputs), recording, load_model("h100"));
  EXPECT_GT(result.cases.size(), 30U);
  EXPECT_EQ(result.summary.compared, result.cases.size());
  EXPECT_LT(result.summary.mean_error_percent, 7);
}

TEST(Accuracy, StaysOnWhatSharesTheDataBanks) {
  if (!toolkit::find_tool("nvcc")) GTEST_SKIP() << "needs nvcc";
  const Recording recording = read_recording(project_root() / "validate/recorded/data_pipe-h100.json");
  const Validation result = validate(load_subjects({Input::from_file(project_root() / "gpu/probes/data_pipe.toml")}),
                                     recording, load_model("h100"));
  EXPECT_EQ(result.summary.compared, 33U);
  EXPECT_LT(result.summary.mean_error_percent, 4);
}

}  // namespace
}  // namespace warpcast::testing
