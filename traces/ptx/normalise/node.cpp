#include "traces/ptx/normalise/node.hpp"

#include <algorithm>
#include <utility>

#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

void read_modifiers(Node& node) {
  bool typed = false, spaced = false;
  for (const std::string& modifier : node.statement.modifiers) {
    if (const auto type = type_named(modifier)) {
      node.source_type = *type;
      if (!std::exchange(typed, true)) node.type = *type;
    } else if (modifier == "v2" || modifier == "v4" || modifier == "v8") {
      node.lanes = static_cast<std::uint8_t>(modifier[1] - '0');
    } else if (const auto space = space_named(modifier)) {
      if (!std::exchange(spaced, true)) node.space = *space;
    } else if (modifier == "volatile" || modifier == "relaxed" || modifier == "cv" || modifier == "mmio" ||
               modifier == "acquire" || modifier == "release" || modifier == "acq_rel") {
      node.is_volatile = true;
    }
  }
}

std::uint8_t memory_of(const Node& node) {
  if (node.takes(Path::texture) || node.takes(Path::read_only) || node.has("nc")) return 0;
  if (node.takes(Path::surface)) return global_memory;
  if (node.takes(Path::shared)) return shared_memory;
  switch (node.space) {
    case StateSpace::global: return global_memory;
    case StateSpace::shared: return shared_memory;
    case StateSpace::local: return local_memory;
    case StateSpace::constant: return 0;
    default: return any_memory;
  }
}

bool reads_clock(const Node& node) {
  return std::ranges::any_of(node.statement.operands, [](const Operand& operand) {
    return operand.form == Form::special &&
           (operand.name.starts_with("%clock") || operand.name.starts_with("%globaltimer"));
  });
}

void refine_effect(Node& node) {
  if (node.effect == Effect::pure && node.has("cc")) node.effect = Effect::carry;
  if (node.opcode == Opcode::wmma && !node.has("mma")) node.effect = node.has("load") ? Effect::load : Effect::store;
  if (node.is(Opcode::cp) && (node.has("ca") || node.has("cg"))) node.effect = Effect::store;
  if (node.accesses_memory() && node.address() == nullptr) node.effect = Effect::fence;
  if (reads_clock(node) || node.lands_later()) node.effect = Effect::fence;
  if (node.effect == Effect::carry || (node.effect == Effect::fence && node.opcode < Opcode::bra))
    node.opcode = Opcode::other;
  if (node.accesses_memory()) node.memory = memory_of(node);
}

bool has_strange_modifier(const Node& node) {
  return node.kind->effect != Effect::fence &&
         std::ranges::any_of(node.statement.modifiers, [&](const std::string& word) {
           return !type_named(word) && !lists(node.kind->modifiers, word) && !lists(node.kind->hints, word);
         });
}

bool is_destination(const Operand& operand) {
  return operand.form == Form::reg || operand.form == Form::list || operand.form == Form::sink;
}

}  // namespace

const Operand* Node::address() const {
  for (const Operand& own : statement.operands)
    if (own.form == Form::address) return &own;
  return nullptr;
}

Node decode(Statement statement, std::uint32_t origin) {
  const InstructionKind& kind = kind_named(statement.opcode);
  Node node{
      .statement = std::move(statement), .kind = &kind, .opcode = kind.opcode, .effect = kind.effect, .origin = origin};
  const std::vector<Operand>& operands = node.statement.operands;
  read_modifiers(node);
  node.has_result = kind.has_result && !operands.empty() && is_destination(operands.front());
  if (node.is(Opcode::barrier)) node.has_result &= node.has("red");
  if (node.is(Opcode::call)) node.has_result = operands.size() > 1 && operands.front().form == Form::list;
  const bool needs_result = kind.effect == Effect::pure || kind.effect == Effect::load;
  const bool misplaced_address =
      (node.opcode == Opcode::ld && operands.size() > 1 && operands[1].form != Form::address) ||
      (node.opcode == Opcode::st && node.address() != operands.data());
  if (operands.size() < kind.operands || (needs_result && !node.has_result) || misplaced_address ||
      has_strange_modifier(node)) {
    // It stays where it is, and the executor names what is wrong with it if a thread comes there.
    node.opcode = Opcode::other;
    node.effect = Effect::fence;
  }
  refine_effect(node);
  return node;
}

Node make_node(const Node& like, std::string_view name, std::vector<Operand> operands) {
  Statement statement{.operands = std::move(operands),
                      .line = like.statement.line,
                      .column = like.statement.column,
                      .position = like.statement.position};
  for (std::size_t start = 0; start < name.size();) {
    const std::size_t dot = std::min(name.find('.', start), name.size());
    (start == 0 ? statement.opcode : statement.modifiers.emplace_back()) = name.substr(start, dot - start);
    start = dot + 1;
  }
  return decode(std::move(statement), like.origin);
}

std::string type_name(char letter, unsigned bytes) { return letter + std::to_string(bytes * 8); }

Node make_move(const Node& like, Register to, Operand from, Type type) {
  const std::string name = type.kind == Kind::predicate ? "pred" : type_name('b', std::max<unsigned>(type.bytes, 2));
  return make_node(like, "mov." + name, {reg(to), std::move(from)});
}

bool same_operand(const Operand& a, const Operand& b) {
  return a.form == b.form && a.negated == b.negated && a.index == b.index && a.value == b.value && a.name == b.name &&
         std::ranges::equal(a.parts, b.parts, same_operand);
}

bool same_guard(const Node& a, const Node& b) {
  return a.guarded() == b.guarded() && (!a.guarded() || same_operand(*a.statement.guard, *b.statement.guard));
}

std::vector<Operand> elements_of(const Operand& operand) {
  return operand.form == Form::list ? operand.parts : std::vector<Operand>{operand};
}

}  // namespace warpcast::ptx
