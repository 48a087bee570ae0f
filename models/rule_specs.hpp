// The behaviours that the stateless rules in sim/rules choose between. docs/generations.md says which GPU has which.
#pragma once

#include <cstdint>

namespace warpcast {

enum class Coalescing : std::uint8_t {
  strict_half_warps,   // a half-warp in order and aligned is one transaction; anything else is one a lane
  shrinking_segments,  // a half-warp takes each segment that it touches, less any untouched halves
  lines,               // 128-byte lines through L1, and 32-byte segments past it
  segments,            // the same, but a global load skips L1 unless it asks for it
  lane_groups,         // sectors, counted for each group of lanes that covers 32 bytes
  sectors,             // the distinct sectors of the whole warp
};

struct CoalescerSpec {
  Coalescing rule = Coalescing::sectors;
  std::uint32_t tag_banks = 4;
  std::uint32_t tag_hash_low = 0x2F7AB5, tag_hash_high = 0x3AD5DA;
};

enum class Banking : std::uint8_t {
  one_broadcast,  // by half-warp; only one word a pass can go to several lanes
  multicast,      // any word can; 128-bit accesses take a pass more
  double_wide,    // a bank gives 8 bytes a pass
  paired,         // wide loads take half the passes if lanes pair up
};

struct BankSpec {
  Banking rule = Banking::paired;
  std::uint32_t count = 32;
  std::uint64_t word = 4;  // consecutive bytes in one bank
};

enum class L1Use : std::uint8_t { never, on_request, always };

struct PathSpec {
  bool global_in_l2 = true;
  L1Use global_in_l1 = L1Use::always;
  bool local_in_l1 = true;
  bool read_only_as_texture = false;
  bool loads_in_texture_unit = false;
  bool surfaces_as_texture = true;
};

// Kinds of instruction that not every GPU has.
struct FeatureSpec {
  bool global_atomics = true, shared_atomics = true, float_atomics = true, doubles = true, halves = true;
  bool surfaces = true, shuffles = true, sleep = true, matrix_loads = true, matrix_stores = true, async_copies = true;
};

// How sectors lie in a GOB, the 64-byte-wide tile that CUDA arrays are built from.
enum class Tiling : std::uint8_t {
  rows,               // four plain rows
  rotated_sectors,    // eight rows; sectors of 16 bytes by 2 rows go round each line of 32 bytes by 4 rows
  stacked_sectors,    // the same, in columns
  tall_byte_sectors,  // stacked, but by texel size: 8 bytes by 4 rows for bytes, and in rows for 2-byte texels
};

struct TextureLayoutSpec {
  Tiling tiling = Tiling::stacked_sectors;
  std::uint32_t gobs_per_block = 16;
  std::uint32_t block_side = 0;  // if not 0, arrays lie in square blocks of this many texels a side instead
};

}  // namespace warpcast
