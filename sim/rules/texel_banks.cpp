#include "sim/rules/texel_banks.hpp"

#include <algorithm>

namespace warpcast {
namespace {

constexpr unsigned quad_lanes = 4, texel_bank_bits = 4;

// Linear memory and surfaces see banks that cover a window 32 bytes wide and 8 rows high. Texels of one request that
// fall on the same place of different windows take a pass each.
unsigned window_passes(const Sampler::Corner& corner, LaneMask active, unsigned group, const Image& image) {
  const unsigned shift = lowest_of(std::bit_ceil(unsigned{image.texel_bytes}));
  // With one dimension the window is a line.
  const std::uint32_t columns = image.dimensions == 1 ? line_bytes / 4 : 8;
  LaneKeys words, banks;
  for (unsigned n = 0; n < warp_size; ++n) {
    const std::uint32_t word = corner.x[n] << shift >> 2;
    banks[n] = (word & (columns - 1)) | (corner.y[n] & 7) << 5 | (corner.z[n] & 1) << 8;
    words[n] = (word + corner.y[n] * 0x9E3779B1 + corner.z[n] * 0x85EBCA6B) & (idle_key >> 1);
  }
  mark_idle(words, corner.inside);
  LaneMask waiting = first_lanes(words.data(), group);
  unsigned passes = 0;
  for (LaneMask busy = active; busy != 0; busy = waiting) {
    passes += count_groups(busy, group);
    mark_idle(banks, waiting);
    waiting &= ~first_lanes(banks.data(), group);
  }
  return passes;
}

// Tells places apart, and has the bank in its lowest bits.
std::uint32_t banked_key(std::uint32_t column, std::uint32_t row, std::uint32_t z, std::uint32_t bank) {
  return ((column + row * 0x9E3779B1 + z * 0x85EBCA6B) << texel_bank_bits | bank) & (idle_key >> 1);
}

// For each lane's texel: its tile, in one of 4 tag banks, and its 8 bytes, in one of 16 data banks. Neighbours in any
// direction get different ones.
void bank_texels(const Sampler::Corner& corner, const Image& image, LaneKeys& tiles, LaneKeys& words) {
  const unsigned shift = lowest_of(std::bit_ceil(unsigned{image.texel_bytes}));
  const bool volume = image.dimensions == 3 && !image.layered;
  for (unsigned n = 0; n < warp_size; ++n) {
    const std::uint32_t byte = corner.x[n] << shift, y = corner.y[n], z = corner.z[n];
    const std::uint32_t column = byte / tile_row_bytes, row = y / tile_rows, word = byte / 8;
    const std::uint32_t tag_twist = volume ? (z & 1) * 3 : row >> 1 & 1;
    const std::uint32_t data_twist = volume ? (z & 1) * 10 : (row & 1) << 1;
    tiles[n] = banked_key(column, row, z, ((column & 1) | (row & 1) << 1) ^ tag_twist);
    words[n] = banked_key(word, y, z, ((word & 3) | (y & 3) << 2) ^ data_twist);
  }
  mark_idle(tiles, corner.inside);
  mark_idle(words, corner.inside);
}

// Of the chosen keys, the most that share a bank.
unsigned fullest_bank(const std::uint32_t* keys, LaneMask chosen) {
  std::array<std::uint8_t, 1U << texel_bank_bits> counts{};
  unsigned most = 0;
  for_each_bit(chosen, [&](unsigned n) { most = std::max<unsigned>(most, ++counts[keys[n] % counts.size()]); });
  return most;
}

// A pass looks up at most 16 texels: those of a quad, or of two lanes in a filtered volume. These are neighbours in the
// quad, or with `crossed` its first and third lanes.
unsigned tile_passes(const Sampler& sampler, const Image& image, bool crossed) {
  const unsigned corners = sampler.corner_count(), together = std::min(quad_lanes * corners, 16U);
  std::array<std::uint32_t, most_corners * warp_size> tiles, words;
  for (unsigned c = 0; c < corners; ++c) {
    LaneKeys own_tiles, own_words;
    bank_texels(sampler.corner(c), image, own_tiles, own_words);
    for (unsigned n = 0; n < warp_size; ++n) {
      const unsigned turn = crossed ? (n & ~3U) | (n & 1) << 1 | (n >> 1 & 1) : n;
      tiles[turn * corners + c] = own_tiles[n];
      words[turn * corners + c] = own_words[n];
    }
  }
  unsigned passes = 0;
  for (unsigned first = 0; first < corners * warp_size; first += warp_size) {
    const LaneMask new_tiles = first_lanes(&tiles[first], together), new_words = first_lanes(&words[first], together);
    for_each_group(all_lanes, together, [&](LaneMask group) {
      passes +=
          std::max(fullest_bank(&tiles[first], new_tiles & group), fullest_bank(&words[first], new_words & group));
    });
  }
  return passes;
}

}  // namespace

unsigned texel_passes(const Sampler& sampler, LaneMask active, unsigned group, const Image& image) {
  const bool tiled = image.memory == ImageMemory::array && image.dimensions > 1 && group == quad_lanes;
  if (!tiled) return window_passes(sampler.corner(0), active, group, image);
  const unsigned passes = tile_passes(sampler, image, false);
  return sampler.corner_count() == most_corners ? std::min(passes, tile_passes(sampler, image, true)) : passes;
}

}  // namespace warpcast
