#include "traces/ptx/lower/schedule.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "traces/ptx/lower/dependences.hpp"
#include "traces/ptx/lower/flow.hpp"
#include "traces/ptx/lower/pressure.hpp"

namespace warpcast::ptx {
namespace {

// Only the first few of each queue of ready instructions compete, which keeps the work linear.
constexpr std::size_t most_candidates = 16;
// Work with this much slack leaves the last registers to loads that are more urgent.
constexpr std::uint64_t slack_cycles = 100;
constexpr int registers_for_urgent = 6;
// Liveness overstates what ptxas holds, since it computes cheap values again; a block always has this much room.
constexpr int least_room = 10;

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
      if (free_.empty()) {
        ready_.erase(item);
        (is_load(item) ? loads_ : others_).erase({~states_[item].height, item});
      } else {
        free_.pop_back();
      }
      issue(item);
    }
    return std::move(pieces_);
  }

 private:
  struct State {
    std::uint64_t height = 0, earliest = 0;
    std::uint32_t waits_for = 0;
    bool uses_load = false;
  };

  using Queue = std::set<std::pair<std::uint64_t, std::uint32_t>>;  // the greatest height first

  [[nodiscard]] bool is_load(std::uint32_t item) const {
    return items_[item].instruction->unit == Unit::memory && !items_[item].instruction->writes.empty();
  }

  void make_ready(std::uint32_t item) {
    if (items_[item].instruction == nullptr) return free_.push_back(item);
    ready_.insert(item);
    (is_load(item) ? loads_ : others_).emplace(~states_[item].height, item);
  }

  // The lowest goes next. What fits goes by time and then by height. If nothing does, using a loaded value is the way
  // to free registers.
  [[nodiscard]] std::tuple<bool, std::uint64_t, bool, std::uint64_t> rank(std::uint32_t item) const {
    const State& state = states_[item];
    const int growth = pressure_.growth(item);
    const int limit =
        budget_ - (state.height + slack_cycles < greatest_height() && !is_load(item) ? registers_for_urgent : 0);
    if (growth > 0 && pressure_.now() + growth > limit)
      return {true, state.uses_load ? 0 : 1, is_load(item) && state.uses_load, ~state.height};
    return {false, std::max(state.earliest, cycle_), !is_load(item), ~state.height};
  }

  [[nodiscard]] std::uint64_t greatest_height() const {
    return std::max(loads_.empty() ? 0 : ~loads_.begin()->first, others_.empty() ? 0 : ~others_.begin()->first);
  }

  [[nodiscard]] std::uint32_t pick() const {
    auto best = std::pair{rank(*ready_.begin()), *ready_.begin()};
    const auto consider = [&](std::uint32_t item) { best = std::min(best, std::pair{rank(item), item}); };
    std::size_t seen = 0;
    for (auto at = ready_.begin(); at != ready_.end() && seen++ < most_candidates; ++at) consider(*at);
    for (const Queue* queue : {&loads_, &others_}) {
      seen = 0;
      for (auto at = queue->begin(); at != queue->end() && seen++ < most_candidates && ready_.size() > most_candidates;
           ++at)
        consider(at->second);
    }
    return best.second;
  }

  void issue(std::uint32_t index) {
    const Item& item = items_[index];
    if (item.instruction != nullptr) {
      cycle_ = std::max(cycle_, states_[index].earliest) + 1;
      pressure_.issue(index);
      pieces_.back().instructions.push_back(*item.instruction);
    }
    for (const Item::Edge& edge : item.edges) {
      State& state = states_[edge.to];
      if (edge.latency != 0) state.earliest = std::max(state.earliest, cycle_ - 1 + edge.latency);
      state.uses_load |= edge.latency != 0 && is_load(index);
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
  Queue loads_, others_;
  std::vector<std::uint32_t> free_;
  std::vector<Piece> pieces_;
  std::uint64_t cycle_ = 0;
};

}  // namespace

Schedule schedule(Code& code, std::uint32_t registers) {
  const Liveness liveness(code, Liveness::View::machine);
  const std::vector<std::uint8_t> sizes = register_sizes(code);
  Schedule result;
  for (BlockId id = 0; id < code.size(); ++id) {
    std::vector<Node>& nodes = code.blocks[id].nodes;
    const std::vector<Item> items = find_dependences(nodes);
    Pressure pressure(items, sizes, liveness.in[id], liveness.out[id]);
    const int budget = std::max(static_cast<int>(std::min(registers, 255U)), pressure.now() + least_room);
    result.blocks.push_back(BlockScheduler(nodes, items, pressure, budget).run());
    result.pressure.push_back(static_cast<std::uint32_t>(pressure.peak()));
  }
  return result;
}

}  // namespace warpcast::ptx
