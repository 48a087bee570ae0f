#include <algorithm>

#include "traces/ptx/imitate/lower.hpp"
#include "traces/ptx/imitate/passes.hpp"
#include "traces/ptx/normalise/inlining.hpp"
#include "traces/support/format.hpp"

namespace warpcast::ptx {
namespace {

// The stack pointer and two more are never free for values.
constexpr std::uint32_t reserved_registers = 3, most_registers = 255;
// Left to itself, ptxas spends registers on hoisting loads only while the SM can still be filled.
constexpr std::uint32_t usual_registers = 32;

std::uint32_t register_limit(const Function& kernel) {
  const std::uint64_t threads = kernel.required_block ? kernel.required_block->count() : kernel.max_threads.value_or(1);
  const std::uint64_t resident =
      std::clamp<std::uint64_t>(threads, 1, 1024) * std::max(kernel.min_blocks.value_or(1), 1U);
  const std::uint64_t limit =
      std::min<std::uint64_t>(65536 / resident / 8 * 8, kernel.max_registers.value_or(most_registers));
  return static_cast<std::uint32_t>(std::clamp<std::uint64_t>(limit, 24, most_registers));
}

void optimise_values(Code& code) {
  enter_ssa(code);
  simplify(code);
  remove_dead_code(code);
  contract_narrow_products(code);
  hoist_invariants(code);
  if (reuse_loaded_values(code)) simplify(code);
  remove_dead_code(code);
  tidy(code);
  merge_accesses(code);
  sink_to_uses(code);
  recompute_offsets(code);
  reload_pointers(code);
  leave_ssa(code);
}

// Unrolling makes addresses constant, which frees local arrays and may let the next loop out unroll too.
void optimise(Code& code, const Launch& launch, LoweredKernel& lowered) {
  constexpr int most_rounds = 5;
  const bool may_promote =
      !code.as_written && (!launch.resources || launch.resources->stack_bytes < lowered.local_bytes ||
                           launch.resources->spill_store_bytes != 0);
  const bool has_no_frame = may_promote && launch.resources && launch.resources->stack_bytes == 0;
  for (int round = 1;; ++round) {
    optimise_values(code);
    estimate_costs(code);
    if (round == most_rounds) return convert_branches(code);
    const bool unrolled = unroll_loops(code);
    if (has_no_frame && !unrolled) expand_local_indexing(code, lowered.local_bytes);
    const bool promoted = may_promote && promote_locals(code);
    if (!promoted && !unrolled) return convert_branches(code);
  }
}

bool uses_frame(const Code& code) {
  return std::ranges::any_of(code.blocks, [](const Block& block) {
    return std::ranges::count(block.nodes, StateSpace::local, &Node::space) != 0;
  });
}

void note_approximations(const Code& code, std::vector<std::string>& notes) {
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      std::optional<std::string_view> note = approximation_of(node.statement);
      // The turns of a spin-wait are not timed at all.
      if (node.is(Opcode::nanosleep) && !block.spins && !node.statement.operands.empty() &&
          node.operand(0).form != Form::integer)
        note = "A nanosleep whose length is in a register is taken as 100 ns.";
      if (note && std::ranges::find(notes, *note) == notes.end()) notes.emplace_back(*note);
    }
  }
}

// ptxas reserves every barrier up to the highest that is named, and all of them for a number that it cannot see.
std::uint32_t count_barriers(const Code& code) {
  constexpr std::uint64_t all = 16;
  const Definitions definitions(code);
  std::uint64_t count = 0;
  for (const Block& block : code.blocks) {
    for (const Node& node : block.nodes) {
      const std::size_t place = node.has_result ? 1 : 0;
      if (!node.is_barrier() || node.statement.operands.size() <= place) continue;
      const Operand& number = definitions.copied(node.operand(place));
      count = std::max(count, number.form == Form::integer ? static_cast<std::uint64_t>(number.value) % all + 1 : all);
    }
  }
  return static_cast<std::uint32_t>(count);
}

void apply_frame(Code& code, const KernelResources& resources, LoweredKernel& lowered) {
  if (resources.spill_store_bytes != 0) {
    add_spills(code, resources, lowered.local_bytes);
    lowered.notes.push_back(
        text_of("ptxas spills registers ({} bytes of stores, {} of loads); where it does so is an estimate.",
                resources.spill_store_bytes, resources.spill_load_bytes));
  }
  lowered.local_bytes = std::max(lowered.local_bytes, resources.stack_bytes);
}

LoweredKernel start_from(const Function& kernel, Dim3 cluster) {
  LoweredKernel lowered;
  lowered.function = {.name = kernel.name,
                      .kernel = true,
                      .defined = true,
                      .line = kernel.line,
                      .parameter_count = kernel.parameter_count,
                      .required_block = kernel.required_block,
                      .max_threads = kernel.max_threads,
                      .max_registers = kernel.max_registers,
                      .min_blocks = kernel.min_blocks,
                      .cluster = cluster.count() > 1 ? cluster : kernel.cluster};
  return lowered;
}

}  // namespace

LoweredKernel lower(const Launch& launch) {
  const Module& module = *launch.module;
  const Function* kernel = module.find(launch.kernel);
  if (kernel == nullptr)
    throw InputError(launch.place, text_of("{} has no kernel '{}'", module.origin, launch.kernel), "correct the name");
  LoweredKernel lowered = start_from(*kernel, launch.cluster);
  Code code = inline_calls(module, *kernel, lowered);
  code.as_written = launch.as_written;
  promote_parameters(code, lowered);
  expand_warp_matrices(code);
  expand_float_pairs(code);
  name_old_sums(code);
  optimise(code, launch, lowered);
  if (!uses_frame(code)) lowered.local_bytes = 0;
  find_spin_waits(code);
  find_divergent_exchanges(code);
  combine_warp_atomics(code);
  select_instructions(code);
  apply_hints(code, module, lowered.notes);
  lowered.barriers = count_barriers(code);
  note_approximations(code, lowered.notes);
  if (launch.resources) apply_frame(code, *launch.resources, lowered);
  const std::uint32_t given = launch.resources ? launch.resources->registers : usual_registers;
  const std::uint32_t alive = emit(std::move(code), module, std::max(given, 16U) - reserved_registers, lowered);
  lowered.registers = launch.resources ? given : std::clamp(alive + reserved_registers, 8U, register_limit(*kernel));
  if (!launch.resources)
    lowered.notes.push_back(
        text_of("{} registers a thread is an estimate: ptxas did not give the count.", lowered.registers));
  return lowered;
}

}  // namespace warpcast::ptx
