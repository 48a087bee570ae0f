// A cubin's listing.
#pragma once

#include <string>

namespace warpcast::toolkit {

// With raw words, source lines and PTX lines. Starts no process if the cache has the result. Throws MissingError if no
// nvdisasm is found, or none reads this cubin.
[[nodiscard]] std::string disassemble(const std::string& cubin);

}  // namespace warpcast::toolkit
