// Recognises loops that step a counter by a constant until it meets a fixed bound.
#pragma once

#include <cstdint>
#include <optional>

#include "traces/ptx/imitate/known_bits.hpp"
#include "traces/ptx/normalise/flow.hpp"

namespace warpcast::ptx {

// Its one exit is at the latch, which goes round again while
//   (counter at the start of the turn + offset) `comparison` bound.
struct CountedLoop {
  BlockId entry = 0, latch = 0, exit = 0;
  Register counter = 0;
  std::int64_t step = 0;
  std::uint64_t offset = 0;
  Comparison comparison = Comparison::ne;
  Type type;
  Operand bound, repeats;  // `repeats` is the predicate that holds while it goes on
  std::optional<std::uint32_t> turns;
};

[[nodiscard]] std::optional<CountedLoop> as_counted(const Code& code, const Loop& loop, const Dominators& dominators);

}  // namespace warpcast::ptx
