// Reads one function's parameters and statements.
#pragma once

#include <cstddef>
#include <vector>

#include "traces/ptx/parse/positions.hpp"
#include "traces/ptx/parse/scopes.hpp"

namespace warpcast::ptx {

struct Parameter {
  Qualifiers qualifiers;
  Declarator declarator;
};

class BodyParser {
 public:
  BodyParser(Lexer& lexer, Module& module, SymbolTable& symbols, Positions& positions, Function& function)
      : lexer_(lexer),
        module_(module),
        symbols_(symbols),
        positions_(positions),
        function_(function),
        scopes_(lexer, function) {}

  // Starts at the opening brace. `parameters` matches the start of Function::variables.
  void read(const std::vector<Parameter>& parameters);

 private:
  void bind(const Parameter& parameter, std::uint32_t index);
  void read_directive();
  void read_declaration();
  void read_after_label(const Token& label);
  void read_instruction(const Token& start, const Token& opcode, std::optional<Operand> guard);
  void add(Statement statement);
  Operand read_operand(const Statement& statement, int depth);
  Operand read_term(const Statement& statement, int depth);
  Operand read_address(const Statement& statement, int depth);
  Operand read_name(const Token& name);
  Operand select_from(Operand operand);

  Lexer& lexer_;
  Module& module_;
  SymbolTable& symbols_;
  Positions& positions_;
  Function& function_;
  Scopes scopes_;
  std::vector<Statement> result_stores_;  // stand before each ret of a function that returns registers
  std::size_t table_entries_ = 0;
  bool no_unroll_ = false;
};

}  // namespace warpcast::ptx
