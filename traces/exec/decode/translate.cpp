#include <algorithm>

#include "traces/exec/decode/builder.hpp"
#include "traces/exec/decode/names.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/printing.hpp"
#include "traces/ptx/normalise/call_graph.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

void refuse_unmodelled(const Builder& b) {
  if (b.is(Opcode::tensor_memory))
    b.refuse("is not supported: tcgen05 is not modelled",
             "compile for wgmma or mma.sync instead, for example with --arch sm_90a");
  if (b.is(Opcode::unsupported) || b.is(Opcode::wmma))
    b.refuse("is not supported", "use other instructions for this part of the kernel");
}

std::uint32_t block_at(const Builder& b, const ptx::Operand& label) {
  if (label.form != Form::label) b.refuse("needs a label");
  const std::vector<kernel::BasicBlock>& blocks = b.lowered.blocks;
  const auto found = std::ranges::lower_bound(blocks, label.index, {}, &kernel::BasicBlock::first);
  return found == blocks.end() ? none : static_cast<std::uint32_t>(found - blocks.begin());
}

void branch(Builder& b, std::uint32_t target) {
  GraphBlock& block = b.graph.blocks.back();
  if (!b.statement().guard) {
    block.next = target;
    return;
  }
  block.ending = Ending::branch;
  block.targets = {target};
  b.add_guarded(nullptr, Role::ending, {}, {});
}

void branch_by_table(Builder& b) {
  b.need_one({"idx"});
  GraphBlock& block = b.graph.blocks.back();
  block.ending = Ending::table;
  for (const ptx::Operand& label : b.operand(1).parts) block.targets.push_back(block_at(b, label));
  b.add_guarded(nullptr, Role::ending, {}, {b.source(0, Type::u32)});
}

void call_runtime(Builder& b, Handler handler, std::size_t count) {
  const std::vector<ptx::Operand> arguments = ptx::Call(b.statement()).arguments;
  if (arguments.size() < count) b.refuse("has too few arguments");
  const bool in_frame = arguments[0].form == Form::variable;
  std::vector<Reg> inputs;
  for (std::size_t n = 0; n < count; ++n) inputs.push_back(b.source(arguments[n], Type::u64));
  b.add_guarded(handler, Role::required, {}, inputs).op.mode.variant = in_frame ? arguments_in_frame : 0;
}

void call(Builder& b) {
  const std::vector<ptx::Operand>& operands = b.statement().operands;
  const auto callee = std::ranges::find(operands, Form::function, &ptx::Operand::form);
  const std::string name = callee == operands.end() ? "a pointer" : b.module.functions[callee->index].name;
  if (name == "__assertfail") return call_runtime(b, fail_assertion, 4);
  if (name != "vprintf")
    b.refuse(text_of("calls {}, which is not defined in this PTX", function_name(name)),
             "of the device runtime, only printf and assert are supported");
  call_runtime(b, print_formatted, 2);
  b.graph.prints = true;
}

bool translate_control(Builder& b) {
  if (b.is(Opcode::bra))
    branch(b, block_at(b, b.operand(0)));
  else if (b.is(Opcode::exit) || b.is(Opcode::ret))
    branch(b, none);
  else if (b.is(Opcode::brx))
    branch_by_table(b);
  else if (b.is(Opcode::trap) || b.is(Opcode::breakpoint))
    b.add_guarded(trap, Role::required, {}, {});
  else if (b.is(Opcode::call))
    call(b);
  else
    return false;
  return true;
}

// These change no value. What they cost, and what a policy asks of L2, is in the Program.
bool translate_advice(Builder& b) {
  if (!b.is(Opcode::fence) && !b.is(Opcode::nanosleep) && !b.is(Opcode::advice) && !b.is(Opcode::createpolicy))
    return false;
  b.take_type();
  if (b.is(Opcode::createpolicy)) b.assign(b.constant(0, Type::u64), Type::u64);
  return true;
}

void translate_statement(Builder& b) {
  refuse_unmodelled(b);
  if (!translate_arithmetic(b) && !translate_move(b) && !translate_memory(b) && !translate_control(b) &&
      !translate_collective(b) && !translate_image(b) && !translate_warpgroup(b) && !translate_advice(b))
    b.refuse("is an unknown instruction", "check its spelling against the PTX ISA");
  b.finish();
}

// Each memory instruction of a segment takes an Access, even one that turned out to touch no traced space.
void keep_trace_in_step(Builder& b, std::size_t first_node) {
  const auto traced = [](const Node& node) { return node.op.traced; };
  if (!b.tracing().traced ||
      std::any_of(b.graph.nodes.begin() + static_cast<std::ptrdiff_t>(first_node), b.graph.nodes.end(), traced))
    return;
  b.add(trace_nothing, Role::required, {}, {}).op.traced = true;
}

}  // namespace

std::vector<Word> pointer_offsets(const Launch& launch, const ptx::LoweredKernel& lowered) {
  std::vector<Word> offsets;
  for (std::size_t n = 0; n < launch.arguments.size(); ++n)
    for (const Reference& reference : launch.arguments[n].references)
      offsets.push_back(static_cast<Word>(lowered.variable_offsets[n] + reference.offset));
  return offsets;
}

Graph translate(const ptx::Module& module, const ptx::LoweredKernel& lowered, const Linkage& linkage) {
  Builder builder(module, lowered, linkage);
  Graph& graph = builder.graph;
  for (const kernel::BasicBlock& block : lowered.blocks) {
    const auto following = static_cast<std::uint32_t>(graph.blocks.size() + 1);
    graph.blocks.push_back({.first = static_cast<std::uint32_t>(graph.nodes.size()),
                            .next = following < lowered.blocks.size() ? following : none});
    for (std::uint32_t n = block.first; n < block.end; ++n) {
      builder.begin(n);
      if (graph.blocks.back().ending != Ending::jump) builder.refuse("follows a branch or barrier that is malformed");
      const std::size_t first_node = graph.nodes.size();
      try {
        translate_statement(builder);
      } catch (const InputError& refusal) {
        builder.postpone(refusal);
      }
      keep_trace_in_step(builder, first_node);
    }
    graph.blocks.back().end = static_cast<std::uint32_t>(graph.nodes.size());
  }
  return std::move(graph);
}

}  // namespace warpcast::exec
