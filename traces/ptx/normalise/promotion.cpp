// Memory that is only ever addressed by constants becomes registers.
#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "traces/ptx/normalise/builder.hpp"
#include "traces/ptx/normalise/passes.hpp"

namespace warpcast::ptx {
namespace {

// One register for each run of bytes that is always accessed whole.
class Slots {
 public:
  explicit Slots(Code& code) : code_(code) {}

  static bool can_hold(const Node& node, std::uint64_t offset) {
    if ((node.opcode != Opcode::ld && node.opcode != Opcode::st) || node.type.bytes > 8) return false;
    const std::vector<Operand> values = elements_of(node.operand(node.opcode == Opcode::ld ? 0 : 1));
    return offset % node.type.bytes == 0 && values.size() == node.lanes &&
           std::ranges::all_of(values, [&](const Operand& value) {
             return value.form == Form::reg || value.form == Form::sink ||
                    (node.opcode == Opcode::st && value.form <= Form::real);
           });
  }

  void note(const Node& node, std::uint64_t offset) {
    for (unsigned lane = 0; lane < node.lanes; ++lane) {
      const std::uint64_t at = offset + std::uint64_t{lane} * node.type.bytes;
      std::uint8_t& grain = grains_.try_emplace(at / 8, 8).first->second;
      grain = std::min(grain, node.type.bytes);
    }
  }

  void replace(const Node& node, std::uint64_t offset, std::vector<Node>& out) {
    const std::size_t first = out.size();
    const bool load = node.opcode == Opcode::ld;
    for (const Operand& value : elements_of(node.operand(load ? 0 : 1))) {
      if (value.form != Form::sink) load ? read(node, offset, value.index, out) : write(node, offset, value, out);
      offset += node.type.bytes;
    }
    for (std::size_t n = first; n < out.size(); ++n) out[n].statement.guard = node.statement.guard;
  }

 private:
  Register slot(const Node& node, std::uint64_t offset, unsigned grain) {
    const auto [entry, added] = registers_.try_emplace(offset);
    const Type bits{Kind::bits, static_cast<std::uint8_t>(std::max(grain, 2U))};
    if (added) entry->second = code_.add_register(node.type.kind == Kind::predicate ? node.type : bits);
    return entry->second;
  }

  // Copies the low `bytes`, extended to the width of `to`.
  Node convert(const Node& like, Register to, Register from, unsigned bytes, char sign = 'u') const {
    const unsigned width = code_.registers[to].bytes;
    if (code_.same_shape(to, from) && width <= bytes) return make_move(like, to, reg(from), code_.registers[to]);
    return make_node(like, "cvt." + type_name(sign, width) + "." + type_name(sign, bytes), {reg(to), reg(from)});
  }

  Register compute(const Node& like, std::string_view name, Operand a, Operand b, std::vector<Node>& out) {
    const Register result = code_.add_register({Kind::bits, 8});
    out.push_back(make_node(like, name, {reg(result), std::move(a), std::move(b)}));
    return result;
  }

  Register widened(const Node& like, Register from, unsigned bytes, std::vector<Node>& out) {
    const Register wide = code_.add_register({Kind::bits, 8});
    out.push_back(convert(like, wide, from, bytes));
    return wide;
  }

  void read(const Node& node, std::uint64_t offset, Register to, std::vector<Node>& out) {
    const unsigned grain = grains_[offset / 8], bytes = node.type.bytes;
    Register whole = slot(node, offset, grain);
    if (grain == 4 && bytes == 8) {
      const Operand halves{.form = Form::list, .parts = {reg(whole), reg(slot(node, offset + 4, grain))}};
      return out.push_back(make_node(node, "mov.b64", {reg(to), halves}));
    }
    if (grain < bytes) whole = widened(node, whole, grain, out);
    for (unsigned at = grain; at < bytes; at += grain) {
      const Register part = widened(node, slot(node, offset + at, grain), grain, out);
      whole =
          compute(node, "or.b64", reg(whole), reg(compute(node, "shl.b64", reg(part), immediate(8 * at), out)), out);
    }
    out.push_back(convert(node, to, whole, bytes, node.type.kind == Kind::signed_integer ? 's' : 'u'));
  }

  void write(const Node& node, std::uint64_t offset, Operand value, std::vector<Node>& out) {
    const unsigned grain = grains_[offset / 8], bytes = node.type.bytes;
    if (value.form != Form::reg) {
      const Register held = code_.add_register({node.type.kind, static_cast<std::uint8_t>(std::max(bytes, 2U))});
      out.push_back(node.type.kind == Kind::floating && bytes > 2
                        ? make_node(node, "mov." + type_name('f', bytes), {reg(held), value})
                        : make_move(node, held, value, code_.registers[held]));
      value = reg(held);
    }
    if (grain == 4 && bytes == 8) {
      const Operand halves{.form = Form::list, .parts = {reg(slot(node, offset, 4)), reg(slot(node, offset + 4, 4))}};
      return out.push_back(make_node(node, "mov.b64", {halves, value}));
    }
    out.push_back(convert(node, slot(node, offset, grain), value.index, grain));
    for (unsigned at = grain; at < bytes; at += grain) {
      const Register part =
          compute(node, "shr.u64", reg(widened(node, value.index, bytes, out)), immediate(8 * at), out);
      out.push_back(convert(node, slot(node, offset + at, grain), part, grain));
    }
  }

