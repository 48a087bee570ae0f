// `predict` and `explain` for a whole input: each of its cases, on each GPU.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "sim/core/request.hpp"
#include "sim/report/report.hpp"

namespace warpcast {

// None of these changes a time.
struct ForecastOptions {
  bool findings = true;  // false saves the further simulations behind their gains
  bool caches = false;   // sort the misses of the first-level caches, as is always done for a tiny launch
  bool warps = false;    // explain one warp at the costliest sites. HTML shows these and the caches
  // Called as each result is added, in order, from any thread. `planned` is the number of cases times that of GPUs.
  std::function<void(const Report& so_far, std::size_t planned)> on_result;
};

// Runs several cases at once. A case that fails is a result with its reason; what is wrong with the request or with the
// input as a whole throws InputError.
[[nodiscard]] Report forecast(const Input& input, const Request& request = {}, const ForecastOptions& options = {});

struct ExplainOptions {
  WarpChoice warp;
  // Each a site's number, its FILE:LINE, an array's name or "all". With none, only the worst few are drawn.
  std::vector<std::string> sites;
};

// One warp of the input's only case, lane by lane. Source code is compiled for the first GPU. Throws InputError.
[[nodiscard]] WarpReport explain_warp(const Input& input, const Request& request = {},
                                      const ExplainOptions& options = {});

}  // namespace warpcast
