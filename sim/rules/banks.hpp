// Passes through the shared-memory banks and the constant cache.
#pragma once

#include "models/rule_specs.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

struct BankCost {
  std::uint32_t wavefronts = 0, ideal_wavefronts = 0, bytes_used = 0;
};

// `active` is not 0. Moving every address by a multiple of 256 bytes changes nothing.
[[nodiscard]] BankCost shared_passes(const LaneAddresses& lanes, LaneMask active, const Instruction& instruction, Op op,
                                     const BankSpec& banks);
[[nodiscard]] BankCost constant_passes(const LaneAddresses& lanes, LaneMask active, unsigned width,
                                       const BankSpec& banks);

// How many consecutive lanes are judged together for this access; each such group takes passes of its own.
[[nodiscard]] unsigned bank_group_size(const LaneAddresses& lanes, LaneMask active, const Instruction& instruction,
                                       Op op, const BankSpec& banks);

// The waiting lanes that one pass serves under Banking::one_broadcast: all on one word, and one in each other bank.
[[nodiscard]] LaneMask one_broadcast_pass(const LaneAddresses& lanes, LaneMask waiting, Op op, unsigned banks);

// Passes through L1's data banks, which are the 32 banks of 4 bytes that shared memory has where the two are one pool.
[[nodiscard]] std::uint32_t data_bank_passes(const LaneAddresses& lanes, LaneMask active, unsigned width);

}  // namespace warpcast
