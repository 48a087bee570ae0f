// Unrolls counted loops as ptxas does: by a divisor of a known count, or else as a loop of four turns, then two turns,
// then the loop as written.
#include <algorithm>

#include "traces/ptx/imitate/counted_loops.hpp"
#include "traces/ptx/imitate/passes.hpp"

namespace warpcast::ptx {
namespace {

// The largest body that ptxas unrolls, in operations. It goes further where there are loads to overlap,
// and furthest where all of them are shared.
constexpr unsigned largest_body = 26, largest_with_global_loads = 50, largest_with_shared_loads = 100;
// In machine instructions.
constexpr unsigned largest_full_unroll = 2300, largest_partial_unroll = 310;
constexpr std::size_t most_added_nodes = 100'000;

class Unroller {
 public:
  Unroller(Code& code, const Loop& loop, const CountedLoop& counted)
      : code_(code), loop_(loop), counted_(counted), like_(code.blocks[counted.latch].end) {}

  void unroll_by(std::uint32_t factor) {
    const Chain chain = copy(factor);
    if (factor == counted_.turns)
      code_.blocks[chain.last].jump_to(counted_.exit);
    else
      code_.blocks[chain.last].branch(counted_.repeats, chain.first, counted_.exit);
    code_.blocks[chain.first].no_unroll = factor != counted_.turns;
    enter_at(chain.first);
  }

  void unroll_with_remainder() {
    code_.blocks[loop_.header].no_unroll = true;
    const Chain four = copy(4), two = copy(2);
    const BlockId start = add_block(), after_four = add_block(), middle = add_block(), rest = add_block();
    enter_at(start);
    // The loop's own predicate says at `rest` whether turns remain; one always does if none has run.
    add(start, "mov.pred", counted_.repeats.index, {immediate(counted_.repeats.negated ? 0 : 1)});
    const Operand limit = limit_for(start, 4);
    branch_if_remaining(start, 4, limit, four.first, middle);
    branch_if_remaining(four.last, 4, limit, four.first, after_four);
    repeat_test(after_four);
    code_.blocks[after_four].jump_to(middle);
    branch_if_remaining(middle, 2, limit_for(middle, 2), two.first, rest);
    code_.blocks[two.last].jump_to(rest);
    code_.blocks[rest].branch(counted_.repeats, loop_.header, counted_.exit);
  }

 private:
  struct Chain {
    BlockId first = 0, last = 0;
  };

  BlockId add_block() {
    const BlockId id = code_.add_block();
    code_.blocks[id].end = like_;
    return id;
  }

  void enter_at(BlockId block) { std::ranges::replace(code_.blocks[counted_.entry].next, loop_.header, block); }

  Chain copy(std::uint32_t turns) {
    Chain chain{code_.size(), no_index};
    for (std::uint32_t turn = 0; turn < turns; ++turn) {
      const BlockId first = code_.size();
      const auto renamed = [&](BlockId id) {
        return first + static_cast<BlockId>(std::ranges::lower_bound(loop_.blocks, id) - loop_.blocks.begin());
      };
      for (const BlockId id : loop_.blocks) {
        Block block = code_.blocks[id];
        for (BlockId& target : block.next) target = renamed(target);
        code_.blocks.push_back(std::move(block));
      }
      if (turn != 0) code_.blocks[chain.last].jump_to(first);
      chain.last = renamed(counted_.latch);
    }
    return chain;
  }

  Operand add(BlockId block, const std::string& name, Register result, std::vector<Operand> inputs) {
    inputs.insert(inputs.begin(), reg(result));
    code_.blocks[block].nodes.push_back(make_node(like_, name, std::move(inputs)));
    return reg(result);
  }

  Operand compute(BlockId block, const std::string& opcode, Operand a, Operand b) {
    const std::string type = type_name(is_signed() ? 's' : 'u', counted_.type.bytes);
    return add(block, opcode + "." + type, code_.add_register(counted_.type), {std::move(a), std::move(b)});
  }

  [[nodiscard]] bool is_signed() const { return counted_.type.kind == Kind::signed_integer; }
  [[nodiscard]] bool rises() const { return counted_.step > 0; }
  [[nodiscard]] Operand number(std::uint64_t bits) const {
    return immediate(static_cast<std::uint64_t>(sign_extended(bits, counted_.type.bytes)));
  }

  // How far the counter must be from the bound for `turns` turns to run without a test between them.
  [[nodiscard]] std::uint64_t margin(unsigned turns) const {
    const bool inclusive = counted_.comparison == Comparison::le || counted_.comparison == Comparison::ge;
    return (turns - 1) * static_cast<std::uint64_t>(std::abs(counted_.step)) - (inclusive ? 1 : 0);
  }

  // The bound moved in by the margin, without wrapping round.
  Operand limit_for(BlockId block, unsigned turns) {
    if (counted_.comparison == Comparison::ne) return counted_.bound;
    const std::uint64_t least = is_signed() ? std::uint64_t{1} << (8 * counted_.type.bytes - 1) : 0;
    const std::uint64_t edge = rises() ? least + margin(turns) : least - 1 - margin(turns);
    const Operand clamped = compute(block, rises() ? "max" : "min", counted_.bound, number(edge));
    return compute(block, "add", clamped, number(rises() ? 0 - margin(turns) : margin(turns)));
  }

  // What the last turn compared, or would have.
  Operand last_compared(BlockId block) {
    return compute(block, "add", reg(counted_.counter),
                   number(counted_.offset - static_cast<std::uint64_t>(counted_.step)));
  }

