// Reads one function's parameters and statements.
#pragma once

#include <functional>
#include <vector>

#include "traces/ptx/parse/operands.hpp"
#include "traces/ptx/parse/positions.hpp"
#include "traces/ptx/parse/scopes.hpp"

namespace warpcast::ptx {

// What the functions of one module share while they are read.
struct ModuleContext {
  Module& module;
  Lexer lexer;
  SymbolTable symbols;
  Positions positions;
  // Reads a directive that may stand in a body as well as outside, if one comes next.
  std::function<bool()> read_shared_directive;
  bool parameters_in_body = false;  // before PTX 1.4
  bool states_address_size = false;
  // Code from before there was an ABI declares registers outside its functions. The `carried` ones go into and out of
  // every call, after its own arguments and results.
  std::vector<Declarator> registers, carried;
  std::vector<bool> defined;  // by function; known where any register is carried
};

class BodyParser {
 public:
  BodyParser(ModuleContext& context, Function& function)
      : context_(context),
        lexer_(context.lexer),
        function_(function),
        scopes_(lexer_, function),
        operands_(lexer_, context.module, context.symbols, scopes_, function) {}

  // Starts at the opening brace. `parameters` matches the start of Function::variables.
  void read(const std::vector<Declarator>& parameters);
  // Which of the module's registers the body names.
  [[nodiscard]] std::vector<Declarator> module_registers() const { return scopes_.used_module_registers(); }

 private:
  void bind(const Declarator& parameter, std::uint32_t index);
  void pass_by_value(const Declarator& parameter, std::uint32_t index, Operand value);
  void read_statement();
  void read_directive();
  void read_declaration();
  void read_after_label(const Token& label);
  void read_instruction(const Token& start, const Token& opcode, std::optional<Operand> guard);
  void check_address_width(const Statement& statement, const Token& start) const;
  void carry_through(Statement& call) const;
  void add(Statement statement);
  void move_parameters_first();

  ModuleContext& context_;
  Lexer& lexer_;
  Function& function_;
  Scopes scopes_;
  OperandReader operands_;
  std::vector<Statement> result_stores_;  // stand before each ret of a function that returns registers
  std::vector<Operand> carried_;          // beside ModuleContext::carried
  bool no_unroll_ = false;
};

}  // namespace warpcast::ptx
