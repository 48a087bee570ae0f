#include "traces/language/syntax.hpp"

#include <algorithm>
#include <optional>

#include "traces/language/element.hpp"
#include "traces/support/format.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::launch {
namespace {

constexpr std::string_view example = "(n + 31) / 32";

struct Spelling {
  std::string_view text;
  Operator op;
  int rank;  // how tightly it binds, or how many operands a function takes
};

constexpr int not_rank = 3, ordering_rank = 7;
constexpr Spelling infixes[] = {
    {"||", Operator::either, 1},     {"or", Operator::either, 1},        {"&&", Operator::both, 2},
    {"and", Operator::both, 2},      {"|", Operator::bit_or, 3},         {"^", Operator::bit_xor, 4},
    {"&", Operator::bit_and, 5},     {"==", Operator::equal, 6},         {"!=", Operator::not_equal, 6},
    {"<", Operator::less, 7},        {"<=", Operator::less_equal, 7},    {">", Operator::greater, 7},
    {"<<", Operator::shift_left, 8}, {">=", Operator::greater_equal, 7}, {">>", Operator::shift_right, 8},
    {"+", Operator::add, 9},         {"-", Operator::subtract, 9},       {"*", Operator::multiply, 10},
    {"/", Operator::divide, 10},     {"//", Operator::divide, 10},       {"%", Operator::remainder, 10},
    {"**", Operator::pow, 11}};
constexpr Spelling prefixes[] = {
    {"-", Operator::negate, 0}, {"!", Operator::logical_not, 0}, {"~", Operator::bit_not, 0}};
constexpr Spelling functions[] = {
    {"min", Operator::min, 2},     {"max", Operator::max, 2},   {"cdiv", Operator::cdiv, 2},
    {"pow", Operator::pow, 2},     {"abs", Operator::abs, 1},   {"sqrt", Operator::sqrt, 1},
    {"floor", Operator::floor, 1}, {"ceil", Operator::ceil, 1}, {"log2", Operator::log2, 1},
    {"sin", Operator::sin, 1},     {"cos", Operator::cos, 1}};

// A long chain such as a + b + c is as deep a tree as brackets make, and every walk of it recurses.
Node measured(Node node) {
  for (const Node& operand : node.operands) node.height = std::max(node.height, operand.height + 1);
  if (node.height > 2 * max_nesting)
    throw InputError{node.place, text_of("this expression is more than {} operations deep", 2 * max_nesting),
                     "name its parts"};
  return node;
}

template <class... Nodes>
std::vector<Node> list_of(Nodes... nodes) {
  std::vector<Node> list;
  (list.push_back(std::move(nodes)), ...);
  return list;
}

Node parse_infix(Cursor& cursor, int lowest_rank);

Node parse_call(Cursor& cursor, Node call) {
  call.operands = parse_list(cursor, ")", "min(a, b)");
  const auto* function = std::ranges::find(functions, call.name, &Spelling::text);
  if (function == std::end(functions)) return measured(std::move(call));
  const bool folds = function->op == Operator::min || function->op == Operator::max;
  const auto wanted = static_cast<std::size_t>(function->rank);
  if (call.operands.size() < wanted || (call.operands.size() > wanted && !folds))
    throw InputError{call.place, text_of("{} is given {} values", call.name, call.operands.size()),
                     text_of("give it {}", wanted)};
  if (!folds) return make_operation(function->op, std::move(call.operands), call.place);
  Node result = std::move(call.operands[0]);
  for (std::size_t i = 1; i < call.operands.size(); ++i)
    result = make_operation(function->op, list_of(std::move(result), std::move(call.operands[i])), call.place);
  return result;
}

Node parse_named(Cursor& cursor) {
  Node node{.kind = Node::Kind::name, .place = cursor.place()};
  node.name = cursor.take().text;
  if (node.name == "true" || node.name == "false")
    return {.value = std::int64_t{node.name == "true"}, .place = node.place};
  if (node.name == "atomic" && cursor.peek().kind == Token::Kind::name) {
    const Cursor::Nesting nesting(cursor);
    node.kind = Node::Kind::atomic;
    node.operands.push_back(parse_named(cursor));
    if (cursor.accept("+=")) node.operands.push_back(parse_expression(cursor));
    return measured(std::move(node));
  }
  if (cursor.accept("(")) {
    node.kind = Node::Kind::call;
    return parse_call(cursor, std::move(node));
  }
  while (cursor.accept("[")) {
    node.kind = Node::Kind::subscript;
    if (cursor.at("]")) cursor.unexpected("an index", "a[i]");
    for (Node& index : parse_list(cursor, "]", "a[i][j]")) node.operands.push_back(std::move(index));
  }
  if (node.kind == Node::Kind::subscript && cursor.accept("."))
    node.member = cursor.expect_name("x, y, z or w", "a[i].x").text;
  return measured(std::move(node));
}

Node parse_operand(Cursor& cursor) {
  const Cursor::Nesting nesting(cursor);
  const Place place = cursor.place();
  for (const Spelling& prefix : prefixes)
    if (cursor.accept(prefix.text)) return make_operation(prefix.op, list_of(parse_operand(cursor)), place);
  if (cursor.accept("+")) return parse_operand(cursor);
  if (cursor.accept("not")) return make_operation(Operator::logical_not, list_of(parse_infix(cursor, not_rank)), place);
  if (cursor.accept("(")) {
    if (cursor.at(")", 1) && element_named(cursor.peek().text)) {
      const std::string type = cursor.take().text;
      cursor.take();
      return measured(
          {.kind = Node::Kind::call, .name = type, .operands = list_of(parse_operand(cursor)), .place = place});
    }
    Node inner = parse_expression(cursor);
    cursor.expect(")", example);
    return inner;
  }
  switch (cursor.peek().kind) {
    case Token::Kind::integer: return {.value = cursor.take().integer, .place = place};
    case Token::Kind::real: return {.value = cursor.take().real, .place = place};
    case Token::Kind::quoted: return {.value = cursor.take().text, .place = place};
    case Token::Kind::name: return parse_named(cursor);
    default: cursor.unexpected("a number or a name", example);
  }
}

Node parse_infix(Cursor& cursor, int lowest_rank) {
  Node left = parse_operand(cursor);
  for (int last_rank = 0;;) {
    const auto* infix = std::ranges::find_if(infixes, [&](const Spelling& known) { return cursor.at(known.text); });
    if (infix == std::end(infixes) || infix->rank < lowest_rank) return left;
    const Place place = cursor.place();
    // C would compare the first comparison's 0 or 1, which nobody means.
    if (infix->rank == ordering_rank && last_rank == ordering_rank)
      throw InputError{place, "comparisons do not chain", "write it like a < b && b < c"};
    last_rank = infix->rank;
    cursor.take();
    cursor.skip_line_ends();
    left = make_operation(infix->op, list_of(std::move(left), parse_infix(cursor, infix->rank + 1)), place);
  }
}

}  // namespace

Node make_operation(Operator op, std::vector<Node> operands, Place place) {
  return measured(
      {.kind = Node::Kind::operation, .op = op, .operands = std::move(operands), .place = std::move(place)});
}

Node parse_expression(Cursor& cursor) {
  Node condition = parse_infix(cursor, 0);
  if (!cursor.at("?")) return condition;
  const Cursor::Nesting nesting(cursor);
  Node choice{.kind = Node::Kind::choice, .operands = list_of(std::move(condition)), .place = cursor.place()};
  for (const std::string_view mark : {"?", ":"}) {
    cursor.expect(mark, "a < b ? a : b");
    cursor.skip_line_ends();
    choice.operands.push_back(parse_expression(cursor));
  }
  return measured(std::move(choice));
}

std::vector<Node> parse_list(Cursor& cursor, std::string_view close, std::string_view list_example) {
  std::vector<Node> list;
  while (!cursor.accept(close)) {
    list.push_back(parse_expression(cursor));
    if (!cursor.accept(",") && !cursor.at(close)) cursor.unexpected(text_of("',' or '{}'", close), list_example);
  }
  return list;
}

}  // namespace warpcast::launch
