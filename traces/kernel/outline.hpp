// What a translator tells the executor of a kernel, whatever its language, beside the meaning of its statements.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "traces/kernel/control_flow.hpp"
#include "traces/record/program.hpp"
#include "traces/support/error.hpp"

namespace warpcast::kernel {

// Statements [first, end) of the kernel. Block n is Program::segments[n]. A branch, an exit, a barrier or a trap
// may only stand last, and labels point only at a block's first statement.
struct BasicBlock {
  std::uint32_t first = 0, end = 0;
  std::uint32_t reconverge = no_index;  // its immediate post-dominator, or no_index for the exit
  // The block lies in a loop that does nothing but poll memory until another thread changes it.
  bool spins = false;
  // Where some of the lanes that part at its end meet before `reconverge`, nearest first. Others may go past these.
  std::vector<BlockId> early_joins;
  std::uint32_t loop = no_index;  // the innermost that holds it
  bool leaves_loop = false;       // its branch may do so
};

// How one statement shows in the trace.
struct Tracing {
  // Whether the segment has a memory or barrier Instruction for it. These come in statement order, and each takes an
  // Access whenever the block runs. Parameter loads and constant operands have none.
  bool traced = false;
  // A .sync instruction whose lanes may be at different instructions. It stands first in a block that only the one
  // before it leads to.
  bool meets = false;
  std::array<SiteId, 6> site{no_index, no_index, no_index, no_index, no_index, no_index};  // by Space
};

struct SourceLine {
  std::uint32_t file = 0, line = 0;  // into Outline::files
};

struct Outline {
  std::vector<BasicBlock> blocks;
  std::vector<std::uint32_t> outer_loops;  // by loop: the one round it, or no_index
  std::vector<Tracing> tracing;            // by statement
  std::vector<SourceLine> lines;           // by statement
  std::vector<std::string> files;
  // One more segment follows the blocks': what it costs a warp to split at a branch and to switch between its paths.
  std::shared_ptr<const Program> program;

  std::uint32_t static_shared_bytes = 0, local_bytes = 0, constant_bytes = 0;
  std::uint32_t dynamic_shared_offset = 0;
  std::uint32_t registers = 0;  // ptxas's count, or else an estimate
  std::uint32_t barriers = 0;
  std::vector<std::string> notes;

  [[nodiscard]] Place place_of(std::uint32_t statement) const {
    return {files[lines[statement].file], lines[statement].line};
  }
};

}  // namespace warpcast::kernel
