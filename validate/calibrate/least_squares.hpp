// Least squares over a function that is costly to call, slightly rough, and flat where another unit is the bottleneck.
#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace warpcast::calibration {

struct Unknown {
  double start = 1, least = 0, most = 1;  // `start` is above 0
};

struct Estimate {
  double value = 0, uncertainty = 0;  // relative, one standard deviation
};

// Gives the logarithm of each prediction over its observation.
using Residuals = std::function<std::vector<double>(const std::vector<double>& values)>;

// `noise` is that of each observation, relative. An unknown that moves no residual has no estimate.
[[nodiscard]] std::vector<std::optional<Estimate>> least_squares(const std::vector<Unknown>& unknowns,
                                                                 const std::vector<double>& noise,
                                                                 const Residuals& residuals);

}  // namespace warpcast::calibration
