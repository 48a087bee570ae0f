#include "traces/ptx/imitate/fusion.hpp"

#include <algorithm>

#include "traces/ptx/imitate/recipes.hpp"

namespace warpcast::ptx {
namespace {

bool is_logic(const Node& node) { return node.opcode >= Opcode::bit_and && node.opcode <= Opcode::bit_not; }
bool is_sum(const Node& node) { return node.opcode == Opcode::add || node.opcode == Opcode::sub; }
bool is_extreme(const Node& node) { return node.opcode == Opcode::min || node.opcode == Opcode::max; }

bool is_single_arithmetic(const Node* node) {
  return node != nullptr && node->has("f32") && (is_sum(*node) || node->opcode == Opcode::mul || node->is(Opcode::fma));
}

// The bits that a 64-bit value is shifted down by, if that is fixed; else 0.
std::int64_t wide_shift(const Node& node) {
  const bool fixed = node.opcode == Opcode::shr && node.type.bytes == 8 && node.operand(2).form == Form::integer;
  return fixed ? node.operand(2).value : 0;
}

std::vector<const Operand*> inputs_of(const Node& node, const Operand* extra = nullptr) {
  std::vector<const Operand*> inputs;
  for (std::size_t n = node.has_result ? 1 : 0; n < node.statement.operands.size(); ++n)
    inputs.push_back(&node.operand(n));
  if (extra != nullptr) inputs.push_back(extra);
  return inputs;
}

}  // namespace

const Node* Fusion::writer(const Operand& operand) const {
  return operand.form == Form::reg ? definitions_.node[operand.index] : nullptr;
}

// A product is computed again inside each sum that uses it, but not inside a loop that it was kept out of.
const Node* Fusion::producer(const Operand& operand, BlockId block, bool sole) const {
  const Node* node = writer(operand);
  if (node == nullptr || node->effect != Effect::pure || node->ghost) return nullptr;
  const BlockId home = definitions_.block[operand.index];
  if (sole) return home == block && definitions_.uses[operand.index] == 1 ? node : nullptr;
  return loops_.depth(home) >= loops_.depth(block) || node->has("wide") ? node : nullptr;
}

bool Fusion::is_constant(const Operand& operand) const {
  const Node* node = writer(operand);
  const Operand& source = node != nullptr && node->opcode == Opcode::mov ? node->operand(1) : operand;
  return source.form >= Form::integer && source.form <= Form::real;
}

const Node* Fusion::extension(const Operand& operand) const {
  const Node* node = writer(operand);
  const bool extends = node != nullptr && node->opcode == Opcode::cvt && node->is_integer() && node->type.bytes == 8 &&
                       node->source_type.bytes == 4 && node->source_type.kind != Kind::floating;
  return extends ? node : nullptr;
}

bool Fusion::is_free_conversion(const Node& node) const {
  const Type from = node.source_type;
  // Float arithmetic can clamp its own result.
  if (node.has("sat") && node.type.kind == Kind::floating && from.kind == Kind::floating &&
      from.bytes == node.type.bytes)
    return is_single_arithmetic(writer(node.operand(1))) && definitions_.uses[node.operand(1).index] == 1;
  if (!node.is_integer() || from.kind == Kind::floating || node.has("sat")) return false;
  if (node.type.bytes <= from.bytes || (from.bytes == 4 && from.kind == Kind::unsigned_integer)) return true;
  const Node* source = writer(node.operand(1));
  return source != nullptr && source->effect == Effect::load && from.bytes < 4 && node.type.bytes <= 4;
}

bool Fusion::is_free(const Node& node) const {
  bool alone = node.effect == Effect::pure && !node.ghost;
  for_each_result(node, [&](Register r) { alone &= definitions_.writers[r] == 1; });
  if (!alone) return false;
  switch (node.opcode) {
    case Opcode::mov: {
      const Operand& source = node.operand(1);
      if (source.form == Form::list) return node.type.bytes >= 8;
      if (source.form == Form::reg)
        return node.operand(0).form == Form::list || definitions_.writers[source.index] <= 1;
      return source.form != Form::special && source.form != Form::module_variable;
    }
    case Opcode::cvta: return node.space == StateSpace::global || node.has("to");
    case Opcode::cvt: return is_free_conversion(node);
    case Opcode::shr: return wide_shift(node) == 32 && node.type.kind != Kind::signed_integer;
    case Opcode::neg:
    case Opcode::abs: return node.type.kind == Kind::floating;
    case Opcode::bit_not: return node.type.kind == Kind::predicate;
    case Opcode::bit_and: {
      // Masking a byte or a half that was loaded with zeros above it.
      const Node* source = writer(node.operand(1));
      return source != nullptr && source->opcode == Opcode::ld && source->type.bytes < 4 &&
             node.operand(2).form == Form::integer && node.operand(2).value == (1 << 8 * source->type.bytes) - 1;
    }
    default: return false;
  }
}

Choice Fusion::wide_product(const Node& node, const Operand* addend) const {
  Choice choice{.inputs = inputs_of(node, addend)};
  unsigned narrow = 0, zero_topped = 0;
  for (const std::size_t side : {1, 2}) {
    const Node* extended = extension(node.operand(side));
    const bool short_value = extended != nullptr || is_constant(node.operand(side));
    narrow += short_value ? 1 : 0;
    zero_topped += short_value && (extended == nullptr || extended->source_type.kind != Kind::signed_integer) ? 1 : 0;
  }
  choice.recipe = narrow == 2 ? "W" : zero_topped == 1 ? "mWA" : "mwMA";
  for (const std::size_t side : {1, 2})
    if (const Node* extended = extension(node.operand(side)); extended != nullptr && narrow == 2)
      choice.inputs[side - 1] = &extended->operand(1);
  return choice;
}

std::optional<Choice> Fusion::fuse_add(const Node& node, std::size_t side, BlockId block, bool shared) const {
  const Operand &operand = node.operand(side), *other = &node.operand(3 - side);
  const Node* from = producer(operand, block, !shared);
  if (from == nullptr || !from->is_integer()) return std::nullopt;
  const bool wide = node.type.bytes == 8, scales = from->opcode == Opcode::shl && is_constant(from->operand(2));
  if (from->opcode == Opcode::mul && from->has("wide")) return Choice{wide ? "W" : "M", inputs_of(*from, other)};
  if (wide && scales) {
    const Node* extended = extension(from->operand(1));
    return extended != nullptr ? Choice{"W", inputs_of(*extended, other)} : Choice{"AA", inputs_of(*from, other)};
  }
  if (wide && extension(operand) != nullptr) return Choice{"AA", inputs_of(*from, other)};
  if (!wide && scales) return Choice{"V", inputs_of(*from, other)};
  if (!wide && from->opcode == Opcode::mul && from->has("lo")) return Choice{"M", inputs_of(*from, other)};
  if (shared) return std::nullopt;
  // A count under a condition is a sum and a guarded move.
  if (!wide && from->opcode == Opcode::selp && is_constant(from->operand(1)) && is_constant(from->operand(2)))
    return Choice{"VV", inputs_of(*from, other)};
  if (wide && from->opcode == Opcode::mul && from->has("lo")) return wide_product(*from, other);
  const bool shifts_down = !wide && from->opcode == Opcode::shr && is_constant(from->operand(2));
  if (is_sum(*from) || from->opcode == Opcode::neg || shifts_down)
    return Choice{wide ? "AA" : "A", inputs_of(*from, other)};
  return std::nullopt;
}

std::optional<Choice> Fusion::fuse_other(const Node& node, std::size_t side, BlockId block) const {
  const Operand* other = &node.operand(3 - side);
  const Node* from = producer(node.operand(side), block, true);
  if (from == nullptr) return std::nullopt;
  const bool narrow = node.is_integer() && node.type.bytes <= 4;
  if (is_sum(node) && node.type.kind == Kind::floating && from->opcode == Opcode::mul && !node.has("rn") &&
      !from->has("rn"))
    return Choice{recipe_for(node), inputs_of(*from, other)};
  if (is_extreme(node) && narrow && (from->opcode == node.opcode || from->opcode == Opcode::add))
    return Choice{"A", inputs_of(*from, other)};
  const bool tests_zero = other->form == Form::integer && other->value == 0 && (node.has("eq") || node.has("ne"));
  if (node.opcode == Opcode::setp && narrow && tests_zero && is_logic(*from)) return Choice{"A", inputs_of(*from)};
  // A comparison can combine its result with another predicate.
  if (is_logic(node) && node.type.kind == Kind::predicate && from->opcode == Opcode::setp &&
      from->statement.operands.size() == 3)
    return Choice{recipe_for(*from), inputs_of(*from, other)};
  return std::nullopt;
}

// Arithmetic that only a selection reads runs under its predicate instead.
std::optional<Choice> Fusion::fuse_selection(const Node& node, BlockId block) const {
  for (const std::size_t side : {1, 2}) {
    const Node* from = producer(node.operand(side), block, true);
    if (!is_single_arithmetic(from) || is_constant(node.operand(3 - side))) continue;
    Choice choice = choose(*from, block);
    choice.inputs.insert(choice.inputs.end(), {&node.operand(3 - side), &node.operand(3)});
    return choice;
  }
  return std::nullopt;
}

// Any function of three inputs is one instruction.
Choice Fusion::fuse_logic(const Node& node, BlockId block) const {
  Choice choice{recipe_for(node), inputs_of(node)};
  if (node.type.bytes == 8 && node.statement.operands.size() == 3 && is_constant(node.operand(2))) choice.recipe = "A";
  for (std::size_t n = 0, steps = 0; n < choice.inputs.size() && steps < 16; ++steps) {
    const Node* from = producer(*choice.inputs[n], block, true);
    if (from == nullptr || !is_logic(*from) || choice.inputs.size() + from->statement.operands.size() > 5) {
      ++n;
      continue;
    }
    choice.inputs[n] = &from->operand(1);
    if (from->opcode != Opcode::bit_not) choice.inputs.push_back(&from->operand(2));
  }
  return choice;
}

Choice Fusion::choose(const Node& node, BlockId block) const {
  const bool binary = node.opcode <= Opcode::atom && node.has_result && node.statement.operands.size() == 3;
  if (binary && is_sum(node) && node.is_integer()) {
    for (const bool shared : {false, true})
      for (const std::size_t side : {2, 1})
        if (auto choice = fuse_add(node, side, block, shared)) return *std::move(choice);
  } else if (binary) {
    for (const std::size_t side : {2, 1})
      if (auto choice = fuse_other(node, side, block)) return *std::move(choice);
  }
  if (is_logic(node)) return fuse_logic(node, block);
  if (wide_shift(node) > 32) return {"A", inputs_of(node)};
  if (node.opcode == Opcode::selp)
    if (auto choice = fuse_selection(node, block)) return *std::move(choice);
  const bool multiplies = node.opcode == Opcode::mul || node.opcode == Opcode::mad;
  if (multiplies && node.is_integer() && node.type.bytes == 8 && node.has("lo")) return wide_product(node, nullptr);
  if (node.opcode == Opcode::cvta && node.space == StateSpace::global) return {"vV", inputs_of(node)};
  if (node.opcode == Opcode::mov && node.type.bytes == 8 && is_constant(node.operand(1))) return {"V", {}};
  if (node.is(Opcode::bfe) && node.statement.operands.size() == 4 && node.operand(2).value % 8 == 0 &&
      node.operand(2).form == Form::integer && (node.operand(3).value == 8 || node.operand(3).value == 16))
    return {"A", inputs_of(node)};
  return {recipe_for(node), inputs_of(node)};
}

}  // namespace warpcast::ptx
