// What an input's author says the result will be: `expect time_us < 50`, `expect on t4: limiter == dram`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "traces/language/expression.hpp"

namespace warpcast {

struct Expectation {
  Place place;
  std::string condition;          // as written
  std::vector<std::string> gpus;  // in lower case; empty for every GPU
  Definitions parameters;         // the input's, which the condition may use

  [[nodiscard]] bool applies_to(std::string_view gpu) const;
};

// What follows `expect`, given outside a sketch. Throws InputError.
[[nodiscard]] Expectation parse_expectation(std::string_view text, const Place& place);

struct Verdict {
  bool holds = false;
  std::string values;  // of the results that the condition names: "tile.wavefronts is 32, tile.ideal_wavefronts is 1"
};

// `results` gives a prediction's figures by name: `time_us`, `limiter`, a counter, `ARRAY.FIELD`, `ARRAY.load.FIELD`,
// and `site0.FIELD`. Throws InputError, with the nearest name, for one that it lacks.
[[nodiscard]] Verdict check(const Expectation& expectation, const Scope& results);

}  // namespace warpcast
