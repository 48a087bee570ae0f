// Copy and constant propagation, algebraic identities, branch folding and common subexpressions, in one walk.
#include <algorithm>
#include <utility>

#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/imitate/values.hpp"

namespace warpcast::ptx {
namespace {

bool commutes(const Node& node) {
  using enum Opcode;
  const Opcode op = node.opcode;
  return op == add || op == mul || op == mad || op == min || op == max || op == bit_and || op == bit_or ||
         op == bit_xor;
}

Operand constant_of_width(std::uint64_t bits, unsigned bytes) {
  return immediate(static_cast<std::uint64_t>(sign_extended(bits, bytes)));
}

class Simplifier {
 public:
  explicit Simplifier(Code& code) : code_(code), dominators_(code), values_(code, dominators_) {}

  // Returns whether another walk may find more.
  bool run() {
    for (const BlockId id : dominators_.pre_order()) {
      Block& block = code_.blocks[id];
      values_.enter(id);
      std::erase_if(block.phis, [&](const Phi& phi) { return drop_if_trivial(phi); });
      for (Node& node : block.nodes)
        if (simplify(node)) values_.add(std::move(node));
      simplify_end(block);
    }
    values_.finish();
    for (const Block& block : code_.blocks)
      again_ |= std::ranges::any_of(block.phis, [&](const Phi& phi) { return only_input(phi) != no_index; });
    return again_;
  }

 private:
  [[nodiscard]] Register only_input(const Phi& phi) const {
    Register only = no_index;
    for (const Phi::Input& input : phi.inputs) {
      const Register value = values_.resolved(input.value);
      if (value == phi.result || value == only) continue;
      if (only != no_index) return no_index;
      only = value;
    }
    return only;
  }

  bool drop_if_trivial(const Phi& phi) {
    const Register only = only_input(phi);
    if (only != no_index) values_.replace(phi.result, only);
    return only != no_index;
  }

  void look_through_negation(Operand& predicate) const {
    const Node* writer = values_.writer(reg(predicate.index));
    if (writer == nullptr || writer->opcode != Opcode::bit_not || !is_plain_register(writer->operand(1))) return;
    predicate.index = writer->operand(1).index;
    predicate.negated = !predicate.negated;
  }

  void simplify_end(Block& block) {
    for_each_use(block.end, [&](Register& r) { r = values_.resolved(r); });
    if (!block.end.guarded()) return;
    look_through_negation(*block.end.statement.guard);
    if (const auto taken = values_.constant(*block.end.statement.guard)) {
      block.jump_to(block.next[*taken != 0 ? 0 : 1]);
      again_ = true;
    }
  }

  // Returns whether the node is still needed.
  bool simplify(Node& node) {
    for_each_use(node, [&](Register& r) { r = values_.resolved(r); });
    if (node.guarded() && !simplify_guard(node)) return false;
    fold_address(node, values_);
    if (node.opcode == Opcode::atom && node.is_integer()) substitute(node.operand(node.last_value()), node.type.bytes);
    if (node.is(Opcode::nanosleep) && !node.statement.operands.empty()) substitute(node.operand(0), 4);
    if (node.effect != Effect::pure || node.ghost) return true;
    if (node.opcode == Opcode::mov && node.operand(0).form == Form::list) return node.guarded() || !unpack(node);
    if (node.result() == no_index) return true;
    if (is_plain_integer(node)) simplify_integer(node);
    if (node.type.kind == Kind::predicate) simplify_predicate(node);
    if (node.opcode == Opcode::selp) simplify_select(node);
    if (node.opcode == Opcode::div || node.opcode == Opcode::rem) split_reciprocal(node);
    if (node.opcode == Opcode::cvta && node.space == StateSpace::global && node.operand(1).form == Form::reg)
      become(node, node.operand(1));
    const bool copies = node.opcode == Opcode::mov && !node.keeps_old_value() && is_plain_register(node.operand(1)) &&
                        code_.same_shape(node.result(), node.operand(1).index);
    if (copies) values_.replace(node.result(), node.operand(1).index);
    return !copies;
  }

