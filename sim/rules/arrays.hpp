// Which array an access belongs to: the one that its first active lane touches.
#pragma once

#include <bit>

#include "traces/record/trace.hpp"

namespace warpcast {

inline constexpr Address address_mask = (Address{1} << 48) - 1;

[[nodiscard]] constexpr bool is_banked(Space space) { return space == Space::shared || space == Space::constant; }
[[nodiscard]] constexpr bool is_image(Space space) { return space == Space::texture || space == Space::surface; }
[[nodiscard]] constexpr bool is_device_memory(Space space) { return space == Space::global || is_image(space); }

// Texture, surface and read-only loads may be served by a cache that the launch's own stores do not reach.
[[nodiscard]] inline bool reads_incoherently(const Site& site, const Instruction& instruction) {
  return site.op == Op::load && !instruction.prefetch &&
         (is_image(site.space) ||
          (site.space == Space::global && (instruction.non_coherent || instruction.hint == CacheHint::read_only)));
}
[[nodiscard]] inline bool writes_device_memory(const Site& site) {
  return site.op != Op::load && is_device_memory(site.space);
}

// The first active lane's address; for texels, the image's.
[[nodiscard]] inline Address first_address(const Access& access, const std::uint32_t* words, const LaunchInfo& launch) {
  const int lane = std::countr_zero(access.active);
  if (access.form == Access::Form::strided)
    return access.base + static_cast<Address>(std::int64_t{access.stride} * lane);
  if (access.form == Access::Form::texels) return launch.images.at(access.base).base;
  const std::uint32_t* own = words + access.first_word + lane;
  return access.form == Access::Form::offsets ? access.base + static_cast<Address>(static_cast<std::int32_t>(*own))
                                              : *own | Address{own[warp_size]} << 32;
}

// Addresses round a given one that all belong to the same array, or all to none.
struct ArraySpan {
  std::uint32_t index = 0;  // into LaunchInfo::regions, or their number
  Address base = 0;
  std::uint64_t bytes = 0;
};

[[nodiscard]] ArraySpan array_at(const LaunchInfo& launch, Space space, Address address);
[[nodiscard]] const Region* region_at(const LaunchInfo& launch, Space space, Address address);

}  // namespace warpcast
