#include "traces/ptx/parse/operands.hpp"

#include <algorithm>
#include <utility>

#include "traces/ptx/parse/constants.hpp"
#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

using Form = Operand::Form;

// Each use of a branch table copies it.
constexpr std::size_t most_table_entries = std::size_t{1} << 20;

bool is_special_vector(std::string_view name) {
  for (const char* vector :
       {"%tid", "%ntid", "%ctaid", "%nctaid", "%clusterid", "%nclusterid", "%cluster_ctaid", "%cluster_nctaid"})
    if (name == vector) return true;
  return false;
}

bool is_special(std::string_view name) {
  for (const char* whole :
       {"%laneid", "%warpid", "%nwarpid", "%smid", "%nsmid", "%gridid", "%is_explicit_cluster", "%current_graph_exec"})
    if (name == whole) return true;
  for (const char* start : {"%lanemask_", "%clock", "%pm", "%envreg", "%globaltimer", "%cluster", "%reserved_smem_"})
    if (name.starts_with(start)) return true;
  return name.starts_with('%') && name.ends_with("_smem_size");
}

bool is_wide_special(std::string_view name) {
  return name.ends_with("64") || name == "%globaltimer" || name == "%gridid" || name == "%current_graph_exec";
}

Operand integer_operand(std::int64_t value) { return {.form = Form::integer, .value = value}; }

// Its fourth element is always zero.
Operand special_vector(std::string_view name) {
  Operand vector{.form = Form::list};
  for (const char* element : {".x", ".y", ".z"})
    vector.parts.push_back({.form = Form::special, .name = std::string(name) + element});
  vector.parts.push_back(integer_operand(0));
  return vector;
}

bool names_variable(const Operand& operand) {
  return operand.form == Form::variable || operand.form == Form::module_variable;
}

bool reads_first_operand(const Statement& statement) {
  for (const char* opcode : {"bar", "barrier", "brx", "nanosleep", "stackrestore"})
    if (statement.opcode == opcode) return !statement.has("red");
  return false;
}

std::string integer_type(Kind kind, unsigned bytes) {
  return (kind == Kind::signed_integer ? "s" : "u") + std::to_string(8 * bytes);
}

std::int64_t wrapping_sum(std::int64_t a, std::int64_t b, std::uint64_t scale = 1) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b) * scale);
}

}  // namespace

void OperandReader::read_into(Statement& statement) {
  Operand first = read_term(statement, 0);
  if (lexer_.accept("|")) first = {.form = Form::list, .parts = {std::move(first), read_term(statement, 0)}};
  statement.operands.push_back(std::move(first));
}

Operand OperandReader::named(const Token& name) {
  if (name.text == "_") return {};
  if (std::optional<Operand> known = scopes_.find(name.text)) {
    if (known->parts.size() > 8 && (table_entries_ += known->parts.size()) > most_table_entries)
      lexer_.fail(name, "the function's branch tables are too large", "split the function");
    return *std::move(known);
  }
  if (const auto symbol = symbols_.find(name.text); symbol != symbols_.end())
    return {.form = symbol->second.form, .index = symbol->second.index};
  if (is_special_vector(name.text)) return special_vector(name.text);
  if (!is_special(name.text))
    lexer_.fail(name, "'" + std::string(name.text.substr(0, 200)) + "' is not declared",
                "declare it before this line, or correct the name");
  return {.form = Form::special, .name = std::string(name.text)};
}

Operand OperandReader::read_term(Statement& statement, int depth) {
  lexer_.check_nesting(depth);
  if (lexer_.accept("[")) return read_address(statement, depth);
  if (lexer_.at("{") || (lexer_.at("(") && statement.opcode == "call" && depth == 0))
    return read_list(statement, depth);
  const bool negated =
      (lexer_.at("!") || (lexer_.at("-") && statement.opcode == "vmad")) && !starts_constant(lexer_.peek_second());
  if (negated) lexer_.take();
  if (starts_constant(lexer_.peek())) return read_constant(lexer_);
  Operand operand = named(lexer_.expect(Token::Form::name, "an operand"));
  if (names_variable(operand) && lexer_.accept("[")) return read_element(statement, std::move(operand), depth);
  operand = read_selector(std::move(operand));
  operand.negated = negated;
  return read_addend(statement, std::move(operand));
}

Operand OperandReader::read_list(Statement& statement, int depth) {
  const std::string_view close = lexer_.take().text == "{" ? "}" : ")";
  Operand list{.form = Form::list};
  if (!lexer_.at(close)) {
    do list.parts.push_back(read_term(statement, depth + 1));
    while (lexer_.accept(","));
  }
  lexer_.expect(close);
  return list;
}

Operand OperandReader::read_address(Statement& statement, int depth) {
  Operand address{.form = Form::address};
  address.parts.push_back(starts_constant(lexer_.peek())
                              ? read_constant(lexer_)
                              : read_selector(named(lexer_.expect(Token::Form::name, "an address"))));
  if (lexer_.at("+") || lexer_.at("-")) address.value = read_integer(lexer_);
  while (lexer_.accept(",")) address.parts.push_back(read_term(statement, depth + 1));
  lexer_.expect("]");
  lexer_.accept(".unified");  // with one device, the same address
  return address;
}

