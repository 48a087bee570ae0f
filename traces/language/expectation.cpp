#include "traces/language/expectation.hpp"

#include <algorithm>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {

bool Expectation::applies_to(std::string_view gpu) const {
  return gpus.empty() || std::ranges::find(gpus, lower_case(gpu)) != gpus.end();
}

Verdict check(const Expectation& expectation, const Scope& results) {
  const Scope parameters = scope_of(expectation.parameters);
  std::vector<std::string> seen;
  const auto lookup = [&](std::string_view name) {
    const std::optional<Value> result = results.lookup(name);
    if (!result) return parameters.lookup(name);
    const auto* real = std::get_if<double>(&*result);
    const bool fractional = real != nullptr && *real < 1e4;
    const std::string line = text_of("{} is {}", name,
                                     fractional ? text_of("{:.4g}", *real)
                                     : real     ? text_of("{:.0f}", *real)
                                                : to_text(*result));
    if (std::ranges::find(seen, line) == seen.end()) seen.push_back(line);
    return result;
  };
  const bool holds = evaluate_condition(expectation.condition, {lookup, results.names}, expectation.place);
  return {holds, joined(seen)};
}

}  // namespace warpcast
