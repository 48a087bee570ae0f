#include "traces/language/expectation.hpp"

#include <algorithm>

#include "traces/language/syntax.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {

bool Expectation::applies_to(std::string_view gpu) const {
  return gpus.empty() || std::ranges::find(gpus, lower_case(gpu)) != gpus.end();
}

Expectation parse_expectation(std::string_view text, const Place& place) {
  Expectation expectation{place};
  text = trimmed(text);
  if (const std::size_t colon = text.find(':'); text.starts_with("on ") && colon != std::string_view::npos) {
    const std::string names = lower_case(text.substr(3, colon - 3)) + ",";
    for (std::size_t from = 0, comma; (comma = names.find(',', from)) != std::string::npos; from = comma + 1)
      expectation.gpus.emplace_back(trimmed(std::string_view(names).substr(from, comma - from)));
    text = trimmed(text.substr(colon + 1));
  }
  expectation.condition = text;
  launch::Cursor cursor({expectation.condition, place}, launch::Grammar::expression);
  (void)launch::parse_expression(cursor);
  cursor.expect_end("limiter == dram, or on t4, a100: time_us < 50");
  return expectation;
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
