#include "cli/report/json.hpp"

#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>

namespace warpcast::cli {

std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json json_number(std::optional<double> number) {
  if (!number || !std::isfinite(*number)) return nullptr;
  if (*number == std::floor(*number) && std::abs(*number) < 0x1p63) return static_cast<std::int64_t>(*number);
  return *number;
}

}  // namespace warpcast::cli
