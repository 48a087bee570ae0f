// What a user may say about an input from outside it. Each option overrides the input's own key of that name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "traces/language/expression.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {

struct InputOptions {
  std::vector<std::string> cases;  // --case; `*` matches anything
  Definitions defines;             // -D: parameters and macros
  Definitions places;              // --place: array to space

  std::vector<std::string> include_dirs;  // -I
  std::vector<std::string> includes;      // --include
  std::vector<std::string> nvcc_flags;    // --nvcc-flag
  std::optional<std::string> arch;        // --arch

  // All are expressions over `defines`: "k<{TILE}>", "cdiv(n, bx), 4", "f32[n]". A shape may also read "32x8".
  std::optional<std::string> kernel, grid, block, shared;
  std::vector<std::string> arguments;  // --arg
  Definitions symbols;                 // --symbol: variable to argument

  Limits limits;
};

}  // namespace warpcast