  Code& code_;
  std::map<std::uint64_t, std::uint8_t> grains_;  // by 8-byte word: the narrowest access to it
  std::map<std::uint64_t, Register> registers_;
};

// `offset_of` gives a node's place in the memory to promote, if it has one.
template <class OffsetOf>
void promote(Code& code, OffsetOf offset_of) {
  Slots slots(code);
  bool any = false;
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      const std::optional<std::uint64_t> offset = offset_of(node);
      if (offset) slots.note(node, *offset);
      any |= offset.has_value();
    }
  }
  if (!any) return;
  for (Block& block : code.blocks) {
    for (Node& node : std::exchange(block.nodes, {})) {
      if (const std::optional<std::uint64_t> offset = offset_of(node))
        slots.replace(node, *offset, block.nodes);
      else
        block.nodes.push_back(std::move(node));
    }
  }
}

std::uint32_t variable_accessed(const Node& node) {
  const Operand* address = node.address();
  return address != nullptr && address->parts[0].form == Form::variable ? address->parts[0].index : no_index;
}

enum class Home : std::uint8_t { registers, local, parameter };

std::vector<Home> choose_homes(const Code& code, const Function& function) {
  std::vector<Home> homes(function.variables.size(), Home::registers);
  std::fill_n(homes.begin(), function.parameter_count, Home::parameter);
  const auto raise = [&](std::uint32_t variable, Home home) { homes[variable] = std::max(homes[variable], home); };
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      const std::uint32_t accessed = variable_accessed(node);
      if (accessed != no_index && !Slots::can_hold(node, static_cast<std::uint64_t>(node.address()->value)))
        raise(accessed, Home::local);
      for (const Operand& operand : node.statement.operands) {
        if (operand.form == Form::variable) raise(operand.index, Home::local);
        for (const Operand& part : operand.parts)
          if (operand.form == Form::list && part.form == Form::variable) raise(part.index, Home::parameter);
      }
    }
  }
  return homes;
}

void move_to_local(Node& node, const std::vector<Home>& homes, const std::vector<std::uint32_t>& offsets) {
  bool changed = false;
  for (Operand& operand : node.statement.operands) {
    Operand& named = operand.form == Form::address ? operand.parts[0] : operand;
    if (named.form != Form::variable || homes[named.index] != Home::local) continue;
    named = immediate(offsets[named.index] + static_cast<std::uint64_t>(named.value));
    changed = true;
  }
  if (!changed) return;
  for (std::string& modifier : node.statement.modifiers)
    if (modifier.starts_with("param")) modifier = "local";
  node = decode(std::move(node.statement), node.origin);
}

}  // namespace

void promote_parameters(Code& code, LoweredKernel& lowered) {
  const std::vector<Home> homes = choose_homes(code, lowered.function);
  for (std::size_t n = 0; n < homes.size(); ++n) {
    if (homes[n] != Home::local) continue;
    lowered.function.variables[n].space = StateSpace::local;
    lowered.variable_offsets[n] = (lowered.local_bytes + 15) / 16 * 16;
    lowered.local_bytes = lowered.variable_offsets[n] + static_cast<std::uint32_t>(lowered.function.variables[n].bytes);
  }
  promote(code, [&](const Node& node) -> std::optional<std::uint64_t> {
    const std::uint32_t variable = variable_accessed(node);
    if (variable == no_index || homes[variable] != Home::registers) return std::nullopt;
    return (std::uint64_t{variable} << 32) + static_cast<std::uint64_t>(node.address()->value);
  });
  for (Block& block : code.blocks) {
    for (Node& node : block.nodes) {
      move_to_local(node, homes, lowered.variable_offsets);
      // Nothing writes a kernel's parameters, so reading one is as good as arithmetic.
      const std::uint32_t variable = variable_accessed(node);
      if (node.opcode != Opcode::ld || node.space != StateSpace::param) continue;
      if (variable < lowered.function.parameter_count) node.effect = Effect::pure;
      if (variable < lowered.function.parameter_count || variable == no_index) node.memory = 0;
    }
  }
}

void expand_local_indexing(Code& code, std::uint32_t frame_bytes) {
  constexpr std::uint32_t largest_frame = 512;
  Replacements replacements;
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      if (node.space != StateSpace::local) continue;
      if (frame_bytes > largest_frame || node.is_volatile || node.guarded() || !Slots::can_hold(node, 0)) return;
      const Operand& base = node.address()->parts[0];
      if (base.form != Form::reg) continue;
      Builder build(code, node, replacements[&node]);
      const Operand index = build.compute("cvt.u32." + type_name('u', code.registers[base.index].bytes), {base});
      for (std::uint32_t offset = 0; offset + node.bytes() <= frame_bytes; offset += node.bytes()) {
        Node access = node;
        const Operand wanted = immediate(truncated(offset - static_cast<std::uint64_t>(node.address()->value), 4));
        access.statement.guard = build.compute("setp.eq.u32", {index, wanted}, {Kind::predicate, 1});
        *access.address() = {.form = Form::address, .value = offset, .parts = {immediate(0)}};
        replacements[&node].push_back(std::move(access));
      }
    }
  }
  replace_nodes(code, replacements);
}

bool promote_locals(Code& code) {
  const auto offset_of = [](const Node& node) -> std::optional<std::uint64_t> {
    const Operand* address = node.address();
    if (node.space != StateSpace::local || address == nullptr || address->parts[0].form != Form::integer)
      return std::nullopt;
    return static_cast<std::uint64_t>(address->parts[0].value) + static_cast<std::uint64_t>(address->value);
  };
  bool any = false;
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      if (node.space != StateSpace::local) continue;
      const std::optional<std::uint64_t> offset = offset_of(node);
      if (!offset || node.is_volatile || !Slots::can_hold(node, *offset)) return false;
      any = true;
    }
  }
  promote(code, offset_of);
  return any;
}

}  // namespace warpcast::ptx
