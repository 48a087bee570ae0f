// ptxas says how many bytes of spill code a kernel has, but not where. This picks the values that it would most likely
// pick, and adds that much local traffic for them. The accesses carry no data, so results cannot change.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/imitate/pressure.hpp"
#include "traces/ptx/imitate/recipes.hpp"
#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {
namespace {

struct Touch {
  const Node* node = nullptr;
  std::uint32_t position = 0, depth = 0;
  bool writes = false;
};

struct Value {
  Register name = 0;
  std::uint32_t bytes = 0, first = no_index, last = 0;
  std::vector<Touch> touches;
  double benefit = 0;
  std::uint32_t slot = 0;
};

struct Reload {
  const Value* value = nullptr;
  const Node* before = nullptr;
  std::uint32_t gap = 0;  // since the value was last in a register
};

std::vector<Value> find_values(const Code& code, std::uint32_t& positions) {
  const Liveness liveness(code, Liveness::View::machine);
  const Loops loops(code, Dominators(code));
  const std::vector<std::uint8_t> sizes = register_sizes(code);
  std::vector<Value> values(code.registers.size());
  const auto reach = [&](Register r) {
    values[r].first = std::min(values[r].first, positions);
    values[r].last = positions;
  };
  for (BlockId id = 0; id < code.size(); ++id) {
    for (const Register r : liveness.in[id]) reach(r);
    for (const Node& node : code.blocks[id].nodes) {
      for (const Instruction& instruction : node.machine) {
        for (const bool writes : {false, true}) {
          for (const Register r : writes ? instruction.writes : instruction.reads) {
            reach(r);
            values[r].touches.push_back({&node, positions, loops.depth(id), writes});
          }
        }
        ++positions;
      }
    }
    for (const Register r : liveness.out[id]) reach(r);
  }
  for (Register r = 0; r < values.size(); ++r) {
    values[r].name = r;
    values[r].bytes = 4U * sizes[r];
  }
  std::erase_if(values,
                [](const Value& value) { return value.bytes == 0 || value.bytes > 8 || value.touches.empty(); });
  return values;
}

// Best first: long alive where registers are scarce, and seldom touched.
void rank(std::vector<Value>& values, std::uint32_t positions, std::uint32_t registers) {
  std::vector<std::int64_t> alive(positions + 2);
  for (const Value& value : values) {
    alive[value.first] += value.bytes / 4;
    alive[value.last + 1] -= value.bytes / 4;
  }
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  const std::int64_t crowded = std::min<std::int64_t>(registers, std::ranges::max(alive) * 3 / 4);
  for (std::int64_t& count : alive) count = count > crowded ? 1 : 0;
  std::partial_sum(alive.begin(), alive.end(), alive.begin());
  for (Value& value : values) {
    double cost = 0;
    for (const Touch& touch : value.touches) cost += std::pow(8.0, std::min(touch.depth, 6U));
    value.benefit = static_cast<double>(alive[value.last] - alive[value.first]) / cost;
  }
  std::ranges::stable_sort(values, std::greater{}, &Value::benefit);
}

Node make_access(Code& code, const Node& like, const Value& value, bool store) {
  const Operand address{.form = Form::address, .value = value.slot, .parts = {immediate(0)}};
  const std::string type = type_name('b', value.bytes);
  const Type scratch{Kind::bits, static_cast<std::uint8_t>(value.bytes)};
  Node node = store ? make_node(like, "st.local." + type, {address, immediate(0)})
                    : make_node(like, "ld.local." + type, {reg(code.add_register(scratch)), address});
  Instruction& access = node.machine.emplace_back(describe_effect(node));
  (store ? access.reads : access.writes) = {value.name};
  return node;
}

}  // namespace

void add_spills(Code& code, const KernelResources& resources, std::uint32_t& local_bytes) {
  std::uint32_t positions = 0, stored = 0, loaded = 0, next_slot = 0;
  std::vector<Value> values = find_values(code, positions);
  rank(values, positions, resources.registers);
  const std::uint32_t start = (local_bytes + 7) / 8 * 8;
  const std::uint32_t room = std::max(resources.stack_bytes, start + 8) - start;
  local_bytes = start + room;
  Replacements replacements;
  const auto around = [&](const Node* node) -> std::vector<Node>& {
    return replacements.try_emplace(node, 1, *node).first->second;
  };
  std::vector<Reload> reloads;
  for (Value& value : values) {
    if (stored >= resources.spill_store_bytes) break;
    next_slot = (next_slot + value.bytes - 1) / value.bytes * value.bytes;
    if (next_slot + value.bytes > room) next_slot = 0;
    value.slot = start + std::exchange(next_slot, next_slot + value.bytes);
    std::uint32_t previous = value.first;
    for (const Touch& touch : value.touches) {
      if (!touch.writes) reloads.push_back({&value, touch.node, touch.position - previous});
      previous = touch.position;
      if (!touch.writes || stored >= resources.spill_store_bytes) continue;
      around(touch.node).push_back(make_access(code, *touch.node, value, true));
      stored += value.bytes;
    }
  }
  std::ranges::stable_sort(reloads, std::greater{}, &Reload::gap);
  for (std::size_t n = 0; !reloads.empty() && loaded < resources.spill_load_bytes && n < 4 * reloads.size(); ++n) {
    const Reload& reload = reloads[n % reloads.size()];
    std::vector<Node>& nodes = around(reload.before);
    nodes.insert(nodes.begin(), make_access(code, *reload.before, *reload.value, false));
    loaded += reload.value->bytes;
  }
  replace_nodes(code, replacements);
}

}  // namespace warpcast::ptx
