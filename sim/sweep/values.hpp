// The values of one axis, as written after NAME=.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast::sweeps {

inline constexpr std::size_t most_sweep_points = 1'000'000;

// A list with commas of words and ranges, each value once. Commas inside brackets belong to their word. A range is
// FROM..END or FROM..=LAST, with :STEP or :*FACTOR. Throws InputError.
[[nodiscard]] std::vector<std::string> axis_values(std::string_view axis, std::string_view text);

// The axis value as a number, if it is one. A size such as 32MiB counts in bytes.
[[nodiscard]] std::optional<double> axis_number(const std::string& value);

// Whether an axis could be called so: "bx", "l2.size".
[[nodiscard]] bool is_axis_name(std::string_view text);

}  // namespace warpcast::sweeps
