// Which slice of L2 is home to a line.
#pragma once

#include <bit>

#include "models/timing_specs.hpp"
#include "sim/core/hashing.hpp"
#include "sim/core/units.hpp"

namespace warpcast {

class SliceMap {
 public:
  SliceMap(const L2Spec& l2, std::uint32_t slices)
      : dealer_(slices), shift_(static_cast<unsigned>(std::bit_width(l2.interleave / line_bytes)) - 1) {}

  // Two slices share twice the interleave, and take its quarters by turns.
  [[nodiscard]] std::uint32_t operator()(LineId line) const {
    const std::uint64_t halves = number_of(line) << 1 >> shift_;
    return dealer_((halves >> 1 & ~std::uint64_t{1}) | (halves & 1));
  }

 private:
  RoundDealer dealer_;
  unsigned shift_;
};

}  // namespace warpcast
