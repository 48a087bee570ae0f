#include "traces/language/expression.hpp"

#include <cmath>
#include <memory>
#include <set>

#include "traces/language/element.hpp"
#include "traces/language/syntax.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace launch {
namespace {

bool is_word(const Value& value) { return std::holds_alternative<std::string>(value); }
bool is_integer(const Value& value) { return std::holds_alternative<std::int64_t>(value); }
std::optional<Value> look_up(const Scope& scope, std::string_view name) {
  return scope.lookup ? scope.lookup(name) : std::nullopt;
}

Value named_value(const Node& node, const Scope& scope) {
  if (auto value = look_up(scope, node.name)) return std::move(*value);
  const std::vector<std::string> names = scope.names ? scope.names() : std::vector<std::string>{};
  throw InputError{
      node.place, text_of("'{}' is not defined", node.name),
      names.empty() ? text_of("give it a value, as with -D {}=1", node.name) : suggest_name(node.name, names)};
}

// Either side may be a bare word, if the other is a word too.
std::optional<bool> equal_words(const Node& node, const Scope& scope, std::vector<Value>& values) {
  const auto is_bare = [&](const Node& side) { return side.kind == Node::Kind::name && !look_up(scope, side.name); };
  const std::size_t known = is_bare(node.operands[0]) ? 1 : 0;
  const Node& other = node.operands[1 - known];
  values.push_back(value_of(node.operands[known], scope));
  values.push_back(is_word(values[0]) && is_bare(other) ? Value(other.name) : value_of(other, scope));
  if (!is_word(values[0]) && !is_word(values[1])) return std::nullopt;
  return lower_case(to_text(values[0])) == lower_case(to_text(values[1]));
}

std::int64_t checked_integer(const Node& node, std::int64_t a, std::int64_t b) {
  if (divides(node.op) && b == 0) throw InputError{node.place, "this divides by zero", "check the values in it"};
  const std::int64_t result = compute(node.op, a, b);
  const auto x = static_cast<double>(a), y = static_cast<double>(b);
  const double roughly = node.op == Operator::shift_left ? x * std::exp2(y)
                         : node.op <= Operator::abs      ? compute(node.op, x, y)
                                                         : 0;
  if (std::abs(roughly) > 0x1p63)
    throw InputError{node.place, "the result does not fit 64 bits", "use smaller numbers"};
  return result;
}

Value operation_value(const Node& node, const Scope& scope) {
  const auto truth = [&](std::size_t side) { return as_real(number_of(node.operands[side], scope)) != 0; };
  if (node.op == Operator::both) return std::int64_t{truth(0) && truth(1)};
  if (node.op == Operator::either) return std::int64_t{truth(0) || truth(1)};
  std::vector<Value> values;
  if (node.op == Operator::equal || node.op == Operator::not_equal) {
    if (const auto same = equal_words(node, scope, values)) return std::int64_t{*same == (node.op == Operator::equal)};
  } else {
    for (const Node& operand : node.operands)
      values.push_back(needs_integers(node.op) ? Value(integer_of(operand, scope)) : number_of(operand, scope));
  }
  if (is_integer(values.front()) && is_integer(values.back()) && !gives_real(node.op))
    return checked_integer(node, std::get<std::int64_t>(values.front()), std::get<std::int64_t>(values.back()));
  const double result = compute(node.op, as_real(values.front()), as_real(values.back()));
  return gives_integer(node.op) ? Value(truncated(result)) : Value(result);
}

Value call_value(const Node& node, const Scope& scope) {
  const auto type = element_named(node.name);
  if (!type || node.operands.size() != 1) {
    const std::vector<std::string> known = {"min",  "max",  "abs", "cdiv", "floor", "ceil",
                                            "sqrt", "log2", "pow", "sin",  "cos"};
    throw InputError{node.place, text_of("'{}' is not a function of these values", node.name),
                     suggest_name(node.name, known)};
  }
  const Value number = number_of(node.operands[0], scope);
  if (is_floating(type->type)) return as_real(number);
  return is_integer(number) ? number : Value(truncated(as_real(number)));
}

Node parse_whole(std::string_view expression, const Place& place) {
  Cursor cursor({std::string(expression), place}, Grammar::expression);
  Node node = parse_expression(cursor);
  cursor.expect_end(cursor.at("=") ? "a == b" : "(n + 31) / 32");
  return node;
}

// Gives each definition its value once, whatever order they refer to each other in.
class Resolver {
 public:
  explicit Resolver(const Definitions& definitions) : definitions_(definitions) {}

  std::map<std::string, Value, std::less<>> run() && {
    for (const auto& definition : definitions_) resolve(definition.first);
    return std::move(values_);
  }

