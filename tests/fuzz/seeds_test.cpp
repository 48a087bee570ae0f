// Every seed goes through its fuzz target. Those named bad-* once found a fault, and must be refused.
#include <gtest/gtest.h>

#include <fstream>

#include "tests/fuzz/targets.hpp"
#include "tests/helpers/paths.hpp"

namespace warpcast::testing {
namespace {

class Seeds : public ::testing::TestWithParam<std::string> {};

TEST_P(Seeds, AreAcceptedUnlessTheyAreBad) {
  unsigned count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(project_root() / "tests/fuzz/seeds" / GetParam())) {
    std::ifstream file(entry.path(), std::ios::binary);
    const std::string refusal = run_fuzz_target(GetParam(), std::string(std::istreambuf_iterator<char>(file), {}));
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
