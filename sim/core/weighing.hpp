// Linear blends of the outcomes of one launch at several sizes.
#pragma once

#include <span>

#include "sim/core/totals.hpp"

namespace warpcast {

struct Weighed {
  const Totals* totals = nullptr;
  double weight = 0;
};

// The weights add up to 1, and may be negative. All parts ran the same sites and lines. What is not a number is the
// first part's.
[[nodiscard]] Totals blend(std::span<const Weighed> parts);
// Makes those of a part of a GPU the totals of one with so many times the blocks and the units.
void scale_up(Totals& totals, double times);

}  // namespace warpcast
