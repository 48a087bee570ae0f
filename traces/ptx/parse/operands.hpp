// Reads an instruction's operands. What an operand computes, as %r+1 and array[%r] do, becomes statements before it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "traces/ptx/parse/scopes.hpp"

namespace warpcast::ptx {

class OperandReader {
 public:
  OperandReader(Lexer& lexer, const Module& module, const SymbolTable& symbols, Scopes& scopes, Function& function)
      : lexer_(lexer), module_(module), symbols_(symbols), scopes_(scopes), function_(function) {}

  // Adds the next operand to the statement, which is not yet in the body.
  void read_into(Statement& statement);
  // What a name stands for here.
  Operand named(const Token& name);

 private:
  Operand read_term(Statement& statement, int depth);
  Operand read_list(Statement& statement, int depth);
  Operand read_address(Statement& statement, int depth);
  Operand read_element(Statement& statement, Operand array, int depth);
  Operand read_selector(Operand operand);
  Operand read_addend(const Statement& statement, Operand operand);
  Operand element_address(const Statement& statement, const Operand& array, Operand index, std::uint8_t bytes);
  Operand in_register(const Statement& statement, Operand operand);
  Operand compute(const Statement& before, std::string opcode, std::vector<std::string> modifiers, Type result,
                  std::vector<Operand> inputs);
  [[nodiscard]] const Variable& variable_of(const Operand& operand) const;

  Lexer& lexer_;
  const Module& module_;
  const SymbolTable& symbols_;
  Scopes& scopes_;
  Function& function_;
  std::size_t table_entries_ = 0;
};

}  // namespace warpcast::ptx
