// An expression as a tree. Launch files evaluate it, fills run it for each index, sketches compile it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "traces/language/expression.hpp"
#include "traces/language/operators.hpp"
#include "traces/language/tokens.hpp"

namespace warpcast::launch {

struct Node {
  enum class Kind : std::uint8_t {
    constant,   // `value`
    name,       // `name`
    operation,  // `op` on one or two operands
    choice,     // a ? b : c
    call,       // `name`(operands), where that is no Operator: a cast, or random
    subscript,  // `name`[operands...]; `member` is the x of a[i].x
    held,       // the same of a sketch's table or register array, which is no access
    atomic,     // atomic operands[0], which adds operands[1] if there is one
  };

  Kind kind = Kind::constant;
  Operator op = Operator::add;
  Value value;
  std::string name, member;
  std::vector<Node> operands;
  Place place;
  int height = 1;
};

[[nodiscard]] Node parse_expression(Cursor& cursor);
// Expressions between commas, up to and including `close`.
[[nodiscard]] std::vector<Node> parse_list(Cursor& cursor, std::string_view close, std::string_view example);
[[nodiscard]] Node make_operation(Operator op, std::vector<Node> operands, Place place);

[[nodiscard]] Value value_of(const Node& node, const Scope& scope);
// As value_of, but refuses a word.
[[nodiscard]] Value number_of(const Node& node, const Scope& scope);
// Takes a real only if it is whole, as 1e6 is.
[[nodiscard]] std::int64_t integer_of(const Node& node, const Scope& scope);
[[nodiscard]] double as_real(const Value& number);

// `scope`, and one more name. It refers to `scope`, which must outlive it.
[[nodiscard]] Scope with_name(const Scope& scope, std::string name, Value value);
// Replaces each {EXPRESSION} with its value.
[[nodiscard]] std::string substituted(const Text& text, const Scope& scope);

}  // namespace warpcast::launch
