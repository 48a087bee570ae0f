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

}  // namespace warpcast::cli
