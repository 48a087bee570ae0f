// Reads PTX's literals and constant expressions, and evaluates them as ptxas does.
#pragma once

#include <cstdint>

#include "traces/ptx/parse/lexer.hpp"
#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

[[nodiscard]] bool starts_constant(const Token& token);
// An integer, single or real operand.
Operand read_constant(Lexer& lexer);
std::int64_t read_integer(Lexer& lexer);
// A literal that counts something, so at most 2^32 - 1.
std::uint32_t read_count(Lexer& lexer);

}  // namespace warpcast::ptx
