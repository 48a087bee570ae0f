// Neighbouring accesses become one wide access where their alignment is known, and a vector load gives up the parts
// that nothing reads. As in ptxas: loads of 4 or 8 bytes, stores of 2 or more, and three words of four are loaded
// whole.
#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "traces/ptx/imitate/accesses.hpp"
#include "traces/ptx/imitate/known_bits.hpp"
#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

constexpr std::int64_t widest = 16;

struct Member {
  Node* node = nullptr;
  BlockId block = 0;
};

// Accesses through one base with nothing between them that forbids moving them together.
struct Group {
  std::vector<Member> members;  // in order; the first dominates the others
};

struct Element {
  Operand value;
  std::size_t member = 0;
};

// The base is `residue` modulo `modulus`.
struct Alignment {
  std::int64_t modulus = 1, residue = 0;
};

std::int64_t offset_of(const Node& node) {
  const Operand& address = *node.address();
  return address.value + (address.parts[0].form == Form::integer ? address.parts[0].value : 0);
}

// The opcode and modifiers, less those of type and length.
std::string flavour_of(const Node& node) {
  std::string flavour = node.statement.opcode;
  for (const std::string& word : node.statement.modifiers)
    if (!type_named(word) && word != "v2" && word != "v4") flavour += "." + word;
  return flavour;
}

class Merger {
 public:
  explicit Merger(Code& code)
      : code_(code),
        dominators_(code),
        loops_(code, dominators_),
        uses_(Definitions(code).uses),
        bits_(find_known_bits(code)) {}

  void run() {
    const std::vector<std::uint8_t> clobbered = clobbered_on_entry(code_, dominators_);
    std::vector<Versions> at_end(code_.size());
    for (const BlockId id : dominators_.pre_order()) {
      if (id != 0) at_end[id] = at_end[dominators_.parent(id)];
      advance(at_end[id], clobbered[id]);
      collect(id, at_end[id]);
    }
    for (const Group& group : groups_) regroup(group);
    replace_nodes(code_, replacements_);
  }

 private:
  using Versions = std::array<std::uint32_t, 8>;  // by Node::memory; a write gives a new number
  using Key = std::tuple<std::uint32_t, std::uint32_t, Form, std::uint32_t, std::uint64_t, unsigned, std::string>;

  void advance(Versions& versions, std::uint8_t memory) {
    for (unsigned n = 1; n < versions.size(); ++n)
      if ((n & memory) != 0) versions[n] = ++latest_version_;
  }

  [[nodiscard]] bool is_candidate(const Node& node) const {
    if (!is_ordinary_access(code_, node) || node.effect == Effect::pure || node.takes(Path::read_only) ||
        node.bytes() > widest)
      return false;
    const Operand& address = *node.address();
    const auto is_near = [](std::int64_t value) { return value > -(1LL << 40) && value < (1LL << 40); };
    if (node.space == StateSpace::constant || !is_near(address.value) || !is_near(address.parts[0].value)) return false;
    if (node.type.bytes < (node.has_result ? 4 : 2) || (node.guarded() && !node.has_result)) return false;
    return std::ranges::all_of(elements_of(data_of(node)), [&](const Operand& part) {
      return part.form == Form::sink || code_.registers[part.index].bytes == node.type.bytes || !node.has_result;
    });
  }

  Key key_of(const Node& node, BlockId id, std::uint32_t version) {
    const Operand& base = node.address()->parts[0];
    const std::uint64_t guard =
        node.guarded() ? 2ULL * node.statement.guard->index + (node.statement.guard->negated ? 2 : 1) : 0;
    // A load that keeps old values can only be narrowed, so it is alone in its group.
    if (!node.previous.empty()) version = ++latest_version_;
    return {version, loops_.innermost[id], base.form, base.index, guard, node.type.bytes, flavour_of(node)};
  }

  void collect(BlockId id, Versions& versions) {
    // Stores only merge while no other access to their memory comes between.
    Versions runs{};
    advance(runs, any_memory);
    std::array<Key, 8> last_store;
    for (Node& node : code_.blocks[id].nodes) {
      if (node.effect < Effect::load) continue;
      const bool plain = node.opcode == Opcode::ld || node.opcode == Opcode::st;
      if (plain && !node.guarded() && node.bytes() >= 4 && node.address()->parts[0].form == Form::reg)
        witnesses_[node.address()->parts[0].index].push_back({&node, id});
      const bool candidate = is_candidate(node);
      if (candidate && node.has_result) {
        const Key key = key_of(node, id, versions[node.memory]);
        if (!stands_apart(key, node)) join(key, {&node, id});
      }
      if (candidate && !node.has_result) {
        Key key = key_of(node, id, runs[node.memory]);
        if (key != last_store[node.memory] || !continues(groups_[group_of_[key]], node)) {
          advance(runs, node.memory);
          std::get<0>(key) = runs[node.memory];
        }
        join(last_store[node.memory] = key, {&node, id});
      } else {
        advance(runs, node.accesses_memory() ? node.memory | node.clobbers() : std::uint8_t{any_memory});
      }
      advance(versions, node.clobbers());
    }
  }

