// Reads the declarations of variables, parameters and registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "traces/ptx/parse/lexer.hpp"
#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

// What the names of one declaration share: ".shared .align 16 .v2 .f32".
struct Qualifiers {
  Variable prototype;
  std::uint32_t lanes = 1;
  bool is_register = false;
};

struct Declarator {
  Variable variable;
  Token name;
  std::optional<std::uint32_t> family;  // %r<20>
};

struct ModuleSymbol {
  Operand::Form form = Operand::Form::module_variable;
  std::uint32_t index = 0;
};

using SymbolTable = std::unordered_map<std::string_view, ModuleSymbol>;

[[nodiscard]] bool starts_declaration(const Token& token);
[[nodiscard]] Qualifiers read_qualifiers(Lexer& lexer);
[[nodiscard]] Declarator read_declarator(Lexer& lexer, const Qualifiers& qualifiers);

// After ".pragma": whether it says nounroll.
[[nodiscard]] bool read_pragma(Lexer& lexer);

}  // namespace warpcast::ptx
