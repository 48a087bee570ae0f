// `predict` and `explain` for a whole input: each of its cases, on each GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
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

// What the input's only case may do with one of the request's arrays, from its code alone.
struct ArrayUse {
  bool steers = false;  // its contents reach an address or a branch. Otherwise they cannot change a prediction
  bool written = false;
};

// One for each of `request.input.arrays`. Throws InputError.
[[nodiscard]] std::vector<ArrayUse> array_uses(const Input& input, const Request& request);

using ArraySink = std::function<void(std::size_t array, std::uint64_t offset, std::span<const std::byte> bytes)>;

// Runs every instruction of the input's only case, untimed. Then hands over each stretch of the request's arrays that
// it wrote to, so `sink` may overwrite their data. Throws InputError.
void compute(const Input& input, const Request& request, const ArraySink& sink);

}  // namespace warpcast
