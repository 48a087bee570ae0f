#include "sim/rules/arrays.hpp"

#include <algorithm>

namespace warpcast {

// Where arrays overlap, the first has the address.
ArraySpan array_at(const LaunchInfo& launch, Space space, Address address) {
  Address low = 0, high = ~Address{0};
  std::uint32_t index = 0;
  for (; index < launch.regions.size(); ++index) {
    const Region& region = launch.regions[index];
    if (region.space != space && !(is_device_memory(region.space) && is_device_memory(space))) continue;
    if (address < region.base) {
      high = std::min(high, region.base);
    } else if (address - region.base >= region.bytes) {
      low = std::max(low, region.base + region.bytes);
    } else {
      low = std::max(low, region.base);
      high = region.base + std::min(high - region.base, region.bytes);
      break;
    }
  }
  return {index, low, high - low};
}

const Region* region_at(const LaunchInfo& launch, Space space, Address address) {
  const std::uint32_t index = array_at(launch, space, address).index;
  return index < launch.regions.size() ? &launch.regions[index] : nullptr;
}

}  // namespace warpcast
