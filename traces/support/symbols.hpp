// C++ symbols as people read them. Any other name stays as it is.
#pragma once

#include <string>
#include <string_view>

namespace warpcast {

// "void ns::k<128>(float*)"
[[nodiscard]] std::string demangled(const std::string& name);

// As the source has it: "ns::k<128>" for a kernel, and "tile" for an array that is declared in one.
[[nodiscard]] std::string readable_name(const std::string& name);

// The same for each symbol in a message, but for one in quotes, which repeats what the user wrote.
[[nodiscard]] std::string with_readable_names(std::string_view text);

}  // namespace warpcast
