// Every seed goes through its fuzz target. Those named bad-* once found a fault, and must be refused.
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/fuzz/targets.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/support/files.hpp"

namespace warpcast::testing {
namespace {

// When the format changes: WARPCAST_UPDATE=1 build/tests/test_fuzz
TEST(WctSeed, IsOfTheCurrentVersion) {
  const std::filesystem::path seeds = project_root() / "tests/fuzz/seeds/wct";
  const std::string parts = wct_parts(read_binary_file(seeds / "whole"));
  if (std::getenv("WARPCAST_UPDATE") != nullptr) replace_file(seeds / "parts", parts);
  EXPECT_TRUE(read_binary_file(seeds / "parts") == parts) << "write it again with WARPCAST_UPDATE=1";
}

class Seeds : public ::testing::TestWithParam<std::string> {};

TEST_P(Seeds, AreAcceptedUnlessTheyAreBad) {
  unsigned count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(project_root() / "tests/fuzz/seeds" / GetParam())) {
    const std::string refusal = run_fuzz_target(GetParam(), read_binary_file(entry.path()));
    EXPECT_EQ(!refusal.empty(), entry.path().filename().string().starts_with("bad-"))
        << entry.path() << ": " << refusal;
    ++count;
  }
  EXPECT_NE(count, 0U);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Seeds, ::testing::ValuesIn(fuzz_target_names()),
                         [](const auto& one) { return one.param; });

}  // namespace
}  // namespace warpcast::testing
