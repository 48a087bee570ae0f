// ptxas turns a product and a sum that name no rounding into one fma. In 16 bits the rounding that this saves shows in
// the results, so it is done to the PTX too; for wider types Fusion only counts it.
#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/normalise/builder.hpp"

namespace warpcast::ptx {
namespace {

bool may_contract(const Node& node) {
  const bool narrow = node.has("f16") || node.has("f16x2") || node.has("bf16") || node.has("bf16x2");
  return narrow && !node.has("rn") && !node.guarded() && node.statement.operands.size() == 3;
}

void contract(Code& code, const Node& sum, std::size_t side, const Node& product, std::vector<Node>& out) {
  Builder build(code, sum, out);
  std::vector<Operand> operands = {sum.operand(0), product.operand(1), product.operand(2), sum.operand(3 - side)};
  if (sum.opcode == Opcode::sub) {
    Operand& taken = operands[side == 2 ? 1 : 3];
    taken = build.compute("neg." + sum.statement.modifiers.back(), {taken}, sum.type);
  }
  std::string name = "fma.rn";
  for (const std::string& modifier : sum.statement.modifiers) name += "." + modifier;
  build.add(name, std::move(operands));
}

}  // namespace

void contract_narrow_products(Code& code) {
  const Definitions definitions(code);
  Replacements replacements;
  for (BlockId id = 0; id < code.size(); ++id) {
    for (const Node& sum : code.blocks[id].nodes) {
      if ((sum.opcode != Opcode::add && sum.opcode != Opcode::sub) || !may_contract(sum)) continue;
      for (const std::size_t side : {2, 1}) {
        const Register r = sum.operand(side).index;
        if (!is_plain_register(sum.operand(side)) || definitions.uses[r] != 1 || definitions.block[r] != id) continue;
        const Node* product = definitions.node[r];
        if (product == nullptr || product->opcode != Opcode::mul || !may_contract(*product) || product->has("sat") ||
            product->has("ftz") != sum.has("ftz") ||
            product->statement.modifiers.back() != sum.statement.modifiers.back())
          continue;
        contract(code, sum, side, *product, replacements[&sum]);
        break;
      }
    }
  }
  if (replace_nodes(code, replacements)) remove_dead_code(code);
}

}  // namespace warpcast::ptx
