#pragma once

#include <string_view>

namespace warpcast {

[[nodiscard]] std::string_view version();  // "0.1.0"

}  // namespace warpcast
