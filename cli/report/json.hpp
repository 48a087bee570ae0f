// JSON as every command writes it. Include <nlohmann/json.hpp> to build or read one.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

namespace warpcast::cli {

using Json = nlohmann::ordered_json;

// Indented, with a line end. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_text(const Json& json);

// A whole number prints as an integer; one that is missing or not finite is null.
[[nodiscard]] Json json_number(std::optional<double> number);

template <class Items, class Convert, class Array = Json>
[[nodiscard]] Array json_array(const Items& items, Convert convert) {
  Array array = Array::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace warpcast::cli
