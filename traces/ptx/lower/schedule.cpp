#include "traces/ptx/lower/schedule.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "traces/ptx/lower/dependences.hpp"
#include "traces/ptx/lower/flow.hpp"

namespace warpcast::ptx {
namespace {

// Only the earliest of the ready instructions compete, which keeps the work linear.
constexpr std::size_t most_candidates = 64;
// Liveness overstates what ptxas holds, since it computes cheap values again; a block always has this much room.
constexpr int least_room = 10;

class Pressure {
 public:
  explicit Pressure(const Code& code) : sizes_(register_sizes(code)), readers_(sizes_.size()), alive_(sizes_.size()) {}

  void enter(const std::vector<Item>& items, const std::vector<Register>& in, const std::vector<Register>& out) {
    for (const Register r : touched_) readers_[r] = alive_[r] = 0;
    touched_.clear();
    now_ = 0;
    for (const Register r : out) expect_read(r);
    for (const Item& item : items)
      if (item.instruction != nullptr)
        for (const Register r : item.instruction->reads) expect_read(r);
    for (const Register r : in) set_alive(r, readers_[r] != 0);
    peak_ = now_;
  }

  [[nodiscard]] int growth(const Instruction& instruction) const {
    int change = 0;
    for (const Register r : instruction.reads) change -= readers_[r] == 1 && alive_[r] != 0 ? sizes_[r] : 0;
    for (const Register r : instruction.writes) change += readers_[r] != 0 && alive_[r] == 0 ? sizes_[r] : 0;
    return change;
  }

  void issue(const Instruction& instruction) {
    for (const Register r : instruction.reads)
      if (--readers_[r] == 0) set_alive(r, false);
    for (const Register r : instruction.writes) set_alive(r, readers_[r] != 0);
    peak_ = std::max(peak_, now_);
  }

  [[nodiscard]] int now() const { return now_; }
  [[nodiscard]] int peak() const { return peak_; }

 private:
  void expect_read(Register r) {
    if (readers_[r]++ == 0) touched_.push_back(r);
  }
  void set_alive(Register r, bool alive) {
    now_ += (int{alive} - int{alive_[r] != 0}) * sizes_[r];
    alive_[r] = alive ? 1 : 0;
  }

  std::vector<std::uint8_t> sizes_;
  std::vector<std::uint32_t> readers_, alive_;
  std::vector<Register> touched_;
  int now_ = 0, peak_ = 0;
};

class BlockScheduler {
 public:
  BlockScheduler(std::vector<Node>& nodes, const std::vector<Item>& items, Pressure& pressure, int budget)
      : nodes_(nodes), items_(items), pressure_(pressure), budget_(budget), states_(items.size()) {
    for (auto n = static_cast<std::uint32_t>(items.size()); n-- > 0;) {
      states_[n].waits_for = items[n].waits_for;
      // A load whose user is in a later block is still worth issuing early.
      if (items[n].instruction != nullptr && !items[n].instruction->writes.empty())
        states_[n].height = assumed_latency(*items[n].instruction, nodes[items[n].node]);
      for (const Item::Edge& edge : items[n].edges)
        states_[n].height = std::max(states_[n].height, states_[edge.to].height + edge.latency);
      if (items[n].waits_for == 0) make_ready(n);
    }
  }

  std::vector<Piece> run() {
    pieces_.emplace_back();
    while (!free_.empty() || !ready_.empty()) {
      const std::uint32_t item = free_.empty() ? pick() : free_.back();
      if (free_.empty())
        ready_.erase(item);
      else
        free_.pop_back();
      issue(item);
    }
    return std::move(pieces_);
  }

 private:
  struct State {
    std::uint64_t height = 0, earliest = 0;
    std::uint32_t waits_for = 0;
  };

  void make_ready(std::uint32_t item) {
    if (items_[item].instruction == nullptr)
      free_.push_back(item);
    else
      ready_.insert(item);
  }

  [[nodiscard]] std::uint32_t pick() const {
    // With no room left, the order as written is the one known to need few registers.
    std::uint32_t best = *ready_.begin();
    std::tuple<std::uint64_t, bool, std::uint64_t> best_rank{~std::uint64_t{0}, true, 0};
    std::size_t seen = 0;
    for (const std::uint32_t item : ready_) {
      if (++seen > most_candidates) break;
      const Instruction& instruction = *items_[item].instruction;
      const int growth = pressure_.growth(instruction);
      if (growth > 0 && pressure_.now() + growth > budget_) continue;
      const bool loads = instruction.unit == Unit::memory && !instruction.writes.empty();
      const std::tuple rank{std::max(states_[item].earliest, cycle_), !loads, ~states_[item].height};
      if (rank < best_rank) std::tie(best, best_rank) = std::pair{item, rank};
    }
    return best;
  }

  void issue(std::uint32_t index) {
    const Item& item = items_[index];
    if (item.instruction != nullptr) {
      cycle_ = std::max(cycle_, states_[index].earliest) + 1;
      pressure_.issue(*item.instruction);
      pieces_.back().instructions.push_back(*item.instruction);
    }
    for (const Item::Edge& edge : item.edges) {
      State& state = states_[edge.to];
      if (edge.latency != 0) state.earliest = std::max(state.earliest, cycle_ - 1 + edge.latency);
      if (--state.waits_for == 0) make_ready(edge.to);
    }
    if (!item.completes_node) return;
    const bool barrier = nodes_[item.node].is_barrier();
    pieces_.back().nodes.push_back(std::move(nodes_[item.node]));
    if (barrier) pieces_.emplace_back();
  }

  std::vector<Node>& nodes_;
  const std::vector<Item>& items_;
  Pressure& pressure_;
  int budget_;
  std::vector<State> states_;
  std::set<std::uint32_t> ready_;
  std::vector<std::uint32_t> free_;
  std::vector<Piece> pieces_;
  std::uint64_t cycle_ = 0;
};

}  // namespace

std::vector<std::uint8_t> register_sizes(const Code& code) {
  std::vector<std::uint8_t> sizes(code.registers.size());
  for (const Block& block : code.blocks)
    for (const Node& node : block.nodes)
      for (const Instruction& instruction : node.machine)
        for (const Register r : instruction.writes)
          if (instruction.unit != Unit::uniform && instruction.unit != Unit::parameter && !code.is_predicate(r))
            sizes[r] = static_cast<std::uint8_t>((code.registers[r].bytes + 3) / 4);
  return sizes;
}

Schedule schedule(Code& code, std::uint32_t registers) {
  const Liveness liveness(code, Liveness::View::machine);
  Pressure pressure(code);
  Schedule result;
  for (BlockId id = 0; id < code.size(); ++id) {
    std::vector<Node>& nodes = code.blocks[id].nodes;
    const std::vector<Item> items = find_dependences(nodes);
    pressure.enter(items, liveness.in[id], liveness.out[id]);
    const int budget = std::max(static_cast<int>(std::min(registers, 255U)), pressure.now() + least_room);
    result.blocks.push_back(BlockScheduler(nodes, items, pressure, budget).run());
    result.pressure.push_back(static_cast<std::uint32_t>(pressure.peak()));
  }
  return result;
}

}  // namespace warpcast::ptx
