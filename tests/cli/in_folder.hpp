// A test that runs shell commands in a folder of its own, beside a small sketch.
#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <string>

#include "tests/cli/run.hpp"
#include "tests/helpers/paths.hpp"

namespace warpcast::testing {

class InFolder : public ::testing::Test {
 protected:
  InFolder() {
    folder_.write("t.sketch", R"(param pad = 0, rows = 8, scale = 1
grid 32
block 32, rows
global f32 in[32][1024]
shared f32 tile[32][32 + pad]
for y in threadIdx.y .. 32 step rows { tile[threadIdx.x][y] = in[blockIdx.x][y * 32 + threadIdx.x] }
sync
)");
  }

  [[nodiscard]] Outcome run(const std::string& script) const {
    return run_bash(folder_.path(),
                    "set -e -o pipefail; export WARPCAST_CUDA=none WARPCAST_CACHE_DIR=$PWD/cache\n" + script);
  }

  [[nodiscard]] std::string output(const std::string& script) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, 0) << script << "\n" << outcome.err;
    return outcome.out;
  }

  [[nodiscard]] nlohmann::json results(const std::string& script) const {
    return nlohmann::json::parse(output(script + " --json"))["results"];
  }

  [[nodiscard]] std::string refusal(const std::string& script) const {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, 2) << script;
    return outcome.err;
  }

  ScratchFolder folder_;
};

}  // namespace warpcast::testing