 private:
  std::optional<Value> resolve(std::string_view name) {
    constexpr std::size_t longest_chain = 24;
    if (const auto known = values_.find(name); known != values_.end()) return known->second;
    const auto definition = definitions_.find(name);
    if (definition == definitions_.end() || open_.size() == longest_chain || !open_.insert(definition->first).second)
      return std::nullopt;
    Value value = std::string(trimmed(definition->second));
    try {
      value = evaluate(definition->second, {[this](std::string_view other) { return resolve(other); }});
    } catch (const InputError&) {
      // A type or any other macro text stays a word.
    }
    open_.erase(definition->first);
    return values_[definition->first] = std::move(value);
  }

  const Definitions& definitions_;
  std::map<std::string, Value, std::less<>> values_;
  std::set<std::string_view> open_;
};

}  // namespace

Value value_of(const Node& node, const Scope& scope) {
  switch (node.kind) {
    case Node::Kind::constant: return node.value;
    case Node::Kind::name: return named_value(node, scope);
    case Node::Kind::operation: return operation_value(node, scope);
    case Node::Kind::choice:
      return value_of(node.operands[as_real(number_of(node.operands[0], scope)) != 0 ? 1 : 2], scope);
    case Node::Kind::call: return call_value(node, scope);
    default: throw InputError{node.place, "an array cannot be read here", "use numbers and parameters only"};
  }
}

Value number_of(const Node& node, const Scope& scope) {
  Value value = value_of(node, scope);
  if (is_word(value))
    throw InputError{
        node.place,
        text_of("{} is '{}', which is not a number", node.name.empty() ? "this" : node.name, to_text(value)),
        "give it a number, or an expression over other parameters"};
  return value;
}

std::int64_t integer_of(const Node& node, const Scope& scope) {
  const Value value = number_of(node, scope);
  if (is_integer(value)) return std::get<std::int64_t>(value);
  const double real = as_real(value);
  if (static_cast<double>(truncated(real)) != real)
    throw InputError{node.place, text_of("{} is not a whole number", real), "round it with floor, ceil or cdiv"};
  return truncated(real);
}

double as_real(const Value& number) {
  return is_integer(number) ? static_cast<double>(std::get<std::int64_t>(number)) : std::get<double>(number);
}

Scope with_name(const Scope& scope, std::string name, Value value) {
  return {[&scope, name = std::move(name), value = std::move(value)](std::string_view wanted) {
            return wanted == name ? std::optional(value) : look_up(scope, wanted);
          },
          scope.names};
}

std::string substituted(const Text& text, const Scope& scope) {
  std::string result;
  std::string_view rest = text.text;
  for (std::size_t open = rest.find('{'); open != std::string_view::npos; open = rest.find('{')) {
    const std::size_t close = rest.find('}', open);
    if (close == std::string_view::npos)
      throw InputError{text.place, "a '{' is never closed", "write it like k<{TILE}>"};
    result += rest.substr(0, open);
    const std::string_view inside = rest.substr(open + 1, close - open - 1);
    // No expression holds a '#'. The names of C++'s lambdas do: {lambda(int)#1}.
    result += inside.find('#') != std::string::npos ? text_of("{{{}}}", inside)
                                                    : to_text(evaluate(inside, scope, text.place));
    rest.remove_prefix(close + 1);
  }
  return result += rest;
}

}  // namespace launch

Scope scope_of(const Definitions& definitions) {
  const auto values =
      std::make_shared<const std::map<std::string, Value, std::less<>>>(launch::Resolver(definitions).run());
  return {[values](std::string_view name) {
            const auto found = values->find(name);
            return found == values->end() ? std::nullopt : std::optional(found->second);
          },
          [values] {
            std::vector<std::string> names;
            for (const auto& entry : *values) names.push_back(entry.first);
            return names;
          }};
}

Value evaluate(std::string_view expression, const Scope& scope, const Place& place) {
  return launch::value_of(launch::parse_whole(expression, place), scope);
}

std::int64_t evaluate_integer(std::string_view expression, const Scope& scope, const Place& place) {
  return launch::integer_of(launch::parse_whole(expression, place), scope);
}

bool evaluate_condition(std::string_view expression, const Scope& scope, const Place& place) {
  return launch::as_real(launch::number_of(launch::parse_whole(expression, place), scope)) != 0;
}

std::string to_text(const Value& value) {
  if (const auto* word = std::get_if<std::string>(&value)) return *word;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return std::to_string(*integer);
  // A real stays one when it is read again.
  const std::string digits = text_of("{}", std::get<double>(value));
  return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
}

void add_place(Definitions& places, const std::string& array, std::string_view choice) {
  std::string& choices = places[array];
  choices.append(choices.empty() ? "" : " ").append(choice);
}

void define(Definitions& definitions, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string name(trimmed(assignment.substr(0, equals)));
  if (name.empty()) throw InputError{{}, text_of("'{}' has no name", assignment), "write it like NAME=VALUE"};
  definitions[name] = equals == std::string_view::npos ? "1" : trimmed(assignment.substr(equals + 1));
}

}  // namespace warpcast
