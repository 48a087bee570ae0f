// JSON as every command writes it.
#pragma once

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace warpcast {

using Json = nlohmann::ordered_json;

// Indented, with a line end. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

// A whole number prints as an integer; one that is missing or not finite is null.
[[nodiscard]] inline Json json_number(std::optional<double> number) {
  if (!number || !std::isfinite(*number)) return nullptr;
  if (*number == std::floor(*number) && std::abs(*number) < 0x1p63) return static_cast<std::int64_t>(*number);
  return *number;
}

template <class Items, class Convert>
[[nodiscard]] Json json_array(const Items& items, Convert convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace warpcast
