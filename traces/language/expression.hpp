// Expressions over named values: sizes in launch files, a sweep's restrictions, a sketch's expectations.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "traces/support/error.hpp"

namespace warpcast {

// A word, such as `dram` or `float`, can only be compared.
using Value = std::variant<std::int64_t, double, std::string>;

// NAME=VALUE pairs as the user wrote them.
using Definitions = std::map<std::string, std::string, std::less<>>;

// What the names in an expression mean. A name may hold dots: `tile.wavefronts`.
struct Scope {
  std::function<std::optional<Value>(std::string_view name)> lookup;
  std::function<std::vector<std::string>()> names;  // optional: for suggesting the nearest one
};

// Each value is a number, an expression over the others, or else a word.
[[nodiscard]] Scope scope_of(const Definitions& definitions);

// C's operators on 64-bit integers and doubles, with `and`, `or`, `not`, min, max, abs, cdiv, floor, ceil, sqrt, log2,
// pow, sin and cos. In `gpu == h100` a name that the scope lacks is a word. Throws InputError.
[[nodiscard]] Value evaluate(std::string_view expression, const Scope& scope, const Place& place = {});
[[nodiscard]] std::int64_t evaluate_integer(std::string_view expression, const Scope& scope, const Place& place = {});
[[nodiscard]] bool evaluate_condition(std::string_view expression, const Scope& scope, const Place& place = {});

[[nodiscard]] std::string to_text(const Value& value);

// Adds "NAME=VALUE", or "NAME" with the value 1, replacing an earlier value of that name.
void define(Definitions& definitions, std::string_view assignment);
// Adds a memory or a layout to those chosen for an array. Of each kind the last counts.
void add_place(Definitions& places, const std::string& array, std::string_view choice);

}  // namespace warpcast
