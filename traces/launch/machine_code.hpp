// The machine code of a module, and the module that a bare cubin stands for.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "traces/case/case.hpp"
#include "traces/toolkit/ptxas.hpp"

namespace warpcast::launch {

// Either the code, or why there is none.
struct Disassembly {
  std::shared_ptr<const MachineCode> code;
  std::string obstacle, remedy;
  bool worth_a_note = false;  // the user has not chosen it, and no other note tells of it

  // Throws MissingError if there is none.
  void require() const;
};

// Of what was assembled from the module for `wanted`, to be timed on `gpu`. The listing names files as the module does.
[[nodiscard]] Disassembly machine_code_of(const ptx::Module& module, const toolkit::Assembly& assembly,
                                          toolkit::Architecture wanted, toolkit::Architecture gpu);

// What ptxas would have reported of a cubin, but for its spills. Throws InputError, naming `origin`, if it is damaged.
[[nodiscard]] toolkit::Assembly assembly_of(std::string cubin, const std::string& origin);

// Its kernels' parameters and bounds, and its variables. No function has a body.
[[nodiscard]] ptx::Module module_of(const std::string& cubin, const std::string& origin);

// Of a cubin that stands alone. Gives the module the files that the listing names.
[[nodiscard]] Disassembly bare_machine_code(const toolkit::Assembly& assembly, ptx::Module& module);

}  // namespace warpcast::launch
