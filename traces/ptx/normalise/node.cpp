#include "traces/ptx/normalise/node.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

struct Traits {
  Effect effect = Effect::fence;
  Opcode opcode = Opcode::other;
  std::size_t operands = 0;  // the least that `opcode` needs
  bool has_result = true;
};

std::unordered_map<std::string_view, Traits> make_traits() {
  using enum Opcode;
  constexpr Effect pure = Effect::pure;
  std::unordered_map<std::string_view, Traits> table{{"mov", {pure, mov, 2}},
                                                     {"add", {pure, add, 3}},
                                                     {"sub", {pure, sub, 3}},
                                                     {"mul", {pure, mul, 3}},
                                                     {"mad", {pure, mad, 4}},
                                                     {"fma", {pure, fma, 4}},
                                                     {"div", {pure, div, 3}},
                                                     {"rem", {pure, rem, 3}},
                                                     {"neg", {pure, neg, 2}},
                                                     {"abs", {pure, abs, 2}},
                                                     {"min", {pure, min, 3}},
                                                     {"max", {pure, max, 3}},
                                                     {"and", {pure, bit_and, 3}},
                                                     {"or", {pure, bit_or, 3}},
                                                     {"xor", {pure, bit_xor, 3}},
                                                     {"not", {pure, bit_not, 2}},
                                                     {"shl", {pure, shl, 3}},
                                                     {"shr", {pure, shr, 3}},
                                                     {"setp", {pure, setp, 3}},
                                                     {"selp", {pure, selp, 4}},
                                                     {"cvt", {pure, cvt, 2}},
                                                     {"cvta", {pure, cvta, 2}},
                                                     {"ld", {Effect::load, ld, 2}},
                                                     {"ldu", {Effect::load, ld, 2}},
                                                     {"st", {Effect::store, st, 2}},
                                                     {"atom", {Effect::atomic, atom, 3}},
                                                     {"red", {Effect::atomic, atom, 2}},
                                                     {"bra", {Effect::fence, bra, 1}},
                                                     {"brx", {Effect::fence, brx, 2, false}},
                                                     {"exit", {Effect::fence, exit}},
                                                     {"trap", {Effect::fence, trap}},
                                                     {"call", {Effect::fence, call, 1, false}}};
  for (const char* name :
       {"mul24", "mad24", "sad",  "popc", "clz",  "bfind",    "fns",   "brev", "bfe",      "bfi", "szext",
        "bmsk",  "dp4a",  "dp2a", "rcp",  "sqrt", "rsqrt",    "sin",   "cos",  "lg2",      "ex2", "tanh",
        "set",   "slct",  "cnot", "lop3", "shf",  "copysign", "testp", "prmt", "isspacep", "txq", "suq"})
    table[name] = {pure};
  for (const char* name : {"vadd",  "vsub",  "vabsdiff", "vmin",      "vmax",      "vshl",  "vshr",  "vmad",
                           "vset",  "vadd2", "vsub2",    "vavrg2",    "vabsdiff2", "vmin2", "vmax2", "vset2",
                           "vadd4", "vsub4", "vavrg4",   "vabsdiff4", "vmin4",     "vmax4", "vset4"})
    table[name] = {pure};
  for (const char* name : {"shfl", "vote", "match", "redux", "activemask", "elect", "mma", "movmatrix", "wmma"})
    table[name] = {Effect::collective};
  for (const char* name : {"addc", "subc", "madc"}) table[name] = {Effect::carry};
  for (const char* name : {"tex", "tld4", "suld", "ldmatrix"}) table[name] = {Effect::load};
  for (const char* name : {"sust", "stmatrix", "prefetch", "prefetchu"}) table[name] = {Effect::store};
  table["sured"] = {Effect::atomic};
  for (const char* name : {"nanosleep", "pmevent", "stackrestore"}) table[name].has_result = false;
  return table;
}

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
  if (node.is("tex") || node.is("tld4") || node.has("nc") || node.is("ldu") || node.is("prefetch")) return 0;
  if (node.is("suld") || node.is("sust") || node.is("sured")) return global_memory;
  if (node.is("ldmatrix") || node.is("stmatrix")) return shared_memory;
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
  if (node.has("cc")) node.effect = Effect::carry;
  if (node.is("wmma") && !node.has("mma")) node.effect = node.has("load") ? Effect::load : Effect::store;
  if (node.is("cp") && (node.has("ca") || node.has("cg"))) node.effect = Effect::store;
  if (node.accesses_memory() && node.address() == nullptr) node.effect = Effect::fence;
  if (reads_clock(node)) node.effect = Effect::fence;
  if (node.effect == Effect::carry || (node.effect == Effect::fence && node.opcode < Opcode::bra))
    node.opcode = Opcode::other;
  if (node.accesses_memory()) node.memory = memory_of(node);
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
  static const auto table = make_traits();
  const auto known = table.find(statement.opcode);
  const Traits traits = known == table.end() ? Traits{} : known->second;
  Node node{.statement = std::move(statement), .opcode = traits.opcode, .effect = traits.effect, .origin = origin};
  const std::vector<Operand>& operands = node.statement.operands;
  read_modifiers(node);
  node.has_result = traits.has_result && !operands.empty() && is_destination(operands.front());
  if (node.is("bar") || node.is("barrier")) node.has_result &= node.has("red");
  if (node.is("call")) node.has_result = operands.size() > 1 && operands.front().form == Form::list;
  const bool needs_result = traits.effect == Effect::pure || traits.effect == Effect::load;
  const bool misplaced_address =
      (node.opcode == Opcode::ld && operands.size() > 1 && operands[1].form != Form::address) ||
      (node.opcode == Opcode::st && node.address() != operands.data());
  if (operands.size() < traits.operands || (needs_result && !node.has_result) || misplaced_address) {
    // The executor names what is wrong with it.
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

std::string spelling_of(const Statement& statement) {
  std::string name = statement.opcode;
  for (const std::string& word : statement.modifiers) name += "." + word;
  return name;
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
