// Which values and branches may differ between the lanes of a warp, as far as a compiler can tell.
#pragma once

#include <vector>

#include "traces/ptx/normalise/joins.hpp"

namespace warpcast::ptx {

// Of code without phis.
struct Divergence {
  explicit Divergence(const Code& code);

  Joins meeting;
  std::vector<bool> varying;  // by register
  std::vector<bool> partial;  // by block: some lanes may be waiting elsewhere
  std::vector<bool> parts;    // by block: lanes may part at its end
  std::vector<bool> joins;    // by block: lanes that parted meet here
};

}  // namespace warpcast::ptx
