#include <algorithm>

#include "traces/ptx/normalise/builder.hpp"
#include "traces/ptx/normalise/passes.hpp"

namespace warpcast::ptx {
namespace {

bool is_pair_arithmetic(const Node& node) {
  const bool known = node.opcode == Opcode::add || node.opcode == Opcode::sub || node.opcode == Opcode::mul ||
                     node.opcode == Opcode::fma;
  return known && node.has("f32x2");
}

void expand_pair(Code& code, const Node& node, std::vector<Node>& out) {
  constexpr Type single{Kind::floating, 4};
  Builder build(code, node, out);
  std::vector<Operand> low, high;
  for (std::size_t n = 1; n < node.statement.operands.size(); ++n) {
    low.push_back(reg(code.add_register(single)));
    high.push_back(reg(code.add_register(single)));
    build.add("mov.b64", {list_of({low.back(), high.back()}), node.operand(n)});
  }
  Statement half = node.statement;
  std::ranges::replace(half.modifiers, std::string("f32x2"), std::string("f32"));
  const std::string name = spelling_of(half);
  const Operand halves = list_of({build.compute(name, low, single), build.compute(name, high, single)});
  build.add("mov.b64", {node.operand(0), halves}).statement.guard = node.statement.guard;
}

}  // namespace

void expand_float_pairs(Code& code) {
  Replacements replacements;
  for (const Block& block : code.blocks)
    for (const Node& node : block.nodes)
      if (is_pair_arithmetic(node)) expand_pair(code, node, replacements[&node]);
  replace_nodes(code, replacements);
}

}  // namespace warpcast::ptx
