// The micro-ops that a launch really runs.
#pragma once

#include <array>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "traces/exec/graph/flow.hpp"
#include "traces/kernel/outline.hpp"

namespace warpcast::exec {

struct CodeBlock {
  enum Flag : std::uint8_t {
    spins = 1,
    starts_turn = 2,  // of a spin-wait
    polls = 4,        // reads what another thread may change, in a loop that does more than wait
    takes_work = 8,   // uses the result of a global atomic, in a loop
    needs_whole_warp = 16,
    awaited = 32,  // lanes may come to it past a join that they were expected at
    watched = 64,  // heads a loop, or tests for its end
  };

  // Unless the block ends in a jump, `end` is a micro-op too: the operands of its ending.
  const MicroOp *first = nullptr, *end = nullptr;
  std::uint32_t next = none, taken = none, reconverge = none;
  std::uint32_t instructions = 0;
  std::int32_t events = 1;
  Ending ending = Ending::jump;
  std::uint8_t flags = 0;
  bool heads_loop = false;
  const std::vector<std::uint32_t>* table = nullptr;
  std::span<const std::uint32_t> early_joins;
};

struct Code {
  std::vector<CodeBlock> blocks;
  std::array<std::vector<MicroOp>, warp_bank> hoisted;  // by Bank
  std::array<Word, bank_count> bank_bytes{};
  std::vector<Slot> read_before_written;
  Origins moves_data_in = 0;
  bool traces = false;
  bool communicates = false;  // some block spins on global memory, polls it or takes work

  std::vector<MicroOp> ops;
  std::deque<std::vector<Slot>> slot_lists;
};

// The code points into the graph.
[[nodiscard]] std::unique_ptr<const Code> lay_out(const kernel::Outline& outline, const Graph& graph, const Flow& flow,
                                                  const Aliases& aliases, const Liveness& liveness, Purpose purpose);

}  // namespace warpcast::exec
