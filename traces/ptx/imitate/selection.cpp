// Chooses each node's machine instructions, last to first, so that what was fused into its user is never chosen.
#include <algorithm>
#include <utility>

#include "traces/ptx/imitate/divergence.hpp"
#include "traces/ptx/imitate/fusion.hpp"
#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/imitate/recipes.hpp"

namespace warpcast::ptx {
namespace {

void add_once(std::vector<Register>& list, Register r) {
  if (std::ranges::find(list, r) == list.end()) list.push_back(r);
}

// Parameters and constants at fixed addresses come through the instruction's own constant cache port.
bool is_untraced_load(const Node& node) {
  if (node.space == StateSpace::param && node.accesses_memory()) return true;
  return node.opcode == Opcode::ld && (node.space == StateSpace::param || (node.space == StateSpace::constant &&
                                                                           node.address()->parts[0].form != Form::reg));
}

bool has_uniform_form(Unit unit) {
  return unit == Unit::alu || unit == Unit::move || unit == Unit::multiply || unit == Unit::wide_multiply;
}

// Beyond a shuffle's one. A match takes two for each different value, and half the lanes are taken to differ.
std::uint32_t crossbar_passes(const Node& node) {
  if (node.is(Opcode::match)) return node.has("any") ? 31 : 1;
  return node.is(Opcode::redux) ? 1 : 0;
}

bool releases_to_cluster(const Node& node) {
  if (!node.has("cluster") || !node.has("arrive") || node.has("relaxed")) return false;
  return node.is(Opcode::barrier) || node.is(Opcode::mbarrier);
}

class Selector {
 public:
  explicit Selector(Code& code)
      : code_(code),
        definitions_(code),
        divergence_(code),
        fusion_(code, definitions_),
        needed_(code.registers.size()),
        guards_(code.registers.size()) {}

  void run() {
    for (BlockId id = code_.size(); id-- > 0;) {
      block_ = id;
      Block& block = code_.blocks[id];
      select_end(block.end);
      for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) select(*node);
    }
  }

  void add_housekeeping() {
    for (BlockId id = 0; id < code_.size(); ++id) {
      if (divergence_.partial[id]) test_convergence(code_.blocks[id]);
      // BSSY and BSYNC.
      if (divergence_.joins[id]) prepend(id, "uc", Effect::fence);
    }
    // The stack pointer, the descriptor of global memory, and the base of the shared window.
    prepend(0, uses_global_ ? "pu" : "p");
    if (uses_shared_) prepend(0, "ruu");
  }

 private:
  // Where lanes may be missing, the first exchange is preceded by a branch to a slow path (BRA.DIV).
  static void test_convergence(Block& block) {
    const auto first = std::ranges::find_if(block.nodes, [](const Node& node) {
      return node.effect == Effect::collective && node.has("sync") && !node.machine.empty();
    });
    if (first != block.nodes.end()) first->machine.insert(first->machine.begin(), {.unit = Unit::control});
  }

  // `as_register` is for instructions that cannot take a constant in that place.
  void read(const Operand& operand, std::vector<Register>& reads, bool as_register = false, int depth = 0) {
    for_each_register(operand, [&](Register r) {
      const Node* writer = definitions_.node[r];
      if (writer != nullptr && depth < 8 && fusion_.is_free(*writer)) {
        const Operand& source = writer->operand(1);
        const bool constant = source.form >= Form::integer && source.form <= Form::real;
        if (!as_register || !constant || source.value == 0) return read(source, reads, as_register, depth + 1);
      }
      needed_[r] = true;
      if (definitions_.writers[r] != 0) add_once(reads, r);
    });
  }

  [[nodiscard]] std::vector<Register> results_of(const Node& node) const {
    std::vector<Register> results;
    for_each_result(node, [&](Register r) {
      if (needed_[r] || definitions_.writers[r] > 1) add_once(results, r);
    });
    return results;
  }

  void select_end(Node& end) {
    Instruction branch{.unit = Unit::control};
    if (end.guarded()) read(*end.statement.guard, branch.reads);
    if (end.opcode == Opcode::brx) {
      std::vector<Register> index;
      read(end.operand(0), index);
      branch.reads = {code_.add_register({})};
      cook(end, "VP", index, branch.reads);
    }
    end.machine.push_back(std::move(branch));
  }

