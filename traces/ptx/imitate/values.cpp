#include "traces/ptx/imitate/values.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace warpcast::ptx {
namespace {

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  return std::rotl((hash ^ value) * 0x9E3779B97F4A7C15, 29);
}

std::uint64_t hash_of(std::uint64_t hash, const Operand& operand) {
  hash = mixed(mixed(hash, std::uint64_t{operand.index} << 8 | static_cast<unsigned>(operand.form)),
               static_cast<std::uint64_t>(operand.value));
  if (!operand.name.empty()) hash = mixed(hash, std::hash<std::string>{}(operand.name));
  for (const Operand& part : operand.parts) hash = hash_of(hash, part);
  return hash;
}

// Signed and unsigned forms of these give the same bits.
bool ignores_sign(const Node& node) {
  const bool simple = node.opcode == Opcode::add || node.opcode == Opcode::sub || node.opcode == Opcode::mov;
  return is_plain_integer(node) && (simple || (node.opcode != Opcode::setp && node.has("lo")));
}

std::uint64_t hash_of(const Node& node) {
  std::uint64_t hash = mixed(std::hash<std::string>{}(node.statement.opcode), node.type.bytes);
  if (!ignores_sign(node))
    for (const std::string& word : node.statement.modifiers) hash = mixed(hash, std::hash<std::string>{}(word));
  for (std::size_t n = 1; n < node.statement.operands.size(); ++n) hash = hash_of(hash, node.operand(n));
  return hash;
}

std::vector<Register> results_of(const Node& node) {
  std::vector<Register> results;
  for_each_result(node, [&](Register r) { results.push_back(r); });
  return results;
}

bool same_expression(const Code& code, const Node& a, const Node& b) {
  const auto &left = a.statement.operands, &right = b.statement.operands;
  const auto same_place = [&](const Operand& x, const Operand& y) {
    return x.form == y.form && x.parts.size() == y.parts.size() &&
           (x.form != Form::reg || code.same_shape(x.index, y.index));
  };
  return a.statement.opcode == b.statement.opcode && a.ghost == b.ghost && a.type.bytes == b.type.bytes &&
         (a.statement.modifiers == b.statement.modifiers || (ignores_sign(a) && ignores_sign(b))) &&
         std::equal(left.begin() + 1, left.end(), right.begin() + 1, right.end(), same_operand) &&
         same_place(left[0], right[0]) && std::ranges::equal(left[0].parts, right[0].parts, same_place);
}

}  // namespace

Values::Values(Code& code, const Dominators& dominators) : code_(code), dominators_(dominators), blocks_(code.size()) {
  grow();
}

void Values::grow() {
  const std::size_t count = code_.registers.size();
  replacements_.resize(count, no_index);
  writers_.resize(count);
  homes_.resize(count, no_index);
  bits_.resize(count);
}

void Values::add(Node node) {
  grow();
  const std::vector<Register> results = results_of(node);
  // What nothing can write reads the same every time.
  const bool repeats = node.effect == Effect::pure ||
                       (node.effect == Effect::load && node.memory == 0 && !node.is_volatile && !code_.as_written);
  const Node** entry = nullptr;
  if (repeats && !node.guarded() && !results.empty()) {
    entry = &expressions_[hash_of(node)];
    if (*entry != nullptr && same_expression(code_, **entry, node)) {
      const std::vector<Register> earlier = results_of(**entry);
      if (earlier.size() == results.size() && dominators_.dominates(homes_[earlier[0]], block_)) {
        for (std::size_t n = 0; n < results.size(); ++n) replace(results[n], earlier[n]);
        return;
      }
    }
  }
  Node& kept = nodes_.emplace_back(std::move(node));
  blocks_[block_].push_back(&kept);
  if (entry != nullptr) *entry = &kept;
  for (const Register r : results) {
    writers_[r] = kept.guarded() ? nullptr : &kept;
    homes_[r] = block_;
  }
  if (kept.result() != no_index) bits_[kept.result()] = known_bits_of(kept, bits_);
}

Register Values::compute(const Node& like, std::string_view name, Type type, std::vector<Operand> inputs) {
  const Register result = code_.add_register(type);
  inputs.insert(inputs.begin(), reg(result));
  Node node = make_node(like, name, std::move(inputs));
  node.ghost = node.opcode == Opcode::div;  // only a divisor's reciprocal is ever asked for
  add(std::move(node));
  return resolved(result);
}

void Values::replace(Register r, Register by) { replacements_[r] = by; }

Register Values::resolved(Register r) const {
  while (replacements_[r] != no_index) r = replacements_[r];
  return r;
}

const Node* Values::writer(const Operand& operand) const {
  return is_plain_register(operand) ? writers_[operand.index] : nullptr;
}

std::optional<std::uint64_t> Values::constant(const Operand& operand) const {
  if (operand.form == Form::integer) return static_cast<std::uint64_t>(operand.value);
  const Node* node = operand.form == Form::reg && operand.name.empty() ? writers_[operand.index] : nullptr;
  if (node == nullptr || node->opcode != Opcode::mov || node->result() == no_index ||
      node->operand(1).form != Form::integer || node->type.kind == Kind::floating)
    return std::nullopt;
  if (node->type.kind == Kind::predicate) return (node->operand(1).value != 0) != operand.negated ? 1 : 0;
  return static_cast<std::uint64_t>(node->operand(1).value);
}

std::optional<Displaced> Values::as_sum(const Operand& operand) const {
  const Node* node = writer(operand);
  if (node == nullptr || !is_plain_integer(*node) || (node->opcode != Opcode::add && node->opcode != Opcode::bit_or) ||
      !is_plain_register(node->operand(1)) || node->operand(2).form != Form::integer)
    return std::nullopt;
  const Displaced sum{node->operand(1).index, static_cast<std::uint64_t>(node->operand(2).value)};
  if (!code_.same_shape(sum.base, operand.index) || code_.registers[sum.base].bytes != node->type.bytes)
    return std::nullopt;
  if (node->opcode == Opcode::bit_or && (truncated(sum.offset, node->type.bytes) & ~bits_[sum.base].zeros()) != 0)
    return std::nullopt;
  // Using a loop's counter after it has been stepped would need a copy of it.
  const bool from_phi = homes_[sum.base] == no_index;
  if (from_phi && !is_local(operand.index)) return std::nullopt;
  return sum;
}

void Values::finish() {
  const auto resolve = [&](Register& r) { r = resolved(r); };
  for (BlockId id = 0; id < code_.size(); ++id) {
    Block& block = code_.blocks[id];
    block.nodes.clear();
    block.nodes.reserve(blocks_[id].size());
    for (Node* node : blocks_[id]) block.nodes.push_back(std::move(*node));
    for (Phi& phi : block.phis)
      for (Phi::Input& input : phi.inputs) resolve(input.value);
  }
}

}  // namespace warpcast::ptx
