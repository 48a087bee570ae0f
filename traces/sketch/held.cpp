// Tables and register arrays: their elements are values and variables, and no access reads them.
#include <algorithm>

#include "traces/sketch/compiler.hpp"
#include "traces/support/format.hpp"

namespace warpcast::sketch {
namespace {

using Names = std::set<std::string, std::less<>>;

constexpr std::int64_t most_selected = 256;

std::string element_name(const HeldArray& array, std::uint64_t index) {
  return text_of("{}[{}]", array.declaration->name, index);
}

// What is loaded is never known when compiling, whatever its index is.
bool follows(const Node& node, const Names& names) {
  if (node.kind == Node::Kind::name) return names.contains(node.name.substr(0, node.name.find('.')));
  if (node.kind == Node::Kind::held && names.contains(node.name)) return true;
  return node.kind != Node::Kind::subscript &&
         std::ranges::any_of(node.operands, [&](const Node& operand) { return follows(operand, names); });
}

// Adds the variables whose values follow from those names.
void add_followers(const std::vector<Statement>& body, Names& names) {
  for (std::size_t before = 0; std::exchange(before, names.size()) != names.size();) {
    for_each_statement(body, [&](const Statement& statement) {
      if (std::ranges::none_of(statement.values, [&](const Node& value) { return follows(value, names); })) return;
      names.insert(statement.kind == Statement::Kind::assign ? statement.values[0].name : statement.name);
    });
  }
}

}  // namespace

std::vector<std::string> Compiler::elements_of(const HeldArray& array) {
  std::vector<std::string> names;
  if (find_variable(element_name(array, 0)) == nullptr) return names;
  while (names.size() < array.first.size()) names.push_back(element_name(array, names.size()));
  return names;
}

Numbers Compiler::first_value(const HeldArray& array, std::uint64_t index) {
  Numbers value;
  for (const Value& scalar : array.first[index]) {
    const auto* integer = std::get_if<std::int64_t>(&scalar);
    value.lanes.push_back(integer != nullptr
                              ? Number::of({*integer})
                              : Number{.kind = Number::Kind::literal, .literal = launch::as_real(scalar)});
  }
  return value;
}

Numbers Compiler::converted(const Numbers& value, launch::Element element) {
  Numbers result;
  for (unsigned lane = 0; lane < element.lanes; ++lane)
    result.lanes.push_back(arithmetic_.cast(value.lanes[lane % value.lanes.size()], element.type));
  return result;
}

void Compiler::hold(const Statement& statement) {
  const HeldArray& array = *held_.at(statement.name);
  for (std::uint64_t index = 0; index < array.first.size(); ++index)
    scopes_.back()[element_name(array, index)] = {converted(first_value(array, index), array.shape.element)};
  std::uint64_t words = 0;
  for (const HeldArray& other : layout_.held)
    words += elements_of(other).size() * other.shape.element.lanes * (size_of(other.shape.element.type) == 8 ? 2 : 1);
  if (const std::uint32_t most = layout_.registers.value_or(most_registers); words > most)
    throw InputError{
        statement.place,
        text_of("with '{}' the register arrays take {} registers, and a thread has {}", statement.name, words, most),
        "make it smaller, or declare it `local`, as a compiler would spill it"};
}

Sum Compiler::held_index(const Node& node) {
  const HeldArray& array = *held_.at(node.name);
  require_indices(node, array.shape);
  Sum flat;
  for (std::size_t axis = 0; axis < node.operands.size(); ++axis)
    flat = evaluate_integer(node.operands[axis]).plus(flat, static_cast<std::int64_t>(array.shape.sizes[axis]));
  const auto size = static_cast<std::int64_t>(array.first.size());
  const Range range = integers_.range(flat);
  const bool selects = array.is_table && size <= most_selected && range.low < size && range.high >= 0;
  if (selects || (range.low == range.high && range.within({0, size - 1}))) return flat;
  if (unreached_) return {};
  if (range.low == range.high)
    throw InputError{node.place, text_of("'{}' has no element {}", node.name, range.low),
                     text_of("it has {}, counted from 0", size)};
  throw InputError{node.place, text_of("this index of '{}' is not known when compiling", node.name),
                   text_of("use constants and the counters of loops with fixed bounds, or declare it `{}`",
                           array.is_table ? "constant" : "local")};
}

Compiler::Variable& Compiler::held_element(const Node& node) {
  const HeldArray& array = *held_.at(node.name);
  if (array.is_table)
    throw InputError{node.place, text_of("the table '{}' cannot be assigned to", node.name), "declare it `register`"};
  Variable* variable = find_variable(element_name(array, integers_.range(held_index(node)).low));
  if (variable == nullptr)
    throw InputError{node.place, text_of("'{}' is not known here", node.name),
                     "declare it before this, and outside any braces that have closed"};
  return *variable;
}

// An index that is known only at run time chooses among the values that it can reach.
Numbers Compiler::look_up(const HeldArray& table, const Sum& index) {
  const Range range = integers_.range(index);
  const std::int64_t last = std::min(range.high, static_cast<std::int64_t>(table.first.size()) - 1);
  Numbers value = first_value(table, last);
  for (std::int64_t at = last; at-- > std::max<std::int64_t>(range.low, 0);) {
    const Operand chosen = integers_.compare(Operator::less_equal, index, {at}).predicate;
    const Numbers own = first_value(table, at);
    for (std::size_t lane = 0; lane < own.lanes.size(); ++lane) {
      const Number& number = own.lanes[lane];
      const bool twofold = table.shape.element.type == ScalarType::f64;
      value.lanes[lane] =
          arithmetic_.select(chosen, twofold ? arithmetic_.cast(number, ScalarType::f64) : number, value.lanes[lane]);
    }
  }
  return value;
}

Numbers Compiler::evaluate_held(const Node& node) {
  const HeldArray& array = *held_.at(node.name);
  const Numbers value = array.is_table ? look_up(array, held_index(node)) : held_element(node).value;
  return node.member.empty() ? value : Numbers{{value.lanes[lane_named(node.member, value.lanes.size(), node.place)]}};
}

void Compiler::assign_held(const Statement& statement) {
  const Node& target = statement.values[0];
  Numbers value = evaluate(statement.values[1]);
  if (statement.op) value = combine(*statement.op, evaluate_held(target), value, statement.place);
  launch::Element element = held_.at(target.name)->shape.element;
  if (!target.member.empty()) element.lanes = 1;
  value = converted(summed_into(std::move(value), element.lanes, statement.place), element);
  Numbers& own = held_element(target).value;
  if (target.member.empty()) {
    own = std::move(value);
  } else {
    own.lanes[lane_named(target.member, own.lanes.size(), target.place)] = value.lanes[0];
  }
}

bool Compiler::must_unroll(const Statement& loop, std::int64_t turns) {
  if (held_.empty()) return false;
  Names names = {loop.name};
  for (const std::string& name : assigned_in(loop)) names.insert(name.substr(0, name.find('[')));
  add_followers(loop.body, names);
  bool must = false;
  const auto note = [&](const Node& node) {
    if (node.kind != Node::Kind::held || (held_.at(node.name)->is_table && turns > most_selected)) return;
    must = must || std::ranges::any_of(node.operands, [&](const Node& index) { return follows(index, names); });
  };
  for_each_statement(loop.body, [&](const Statement& statement) {
    for (const Node& value : statement.values) for_each_node(value, note);
  });
  return must;
}

}  // namespace warpcast::sketch
