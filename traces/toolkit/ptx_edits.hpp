// Changes to the text of PTX, which reach the executor, ptxas and the driver alike. Every line keeps its number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "traces/toolkit/architecture.hpp"

namespace warpcast::toolkit {

// The cache operator, such as "cg", that global and generic loads or stores are to have.
struct CacheOperator {
  std::string name;     // empty for none
  bool forced = false;  // it also replaces one that the instruction states
};

// The options of ptxas that PTX itself can express.
struct PtxasOptions {
  CacheOperator loads, stores;
  std::optional<unsigned> most_registers;

  [[nodiscard]] bool changes_code() const { return !loads.name.empty() || !stores.name.empty() || most_registers; }
};

// PTX that assembles to what ptxas makes of `ptx` under these options.
[[nodiscard]] std::string with_options(std::string ptx, const PtxasOptions& options);

// With a .target that the GPU runs. Whether its instructions allow that is for ptxas or the driver to judge.
[[nodiscard]] std::string retargeted(std::string_view ptx, Architecture gpu);

}  // namespace warpcast::toolkit
