// Where every lane names the same address, ptxas combines an integer atomic within the warp and has one lane do it.
#include <algorithm>

#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/normalise/builder.hpp"

namespace warpcast::ptx {
namespace {

// Values made of parameters, constants and the block's position alone.
std::vector<bool> same_in_block(const Code& code) {
  const Definitions definitions(code);
  std::vector<bool> same(code.registers.size());
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      bool uniform = node.effect == Effect::pure && !node.guarded();
      for (const Operand& operand : node.statement.operands)
        uniform &=
            operand.form != Form::special || operand.name.starts_with("%n") || operand.name.starts_with("%ctaid");
      for_each_use(node, [&](Register r) { uniform &= same[r]; });
      for_each_result(node, [&](Register r) { same[r] = uniform && definitions.writers[r] == 1; });
    }
  }
  return same;
}

// The operation of a plain integer atomic that can be combined, or null.
const char* operation_of(const Node& node) {
  const bool ordered = node.has("acquire") || node.has("release") || node.has("acq_rel");
  const bool known_space = node.space == StateSpace::global || node.space == StateSpace::shared;
  if (node.opcode != Opcode::atom || node.guarded() || !node.is_integer() || ordered || !known_space ||
      node.statement.operands.size() != (node.has_result ? 3 : 2))
    return nullptr;
  for (const char* name : {"add", "min", "max", "and", "or", "xor"})
    if (node.has(name)) return name;
  return nullptr;
}

void combine(Code& code, Node node, bool same_amount, std::vector<Node>& out) {
  const Node like = node;
  Builder build(code, like, out);
  const Operand amount = like.statement.operands.back(), active = build.compute("activemask.b32", {});
  const Operand leader = build.compute("bfind.u32", {active});
  const auto times = [&](const Operand& lanes) {
    Operand count = build.compute("popc.b32", {lanes});
    if (like.type.bytes == 8) count = build.compute("cvt.u64.u32", {count}, like.type);
    return amount.form == Form::integer && amount.value == 1
               ? count
               : build.compute("mul.lo." + type_name('s', like.type.bytes), {count, amount}, like.type);
  };
  node.statement.guard = build.compute("setp.eq.u32", {leader, build.special("%laneid")}, {Kind::predicate, 1});
  node.statement.operands.back() =
      same_amount
          ? times(active)
          : build.compute("redux.sync." + std::string(operation_of(like)) + "." + like.statement.modifiers.back(),
                          {amount, active});
  if (!node.has_result) return out.push_back(std::move(node));
  const Operand old = node.operand(0) = reg(code.add_register(like.type));
  node.fresh = true;
  out.push_back(std::move(node));
  const Operand earlier = times(build.compute("and.b32", {active, build.special("%lanemask_lt")}));
  build.add("add.s32",
            {like.operand(0), build.compute("shfl.sync.idx.b32", {old, leader, immediate(31), active}), earlier});
}

}  // namespace

void combine_warp_atomics(Code& code) {
  const std::vector<bool> same = same_in_block(code);
  const auto is_same = [&](const Operand& operand) { return operand.form != Form::reg || same[operand.index]; };
  Replacements replacements;
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      if (block.spins || operation_of(node) == nullptr || !is_same(node.address()->parts[0])) continue;
      const Operand& amount = node.statement.operands.back();
      const bool counts = node.has("add") && is_same(amount), narrow = node.type.bytes == 4;
      // Shared memory counts lanes by itself.
      if (!node.has_result && node.space == StateSpace::shared && amount.form == Form::integer && amount.value == 1)
        continue;
      if (node.has_result ? counts && narrow : counts || narrow) combine(code, node, counts, replacements[&node]);
    }
  }
  replace_nodes(code, replacements);
}

}  // namespace warpcast::ptx
