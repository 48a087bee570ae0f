// A statement with what the passes need to know of it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "traces/ptx/normalise/instructions.hpp"
#include "traces/ptx/normalise/lowered.hpp"
#include "traces/record/program.hpp"

namespace warpcast::ptx {

using Form = Operand::Form;

// Memory that an access may share with another. Read-only paths have none.
enum Memory : std::uint8_t { global_memory = 1, shared_memory = 2, local_memory = 4, any_memory = 7 };

struct Node {
  // The cost of a node that calls a slow path. ptxas neither predicates nor unrolls code that has one.
  static constexpr std::uint8_t branching_cost = 255;

  Statement statement;
  const InstructionKind* kind = &kind_named("");
  Opcode opcode =
      Opcode::other;  // its kind's, unless its operands or modifiers keep the passes from reasoning about it
  Effect effect = Effect::fence;
  Type type, source_type;  // its first and last type modifier
  StateSpace space = StateSpace::generic;
  std::uint8_t lanes = 1, memory = 0;
  bool has_result = false;  // the first operand is written
  bool is_volatile = false;
  bool fresh = false;                // it is guarded, but nothing reads what its results held before
  bool ghost = false;                // only the machine does this; it is left out of the PTX
  bool meets = false;                // an exchange whose lanes may be at different instructions
  bool has_reciprocal = false;       // a division whose last operand is a ghost's result
  std::uint8_t cost = 0;             // its machine instructions, after estimate_costs()
  std::uint8_t merged = 0;           // how many other accesses it took in
  std::uint32_t origin = 0;          // its place in program order
  std::vector<Register> previous;    // in SSA form: what each result of a guarded node holds where the guard fails
  std::vector<Instruction> machine;  // after selection

  [[nodiscard]] bool has(std::string_view modifier) const { return statement.has(modifier); }
  [[nodiscard]] bool is(Opcode written) const { return kind->opcode == written; }
  [[nodiscard]] bool takes(Path path) const { return kind->path == path; }
  [[nodiscard]] Operand& operand(std::size_t n) { return statement.operands[n]; }
  [[nodiscard]] const Operand& operand(std::size_t n) const { return statement.operands[n]; }
  [[nodiscard]] bool guarded() const { return statement.guard.has_value(); }
  [[nodiscard]] bool keeps_old_value() const { return guarded() && !fresh; }
  [[nodiscard]] bool is_integer() const { return type.kind != Kind::floating && type.kind != Kind::predicate; }
  [[nodiscard]] bool writes_memory() const { return effect == Effect::store || effect == Effect::atomic; }
  [[nodiscard]] bool accesses_memory() const { return effect == Effect::load || writes_memory(); }
  // The memory whose contents may look different after it.
  [[nodiscard]] std::uint8_t clobbers() const {
    if (effect == Effect::fence || (is_volatile && has("acquire")) || (is_volatile && has("acq_rel")))
      return any_memory;
    return writes_memory() || is_volatile ? memory : 0;
  }
  [[nodiscard]] unsigned bytes() const { return unsigned{type.bytes} * lanes; }
  // The one register that it writes, or no_index.
  [[nodiscard]] Register result() const {
    return has_result && operand(0).form == Form::reg ? operand(0).index : no_index;
  }
  // Of a store or an atomic: the place of its last operand but for a cache policy.
  [[nodiscard]] std::size_t last_value() const {
    return statement.operands.size() - (has("L2::cache_hint") && statement.operands.size() > 1 ? 2 : 1);
  }
  [[nodiscard]] const Operand* address() const;
  [[nodiscard]] Operand* address() { return const_cast<Operand*>(static_cast<const Node*>(this)->address()); }
  // A .sync instruction that names its lanes in a mask.
  [[nodiscard]] bool is_exchange() const {
    return has("sync") && (is(Opcode::shfl) || is(Opcode::vote) || is(Opcode::match) || is(Opcode::redux) ||
                           is(Opcode::elect) || has("warp"));
  }
  [[nodiscard]] bool is_barrier() const { return is(Opcode::barrier) && !has("warp"); }
  [[nodiscard]] bool is_bulk() const { return is(Opcode::cp) && has("bulk"); }
  // st.async or red.async.
  [[nodiscard]] bool lands_later() const { return (is(Opcode::st) || is(Opcode::atom)) && has("async"); }
};

[[nodiscard]] Node decode(Statement statement, std::uint32_t origin);

// An unguarded node such as "add.s32" at the source position of `like`.
[[nodiscard]] Node make_node(const Node& like, std::string_view name, std::vector<Operand> operands);
[[nodiscard]] Node make_move(const Node& like, Register to, Operand from, Type type);
// "u32" for ('u', 4).
[[nodiscard]] std::string type_name(char letter, unsigned bytes);

[[nodiscard]] inline Operand reg(Register index) { return {.form = Form::reg, .index = index}; }
[[nodiscard]] inline Operand immediate(std::uint64_t bits) {
  return {.form = Form::integer, .value = static_cast<std::int64_t>(bits)};
}
[[nodiscard]] inline bool is_plain_register(const Operand& operand) {
  return operand.form == Form::reg && !operand.negated && operand.name.empty();
}
[[nodiscard]] bool same_operand(const Operand& a, const Operand& b);
[[nodiscard]] bool same_guard(const Node& a, const Node& b);
// The elements of a vector, or the operand alone.
[[nodiscard]] std::vector<Operand> elements_of(const Operand& operand);

[[nodiscard]] inline std::uint64_t truncated(std::uint64_t bits, unsigned bytes) {
  return bytes >= 8 ? bits : bits & ((std::uint64_t{1} << 8 * bytes) - 1);
}
[[nodiscard]] inline std::int64_t sign_extended(std::uint64_t bits, unsigned bytes) {
  const unsigned spare = bytes >= 8 ? 0 : 64 - 8 * bytes;
  return static_cast<std::int64_t>(bits << spare) >> spare;
}

// Each visits the index of a register, which it may change unless the node is const.
template <class AnyOperand, class Visit>
void for_each_register(AnyOperand& operand, Visit&& visit) {
  if (operand.form == Form::reg) visit(operand.index);
  for (auto& part : operand.parts) for_each_register(part, visit);
}

template <class AnyNode, class Visit>
void for_each_use(AnyNode& node, Visit&& visit) {
  auto& operands = node.statement.operands;
  for (std::size_t n = node.has_result ? 1 : 0; n < operands.size(); ++n) for_each_register(operands[n], visit);
  if (node.statement.guard) visit(node.statement.guard->index);
  for (auto& old : node.previous) visit(old);
}

template <class AnyNode, class Visit>
void for_each_result(AnyNode& node, Visit&& visit) {
  if (node.has_result) for_each_register(node.statement.operands.front(), visit);
}

}  // namespace warpcast::ptx
