// Reads the declarations of variables, parameters and registers.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "traces/ptx/parse/lexer.hpp"
#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

struct Declarator {
  Variable variable;
  Token name;
  std::uint32_t lanes = 1;
  bool is_register = false;
  std::optional<std::uint32_t> family;  // %r<20>
};

struct ModuleSymbol {
  Operand::Form form = Operand::Form::module_variable;
  std::uint32_t index = 0;
};

using SymbolTable = std::unordered_map<std::string_view, ModuleSymbol>;

[[nodiscard]] bool starts_declaration(const Token& token);
// Up to and with the semicolon. Of variables, name<4> gives four.
[[nodiscard]] std::vector<Declarator> read_declarators(Lexer& lexer);
[[nodiscard]] Declarator read_parameter(Lexer& lexer);

// After ".pragma": whether it says nounroll.
[[nodiscard]] bool read_pragma(Lexer& lexer);

}  // namespace warpcast::ptx
