// How many passes through the texture cache's banks a warp's fetch takes.
#pragma once

#include "sim/rules/sampler.hpp"

namespace warpcast {

inline constexpr unsigned most_corners = 8;

// The cache keeps an array in tiles of this size, each with one tag.
inline constexpr unsigned tile_row_bytes = 32, tile_rows = 4;

// `group` lanes make one request.
[[nodiscard]] unsigned texel_passes(const Sampler& sampler, LaneMask active, unsigned group, const Image& image);

}  // namespace warpcast
