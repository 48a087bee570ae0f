#include "sim/rules/sampler.hpp"

#include <algorithm>

namespace warpcast {
namespace {

std::uint32_t wrapped(std::int32_t coordinate, std::int64_t period) {
  if (std::has_single_bit(static_cast<std::uint64_t>(period)))
    return static_cast<std::uint32_t>(coordinate & (period - 1));
  return static_cast<std::uint32_t>((coordinate % period + period) % period);
}

// Applies the address mode, and returns the lanes that read a texel at all.
LaneMask resolve(const std::uint32_t* given, unsigned step, std::uint32_t extent, AddressMode mode, LaneKeys& at) {
  LaneKeys raw;
  LaneMask outside = 0;
  for (unsigned n = 0; n < warp_size; ++n) {
    raw[n] = given[n] + step;
    outside |= lane_bits[n] & (0U - static_cast<std::uint32_t>(raw[n] >= extent));
  }
  at = raw;
  for_each_bit(outside, [&](unsigned n) {
    const auto coordinate = static_cast<std::int32_t>(raw[n]);
    if (mode == AddressMode::wrap) {
      at[n] = wrapped(coordinate, extent);
    } else if (mode == AddressMode::mirror) {
      const std::uint32_t place = wrapped(coordinate, std::int64_t{2} * extent);
      at[n] = place < extent ? place : 2 * extent - 1 - place;
    } else {
      at[n] = coordinate < 0 ? 0 : extent - 1;
    }
  });
  return mode == AddressMode::border ? ~outside : all_lanes;
}

}  // namespace

Sampler::Sampler(const Access& access, const std::uint32_t* words, const Image& image) : active_(access.active) {
  const std::uint32_t extents[] = {image.width, image.height, image.depth};
  const unsigned given = std::clamp<unsigned>(image.dimensions, 1, 3);
  const bool gathers = (access.flags & Access::gathers) != 0;
  // Linear memory has no address modes: a fetch outside it returns 0.
  const AddressMode mode = image.memory == ImageMemory::linear ? AddressMode::border : image.mode;
  unsigned filled = 0;
  for (unsigned i = 0; i < given; ++i) {
    const bool layer = image.layered && i != 0 && i + 1 == given;
    const unsigned axis = layer && image.depth > 1 ? 2 : i;
    const bool blends = !layer && (gathers ? i < 2 : image.filtered && (access.flags & centred_on_axis << i) == 0);
    for (unsigned step = 0; step <= unsigned{blends}; ++step) {
      Axis& own = axes_[axis][step];
      own.inside = resolve(words + access.first_word + i * warp_size, step, std::max(extents[axis], 1U),
                           layer ? AddressMode::clamp : mode, own.at);
    }
    blended_ |= unsigned{blends} << axis;
    filled |= 1U << axis;
  }
  for_each_bit(~filled & 7, [&](unsigned axis) { axes_[axis][0] = {{}, all_lanes}; });
}

Sampler::Corner Sampler::corner(unsigned index) const {
  std::array<const Axis*, 3> chosen{};
  for (unsigned axis = 0; axis < 3; ++axis) {
    const unsigned blends = blended_ >> axis & 1;
    chosen[axis] = &axes_[axis][index & blends];
    index >>= blends;
  }
  return {chosen[0]->at, chosen[1]->at, chosen[2]->at,
          active_ & chosen[0]->inside & chosen[1]->inside & chosen[2]->inside};
}

}  // namespace warpcast
