// A kernel after doing to it what ptxas does: the code to execute, and what each part of it costs.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "traces/case/case.hpp"
#include "traces/ptx/parse/module.hpp"
#include "traces/record/program.hpp"

namespace warpcast::ptx {

inline constexpr std::uint32_t no_index = 0xFFFFFFFF;

// Statements [first, end) of the lowered body. Block n is Program::segments[n]. A branch, an exit, a barrier or a trap
// may only stand last, and labels point only at a block's first statement.
struct BasicBlock {
  std::uint32_t first = 0, end = 0;
  std::uint32_t reconverge = no_index;  // its immediate post-dominator, or no_index for the exit
  // The block lies in a loop that does nothing but poll memory until another thread changes it.
  bool spins = false;
};

// How one statement shows in the trace.
struct Tracing {
  // Whether the segment has a memory or barrier Instruction for it. These come in statement order, and each takes an
  // Access whenever the block runs. Parameter loads and constant operands have none.
  bool traced = false;
  std::array<SiteId, 6> site{no_index, no_index, no_index, no_index, no_index, no_index};  // by Space
};

struct LoweredKernel {
  // Still plain PTX, of one function: calls are inlined, and only those of external functions such as vprintf remain.
  Function function;
  std::vector<BasicBlock> blocks;
  std::vector<Tracing> tracing;  // beside function.body
  // One more segment follows the blocks': what it costs a warp to split at a branch and to switch between its paths.
  std::shared_ptr<const Program> program;

  // Each variable's offset in its own space. Shared ones that the kernel does not use, and global ones, have no_index.
  std::vector<std::uint32_t> variable_offsets, module_variable_offsets;
  std::uint32_t static_shared_bytes = 0, local_bytes = 0, constant_bytes = 0;
  std::uint32_t dynamic_shared_offset = 0;

  std::uint32_t registers = 0;  // ptxas's count, or else an estimate
  std::uint32_t barriers = 0;
  std::vector<std::string> notes;
};

// Depends on the launch's module, kernel, resources and as_written alone.
[[nodiscard]] LoweredKernel lower(const Launch& launch);

}  // namespace warpcast::ptx
