#include <algorithm>
#include <utility>

#include "traces/sketch/compiler.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sketch {
namespace {

Numbers constant(const Value& value, const Node& node) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return {{Number::of({*whole})}};
  if (const auto* real = std::get_if<double>(&value)) return {{{.kind = Number::Kind::literal, .literal = *real}}};
  throw InputError{node.place, text_of("'{}' is not a number", to_text(value)), "write one like 4096 or 0.5"};
}

std::size_t common_lanes(const Numbers& a, const Numbers& b, const Place& place) {
  if (a.lanes.size() != b.lanes.size() && std::min(a.lanes.size(), b.lanes.size()) > 1)
    throw InputError{place, text_of("vectors of {} and {} components meet here", a.lanes.size(), b.lanes.size()),
                     "take components, as in v.x"};
  return std::max(a.lanes.size(), b.lanes.size());
}

}  // namespace

bool has_access(const Node& node) {
  return node.kind == Node::Kind::subscript || std::ranges::any_of(node.operands, has_access);
}

std::size_t lane_named(std::string_view member, std::size_t lanes, const Place& place) {
  const std::size_t lane = member.size() == 1 ? std::string_view("xyzw").find(member) : std::string_view::npos;
  if (lane >= lanes || lanes == 1)
    throw InputError{place, text_of("this has no component '{}'", member), "a vector such as f32x4 has x, y, z and w"};
  return lane;
}

void require_indices(const Node& subscript, const launch::Shape& shape) {
  const std::size_t given = subscript.operands.size();
  if (given != shape.sizes.size())
    throw InputError{subscript.place,
                     text_of("'{}' is {}, but is given {} {}", subscript.name, shape.text(), given,
                             given == 1 ? "index" : "indices"),
                     "give one for each dimension, as in a[y][x]"};
}

Sum as_index(const Number& number, Arithmetic& arithmetic, const Place& place) {
  const bool whole =
      number.kind == Number::Kind::literal && static_cast<double>(launch::truncated(number.literal)) == number.literal;
  if (number.is_real() && !whole)
    throw InputError{place, "this is a real, where an integer is needed",
                     "give the array that it comes from an integer type, or convert it with int(x); only a texture, or "
                     "an array declared `linear`, is read at real coordinates"};
  return arithmetic.integer(number);
}

Compiler::Variable* Compiler::find_variable(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope)
    if (const auto found = scope->find(name); found != scope->end()) return &found->second;
  return nullptr;
}

void Compiler::undefined(const Node& node) const {
  if (arrays_.contains(node.name) || held_.contains(node.name))
    throw InputError{node.place, text_of("'{}' is an array", node.name),
                     text_of("give it an index, as in {}[tid]", node.name)};
  std::vector<std::string> names = KernelFrame::built_in_names();
  for (const auto& value : layout_.values) names.push_back(value.first);
  for (const auto& scope : scopes_)
    for (const auto& variable : scope) names.push_back(variable.first);
  throw InputError{node.place, text_of("'{}' is not defined", node.name),
                   suggest_name(node.name, names) + " A new name needs `let` or `param`"};
}

Numbers Compiler::evaluate_name(const Node& node) {
  const std::size_t dot = node.name.find('.');
  if (const Variable* variable = find_variable(std::string_view(node.name).substr(0, dot))) {
    const std::vector<Number>& lanes = variable->value.lanes;
    return dot == std::string::npos ? variable->value
                                    : Numbers{{lanes[lane_named(node.name.substr(dot + 1), lanes.size(), node.place)]}};
  }
  if (const auto sum = frame_.built_in(node.name)) return {{Number::of(*sum)}};
  const auto value = layout_.values.find(node.name);
  if (value == layout_.values.end()) undefined(node);
  return constant(value->second, node);
}

Item Compiler::item_of(const Node& node, bool read) {
  if (node.kind == Node::Kind::held)
    throw InputError{node.place, text_of("'{}' is not in memory, so it has no loads or stores", node.name),
                     "use its value in an expression, or assign to it"};
  const auto found = arrays_.find(node.name);
  if (found == arrays_.end()) {
    std::vector<std::string> names;
    for (const auto& array : arrays_) names.push_back(array.first);
    throw InputError{
        node.place, text_of("there is no array '{}'", node.name),
        names.empty() ? text_of("declare it like global f32 {}[1024]", node.name) : suggest_name(node.name, names)};
  }
  const Array& array = layout_.arrays[found->second];
  const launch::Shape& shape = array.shape;
  const bool flat = node.member == "*";
  if (!flat) require_indices(node, shape);
  Item item{.array = found->second, .element = shape.element, .place = node.place};
  for (const Node& index : node.operands) item.coordinates.push_back(evaluate_number(index));
  const bool is_texture = array.placement == Placement::texture || array.declaration->placement == Placement::texture;
  if (!read ||
      !(array.declaration->filtered || (is_texture && std::ranges::any_of(item.coordinates, &Number::is_real)))) {
    for (const Number& index : std::exchange(item.coordinates, {}))
      item.indices.push_back(as_index(index, arithmetic_, node.operands[item.indices.size()].place));
  }
  if (!node.member.empty() && !flat) {
    item.offset =
        static_cast<unsigned>(lane_named(node.member, shape.element.lanes, node.place)) * size_of(shape.element.type);
    item.element.lanes = 1;
  }
  return item;
}

