#include <algorithm>

#include "traces/ptx/lower/inlining.hpp"
#include "traces/ptx/lower/passes.hpp"
#include "traces/ptx/lowered.hpp"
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

LoweredKernel start_from(const Function& kernel) {
  return {.function = {.name = kernel.name,
                       .kernel = true,
                       .defined = true,
                       .line = kernel.line,
                       .parameter_count = kernel.parameter_count,
                       .required_block = kernel.required_block,
                       .max_threads = kernel.max_threads,
                       .max_registers = kernel.max_registers,
                       .min_blocks = kernel.min_blocks,
                       .cluster = kernel.cluster}};
}

}  // namespace

LoweredKernel lower(const Launch& launch) {
  const Module& module = *launch.module;
  const Function* kernel = module.find(launch.kernel);
  if (kernel == nullptr)
    throw InputError(launch.place, text_of("{} has no kernel '{}'", module.origin, launch.kernel), "correct the name");
  LoweredKernel lowered = start_from(*kernel);
  Code code = inline_calls(module, *kernel, lowered);
  code.as_written = launch.as_written;
  promote_parameters(code, lowered);
  find_spin_waits(code);
  select_instructions(code);
  const std::uint32_t given = launch.resources ? launch.resources->registers : usual_registers;
  const std::uint32_t alive = emit(std::move(code), module, std::max(given, 16U) - reserved_registers, lowered);
  lowered.registers = launch.resources ? given : std::clamp(alive + reserved_registers, 8U, register_limit(*kernel));
  if (!launch.resources)
    lowered.notes.push_back(
        text_of("{} registers a thread is an estimate: ptxas did not give the count.", lowered.registers));
  return lowered;
}

}  // namespace warpcast::ptx
