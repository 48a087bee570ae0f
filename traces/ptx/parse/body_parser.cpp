#include "traces/ptx/parse/body_parser.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "traces/ptx/parse/constants.hpp"
#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

using Form = Operand::Form;

constexpr std::size_t most_register_results = 256;

bool is_global_access(const Statement& statement) {
  const auto names_other_space = [](const std::string& modifier) {
    return space_named(modifier).value_or(StateSpace::global) != StateSpace::global;
  };
  for (const char* opcode : {"ld", "ldu", "st", "atom", "red"})
    if (statement.opcode == opcode) return std::ranges::none_of(statement.modifiers, names_other_space);
  return false;
}

void renumber_variables(std::vector<Operand>& operands, const std::vector<std::uint32_t>& places) {
  for (Operand& operand : operands) {
    if (operand.form == Form::variable) operand.index = places[operand.index];
    renumber_variables(operand.parts, places);
  }
}

}  // namespace

void BodyParser::read(const std::vector<Declarator>& parameters) {
  context_.positions.start_function();
  for (const Declarator& declarator : context_.registers) scopes_.declare_registers(declarator);
  for (const Declarator& declarator : context_.carried) carried_.push_back(operands_.named(declarator.name));
  scopes_.open();
  for (std::uint32_t index = 0; index < parameters.size(); ++index) bind(parameters[index], index);
  lexer_.expect("{");
  scopes_.open();
  while (scopes_.in_braces()) read_statement();
  function_.body.insert(function_.body.end(), result_stores_.begin(), result_stores_.end());
  scopes_.resolve_labels();
  if (context_.parameters_in_body && function_.kernel) move_parameters_first();
}

void BodyParser::read_statement() {
  const Token start = lexer_.peek();
  if (lexer_.accept("{")) {
    scopes_.open();
  } else if (lexer_.accept("}")) {
    scopes_.close();
  } else if (lexer_.at(Token::Form::directive)) {
    read_directive();
  } else if (lexer_.accept("@")) {
    const bool negated = lexer_.accept("!");
    Operand guard = operands_.named(lexer_.expect(Token::Form::name, "a predicate"));
    if (guard.form != Form::reg || function_.registers[guard.index].kind != Kind::predicate)
      lexer_.fail(start, "a guard must be a predicate register", "declare it with .reg .pred");
    guard.negated = negated;
    read_instruction(start, lexer_.expect(Token::Form::name, "an instruction"), guard);
  } else if (!lexer_.accept(";")) {
    lexer_.expect(Token::Form::name, "an instruction, a label or '}'");
    lexer_.accept(":") ? read_after_label(start) : read_instruction(start, start, std::nullopt);
  }
}

void BodyParser::bind(const Declarator& parameter, std::uint32_t index) {
  const std::size_t end = index < function_.parameter_count ? function_.parameter_count : function_.variables.size();
  if (!function_.kernel && end - index <= carried_.size())
    return pass_by_value(parameter, index, carried_[carried_.size() - (end - index)]);
  if (!parameter.is_register) return scopes_.declare(parameter.name.text, {.form = Form::variable, .index = index});
  scopes_.declare_registers(parameter);
  pass_by_value(parameter, index, operands_.named(parameter.name));
}

// Parameters that are registers are passed like any other, by a load on entry or a store on return.
void BodyParser::pass_by_value(const Declarator& parameter, std::uint32_t index, Operand value) {
  const Operand variable{.form = Form::variable, .index = index};
  const Token& name = parameter.name;
  const std::uint32_t lanes = parameter.lanes;
  const Type type = parameter.variable.type;
  Statement move{.opcode = "ld", .modifiers = {"param"}, .line = name.line, .column = name.column};
  if (lanes > 1) move.modifiers.push_back("v" + std::to_string(lanes));
  move.modifiers.push_back(type.kind == Kind::predicate ? "pred" : "b" + std::to_string(type.bytes * 8));
  move.operands = {std::move(value), {.form = Form::address, .parts = {variable}}};
  if (index < function_.parameter_count) return function_.body.push_back(std::move(move));
  move.opcode = "st";
  std::swap(move.operands[0], move.operands[1]);
  result_stores_.push_back(std::move(move));
  if (result_stores_.size() > most_register_results)
    lexer_.fail(name, "a function returns too many registers", "return a .param array");
}

void BodyParser::read_directive() {
  if (lexer_.accept(".loc")) return context_.positions.read_loc(lexer_);
  if (lexer_.accept(".pragma"))
    no_unroll_ |= read_pragma(lexer_);
  else if (!context_.read_shared_directive())
    read_declaration();
}

