#include "traces/ptx/imitate/counted_loops.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace warpcast::ptx {
namespace {

constexpr std::uint32_t most_counted_turns = 1 << 14;
constexpr std::int64_t largest_step = 1 << 24;

// start + offset, where `start` is a register as it was when the turn began.
struct Affine {
  Register start = no_index;
  std::uint64_t offset = 0;
};

class Walk {
 public:
  Walk(const Code& code, const Loop& loop, const Dominators& dominators, BlockId latch) {
    for (const BlockId id : loop.blocks) {
      for (const Node& node : code.blocks[id].nodes) {
        for_each_result(node, [&](Register r) {
          written_.insert(r);
          if (node.guarded() || !dominators.dominates(id, latch)) unsure_.insert(r);
        });
      }
    }
  }

  [[nodiscard]] bool is_fixed(const Operand& operand) const {
    return operand.form == Form::integer || (is_plain_register(operand) && !written_.contains(operand.index));
  }

  [[nodiscard]] std::optional<Affine> value(const Operand& operand) const {
    if (!is_plain_register(operand) || is_fixed(operand) || unsure_.contains(operand.index)) return std::nullopt;
    const auto known = values_.find(operand.index);
    return known == values_.end() ? Affine{operand.index} : known->second;
  }

  void step(const Node& node) {
    std::optional<Affine> result;
    if (is_plain_integer(node) && node.opcode == Opcode::mov) result = value(node.operand(1));
    if (is_plain_integer(node) && node.opcode == Opcode::add && node.operand(2).form == Form::integer) {
      result = value(node.operand(1));
      if (result) result->offset += static_cast<std::uint64_t>(node.operand(2).value);
    }
    for_each_result(node, [&](Register r) { values_[r] = node.result() == r ? result : std::nullopt; });
  }

  [[nodiscard]] bool is_unsure(Register r) const { return unsure_.contains(r); }

 private:
  std::unordered_set<Register> written_, unsure_;
  std::unordered_map<Register, std::optional<Affine>> values_;
};

bool find_shape(const Code& code, const Loop& loop, CountedLoop& counted) {
  const auto inside = [&](BlockId id) { return std::ranges::binary_search(loop.blocks, id); };
  const std::vector<BlockId>& before = code.blocks[loop.header].before;
  if (before.size() != 2 || inside(before[0])) return false;
  counted.entry = before[0];
  counted.latch = before[1];
  const Block& latch = code.blocks[counted.latch];
  if (!latch.end.guarded()) return false;
  counted.exit = latch.next[latch.next[0] == loop.header ? 1 : 0];
  counted.repeats = *latch.end.statement.guard;
  counted.repeats.negated = counted.repeats.negated != (latch.next[0] != loop.header);
  return !inside(counted.exit) && std::ranges::all_of(loop.blocks, [&](BlockId id) {
    return id == counted.latch ||
           std::ranges::all_of(code.blocks[id].next, [&](BlockId to) { return to > id && inside(to); });
  });
}

std::optional<std::uint32_t> count_turns(const Code& code, const CountedLoop& loop) {
  if (loop.bound.form != Form::integer) return std::nullopt;
  const Node* setter = nullptr;
  for (const Node& node : code.blocks[loop.entry].nodes)
    for_each_result(node, [&](Register r) { setter = r == loop.counter ? &node : setter; });
  if (setter == nullptr || setter->opcode != Opcode::mov || !is_plain_integer(*setter) || setter->guarded() ||
      setter->result() != loop.counter || setter->operand(1).form != Form::integer)
    return std::nullopt;
  std::uint64_t compared = static_cast<std::uint64_t>(setter->operand(1).value) + loop.offset;
  for (std::uint32_t turns = 1; turns <= most_counted_turns; ++turns, compared += static_cast<std::uint64_t>(loop.step))
    if (!holds(loop.comparison, compared, static_cast<std::uint64_t>(loop.bound.value), loop.type)) return turns;
  return std::nullopt;
}

// Reads the comparison as "counter, comparison, bound", true while the loop goes on.
bool read_test(const Node& node, const Walk& walk, CountedLoop& counted) {
  const std::optional<Comparison> comparison = comparison_of(node);
  if (!comparison || node.result() == no_index || node.type.bytes < 4) return false;
  const bool mirrored = walk.is_fixed(node.operand(1));
  const std::optional<Affine> compared = walk.value(node.operand(mirrored ? 2 : 1));
  counted.bound = node.operand(mirrored ? 1 : 2);
  if (!compared || !walk.is_fixed(counted.bound)) return false;
  // In Comparison, opposites are neighbours, and lt and ge mirror gt and le.
  int index = static_cast<int>(*comparison) ^ (counted.repeats.negated ? 1 : 0);
  if (mirrored && index >= 2) index ^= 6;
  counted.comparison = static_cast<Comparison>(index);
  counted.type = node.type;
  counted.counter = compared->start;
  counted.offset = compared->offset;
  return true;
}

}  // namespace

std::optional<CountedLoop> as_counted(const Code& code, const Loop& loop, const Dominators& dominators) {
  CountedLoop counted;
  if (!find_shape(code, loop, counted)) return std::nullopt;
  Walk walk(code, loop, dominators, counted.latch);
  bool tested = false, carries_test = false;
  for (const BlockId id : loop.blocks) {
    for (const Node& node : code.blocks[id].nodes) {
      for_each_use(node, [&](Register r) { carries_test |= r == counted.repeats.index && !tested; });
      for_each_result(
          node, [&](Register r) { tested = r == counted.repeats.index ? read_test(node, walk, counted) : tested; });
      walk.step(node);
    }
    for_each_use(code.blocks[id].end, [&](Register r) { carries_test |= r == counted.repeats.index && !tested; });
  }
  const std::optional<Affine> last = tested && !carries_test && !walk.is_unsure(counted.repeats.index)
                                         ? walk.value(reg(counted.counter))
                                         : std::nullopt;
  if (!last || last->start != counted.counter || code.registers[counted.counter].bytes != counted.type.bytes)
    return std::nullopt;
  counted.step = sign_extended(last->offset, counted.type.bytes);
  const Comparison test = counted.comparison;
  const bool nears = test == Comparison::ne || (counted.step > 0 ? test == Comparison::lt || test == Comparison::le
                                                                 : test == Comparison::gt || test == Comparison::ge);
  if (counted.step == 0 || counted.step > largest_step || counted.step < -largest_step || !nears) return std::nullopt;
  counted.turns = count_turns(code, counted);
  return counted;
}

}  // namespace warpcast::ptx