  // A word of an earlier vector is loaded again, unless that is in shared memory and the word was used.
  [[nodiscard]] bool stands_apart(const Key& key, const Node& load) const {
    constexpr std::size_t most_compared = 16;
    const auto known = group_of_.find(key);
    if (load.lanes > 1 || known == group_of_.end()) return false;
    const std::span members(groups_[known->second].members);
    return std::ranges::any_of(members.last(std::min(members.size(), most_compared)), [&](const Member& member) {
      const auto inside = static_cast<std::uint64_t>(offset_of(load) - offset_of(*member.node));
      if (member.node->lanes == 1 || member.node->merged != 0 || inside >= member.node->bytes()) return false;
      const std::vector<Operand> parts = elements_of(data_of(*member.node));
      const std::size_t n = inside / load.type.bytes;
      return n < parts.size() &&
             (load.space == StateSpace::global || parts[n].form != Form::reg || uses_[parts[n].index] == 0);
    });
  }

  // Whether the store lies in the same 16 bytes as the last one of the group or next to them, and overwrites none.
  static bool continues(const Group& group, const Node& store) {
    constexpr std::size_t most_members = 64;
    return group.members.size() < most_members &&
           std::ranges::none_of(group.members,
                                [&](const Member& member) {
                                  return offset_of(*member.node) < offset_of(store) + store.bytes() &&
                                         offset_of(store) < offset_of(*member.node) + member.node->bytes();
                                }) &&
           std::abs(offset_of(*group.members.back().node) - offset_of(store)) <= widest;
  }

  void join(const Key& key, Member member) {
    const auto [entry, added] = group_of_.try_emplace(key, groups_.size());
    if (added || !dominators_.dominates(groups_[entry->second].members.front().block, member.block)) {
      entry->second = groups_.size();
      groups_.emplace_back();
    }
    groups_[entry->second].members.push_back(member);
  }

  // An access that has run was aligned to its own size, which tells of its base.
  [[nodiscard]] Alignment alignment_of(const Group& group) const {
    const Node& first = *group.members.front().node;
    const Operand& base = first.address()->parts[0];
    Alignment best{first.bytes(), -offset_of(first)};
    const auto offer = [&](Alignment other) { best = other.modulus > best.modulus ? other : best; };
    const std::int64_t most = first.space == StateSpace::local ? code_.frame_alignment : widest;
    if (base.form == Form::integer && first.space != StateSpace::generic) offer({most, 0});
    const KnownBits bits = base.form == Form::reg ? bits_[base.index] : KnownBits{};
    offer({std::min(std::int64_t{1} << std::min(bits.low_bits(), 4U), most),
           static_cast<std::int64_t>(bits.value % widest)});
    for (const Member& member : group.members)
      if (member.block == group.members.front().block) offer({member.node->bytes(), -offset_of(*member.node)});
    if (const auto known = witnesses_.find(base.index); known != witnesses_.end() && base.form == Form::reg)
      for (const Member& witness : std::span(known->second).first(std::min<std::size_t>(known->second.size(), 256)))
        if (witness.node->bytes() <= widest && dominators_.dominates(witness.block, group.members.front().block))
          offer({witness.node->bytes(), -(witness.node->address()->value % widest)});
    return best;
  }

  using Elements = std::map<std::int64_t, Element>;
  struct Span {
    std::int64_t start = 0, bytes = 0;
  };

  [[nodiscard]] std::vector<Span> cover(const Group& group, const Elements& elements, Alignment alignment) const {
    const Node& first = *group.members.front().node;
    const std::int64_t size = first.type.bytes;
    std::vector<Span> spans;
    for (auto at = elements.begin(); at != elements.end();) {
      Span span{at->first, size};
      for (std::int64_t bytes = std::min(alignment.modulus, 4 * size); bytes > size && span.bytes == size; bytes /= 2) {
        const std::int64_t start = at->first - ((at->first + alignment.residue) & (bytes - 1));
        const auto begin = elements.lower_bound(start), end = elements.lower_bound(start + bytes);
        const std::int64_t wanted = bytes / size, found = std::distance(begin, end);
        // A word that the kernel never asked for may lie past the end of a global buffer.
        const bool may_skip =
            first.has_result && (first.space == StateSpace::shared || first.space == StateSpace::local ||
                                 group.members[at->second.member].node->bytes() == widest);
        if (begin == at && (found == wanted || (may_skip && wanted == 4 && found == 3))) span = {start, bytes};
      }
      spans.push_back(span);
      at = elements.lower_bound(span.start + span.bytes);
    }
    return spans;
  }

