// What the simulator keeps counts for.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>
#include <map>

#include "traces/record/program.hpp"

namespace warpcast {

inline constexpr std::uint64_t no_block = ~std::uint64_t{0};

// One site's accesses to one array, with one way of treating them.
struct SiteUse {
  SiteId site = 0;
  std::uint32_t array = 0;  // into LaunchInfo::regions; their number for memory that has no name
  Retention retention = Retention::normal;
  std::uint16_t l2_fetch_bytes = 0;
  bool incoherent = false;  // see reads_incoherently()

  auto operator<=>(const SiteUse&) const = default;
};

using SiteAndArray = std::pair<SiteId, std::uint32_t>;

// Where only some of a GPU's SMs run: the shares of a site's misses that the others have asked L2 for already.
struct Brought {
  static constexpr std::size_t phase_count = 8;

  struct Phase {
    float home = 0, near = 0;  // at the line's home, and on the reader's own side
    float arrived = 0;         // so long ago that DRAM has answered
  };

  std::array<Phase, phase_count> phases;
  std::uint64_t sectors_a_phase = 1;  // that the site reads
  std::uint32_t groups = 1;           // that the SMs count as, so that reads merge about as often as among all of them

  [[nodiscard]] Phase after(std::uint64_t sectors) const {
    return phases[std::min<std::uint64_t>(sectors / sectors_a_phase, phase_count - 1)];
  }
};
using BroughtShares = std::map<SiteAndArray, Brought>;

// What a GPU that stands for a larger one is told of that.
struct PartOfWhole {
  double share = 1;
  BroughtShares brought;
};

}  // namespace warpcast