  // Makes the loop's own test needless inside the unrolled turns.
  void repeat_test(BlockId block) {
    constexpr const char* names[] = {"eq", "ne", "lt", "ge", "gt", "le"};
    const std::string name = names[static_cast<int>(counted_.comparison) ^ (counted_.repeats.negated ? 1 : 0)];
    add(block, "setp." + name + "." + type_name(is_signed() ? 's' : 'u', counted_.type.bytes), counted_.repeats.index,
        {last_compared(block), counted_.bound});
  }

  void branch_if_remaining(BlockId block, unsigned turns, const Operand& limit, BlockId yes, BlockId no) {
    const Operand last = last_compared(block);
    const Register enough = code_.add_register({Kind::predicate, 1});
    if (counted_.comparison == Comparison::ne) {
      const Operand distance = rises() ? compute(block, "sub", limit, last) : compute(block, "sub", last, limit);
      add(block, "setp.gt." + type_name('u', counted_.type.bytes), enough, {distance, number(margin(turns))});
    } else {
      add(block, (rises() ? "setp.lt." : "setp.gt.") + type_name(is_signed() ? 's' : 'u', counted_.type.bytes), enough,
          {last, limit});
    }
    code_.blocks[block].branch(reg(enough), yes, no);
  }

  Code& code_;
  const Loop& loop_;
  const CountedLoop& counted_;
  Node like_;
};

struct Size {
  unsigned cost = 0, operations = 0, limit = largest_body;
  std::size_t nodes = 0;
  bool forbidden = false;
};

// As ptxas counts before it fuses or merges anything: an address's offset is an addition.
unsigned operations_of(const Node& node) {
  if (node.opcode == Opcode::mov) return 0;
  if (node.is(Opcode::tex)) return 4;
  if (!node.accesses_memory()) return node.has_reciprocal ? node.cost : 1;
  unsigned operations = 2U * node.merged + 1 + (node.type.bytes < 4 && node.lanes > 1 ? 2U * node.lanes : 0);
  for (const Operand& operand : node.statement.operands)
    operations += operand.form == Form::address && operand.value != 0 ? 1 : 0;
  return operations;
}

Size size_of(const Code& code, const Loop& loop) {
  Size size;
  bool shared_loads = false, global_loads = false;
  for (const BlockId id : loop.blocks) {
    size.forbidden |= code.blocks[id].no_unroll;
    for_each_node(code.blocks[id], [&](const Node& node) {
      size.cost += node.cost;
      size.operations += operations_of(node);
      size.forbidden |= node.cost == Node::branching_cost || node.opcode == Opcode::call;
      if (node.effect == Effect::load && !(node.is_volatile && node.memory == shared_memory))
        (node.memory == shared_memory ? shared_loads : global_loads) = true;
      ++size.nodes;
    });
  }
  if (shared_loads) size.limit = largest_with_shared_loads;
  if (global_loads) size.limit = largest_with_global_loads;
  // For the sake of those, ptxas overlooks the branches inside the body.
  if (global_loads) size.limit += static_cast<unsigned>(loop.blocks.size()) - 1;
  return size;
}

// 1 if the count is unknown or has no fitting divisor.
std::uint32_t constant_factor(const Code& code, const Loop& loop, const CountedLoop& counted, const Size& size) {
  if (!counted.turns) return 1;
  // The test, and the steps of counters and pointers, fold away.
  unsigned overhead = 2;
  for (const Node& node : code.blocks[counted.latch].nodes)
    if (node.opcode == Opcode::add && node.operand(2).form == Form::integer &&
        same_operand(node.operand(0), node.operand(1)))
      overhead += node.cost;
  const unsigned work = std::max(size.cost, overhead + 1) - overhead;
  const bool small = size.operations <= size.limit && loop.blocks.size() == 1;
  if (*counted.turns * work <= (small ? largest_full_unroll : largest_partial_unroll)) return *counted.turns;
  std::uint32_t factor = std::max(largest_partial_unroll / work, 1U);
  while (*counted.turns % factor != 0) --factor;
  return factor;
}

}  // namespace

bool unroll_loops(Code& code) {
  const Dominators dominators(code);
  const Loops loops(code, dominators);
  std::size_t added = 0;
  std::vector<bool> has_inner(loops.all.size());
  for (std::size_t index = 0; index < loops.all.size(); ++index) {
    // Later loops come first, so the block that enters a loop has not been copied yet.
    const Loop& loop = loops.all[index];
    if (loop.parent != no_index) has_inner[loop.parent] = true;
    if (has_inner[index]) continue;
    const Size size = size_of(code, loop);
    if (size.forbidden || size.cost > largest_partial_unroll || added > most_added_nodes) continue;
    const std::optional<CountedLoop> counted = as_counted(code, loop, dominators);
    if (!counted) continue;
    const std::uint32_t factor = constant_factor(code, loop, *counted, size);
    if ((factor > 1 || counted->turns == 1) && factor * size.nodes <= most_added_nodes) {
      Unroller(code, loop, *counted).unroll_by(factor);
      added += factor * size.nodes;
    } else if (size.operations <= size.limit) {
      Unroller(code, loop, *counted).unroll_with_remainder();
      added += 6 * size.nodes;
    }
  }
  if (added != 0) tidy(code);
  return added != 0;
}

}  // namespace warpcast::ptx