Numbers Compiler::combine(Operator op, const Numbers& a, const Numbers& b, const Place& place) {
  Numbers result;
  for (std::size_t lane = 0; lane < common_lanes(a, b, place); ++lane) {
    const Number& left = a.lanes[lane % a.lanes.size()];
    Number right = b.lanes[lane % b.lanes.size()];
    if (launch::divides(op) && !left.is_real() && right.kind == Number::Kind::integer &&
        integers_.constant(right.sum) == 0) {
      if (!unreached_) throw InputError{place, "this divides by zero", "check the values in it"};
      right = Number::of({1});
    }
    result.lanes.push_back(arithmetic_.apply(op, left, right, place));
  }
  return result;
}

Numbers Compiler::summed_into(Numbers value, std::size_t lanes, const Place& place) {
  while (value.lanes.size() > lanes) {
    Number& into = value.lanes[(value.lanes.size() - 1) % lanes];
    into = arithmetic_.apply(Operator::add, into, value.lanes.back(), place);
    value.lanes.pop_back();
  }
  return value;
}

// An arm that reads memory runs only where it is chosen. Arithmetic alone is cheaper without a branch.
Numbers Compiler::evaluate_choice(const Node& condition, const Node& chosen, const Node& otherwise, bool as_truth) {
  const Integers::Truth truth = arithmetic_.truth(evaluate_number(condition));
  const auto arm = [&](const Node& node) {
    return as_truth ? Numbers{{Arithmetic::from(arithmetic_.truth(evaluate_number(node)))}} : evaluate(node);
  };
  if (truth.known) return arm(*truth.known ? chosen : otherwise);
  if (has_access(chosen) || has_access(otherwise))
    return branch(
        truth.predicate, [&] { return std::vector{arm(chosen)}; }, [&] { return std::vector{arm(otherwise)}; })[0];
  const Numbers a = arm(chosen), b = arm(otherwise);
  Numbers result;
  for (std::size_t lane = 0; lane < common_lanes(a, b, condition.place); ++lane)
    result.lanes.push_back(
        arithmetic_.select(truth.predicate, a.lanes[lane % a.lanes.size()], b.lanes[lane % b.lanes.size()]));
  return result;
}

Numbers Compiler::evaluate_operation(const Node& node) {
  const Node &left = node.operands.front(), &right = node.operands.back();
  const bool both = node.op == Operator::both, short_circuits = both || node.op == Operator::either;
  if (short_circuits && has_access(right)) {
    const Node decided{.value = std::int64_t{both ? 0 : 1}};
    return evaluate_choice(left, both ? right : decided, both ? decided : right, true);
  }
  const Numbers a = evaluate(left);
  if (short_circuits && a.lanes.size() == 1 && arithmetic_.truth(a.lanes[0]).known == !both)
    return {{Number::of({both ? 0 : 1})}};
  return combine(node.op, a, node.operands.size() == 1 ? a : evaluate(right), node.place);
}

Numbers Compiler::evaluate_call(const Node& node) {
  const auto parameter = layout_.values.find(node.name);
  const auto type = launch::element_named(parameter == layout_.values.end() ? node.name : to_text(parameter->second));
  if (!type || (node.operands.size() != 1 && node.operands.size() != type->lanes))
    throw InputError{node.place, text_of("'{}' is not a function of these values", node.name),
                     suggest_name(node.name, std::vector<std::string>{"min", "max", "abs", "cdiv", "floor", "ceil",
                                                                      "sqrt", "sin", "cos", "int", "float"})};
  Numbers result;
  for (const Node& operand : node.operands)
    result.lanes.push_back(arithmetic_.cast(evaluate_number(operand), type->type));
  result.lanes.resize(type->lanes, result.lanes[0]);
  return result;
}

Numbers Compiler::evaluate_atomic(const Node& node, bool wants_old) {
  if (node.operands[0].kind != Node::Kind::subscript)
    throw InputError{node.place, "`atomic` needs one element of an array", "write it like atomic counter[0]"};
  const Item item = item_of(node.operands[0]);
  return accesses_.add(item, node.operands.size() > 1 ? evaluate_number(node.operands[1]) : Number::of({1}), wants_old);
}

Numbers Compiler::evaluate(const Node& node) {
  spend(node.place);
  switch (node.kind) {
    case Node::Kind::constant: return constant(node.value, node);
    case Node::Kind::name: return evaluate_name(node);
    case Node::Kind::operation: return evaluate_operation(node);
    case Node::Kind::choice: return evaluate_choice(node.operands[0], node.operands[1], node.operands[2], false);
    case Node::Kind::call: return evaluate_call(node);
    case Node::Kind::atomic: return evaluate_atomic(node, true);
    case Node::Kind::held: return evaluate_held(node);
    case Node::Kind::subscript: break;
  }
  return accesses_.load(item_of(node, true), false, polling_);
}

Number Compiler::evaluate_number(const Node& node) {
  Numbers value = evaluate(node);
  if (value.lanes.size() != 1)
    throw InputError{node.place, "this is a vector, where one number is needed", "take a component, as in v.x"};
  return std::move(value.lanes[0]);
}

Sum Compiler::evaluate_integer(const Node& node) { return as_index(evaluate_number(node), arithmetic_, node.place); }

}  // namespace warpcast::sketch
