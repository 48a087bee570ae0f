// Accesses that differ by a constant come to share one base register, which is what lets them be merged and reordered.
#include "traces/ptx/imitate/values.hpp"

namespace warpcast::ptx {
namespace {

// A memory instruction has a signed 24-bit offset.
constexpr std::int64_t most_offset = (1 << 23) - 1;
constexpr int deepest = 4;

class Splitter {
 public:
  Splitter(Values& values, const Node& access, Type type) : values_(values), access_(access), type_(type) {}

  // An offset of zero means that nothing new was computed.
  Displaced split(const Operand& operand, int depth) {
    if (const auto constant = values_.constant(operand)) return {no_index, *constant};
    const Displaced whole{operand.index, 0};
    if (const auto sum = values_.as_sum(operand)) {
      const Displaced inner = depth < deepest ? split(reg(sum->base), depth + 1) : Displaced{sum->base, 0};
      return {inner.base, inner.offset + sum->offset};
    }
    const Node* node = values_.writer(operand);
    if (node == nullptr || depth >= deepest || !values_.is_local(operand.index) || !is_plain_integer(*node) ||
        node->type.bytes != type_.bytes || node->has("wide") || node->statement.operands.size() != 3 ||
        !is_plain_register(node->operand(1)))
      return whole;
    if (node->opcode == Opcode::add && is_plain_register(node->operand(2))) return split_sum(*node, whole, depth);
    const bool shifts = node->opcode == Opcode::shl && static_cast<std::uint64_t>(node->operand(2).value) < 32;
    if ((!shifts && node->opcode != Opcode::mul) || node->operand(2).form != Form::integer) return whole;
    const Displaced inner = split(node->operand(1), depth + 1);
    if (inner.offset == 0 || inner.base == no_index) return whole;
    const auto factor = static_cast<std::uint64_t>(node->operand(2).value);
    const std::string name = shifts ? "shl." + type_name('b', type_.bytes) : "mul.lo." + type_name('s', type_.bytes);
    return {values_.compute(access_, name, type_, {reg(inner.base), node->operand(2)}),
            shifts ? inner.offset << factor : inner.offset * factor};
  }

 private:
  Displaced split_sum(const Node& node, Displaced whole, int depth) {
    // A sum made in an earlier block has been paid for, and splitting it would only keep more registers alive.
    const auto part = [&](const Operand& operand) {
      return values_.is_local(operand.index) || type_.bytes == 4 ? split(operand, depth + 1)
                                                                 : Displaced{operand.index, 0};
    };
    const Displaced a = part(node.operand(1)), b = part(node.operand(2));
    if ((a.offset == 0 && b.offset == 0) || a.base == no_index || b.base == no_index) return whole;
    return {values_.compute(access_, "add." + type_name('s', type_.bytes), type_,
                            {reg(std::min(a.base, b.base)), reg(std::max(a.base, b.base))}),
            a.offset + b.offset};
  }

  Values& values_;
  const Node& access_;
  Type type_;
};

}  // namespace

void fold_address(Node& node, Values& values) {
  if (!node.accesses_memory() || node.space == StateSpace::param) return;
  for (Operand& address : node.statement.operands) {
    if (address.form != Form::address || address.parts.size() != 1 || !is_plain_register(address.parts[0])) continue;
    const Type type = values.code().registers[address.parts[0].index];
    const bool wraps = type.bytes == 4 && node.space == StateSpace::shared;
    if ((type.bytes != 8 && !wraps) || node.takes(Path::texture) || node.takes(Path::surface)) continue;
    const Displaced split = Splitter(values, node, type).split(address.parts[0], 0);
    const std::int64_t offset = sign_extended(split.offset + static_cast<std::uint64_t>(address.value), type.bytes);
    if (offset > most_offset || offset < -most_offset || (split.base == no_index && offset < 0)) continue;
    address.parts[0] = split.base == no_index ? immediate(0) : reg(split.base);
    address.value = offset;
  }
}

}  // namespace warpcast::ptx