// To ld and st, array[index] is that element. To any other instruction it is the element's address.
Operand OperandReader::read_element(Statement& statement, Operand array, int depth) {
  const Token start = lexer_.peek();
  const Operand index = read_term(statement, depth + 1);
  lexer_.expect("]");
  if (index.form != Form::integer && index.form != Form::reg && index.form != Form::special)
    lexer_.fail(start, "an index must be an integer or a register", "correct it");
  const Variable& variable = variable_of(array);
  const bool accesses = statement.opcode == "ld" || statement.opcode == "ldu" || statement.opcode == "st";
  if (index.form == Form::integer) {
    const std::int64_t offset = wrapping_sum(0, index.value, variable.type.bytes);
    if (accesses) return {.form = Form::address, .value = offset, .parts = {std::move(array)}};
    array.value = offset;
    return array;
  }
  if (!accesses)
    return element_address(statement, array, index,
                           statement.has("u64") || statement.has("s64") || statement.has("b64") ? 8 : 4);
  const auto is_space = [](const std::string& modifier) { return space_named(modifier).has_value(); };
  if (std::ranges::none_of(statement.modifiers, is_space))
    statement.modifiers.emplace(statement.modifiers.begin(), name_of(variable.space));
  const bool wide = variable.space == StateSpace::global || variable.space == StateSpace::param;
  return {.form = Form::address, .parts = {element_address(statement, array, index, wide ? 8 : 4)}};
}

Operand OperandReader::element_address(const Statement& statement, const Operand& array, Operand index,
                                       std::uint8_t bytes) {
  const Type type{Kind::unsigned_integer, bytes};
  const std::string name = integer_type(type.kind, bytes);
  index = in_register(statement, std::move(index));
  if (const Type own = function_.registers[index.index]; own.bytes != bytes)
    index =
        compute(statement, "cvt", {integer_type(own.kind, bytes), integer_type(own.kind, own.bytes)}, type, {index});
  const Operand offset =
      compute(statement, "mul", {"lo", name}, type, {index, integer_operand(variable_of(array).type.bytes)});
  return compute(statement, "add", {name}, type, {compute(statement, "mov", {name}, type, {array}), offset});
}

// %tid.x, vector.g, register.b0
Operand OperandReader::read_selector(Operand operand) {
  if (!lexer_.at(Token::Form::directive) || (operand.form != Form::list && operand.form != Form::reg)) return operand;
  const Token suffix = lexer_.take();
  if (operand.form == Form::reg) {
    operand.name = suffix.text;
    return operand;
  }
  const std::size_t place = std::string_view("xyzwrgba").find(suffix.text[1]);
  if (suffix.text.size() != 2 || place == std::string_view::npos || place % 4 >= operand.parts.size())
    lexer_.fail(suffix, "the vector has no element '" + std::string(suffix.text) + "'", "use .x, .y, .z or .w");
  return operand.parts[place % 4];
}

// array+12, %r+1
Operand OperandReader::read_addend(const Statement& statement, Operand operand) {
  if (!lexer_.at("+") && !lexer_.at("-")) return operand;
  const Token sign = lexer_.peek();
  const std::int64_t addend = read_integer(lexer_);
  if (names_variable(operand)) {
    operand.value = addend;
    return operand;
  }
  if (statement.operands.empty() && !reads_first_operand(statement))
    lexer_.fail(sign, "a result must be a plain register", "remove the constant");
  operand = in_register(statement, std::move(operand));
  const Type type = operand.form == Form::reg ? function_.registers[operand.index] : Type{Kind::predicate};
  if (type.kind == Kind::predicate || type.kind == Kind::floating || type.bytes > 8)
    lexer_.fail(sign, "a constant can be added only to an integer register or a variable", "use an instruction");
  return compute(statement, "add", {integer_type(Kind::signed_integer, std::max<unsigned>(type.bytes, 2))}, type,
                 {operand, integer_operand(addend)});
}

Operand OperandReader::in_register(const Statement& statement, Operand operand) {
  if (operand.form != Form::special) return operand;
  const Type type{Kind::unsigned_integer, static_cast<std::uint8_t>(is_wide_special(operand.name) ? 8 : 4)};
  return compute(statement, "mov", {integer_type(type.kind, type.bytes)}, type, {std::move(operand)});
}

Operand OperandReader::compute(const Statement& before, std::string opcode, std::vector<std::string> modifiers,
                               Type result, std::vector<Operand> inputs) {
  Operand output{.form = Form::reg, .index = static_cast<std::uint32_t>(function_.registers.size())};
  function_.registers.push_back(result);
  inputs.insert(inputs.begin(), output);
  function_.body.push_back({.opcode = std::move(opcode),
                            .modifiers = std::move(modifiers),
                            .operands = std::move(inputs),
                            .line = before.line,
                            .column = before.column,
                            .position = before.position});
  return output;
}

const Variable& OperandReader::variable_of(const Operand& operand) const {
  return (operand.form == Form::variable ? function_.variables : module_.variables)[operand.index];
}

}  // namespace warpcast::ptx
