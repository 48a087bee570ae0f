// What a user may say about an input from outside it. Each option overrides the input's own key of that name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "traces/language/expression.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {

// What is timed. By default that is the machine code of CUDA source or PTX wherever it can be had, and else the PTX.
enum class CodeChoice : std::uint8_t { best, ptx, sass };

// A buffer of the calling program's. Arguments point into it as `$name`, and it replaces a launch file's of that name.
struct HostArray {
  std::string name;   // if it starts with `_`, reports call it after the first argument that uses it
  std::string shape;  // "f32[64,64]"
  // Never copied whole, so it must outlast the work. If empty, the buffer is an unfilled one.
  std::span<const std::byte> data;
};

struct InputOptions {
  std::vector<std::string> cases;         // --case; `*` matches anything
  Definitions defines;                    // -D: parameters and macros
  Definitions places;                     // --place: array to memory and layout
  std::vector<std::string> expectations;  // --expect

  std::vector<std::string> include_dirs;  // -I
  std::vector<std::string> includes;      // --include
  std::vector<std::string> nvcc_flags;    // --nvcc-flag
  std::optional<std::string> arch;        // --arch
  CodeChoice code = CodeChoice::best;     // --code
  // The bytes of a cubin that was made from the PTX input. It is used, in place of ptxas, for a GPU that can load it.
  std::shared_ptr<const std::string> cubin;

  // All are expressions over `defines`: "k<{TILE}>", "cdiv(n, bx), 4", "f32[n]". A shape may also read "32x8".
  std::optional<std::string> kernel, grid, block, shared, cluster;
  std::vector<std::string> arguments;  // --arg
  Definitions symbols;                 // --symbol: variable to argument
  std::vector<HostArray> arrays;       // the first buffers of every case, in this order

  Limits limits;
};

}  // namespace warpcast
