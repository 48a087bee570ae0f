// Either kind of result that `compare` takes.
#pragma once

#include <string>
#include <string_view>

#include "sim/report/report.hpp"

namespace warpcast::report {

// What `predict --json` or `measure` wrote. Throws InputError.
[[nodiscard]] Report parse_result(std::string_view text, const std::string& origin);

}  // namespace warpcast::report