  void select(Node& node) {
    std::vector<Register> results = results_of(node), reads;
    if (results.empty() && node.effect == Effect::pure) return;
    if (node.guarded()) read(*node.statement.guard, reads);
    for (const Register guard : reads) guards_[guard] = true;
    if (is_untraced_load(node)) {
      read(node.operand(1), reads);
      return cook(node, node.type.bytes == 8 || !reads.empty() ? "P" : "U", reads, results);
    }
    Instruction effect = describe_effect(node);
    if (effect.unit != Unit::alu || node.is(Opcode::mma)) {
      for (std::size_t n = node.has_result ? 1 : 0; n < node.statement.operands.size(); ++n)
        read(node.operand(n), reads, effect.unit == Unit::memory);
      effect.reads = std::move(reads);
      effect.writes = std::move(results);
      return node.is(Opcode::mma) ? add_tensor(node, std::move(effect)) : add_effect(node, std::move(effect));
    }
    if (clears_with_neighbour(node)) return;
    const Choice choice = fusion_.choose(node, block_);
    unsigned constants = 0;
    for (const Operand* input : choice.inputs) {
      const std::size_t before = reads.size();
      // An instruction has room for one constant.
      read(*input, reads, constants > 0 && node.type.kind == Kind::floating);
      if (reads.size() == before && input->form == Form::reg) ++constants;
    }
    cook(node, choice.recipe, reads, results);
    for (Instruction& step : node.machine)
      if (step.unit == Unit::shuffle) step.amount = crossbar_passes(node);
    move_to_uniform_path(node, results);
    if (!results.empty() && guards_[results[0]] && !node.machine.empty() && node.machine.back().unit == Unit::alu)
      node.machine.back().unit = Unit::guard;
  }

  // One instruction clears a pair of registers.
  bool clears_with_neighbour(Node& node) {
    const bool clears = node.opcode == Opcode::mov && !node.guarded() && node.type.bytes == 4 &&
                        node.result() != no_index && node.operand(1).value == 0 &&
                        (node.operand(1).form == Form::integer || node.operand(1).form == Form::single);
    if (!clears) return false;
    const bool pairs = unpaired_clear_ != nullptr && unpaired_block_ == block_ && unpaired_clear_ == &node + 1;
    if (pairs) unpaired_clear_->machine.back().writes.push_back(node.result());
    unpaired_clear_ = pairs ? nullptr : &node;
    unpaired_block_ = block_;
    return pairs;
  }

  void cook(Node& node, std::string_view recipe, const std::vector<Register>& reads,
            const std::vector<Register>& results) {
    const std::size_t last = recipe.find_last_of("AFMWVHDSTURPXCG");
    std::vector<Register> chain = reads;
    for (std::size_t n = 0; n < recipe.size(); ++n) {
      Instruction& step = node.machine.emplace_back(Instruction{.unit = unit_of(recipe[n]), .reads = chain});
      if (recipe[n] >= 'a' || (step.unit == Unit::control && n != last)) continue;
      if (n == last) {
        step.writes = results;
      } else {
        const Register link = code_.add_register({});
        step.writes = {link};
        chain = reads;
        chain.push_back(link);
      }
    }
  }

  void move_to_uniform_path(Node& node, const std::vector<Register>& results) const {
    if (!node.is_integer() || node.machine.size() > 2 || divergence_.partial[block_] || results.empty() ||
        divergence_.varying[results[0]] || code_.is_predicate(results[0]) || node.opcode == Opcode::mov ||
        node.is(Opcode::vote))
      return;
    for (Instruction& step : node.machine)
      if (has_uniform_form(step.unit)) step.unit = Unit::uniform;
  }

  static void add_tensor(Node& node, Instruction product) {
    const TensorWork work = tensor_work(node);
    product.unit = Unit::tensor;
    product.amount = work.amount;
    product.tensor_input = work.input;
    product.tensor_sum = work.sum;
    node.machine.assign(work.instructions, product);
  }

  // Data must lie in registers, and a vector in as many different ones as it is long.
  [[nodiscard]] std::size_t copies_for(const Operand& data) const {
    std::vector<Register> distinct;
    for_each_register(data, [&](Register r) { add_once(distinct, r); });
    if (data.form == Form::list)
      return distinct.empty() || is_zero(data.parts[0]) ? 0 : data.parts.size() - distinct.size();
    return data.form <= Form::real && distinct.empty() && data.value != 0 && data.value != 1 ? 1 : 0;
  }

  [[nodiscard]] bool is_zero(const Operand& operand) const {
    const Node* writer = operand.form == Form::reg ? definitions_.node[operand.index] : nullptr;
    return writer != nullptr && writer->opcode == Opcode::mov && writer->operand(1).form != Form::reg &&
           writer->operand(1).value == 0;
  }

