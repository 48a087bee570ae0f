// Machine code for the PTX of a test.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "traces/launch/machine_code.hpp"

namespace warpcast::testing {

[[nodiscard]] inline bool has_machine_tools() { return toolkit::find_tool("ptxas") && toolkit::find_tool("nvdisasm"); }

// With WARPCAST_THOROUGH, the comparisons of machine code with PTX take every architecture and every kernel.
[[nodiscard]] inline bool is_thorough() { return std::getenv("WARPCAST_THOROUGH") != nullptr; }

// As compute capabilities. Each of the quick ones has instructions of its own.
[[nodiscard]] inline std::vector<std::string> tested_gpus() {
  if (is_thorough()) return {"7.5", "8.0", "8.6", "8.9", "9.0", "10.0", "12.0"};
  return {"8.0", "9.0", "12.0"};
}

// Throws MissingError if ptxas refuses the module.
[[nodiscard]] inline std::shared_ptr<const MachineCode> machine_code_for(const ptx::Module& module,
                                                                         const std::string& gpu) {
  const toolkit::Architecture target = toolkit::Architecture::of_gpu(gpu).value_or(toolkit::default_architecture);
  const toolkit::Assembly assembly = toolkit::assemble(module, target);
  if (!assembly.failure.empty()) throw MissingError(assembly.failure, "");
  const launch::Disassembly made = launch::machine_code_of(module, assembly, target, target);
  made.require();
  return made.code;
}

}  // namespace warpcast::testing
