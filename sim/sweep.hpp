// Predicts every combination of some choices, and ranks them.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "sim/core/request.hpp"
#include "sim/sweep/options.hpp"
#include "sim/sweep/result.hpp"

namespace warpcast {

// As after --axis: "bx=16..272:16". Throws InputError.
[[nodiscard]] SweepAxis parse_axis(std::string_view name_and_values);

// A point that fails is a row with its reason. Throws InputError for what would fail at every point, and MissingError
// without the toolkit or the GPU that the sweep needs. Once cancelled, the same call goes on where it stopped.
[[nodiscard]] Sweep run_sweep(const Input& input, const Request& request, const SweepOptions& options);

// How many points all its shards have together.
[[nodiscard]] std::uint64_t count_points(const Input& input, const Request& request, const SweepOptions& options);

// What one run gives. Throws InputError unless these are all the shards of one sweep.
[[nodiscard]] Sweep merge_sweeps(std::vector<SweepPart> shards);

}  // namespace warpcast
