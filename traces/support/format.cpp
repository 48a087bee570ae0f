#define FMT_HEADER_ONLY
#include "traces/support/format.hpp"

#include <fmt/format.h>

namespace warpcast {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace warpcast
