#include "traces/ptx/imitate/dependences.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace warpcast::ptx {
namespace {

// An access is compared with at most this many earlier ones, which keeps the work linear.
constexpr std::size_t most_open_accesses = 160;

bool has_plain_address(const Node& node) {
  return node.opcode == Opcode::ld || node.opcode == Opcode::st || node.opcode == Opcode::atom;
}

// The last writer of each register, and its readers since.
class RegisterOrder {
 public:
  template <class Link>
  void read(Register r, std::uint32_t item, Link link) {
    State& state = states_[r];
    if (state.writer != no_index) link(state.writer, true);
    state.readers.push_back(item);
  }

  template <class Link>
  void write(Register r, std::uint32_t item, Link link) {
    State& state = states_[r];
    if (state.writer != no_index) link(state.writer, false);
    for (const std::uint32_t reader : state.readers) link(reader, false);
    state.readers.clear();
    state.writer = item;
  }

  [[nodiscard]] std::uint32_t writer(Register r) const {
    const auto state = states_.find(r);
    return state == states_.end() ? no_index : state->second.writer;
  }

 private:
  struct State {
    std::uint32_t writer = no_index;
    std::vector<std::uint32_t> readers;
  };
  std::unordered_map<Register, State> states_;
};

class DependenceFinder {
 public:
  explicit DependenceFinder(const std::vector<Node>& nodes) : nodes_(nodes) {}

  std::vector<Item> run() {
    for (std::uint32_t n = 0; n < nodes_.size(); ++n) {
      const Node& node = nodes_[n];
      const auto first = static_cast<std::uint32_t>(items_.size());
      for (const Instruction& instruction : node.machine) add_instruction(n, instruction, first);
      if (node.machine.empty()) items_.push_back({.node = n});
      // A statement stands where its access does, or else where its last instruction does.
      const auto access = std::ranges::find(node.machine, Unit::memory, &Instruction::unit);
      const auto last = static_cast<std::uint32_t>(
          access != node.machine.end() ? first + (access - node.machine.begin()) : items_.size() - 1);
      items_[last].completes_node = true;
      order_effects(node, first, last);
      const auto after = [&](std::uint32_t earlier, bool) { link(earlier, last, 0); };
      for_each_use(node, [&](Register r) { statements_.read(r, last, after); });
      for_each_result(node, [&](Register r) { statements_.write(r, last, after); });
    }
    return std::move(items_);
  }

 private:
  struct OpenAccess {
    std::uint32_t item = 0, base_writer = 0;
  };

  void link(std::uint32_t from, std::uint32_t to, std::uint32_t latency) {
    if (from == to || from == no_index) return;
    items_[from].edges.push_back({to, latency});
    ++items_[to].waits_for;
  }

  void add_instruction(std::uint32_t node, const Instruction& instruction, std::uint32_t first) {
    const auto item = static_cast<std::uint32_t>(items_.size());
    items_.push_back({.node = node, .instruction = &instruction});
    if (item > first) link(item - 1, item, 0);
    const auto after = [&](std::uint32_t earlier, bool flows) {
      link(earlier, item, flows ? assumed_latency(*items_[earlier].instruction, nodes_[items_[earlier].node]) : 0);
    };
    for (const Register r : instruction.reads) machine_.read(r, item, after);
    for (const Register r : instruction.writes) machine_.write(r, item, after);
    // The branch to a slow path ends a block of the machine's code, so nothing is interleaved across it.
    // Nor may what reads a warpgroup's sums pass the wait for them.
    if (instruction.unit == Unit::control ||
        (instruction.unit == Unit::async_wait && instruction.queue == Queue::products)) {
      for (std::uint32_t earlier = last_branch_ == no_index ? 0 : last_branch_; earlier < item; ++earlier)
        link(earlier, item, 0);
      last_branch_ = item;
    } else {
      link(last_branch_, item, 0);
    }
  }

  void close_accesses(std::uint32_t first, std::uint32_t last) {
    for (const std::vector<OpenAccess>* list : {&loads_, &stores_})
      for (const OpenAccess& open : *list) link(open.item, first, 0);
    loads_.clear();
    stores_.clear();
    last_fence_ = last;
  }

  void order_effects(const Node& node, std::uint32_t first, std::uint32_t last) {
    if (node.effect == Effect::pure) return;
    link(last_fence_, first, 0);
    if (node.effect == Effect::carry || node.is_volatile || node.effect == Effect::atomic)
      link(std::exchange(last_ordered_, last), first, 0);
    const bool synchronises = node.has("acquire") || node.has("release") || node.has("acq_rel");
    const bool too_many =
        node.accesses_memory() && (node.writes_memory() ? loads_.size() : 0) + stores_.size() > most_open_accesses;
    if (node.effect == Effect::fence || synchronises || too_many) return close_accesses(first, last);
    const Operand* address = node.address();
    const bool based = address != nullptr && address->parts[0].form == Form::reg;
    const OpenAccess own{last, based ? statements_.writer(address->parts[0].index) : no_index};
    if (node.accesses_memory()) order_after(stores_, node, own, first);
    if (node.writes_memory()) order_after(loads_, node, own, first);
    (node.writes_memory() ? stores_ : loads_).push_back(own);
  }

  void order_after(const std::vector<OpenAccess>& list, const Node& node, OpenAccess own, std::uint32_t first) {
    for (const OpenAccess& open : list) {
      const Node& other = nodes_[items_[open.item].node];
      if ((other.memory & node.memory) == 0) continue;
      // Stores keep their order: another lane's store may overlap where this lane's does not.
      const bool both_write = node.writes_memory() && other.writes_memory();
      if (both_write || open.base_writer != own.base_writer || may_overlap(node, other)) link(open.item, first, 0);
    }
  }

  const std::vector<Node>& nodes_;
  std::vector<Item> items_;
  RegisterOrder machine_, statements_;
  std::vector<OpenAccess> loads_, stores_;
  std::uint32_t last_fence_ = no_index, last_ordered_ = no_index, last_branch_ = no_index;
};

}  // namespace

std::vector<Item> find_dependences(const std::vector<Node>& nodes) { return DependenceFinder(nodes).run(); }

std::uint32_t assumed_latency(const Instruction& instruction, const Node& node) {
  if (instruction.queue == Queue::products) return 1;
  switch (instruction.unit) {
    case Unit::memory: return node.memory == shared_memory || node.space == StateSpace::constant ? 28 : 300;
    case Unit::special_register:
    case Unit::parameter:
    case Unit::shuffle:
    case Unit::tensor: return 24;
    case Unit::special: return 18;
    case Unit::guard: return 13;
    case Unit::fp64: return 8;
    default: return 5;
  }
}

bool may_overlap(const Node& a, const Node& b) {
  if ((a.memory & b.memory) == 0) return false;
  if (!has_plain_address(a) || !has_plain_address(b) || a.space != b.space) return true;
  const Operand &left = *a.address(), &right = *b.address();
  std::uint64_t distance = static_cast<std::uint64_t>(right.value) - static_cast<std::uint64_t>(left.value);
  if (left.parts[0].form == Form::integer && right.parts[0].form == Form::integer)
    distance += static_cast<std::uint64_t>(right.parts[0].value) - static_cast<std::uint64_t>(left.parts[0].value);
  else if (!same_operand(left.parts[0], right.parts[0]))
    return true;
  return distance < a.bytes() || 0 - distance < b.bytes();
}

}  // namespace warpcast::ptx
