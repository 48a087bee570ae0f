// The operands of one instruction, as nvdisasm spells them.
#pragma once

#include <string_view>
#include <vector>

#include "traces/sass/listing.hpp"

namespace warpcast::sass {

// Never fails: what has no known form is a word, for the translator to refuse. A name in `( ) is left a symbol.
[[nodiscard]] std::vector<Operand> read_operands(std::string_view text);

}  // namespace warpcast::sass