void BodyParser::read_declaration() {
  const bool external = lexer_.accept(".extern");
  for (Declarator& declarator : read_declarators(lexer_)) {
    if (declarator.is_register) {
      scopes_.declare_registers(declarator);
      continue;
    }
    declarator.variable.external = external;
    // Global and constant variables outlive the function, so they are the module's.
    const StateSpace space = declarator.variable.space;
    const bool lasting = space == StateSpace::global || space == StateSpace::constant;
    std::vector<Variable>& variables = lasting ? context_.module.variables : function_.variables;
    scopes_.declare(declarator.name.text, {.form = lasting ? Form::module_variable : Form::variable,
                                           .index = static_cast<std::uint32_t>(variables.size())});
    variables.push_back(std::move(declarator.variable));
  }
}

void BodyParser::read_after_label(const Token& label) {
  const bool branches = lexer_.at(".branchtargets");
  if (lexer_.accept(".callprototype")) {
    lexer_.skip_statement();
    scopes_.declare(label.text, {});
  } else if (lexer_.accept(".branchtargets") || lexer_.accept(".calltargets")) {
    Operand table{.form = Form::list};
    do {
      std::vector<Token> names = {lexer_.expect(Token::Form::name, "a target")};
      if (lexer_.accept("<")) {
        names = lexer_.numbered(names[0], read_count(lexer_));
        lexer_.expect(">");
      }
      for (const Token& name : names) {
        table.parts.push_back(branches ? scopes_.use_label(name) : operands_.named(name));
        if (!table.parts.back().parts.empty()) lexer_.fail(name, "a call target must be a function", "correct it");
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
    scopes_.declare(label.text, std::move(table));
  } else {
    scopes_.declare_label(label);
  }
}

void BodyParser::read_instruction(const Token& start, const Token& opcode, std::optional<Operand> guard) {
  Statement statement{.opcode = std::string(opcode.text),
                      .guard = std::move(guard),
                      .line = start.line,
                      .column = start.column,
                      .position = context_.positions.placeholder(),
                      .no_unroll = std::exchange(no_unroll_, false)};
  while (lexer_.at(Token::Form::directive)) statement.modifiers.emplace_back(lexer_.take().text.substr(1));
  if (statement.opcode == "bra") {
    statement.operands.push_back(scopes_.use_label(lexer_.expect(Token::Form::name, "a label")));
  } else if (!lexer_.at(";")) {
    do operands_.read_into(statement);
    while (lexer_.accept(","));
  }
  lexer_.expect(";");
  if (!context_.states_address_size) check_address_width(statement, start);
  if (statement.opcode == "call" && !carried_.empty()) carry_through(statement);
  add(std::move(statement));
}

// Without .address_size, only the registers that hold addresses tell their width.
void BodyParser::check_address_width(const Statement& statement, const Token& start) const {
  for (const Operand& operand : statement.operands)
    if (operand.form == Form::address && operand.parts[0].form == Form::reg &&
        function_.registers[operand.parts[0].index].bytes < 8 && is_global_access(statement))
      lexer_.fail(start, "this address has 32 bits, and only 64-bit PTX is read", "compile with -m64");
}

void BodyParser::carry_through(Statement& call) const {
  std::vector<Operand>& operands = call.operands;
  const std::size_t callee = !operands.empty() && operands[0].form == Form::list ? 1 : 0;
  if (callee == operands.size() ||
      (operands[callee].form == Form::function && !context_.defined[operands[callee].index]))
    return;
  const Operand none{.form = Form::list};
  if (callee == 0) operands.insert(operands.begin(), none);
  const bool has_arguments = operands.size() > 2 && operands[2].form == Form::list &&
                             (operands[2].parts.empty() || operands[2].parts[0].form != Form::function);
  if (!has_arguments) operands.insert(operands.begin() + 2, none);
  for (Operand* list : {&operands.front(), &operands[2]})
    list->parts.insert(list->parts.end(), carried_.begin(), carried_.end());
}

void BodyParser::add(Statement statement) {
  if (statement.opcode == "ret") {
    for (Statement store : result_stores_) {
      store.guard = statement.guard;
      function_.body.push_back(std::move(store));
    }
  }
  function_.body.push_back(std::move(statement));
}

void BodyParser::move_parameters_first() {
  std::vector<Variable> ordered;
  std::vector<std::uint32_t> places(function_.variables.size());
  for (const bool parameters : {true, false}) {
    for (std::size_t n = 0; n < places.size(); ++n) {
      if ((function_.variables[n].space == StateSpace::param) != parameters) continue;
      places[n] = static_cast<std::uint32_t>(ordered.size());
      ordered.push_back(function_.variables[n]);
    }
    if (parameters) function_.parameter_count = static_cast<std::uint32_t>(ordered.size());
  }
  function_.variables = std::move(ordered);
  for (Statement& statement : function_.body) renumber_variables(statement.operands, places);
}

}  // namespace warpcast::ptx
