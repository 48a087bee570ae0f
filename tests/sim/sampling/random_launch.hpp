// Launches that are irregular in each way that sampling could miss.
#pragma once

#include <cstdint>
#include <string>

namespace warpcast::testing {

struct RandomLaunch {
  std::string family, gpu, sketch;
  std::string launches;  // the cases of a launch file whose source is the sketch; empty for one launch
  bool warm = false;

  [[nodiscard]] std::string text() const;
};

// The same on every machine. Consecutive seeds go through every family and every GPU.
[[nodiscard]] RandomLaunch random_launch(std::uint32_t seed);

// From here on, a seed gives a launch with a long loop.
inline constexpr std::uint32_t first_long_seed = 10'000;

}  // namespace warpcast::testing