  bool simplify_guard(Node& node) {
    look_through_negation(*node.statement.guard);
    const auto passes = values_.constant(*node.statement.guard);
    if (!passes) return true;
    std::size_t n = 0;
    if (*passes == 0 && !node.previous.empty())
      for_each_result(node, [&](Register r) { values_.replace(r, node.previous[n++]); });
    node.statement.guard.reset();
    node.previous.clear();
    node.fresh = false;
    return *passes != 0;
  }

  void substitute(Operand& operand, unsigned bytes) const {
    if (const auto constant = values_.constant(operand);
        constant && (operand.form != Form::reg || !code_.is_predicate(operand.index)))
      operand = constant_of_width(*constant, bytes);
  }

  void rewrite(Node& node, Node other) const {
    other.statement.guard = std::move(node.statement.guard);
    other.previous = std::move(node.previous);
    other.fresh = node.fresh;
    node = std::move(other);
  }

  void become(Node& node, Operand value) const {
    const Type type = code_.registers[node.result()];
    if (value.form == Form::reg && (!is_plain_register(value) || !code_.same_shape(node.result(), value.index))) return;
    if (value.form == Form::integer && type.kind != Kind::predicate)
      value = constant_of_width(static_cast<std::uint64_t>(value.value), type.bytes);
    rewrite(node, make_move(node, node.result(), std::move(value), type));
  }

  bool unpack(const Node& node) {
    const Node* packed = values_.writer(node.operand(1));
    if (packed == nullptr || packed->opcode != Opcode::mov || packed->result() == no_index) return false;
    const std::vector<Operand>&to = node.operand(0).parts, &from = packed->operand(1).parts;
    const auto fits = [&](const Operand& a, const Operand& b) {
      return a.form == Form::sink ||
             (a.form == Form::reg && is_plain_register(b) && code_.same_shape(a.index, b.index));
    };
    if (!std::ranges::equal(to, from, fits)) return false;
    for (std::size_t n = 0; n < to.size(); ++n)
      if (to[n].form == Form::reg) values_.replace(to[n].index, from[n].index);
    return true;
  }

  void simplify_select(Node& node) const {
    if (node.opcode != Opcode::selp) return;
    const auto chosen = values_.constant(node.operand(3));
    if (!chosen && !same_operand(node.operand(1), node.operand(2))) return;
    const Operand& value = node.operand(chosen.value_or(1) != 0 ? 1 : 2);
    rewrite(node, make_node(node, "mov." + node.statement.modifiers.back(), {node.operand(0), value}));
  }

  void simplify_predicate(Node& node) const {
    if (node.opcode < Opcode::bit_and || node.opcode > Opcode::bit_not) return;
    if (node.opcode == Opcode::bit_not) {
      if (const auto value = values_.constant(node.operand(1))) become(node, immediate(*value == 0 ? 1 : 0));
      return;
    }
    if (values_.constant(node.operand(1))) std::swap(node.operand(1), node.operand(2));
    const auto value = values_.constant(node.operand(2));
    if (!value) return;
    if ((*value != 0) == (node.opcode == Opcode::bit_and))
      become(node, node.operand(1));
    else if (node.opcode != Opcode::bit_xor)
      become(node, immediate(*value != 0 ? 1 : 0));
    else
      rewrite(node, make_node(node, "not.pred", {node.operand(0), node.operand(1)}));
  }

  void simplify_integer(Node& node) {
    std::vector<Operand>& operands = node.statement.operands;
    for (std::size_t n = 1; n < operands.size() && (node.opcode != Opcode::mov || operands[n].form == Form::integer);
         ++n) {
      const bool count = n == 2 && (node.opcode == Opcode::shl || node.opcode == Opcode::shr);
      if (n < 3 || (node.opcode == Opcode::mad && !node.has("wide")))
        substitute(operands[n], count ? 4 : node.source_type.bytes);
    }
    const std::size_t inputs = operands.size() - (node.has_reciprocal ? 1 : 0);
    if (const auto value = evaluate(node)) return become(node, immediate(*value));
    if (commutes(node) &&
        (operands[1].form == Form::integer || (operands[2].form == Form::reg && operands[1].index > operands[2].index)))
      std::swap(operands[1], operands[2]);
    if (node.opcode == Opcode::cvt) return simplify_conversion(node);
    if (node.opcode == Opcode::bit_or && operands[2].form == Form::reg) return turn_into_sum(node);
    if (inputs == 3 && operands[2].form == Form::integer && operands[1].form == Form::reg && !node.has("wide") &&
        !node.has_reciprocal)
      simplify_with_constant(node, static_cast<std::uint64_t>(operands[2].value));
  }

