#include "traces/ptx/parse/body_parser.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace warpcast::ptx {
namespace {

using Form = Operand::Form;

// Each use of a branch table copies it.
constexpr std::size_t most_table_entries = std::size_t{1} << 20;
constexpr std::size_t most_register_results = 64;

bool is_special(std::string_view name) {
  for (const char* whole : {"%tid", "%ntid", "%ctaid", "%nctaid", "%laneid", "%warpid", "%nwarpid", "%smid", "%nsmid",
                            "%gridid", "%nclusterid", "%is_explicit_cluster", "%current_graph_exec"})
    if (name == whole) return true;
  for (const char* start : {"%lanemask_", "%clock", "%pm", "%envreg", "%globaltimer", "%cluster", "%reserved_smem_"})
    if (name.starts_with(start)) return true;
  return name.starts_with('%') && name.ends_with("_smem_size");
}

std::int64_t wrapping_sum(std::int64_t a, std::int64_t b, std::uint64_t scale = 1) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b) * scale);
}

}  // namespace

void BodyParser::read(const std::vector<Parameter>& parameters) {
  positions_.start_function();
  for (std::uint32_t index = 0; index < parameters.size(); ++index) bind(parameters[index], index);
  lexer_.expect("{");
  scopes_.open();
  while (scopes_.in_braces()) {
    const Token start = lexer_.peek();
    if (lexer_.accept("{")) {
      scopes_.open();
    } else if (lexer_.accept("}")) {
      scopes_.close();
    } else if (lexer_.at(Token::Form::directive)) {
      read_directive();
    } else if (lexer_.accept("@")) {
      const bool negated = lexer_.accept("!");
      Operand guard = read_name(lexer_.expect(Token::Form::name, "a predicate"));
      if (guard.form != Form::reg || function_.registers[guard.index].kind != Kind::predicate)
        lexer_.fail(start, "a guard must be a predicate register", "declare it with .reg .pred");
      guard.negated = negated;
      read_instruction(start, lexer_.expect(Token::Form::name, "an instruction"), guard);
    } else if (!lexer_.accept(";")) {
      lexer_.expect(Token::Form::name, "an instruction, a label or '}'");
      lexer_.accept(":") ? read_after_label(start) : read_instruction(start, start, std::nullopt);
    }
  }
  function_.body.insert(function_.body.end(), result_stores_.begin(), result_stores_.end());
  scopes_.resolve_labels();
}

// Parameters that are registers are passed like any other, by a load on entry or a store on return.
void BodyParser::bind(const Parameter& parameter, std::uint32_t index) {
  const Operand variable{.form = Form::variable, .index = index};
  const Token& name = parameter.declarator.name;
  if (!parameter.qualifiers.is_register) return scopes_.declare(name.text, variable);
  const std::uint32_t lanes = parameter.qualifiers.lanes;
  scopes_.declare_registers(parameter.declarator, lanes);
  const Type type = parameter.declarator.variable.type;
  Statement move{.opcode = "ld", .modifiers = {"param"}, .line = name.line, .column = name.column};
  if (lanes > 1) move.modifiers.push_back("v" + std::to_string(lanes));
  move.modifiers.push_back(type.kind == Kind::predicate ? "pred" : "b" + std::to_string(type.bytes * 8));
  move.operands = {read_name(name), {.form = Form::address, .parts = {variable}}};
  if (index < function_.parameter_count) return function_.body.push_back(std::move(move));
  move.opcode = "st";
  std::swap(move.operands[0], move.operands[1]);
  result_stores_.push_back(std::move(move));
  if (result_stores_.size() > most_register_results)
    lexer_.fail(name, "a function returns too many registers", "return a .param array");
}

void BodyParser::read_directive() {
  const Token token = lexer_.peek();
  if (lexer_.accept(".loc")) return positions_.read_loc(lexer_, token.line);
  if (lexer_.accept(".file")) return positions_.read_file(lexer_, token.line);
  if (lexer_.accept(".pragma")) {
    no_unroll_ |= read_pragma(lexer_);
    return;
  }
  read_declaration();
}

void BodyParser::read_declaration() {
  const bool external = lexer_.accept(".extern");
  Qualifiers qualifiers = read_qualifiers(lexer_);
  qualifiers.prototype.external = external;
  const StateSpace space = qualifiers.prototype.space;
  // Global and constant variables outlive the function, so they are the module's.
  const bool lasting = space == StateSpace::global || space == StateSpace::constant;
  std::vector<Variable>& variables = lasting ? module_.variables : function_.variables;
  do {
    Declarator declarator = read_declarator(lexer_, qualifiers);
    if (qualifiers.is_register) {
      scopes_.declare_registers(declarator, qualifiers.lanes);
      continue;
    }
    scopes_.declare(declarator.name.text, {.form = lasting ? Form::module_variable : Form::variable,
                                           .index = static_cast<std::uint32_t>(variables.size())});
    variables.push_back(std::move(declarator.variable));
  } while (lexer_.accept(","));
  lexer_.expect(";");
}

