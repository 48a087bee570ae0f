// A load of what a register already holds is dropped, and so is a store that is overwritten before it can be seen.
#include <algorithm>
#include <utility>

#include "traces/ptx/imitate/accesses.hpp"
#include "traces/ptx/imitate/dependences.hpp"
#include "traces/ptx/imitate/passes.hpp"

namespace warpcast::ptx {
namespace {

constexpr std::size_t most_remembered = 192;

bool same_place(const Node& a, const Node& b) {
  return a.address()->value == b.address()->value && a.space == b.space && a.type.bytes == b.type.bytes &&
         a.lanes == b.lanes && same_operand(*a.address(), *b.address());
}

// The copies that stand in for `load`, or none if `earlier` does not hold its value.
std::vector<Node> copies_from(const Code& code, const Node& earlier, const Node& load) {
  if (!same_place(earlier, load) || (earlier.guarded() && !same_guard(earlier, load))) return {};
  const bool stored = earlier.opcode == Opcode::st;
  if (!stored && (earlier.has("cg") != load.has("cg") || earlier.has("nc") != load.has("nc"))) return {};
  const std::vector<Operand> from = elements_of(data_of(earlier)), to = elements_of(data_of(load));
  std::vector<Node> copies;
  for (std::size_t n = 0; n < to.size(); ++n) {
    if (to[n].form == Form::sink) continue;
    if (from[n].form == Form::sink) return {};
    const Type type = code.registers[to[n].index];
    const char sign = load.type.kind == Kind::signed_integer ? 's' : 'u';
    const bool same_bits = type.bytes == load.type.bytes || (!stored && earlier.type.kind == load.type.kind);
    copies.push_back(same_bits && code.same_shape(to[n].index, from[n].index)
                         ? make_move(load, to[n].index, from[n], type)
                         : make_node(load,
                                     "cvt." + type_name(sign, type.bytes) + "." + type_name(sign, load.type.bytes),
                                     {to[n], from[n]}));
    copies.back().statement.guard = load.statement.guard;
    copies.back().fresh = load.fresh;
    if (!load.previous.empty()) copies.back().previous = {load.previous[copies.size() - 1]};
  }
  return copies;
}

class Forwarder {
 public:
  explicit Forwarder(Code& code) : code_(code), known_(code.size()) {}

  bool run() {
    const Dominators dominators(code_);
    const std::vector<std::uint8_t> clobbered = clobbered_on_entry(code_, dominators);
    for (BlockId id = 0; id < code_.size(); ++id) {
      if (id != 0) known_[id] = known_[dominators.parent(id)];
      std::erase_if(known_[id], [&](const Node* node) { return (node->memory & clobbered[id]) != 0; });
      walk(id);
    }
    return replace_nodes(code_, replacements_);
  }

 private:
  bool reuse(const Node& load, BlockId id) {
    for (const Node* earlier : known_[id]) {
      if (std::vector<Node> copies = copies_from(code_, *earlier, load); !copies.empty()) {
        replacements_[&load] = std::move(copies);
        return true;
      }
    }
    return false;
  }

  void walk(BlockId id) {
    std::vector<const Node*>&known = known_[id], unread;
    for (const Node& node : code_.blocks[id].nodes) {
      if (node.effect < Effect::load) continue;
      const bool ordinary = is_ordinary_access(code_, node) && node.type.bytes <= 8;
      if (ordinary && node.opcode == Opcode::ld && reuse(node, id)) continue;
      const std::uint8_t clobbered = node.clobbers();
      std::erase_if(unread, [&](const Node* store) {
        if (!ordinary || node.opcode == Opcode::ld) return !ordinary || may_overlap(*store, node);
        const bool overwritten = !node.guarded() && same_place(*store, node);
        if (overwritten) replacements_[store] = {};
        return overwritten;
      });
      if (clobbered != 0)
        std::erase_if(known, [&](const Node* other) {
          return ordinary ? may_overlap(*other, node) : (other->memory & clobbered) != 0;
        });
      if (!ordinary) continue;
      for (std::vector<const Node*>* list : {&known, &unread}) {
        if (list->size() == most_remembered) list->erase(list->begin());
        if (list == &known || node.opcode == Opcode::st) list->push_back(&node);
      }
    }
  }

  Code& code_;
  std::vector<std::vector<const Node*>> known_;  // by block: accesses whose value still stands at its end
  Replacements replacements_;
};

}  // namespace

bool reuse_loaded_values(Code& code) { return Forwarder(code).run(); }

}  // namespace warpcast::ptx
