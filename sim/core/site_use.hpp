// What the simulator keeps counts for.
#pragma once

#include <compare>
#include <cstdint>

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

}  // namespace warpcast