  [[nodiscard]] bool starts_copies(const Node& copy) const {
    for (const Node* at = &copy; at != code_.blocks[block_].nodes.data();) {
      if ((--at)->is(Opcode::cp)) return false;
      if (at->is_barrier()) return true;
    }
    return true;
  }

  void add_effect(Node& node, Instruction effect) {
    if (node.effect == Effect::load && effect.writes.empty()) effect.writes = {code_.add_register({})};
    if (node.takes(Path::texture)) {
      effect.width = static_cast<std::uint8_t>(4 * std::min<std::size_t>(effect.writes.size(), 4));
      // Coordinates must lie in neighbouring registers, which usually takes a copy.
      if (!node.has("1d")) node.machine.push_back({.unit = Unit::move});
      // The handle is fetched again in each block.
      if (std::exchange(textured_block_, block_) != block_) cook(node, "uu", {}, {});
    }
    if (node.writes_memory()) cook(node, std::string(copies_for(node.operand(node.last_value())), 'v'), {}, {});
    // Before its first asynchronous copy, a run of them waits for earlier shared loads through three idle ones.
    if (effect.asynchronous && node.accesses_memory() && starts_copies(node)) cook(node, "uuu", {}, {});
    if (node.is(Opcode::cp) && node.has("wait_all")) node.machine.push_back({.unit = Unit::async_commit});
    // The copy engine takes its operands from a run of uniform registers.
    if (effect.queue == Queue::bulk && effect.unit == Unit::memory) cook(node, "uuuu", {}, {});
    if (releases_to_cluster(node)) node.machine.push_back({.unit = Unit::fence, .amount = 1});
    if (node.accesses_memory() && node.space != StateSpace::shared && (node.has("release") || node.has("acq_rel")))
      node.machine.push_back({.unit = Unit::fence, .amount = node.has("cta") ? 0U : 1U});
    uses_global_ |= effect.unit == Unit::memory &&
                    (node.space == StateSpace::global || node.space == StateSpace::generic) && !node.is(Opcode::tex);
    uses_shared_ |= node.space == StateSpace::shared;
    if ((node.opcode == Opcode::ld || node.opcode == Opcode::st) && node.type.bytes < 4 && node.lanes > 1)
      return add_packed(node, std::move(effect));
    node.machine.push_back(std::move(effect));
  }

  // Bytes and halves travel packed in words, and are picked out or put together one by one.
  void add_packed(Node& node, Instruction access) {
    const Register packed = code_.add_register({});
    if (!node.has_result) {
      cook(node, std::string(node.lanes - std::max(node.bytes() / 4, 1U) - 1, 'a') + "A", access.reads, {packed});
      access.reads.push_back(packed);
      return node.machine.push_back(std::move(access));
    }
    const std::vector<Register> elements = std::exchange(access.writes, {packed});
    node.machine.push_back(std::move(access));
    for (const Register element : elements)
      node.machine.push_back({.unit = Unit::alu, .reads = {packed}, .writes = {element}});
  }

  void prepend(BlockId block, std::string_view recipe, Effect effect = Effect::pure) {
    Node node{.effect = effect, .ghost = true};
    cook(node, recipe, {}, {});
    std::vector<Node>& nodes = code_.blocks[block].nodes;
    nodes.insert(nodes.begin(), std::move(node));
  }

  Code& code_;
  Definitions definitions_;
  Divergence divergence_;
  Fusion fusion_;
  std::vector<bool> needed_, guards_;
  BlockId block_ = 0, unpaired_block_ = 0, textured_block_ = no_index;
  Node* unpaired_clear_ = nullptr;
  bool uses_global_ = false, uses_shared_ = false;
};

}  // namespace

void select_instructions(Code& code) {
  Selector selector(code);
  selector.run();
  selector.add_housekeeping();
}

void estimate_costs(Code& code) {
  const std::size_t registers = code.registers.size();
  Selector(code).run();
  code.registers.resize(registers);
  for (Block& block : code.blocks) {
    for_each_node(block, [&](Node& node) {
      const bool branches =
          node.effect == Effect::pure && std::ranges::count(node.machine, Unit::control, &Instruction::unit) != 0;
      node.cost = branches ? Node::branching_cost : static_cast<std::uint8_t>(node.machine.size());
      node.machine.clear();
    });
  }
}

}  // namespace warpcast::ptx
