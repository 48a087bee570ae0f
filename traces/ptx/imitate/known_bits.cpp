#include "traces/ptx/imitate/known_bits.hpp"

#include <algorithm>

namespace warpcast::ptx {
namespace {

constexpr std::uint64_t all_bits = ~std::uint64_t{0};

std::uint64_t low_mask(unsigned bits) { return bits >= 64 ? all_bits : (std::uint64_t{1} << bits) - 1; }
KnownBits masked(std::uint64_t mask, std::uint64_t value) { return {mask, value & mask}; }
KnownBits common(KnownBits a, KnownBits b) { return masked(a.mask & b.mask & ~(a.value ^ b.value), a.value); }

KnownBits sum(KnownBits a, KnownBits b) {
  // A bit is known where both inputs and the carry into it are; the carries lie between those of the extreme sums.
  const std::uint64_t high_a = a.value | ~a.mask, high_b = b.value | ~b.mask;
  const std::uint64_t least = a.value + b.value, most = high_a + high_b;
  const std::uint64_t carry_known = ~((least ^ a.value ^ b.value) ^ (most ^ high_a ^ high_b));
  return masked(a.mask & b.mask & carry_known, least);
}

KnownBits product(KnownBits a, KnownBits b) {
  const auto zeros = [](KnownBits x) { return static_cast<unsigned>(std::countr_one(x.zeros())); };
  return masked(low_mask(std::min(a.low_bits() + zeros(b), b.low_bits() + zeros(a))), a.value * b.value);
}

KnownBits of_operand(const Operand& operand, std::span<const KnownBits> registers) {
  if (operand.form == Form::integer) return {all_bits, static_cast<std::uint64_t>(operand.value)};
  if (operand.form == Form::special && operand.name.starts_with("%tid.")) return {~std::uint64_t{1023}, 0};
  if (operand.form == Form::special && operand.name == "%laneid") return {~std::uint64_t{31}, 0};
  return is_plain_register(operand) && operand.index < registers.size() ? registers[operand.index] : KnownBits{};
}

KnownBits narrowed(KnownBits bits, unsigned bytes) { return masked(bits.mask & low_mask(8 * bytes), bits.value); }

KnownBits extended(KnownBits bits, Type type) {
  bits = narrowed(bits, type.bytes);
  const bool positive =
      type.kind != Kind::signed_integer || (type.bytes <= 8 && (bits.zeros() >> (8 * type.bytes - 1) & 1) != 0);
  if (positive) bits.mask |= ~low_mask(8U * type.bytes);
  return bits;
}

std::uint64_t widened(std::uint64_t bits, Type type) {
  return type.kind == Kind::signed_integer ? static_cast<std::uint64_t>(sign_extended(bits, type.bytes))
                                           : truncated(bits, type.bytes);
}

std::optional<std::uint64_t> evaluate_shift_or_division(const Node& node, std::uint64_t a, std::uint64_t b) {
  const auto count = static_cast<std::uint32_t>(node.operand(2).value);
  const bool is_signed = node.type.kind == Kind::signed_integer;
  if (node.opcode == Opcode::shl) return count >= 64 ? 0 : a << count;
  if (node.opcode == Opcode::shr && is_signed)
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(a) >> std::min(count, 63U));
  if (node.opcode == Opcode::shr) return count >= 64 ? 0 : a >> count;
  if (b == 0 || (is_signed && (a | b) >> 63 != 0)) return std::nullopt;
  return node.opcode == Opcode::div ? a / b : a % b;
}

}  // namespace

bool is_plain_integer(const Node& node) {
  if (node.effect != Effect::pure || node.ghost || !node.is_integer() || node.type.bytes > 8 ||
      node.opcode > Opcode::cvt)
    return false;
  const std::vector<std::string>& words = node.statement.modifiers;
  if (node.opcode == Opcode::cvt)
    return words.size() == 2 && node.source_type.kind != Kind::floating && node.source_type.bytes <= 8;
  if (words.empty() || words.back().ends_with("x2")) return false;
  if (node.opcode == Opcode::mul || node.opcode == Opcode::mad)
    return words.size() == 2 && (words[0] == "lo" || words[0] == "wide");
  return words.size() == (node.opcode == Opcode::setp ? 2 : 1);
}

