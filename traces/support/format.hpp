// fmt's formatting, compiled once instead of in every file.
#pragma once

#include <fmt/core.h>

#include <string>

namespace warpcast {

[[nodiscard]] std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

template <class... Arguments>
[[nodiscard]] std::string text_of(fmt::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

}  // namespace warpcast
