// What an access asks of L2, by its modifiers or by a cache policy in a register.
#include <algorithm>
#include <bit>
#include <optional>

#include "traces/ptx/imitate/passes.hpp"

namespace warpcast::ptx {
namespace {

std::optional<Retention> retention_named(std::string_view word) {
  if (word == "L2::evict_first") return Retention::evict_first;
  if (word == "L2::evict_last") return Retention::evict_last;
  if (word == "L2::evict_normal" || word == "L2::evict_unchanged") return Retention::normal;
  return std::nullopt;
}

struct Policy {
  Retention retention = Retention::normal;
  bool exact = false;  // it holds for every access
};

// What createpolicy gives for a fraction of 1, which libraries also write as a number.
Policy policy_numbered(std::int64_t bits) {
  if (bits == 0x12F0'0000'0000'0000) return {Retention::evict_first, true};
  if (bits == 0x14F0'0000'0000'0000) return {Retention::evict_last, true};
  return {Retention::normal, bits == 0x1000'0000'0000'0000 || bits == 0x16F0'0000'0000'0000};
}

class Policies {
 public:
  explicit Policies(const Code& code) : definitions_(code) {}

  [[nodiscard]] Policy of(const Operand& given) const {
    const Operand& source = definitions_.copied(given);
    if (source.form == Form::integer) return policy_numbered(source.value);
    const Node* maker = source.form == Form::reg ? definitions_.node[source.index] : nullptr;
    if (maker == nullptr || !maker->is(Opcode::createpolicy)) return {};
    if (maker->has("cvt")) return maker->statement.operands.size() == 2 ? converted(maker->operand(1)) : Policy{};
    std::vector<Retention> named;
    for (const std::string& word : maker->statement.modifiers)
      if (const std::optional<Retention> retention = retention_named(word)) named.push_back(*retention);
    named.resize(2, Retention::normal);
    const std::optional<double> share = maker->has("fractional") ? fraction_of(*maker) : std::nullopt;
    return {named[share.value_or(1) >= 0.5 ? 0 : 1], share == 1.0 || named[0] == named[1]};
  }

 private:
  [[nodiscard]] Policy converted(const Operand& property) const {
    const Operand& source = definitions_.copied(property);
    return source.form == Form::integer ? policy_numbered(source.value) : Policy{};
  }

  [[nodiscard]] std::optional<double> fraction_of(const Node& maker) const {
    if (maker.statement.operands.size() < 2) return 1;
    const Operand& given = definitions_.copied(maker.operand(1));
    if (given.form == Form::real) return std::bit_cast<double>(given.value);
    if (given.form != Form::single && given.form != Form::integer) return std::nullopt;
    return std::bit_cast<float>(static_cast<std::uint32_t>(given.value));
  }

  Definitions definitions_;
};

void apply_modifiers(const Node& node, Instruction& access) {
  for (const std::string& word : node.statement.modifiers)
    access.retention = retention_named(word).value_or(access.retention);
  access.l2_fetch_bytes = node.has("L2::256B") ? 256 : node.has("L2::128B") ? 128 : node.has("L2::64B") ? 64 : 0;
}

}  // namespace

void apply_hints(Code& code, const Module& module, std::vector<std::string>& notes) {
  const Policies policies(code);
  bool exact = true;
  for (Block& block : code.blocks) {
    for (Node& node : block.nodes) {
      const auto access = std::ranges::find(node.machine, Unit::memory, &Instruction::unit);
      if (access == node.machine.end()) continue;
      apply_modifiers(node, *access);
      if (node.has("L2::cache_hint")) {
        const Policy policy = policies.of(node.statement.operands.back());
        access->retention = policy.retention;
        exact &= policy.exact;
      }
      const SketchedAccess* sketched = module.sketched_at(node.statement.position);
      access->value_unused = sketched != nullptr && sketched->value_unused;
    }
  }
  if (!exact)
    notes.emplace_back(
        "A cache policy covers only a share or a range of its accesses, or is only known at run time. All of them get "
        "its main priority, or the normal one where that is unknown.");
}

}  // namespace warpcast::ptx