KnownBits known_bits_of(const Node& node, std::span<const KnownBits> registers) {
  if (!is_plain_integer(node) || node.keeps_old_value()) return {};
  const auto input = [&](std::size_t n) { return extended(of_operand(node.operand(n), registers), node.type); };
  const KnownBits a = input(1), b = node.statement.operands.size() > 2 ? input(2) : KnownBits{};
  const bool by_constant = b.mask == all_bits && b.value < 8U * node.type.bytes &&
                           node.operand(2).form == Form::integer &&
                           static_cast<std::uint64_t>(node.operand(2).value) == b.value;
  KnownBits result;
  switch (node.opcode) {
    case Opcode::mov: result = a; break;
    case Opcode::add: result = sum(a, b); break;
    case Opcode::sub: result = sum(sum(a, masked(b.mask, ~b.value)), {all_bits, 1}); break;
    case Opcode::mul: result = product(a, b); break;
    case Opcode::mad: result = sum(product(a, b), of_operand(node.operand(3), registers)); break;
    case Opcode::bit_and: result = masked((a.mask & b.mask) | a.zeros() | b.zeros(), a.value & b.value); break;
    case Opcode::bit_or: result = masked((a.mask & b.mask) | a.value | b.value, a.value | b.value); break;
    case Opcode::bit_xor: result = masked(a.mask & b.mask, a.value ^ b.value); break;
    case Opcode::shl: result = by_constant ? masked(~(~a.mask << b.value), a.value << b.value) : product(a, {}); break;
    case Opcode::shr:
      if (by_constant && node.type.bytes < 8) result = masked(a.mask >> b.value, a.value >> b.value);
      break;
    case Opcode::min:
    case Opcode::max:
    case Opcode::selp: result = common(a, b); break;
    case Opcode::cvt: result = extended(of_operand(node.operand(1), registers), node.source_type); break;
    default: break;
  }
  return narrowed(result, node.type.bytes * (node.has("wide") ? 2U : 1U));
}

std::vector<KnownBits> find_known_bits(const Code& code) {
  // Starts by assuming that a phi is like the inputs seen so far; each round can only forget bits.
  std::vector<KnownBits> bits(code.registers.size());
  for (unsigned round = 0, changed = 1; changed != 0; ++round) {
    changed = 0;
    for (BlockId id = 0; id < code.size(); ++id) {
      for (const Phi& phi : code.blocks[id].phis) {
        std::optional<KnownBits> merged;
        if (round > 0) merged = round < 16 ? bits[phi.result] : KnownBits{};
        for (const Phi::Input& input : phi.inputs)
          if (round > 0 || input.from < id) merged = common(merged.value_or(bits[input.value]), bits[input.value]);
        // Like ptxas, this follows only alignment round a loop.
        const auto zeros = static_cast<unsigned>(std::countr_one(merged.value_or(KnownBits{}).zeros()));
        const KnownBits low{low_mask(std::min(zeros, 8U)), 0};
        changed += round == 0 || low != bits[phi.result] ? 1 : 0;
        bits[phi.result] = low;
      }
      for (const Node& node : code.blocks[id].nodes)
        if (node.result() != no_index) bits[node.result()] = known_bits_of(node, bits);
    }
  }
  return bits;
}

std::optional<Comparison> comparison_of(const Node& node) {
  if (node.opcode != Opcode::setp || !is_plain_integer(node)) return std::nullopt;
  constexpr std::string_view names[] = {"eq", "ne", "lt", "ge", "gt", "le", "lo", "hs", "hi", "ls"};
  const auto index = std::ranges::find(names, node.statement.modifiers[0]) - names;
  if (index >= 10 || (index >= 6 && node.type.kind == Kind::signed_integer)) return std::nullopt;
  return static_cast<Comparison>(index < 6 ? index : index - 4);
}

bool holds(Comparison comparison, std::uint64_t a, std::uint64_t b, Type type) {
  const std::uint64_t bias = type.kind == Kind::signed_integer ? std::uint64_t{1} << 63 : 0;
  a = widened(a, type) + bias;
  b = widened(b, type) + bias;
  const bool results[] = {a == b, a != b, a<b, a >= b, a> b, a <= b};
  return results[static_cast<int>(comparison)];
}

std::optional<std::uint64_t> evaluate(const Node& node) {
  const std::vector<Operand>& operands = node.statement.operands;
  if (!is_plain_integer(node) || !std::all_of(operands.begin() + 1, operands.end(),
                                              [](const Operand& operand) { return operand.form == Form::integer; }))
    return std::nullopt;
  const auto raw = [&](std::size_t n) {
    return n < operands.size() ? static_cast<std::uint64_t>(operands[n].value) : 0;
  };
  const std::uint64_t a = widened(raw(1), node.source_type), b = widened(raw(2), node.type);
  switch (node.opcode) {
    case Opcode::cvt: return widened(a, node.type);
    case Opcode::add: return a + b;
    case Opcode::sub: return a - b;
    case Opcode::mul: return a * b;
    case Opcode::mad: return a * b + raw(3);
    case Opcode::neg: return 0 - a;
    case Opcode::min: return holds(Comparison::lt, a, b, node.type) ? a : b;
    case Opcode::max: return holds(Comparison::gt, a, b, node.type) ? a : b;
    case Opcode::bit_and: return a & b;
    case Opcode::bit_or: return a | b;
    case Opcode::bit_xor: return a ^ b;
    case Opcode::bit_not: return ~a;
    case Opcode::shl:
    case Opcode::shr:
    case Opcode::div:
    case Opcode::rem: return evaluate_shift_or_division(node, a, b);
    case Opcode::setp:
      if (const auto comparison = comparison_of(node); comparison && operands.size() == 3)
        return holds(*comparison, a, b, node.type) ? 1 : 0;
      return std::nullopt;
    default: return std::nullopt;
  }
}

}  // namespace warpcast::ptx