void BodyParser::read_after_label(const Token& label) {
  const bool branches = lexer_.at(".branchtargets");
  if (lexer_.accept(".callprototype")) {
    lexer_.skip_statement();
    scopes_.declare(label.text, {});
  } else if (lexer_.accept(".branchtargets") || lexer_.accept(".calltargets")) {
    Operand table{.form = Form::list};
    do {
      const Token name = lexer_.expect(Token::Form::name, "a target");
      table.parts.push_back(branches ? scopes_.use_label(name) : read_name(name));
      if (!table.parts.back().parts.empty()) lexer_.fail(name, "a call target must be a function", "correct it");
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
                      .position = positions_.placeholder(),
                      .no_unroll = std::exchange(no_unroll_, false)};
  while (lexer_.at(Token::Form::directive)) statement.modifiers.emplace_back(lexer_.take().text.substr(1));
  if (statement.opcode == "bra") {
    statement.operands.push_back(scopes_.use_label(lexer_.expect(Token::Form::name, "a label")));
  } else if (!lexer_.at(";")) {
    do statement.operands.push_back(read_operand(statement, 0));
    while (lexer_.accept(","));
  }
  lexer_.expect(";");
  add(std::move(statement));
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

Operand BodyParser::read_operand(const Statement& statement, int depth) {
  Operand first = read_term(statement, depth);
  if (!lexer_.accept("|")) return first;
  return {.form = Form::list, .parts = {std::move(first), read_term(statement, depth)}};
}

Operand BodyParser::read_term(const Statement& statement, int depth) {
  lexer_.check_nesting(depth);
  if (lexer_.accept("[")) return read_address(statement, depth);
  if (lexer_.at("{") || (lexer_.at("(") && statement.opcode == "call")) {
    const std::string_view close = lexer_.take().text == "{" ? "}" : ")";
    Operand list{.form = Form::list};
    if (!lexer_.at(close)) {
      do list.parts.push_back(read_term(statement, depth + 1));
      while (lexer_.accept(","));
    }
    lexer_.expect(close);
    return list;
  }
  if (lexer_.accept("!")) {
    Operand inner = read_term(statement, depth + 1);
    if (inner.form == Form::integer) return {.form = Form::integer, .value = inner.value == 0 ? 1 : 0};
    inner.negated = !inner.negated;
    return inner;
  }
  if (lexer_.at(Token::Form::name) && !lexer_.at("WARP_SZ")) return select_from(read_name(lexer_.take()));
  if (!lexer_.at(Token::Form::number) && !lexer_.at("-") && !lexer_.at("+") && !lexer_.at("~") && !lexer_.at("(") &&
      !lexer_.at("WARP_SZ"))
    lexer_.fail_expecting("an operand");
  return lexer_.constant();
}

Operand BodyParser::read_address(const Statement& statement, int depth) {
  Operand address{.form = Form::address, .parts = {read_term(statement, depth + 1)}};
  Operand& base = address.parts.front();
  if (base.form == Form::variable || base.form == Form::module_variable) address.value = std::exchange(base.value, 0);
  if (lexer_.at("+") || lexer_.at("-")) address.value = wrapping_sum(address.value, lexer_.integer());
  while (lexer_.accept(",")) address.parts.push_back(read_term(statement, depth + 1));
  lexer_.expect("]");
  return address;
}

Operand BodyParser::read_name(const Token& name) {
  if (name.text == "_") return {};
  if (std::optional<Operand> known = scopes_.find(name.text)) {
    if (known->parts.size() > 8 && (table_entries_ += known->parts.size()) > most_table_entries)
      lexer_.fail(name, "the function's branch tables are too large", "split the function");
    return *std::move(known);
  }
  if (const auto symbol = symbols_.find(name.text); symbol != symbols_.end())
    return {.form = symbol->second.form, .index = symbol->second.index};
  if (!is_special(name.text))
    lexer_.fail(name, "'" + std::string(name.text.substr(0, 200)) + "' is not declared",
                "declare it before this line, or correct the name");
  return {.form = Form::special, .name = std::string(name.text)};
}

// What may follow a name: %tid.x, vector.y, register.b0, array[3], array+12.
Operand BodyParser::select_from(Operand operand) {
  if (operand.form == Form::variable || operand.form == Form::module_variable) {
    if (lexer_.accept("[")) {
      const auto& variables = operand.form == Form::variable ? function_.variables : module_.variables;
      operand.value = wrapping_sum(0, lexer_.integer(), variables[operand.index].type.bytes);
      lexer_.expect("]");
    }
    if (lexer_.at("+") || lexer_.at("-")) operand.value = wrapping_sum(operand.value, lexer_.integer());
    return operand;
  }
  if (!lexer_.at(Token::Form::directive) || !lexer_.peek().joined) return operand;
  const Token suffix = lexer_.take();
  if (operand.form != Form::list) {
    operand.name += suffix.text;
    return operand;
  }
  const std::size_t place = std::string_view("xyzwrgba").find(suffix.text[1]);
  if (suffix.text.size() != 2 || place == std::string_view::npos || place % 4 >= operand.parts.size())
    lexer_.fail(suffix, "the vector has no element '" + std::string(suffix.text) + "'", "use .x, .y, .z or .w");
  return operand.parts[place % 4];
}

}  // namespace warpcast::ptx
