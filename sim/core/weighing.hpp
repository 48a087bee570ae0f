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

}  // namespace warpcast