  void regroup(const Group& group) {
    Elements elements;
    for (std::size_t n = 0; n < group.members.size(); ++n) {
      const Node& node = *group.members[n].node;
      std::int64_t offset = offset_of(node);
      for (const Operand& value : elements_of(data_of(node))) {
        const bool wanted = value.form == Form::reg && uses_[value.index] != 0;
        if ((offset - offset_of(*group.members.front().node)) % node.type.bytes != 0) return repeats_.clear();
        if (wanted && !elements.emplace(offset, Element{value, n}).second)
          repeats_.emplace_back(offset, Element{value, n});
        offset += node.type.bytes;
      }
    }
    const Alignment alignment = alignment_of(group);
    const std::vector<Span> spans = cover(group, elements, alignment);
    const bool unchanged =
        spans.size() == group.members.size() && std::ranges::all_of(spans, [&](Span span) {
          return group.members[elements.lower_bound(span.start)->second.member].node->bytes() == span.bytes;
        });
    // A vector in a later block may be aligned without the group's first block knowing it; it is then left whole.
    const bool splits = std::ranges::any_of(
        group.members, [&](const Member& member) { return member.node->bytes() > alignment.modulus; });
    if (!unchanged && !splits) rewrite(group, elements, spans);
    repeats_.clear();
  }

  void rewrite(const Group& group, const Elements& elements, const std::vector<Span>& spans) {
    for (const Member& member : group.members) replacements_[member.node];
    for (const Span span : spans) {
      const auto begin = elements.lower_bound(span.start), end = elements.lower_bound(span.start + span.bytes);
      const bool load = group.members.front().node->has_result;
      // A load goes where its first part was, and a store where its last part was.
      std::size_t place = begin->second.member;
      for (auto at = begin; at != end; ++at)
        place = load ? std::min(place, at->second.member) : std::max(place, at->second.member);
      const auto is_below = [&](const auto& entry) {
        return dominators_.dominates(group.members[place].block, group.members[entry.second.member].block);
      };
      const auto is_served = [&](const auto& entry) {
        return entry.first < span.start || entry.first >= span.start + span.bytes || is_below(entry);
      };
      if (!std::all_of(begin, end, is_below) || !std::ranges::all_of(repeats_, is_served)) place = 0;
      replacements_[group.members[place].node].push_back(build(*group.members[place].node, elements, span));
    }
    for (const auto& [offset, element] : repeats_) {
      const Node& node = *group.members[element.member].node;
      replacements_[&node].push_back(make_move(node, element.value.index, elements.at(offset).value, node.type));
    }
  }

  static Node build(const Node& like, const Elements& elements, Span span) {
    const std::int64_t size = like.type.bytes;
    Operand data{.form = Form::list}, address = *like.address();
    for (std::int64_t at = span.start; at < span.start + span.bytes; at += size)
      data.parts.push_back(elements.contains(at) ? elements.at(at).value : Operand{});
    const std::string length = span.bytes == size ? "." : span.bytes == 2 * size ? ".v2." : ".v4.";
    if (span.bytes == size) data = Operand(data.parts.front());
    address.value += span.start - offset_of(like);
    Node node = make_node(like, flavour_of(like) + length + type_name('b', like.type.bytes),
                          like.has_result ? std::vector{data, address} : std::vector{address, data});
    node.statement.guard = like.statement.guard;
    node.fresh = like.fresh;
    node.merged = static_cast<std::uint8_t>(span.bytes > like.bytes() ? span.bytes / like.bytes() - 1 : like.merged);
    if (like.previous.empty()) return node;
    for_each_result(node, [&](Register kept) {
      std::size_t n = 0;
      for_each_result(like, [&](Register r) {
        if (r == kept) node.previous.push_back(like.previous[n]);
        ++n;
      });
    });
    return node;
  }

  Code& code_;
  Dominators dominators_;
  Loops loops_;
  std::vector<std::uint32_t> uses_;
  std::vector<KnownBits> bits_;
  std::vector<Group> groups_;
  std::map<Key, std::size_t> group_of_;
  std::unordered_map<Register, std::vector<Member>> witnesses_;
  std::vector<std::pair<std::int64_t, Element>> repeats_;  // elements that an earlier member loads too
  Replacements replacements_;
  std::uint32_t latest_version_ = 0;
};

}  // namespace

void merge_accesses(Code& code) { Merger(code).run(); }

}  // namespace warpcast::ptx
