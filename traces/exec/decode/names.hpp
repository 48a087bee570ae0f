// The names that an author knows, for reports and messages.
#pragma once

#include <string>

#include "traces/launch/kernels.hpp"

namespace warpcast::exec {

[[nodiscard]] inline std::string function_name(const std::string& mangled) {
  return launch::signature_of(mangled).name;
}

// Without the function or namespace that holds it.
[[nodiscard]] inline std::string variable_name(const std::string& mangled) {
  const std::string whole = function_name(mangled);
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    depth += (whole[at] == '<') - (whole[at] == '>');
    if (depth == 0 && whole[at] == ':') start = at + 1;
  }
  return whole.substr(start);
}

}  // namespace warpcast::exec