  // The divisor's reciprocal is a value of its own, which is shared and hoisted like any other.
  void split_reciprocal(Node& node) {
    if (node.has_reciprocal || node.type.bytes != 4 || node.statement.operands.size() != 3) return;
    std::string name = "div";
    for (const std::string& word : node.statement.modifiers) name += "." + word;
    const Operand divisor = node.operand(2);
    node.statement.operands.push_back(reg(values_.compute(node, name, {}, {divisor, divisor})));
    node.has_reciprocal = true;
  }

  // A shift and an addition are one instruction, and a shift and an or are two.
  void turn_into_sum(Node& node) const {
    const Node *left = values_.writer(node.operand(1)), *right = values_.writer(node.operand(2));
    if (left == nullptr || right == nullptr || (left->opcode != Opcode::shl && right->opcode != Opcode::shl)) return;
    const std::uint64_t zeros =
        values_.bits(node.operand(1).index).zeros() | values_.bits(node.operand(2).index).zeros();
    if (truncated(~zeros, node.type.bytes) == 0)
      rewrite(node, make_node(node, "add." + type_name('s', node.type.bytes), node.statement.operands));
  }

  void simplify_conversion(Node& node) const {
    const Node* source = values_.writer(node.operand(1));
    const bool undoes = source != nullptr && source->opcode == Opcode::cvt && is_plain_integer(*source) &&
                        source->source_type.bytes == node.type.bytes && source->type.bytes >= node.type.bytes &&
                        node.source_type.bytes >= node.type.bytes;
    if (code_.registers[node.result()].bytes != node.type.bytes) return;
    if (undoes && source->operand(1).form == Form::reg) return become(node, source->operand(1));
    if (node.source_type.bytes == node.type.bytes && node.operand(1).form == Form::reg) become(node, node.operand(1));
  }

  void simplify_with_constant(Node& node, std::uint64_t constant) {
    using enum Opcode;
    const unsigned bytes = node.type.bytes;
    const Opcode op = node.opcode;
    const Operand x = node.operand(1);
    const std::uint64_t own = truncated(constant, bytes), may_be_set = truncated(~values_.bits(x.index).zeros(), bytes);
    if (op == add || op == sub) {
      const Displaced inner = values_.as_sum(x).value_or(Displaced{x.index, 0});
      const Operand total = constant_of_width(inner.offset + (op == add ? constant : 0 - constant), bytes);
      if (total.value == 0) return become(node, reg(inner.base));
      if (op == sub || inner.base != x.index)
        rewrite(node, make_node(node, "add." + type_name('s', bytes), {node.operand(0), reg(inner.base), total}));
    } else if ((constant == 0 && (op == bit_or || op == bit_xor || op == shl || op == shr)) ||
               (own == 1 && (op == mul || op == div)) || (op == bit_and && (may_be_set & ~own) == 0)) {
      become(node, x);
    } else if ((op == mul && own == 0) || (op == bit_and && (may_be_set & own) == 0)) {
      become(node, immediate(0));
    } else if (op == rem && node.type.kind == Kind::unsigned_integer && std::has_single_bit(own)) {
      rewrite(node, make_node(node, "and." + type_name('b', bytes), {node.operand(0), x, immediate(own - 1)}));
    } else if (op == div && node.type.kind == Kind::unsigned_integer && std::has_single_bit(own)) {
      rewrite(node, make_node(node, "shr." + type_name('u', bytes),
                              {node.operand(0), x, immediate(static_cast<unsigned>(std::countr_zero(own)))}));
    }
  }

  Code& code_;
  Dominators dominators_;
  Values values_;
  bool again_ = false;
};

}  // namespace

void simplify(Code& code) {
  constexpr int most_walks = 4;
  for (int walk = 0, again = 1; again != 0 && walk < most_walks; ++walk) {
    again = Simplifier(code).run() ? 1 : 0;
    if (again != 0) reorder(code);
  }
}

}  // namespace warpcast::ptx
