// What a SASS instruction costs, from its opcode and the registers that a trace lists for it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "traces/formats/text/operation.hpp"

namespace warpcast {

struct SassLine {
  std::string_view opcode;  // with its modifiers: LDG.E.128
  // Traces list only the first register of a pair or a quad.
  std::vector<std::string_view> writes, reads;
  bool has_addresses = false;
  bool has_copy_target = false;  // the trace also has the shared addresses of an asynchronous copy
  std::uint32_t immediate = 0;
};

// Leaves the site's place and the position to the caller. Throws BadLine for what is no opcode or no register.
[[nodiscard]] Operation decode_sass(const SassLine& line);

// TMA, whose lines differ.
[[nodiscard]] bool is_bulk_opcode(std::string_view opcode);

}  // namespace warpcast
