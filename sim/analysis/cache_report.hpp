// Why the first-level caches missed, and where in a texture.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpcast {

// A miss is compulsory if that cache had not held the data in this launch, a capacity miss if a fully associative LRU
// cache of the same size would have missed too, and a conflict miss otherwise.
struct MissClasses {
  std::uint64_t hits = 0, compulsory = 0, capacity = 0, conflict = 0;

  [[nodiscard]] std::uint64_t misses() const { return compulsory + capacity + conflict; }
  [[nodiscard]] std::uint64_t lookups() const { return hits + misses(); }
};

struct ArrayMisses : MissClasses {
  std::string array;
  std::string unit;  // what is counted: "sectors", "lines", or "8x8 blocks" under the textbook model
  std::uint32_t unit_bytes = 0;
};

struct Evictions {
  std::string by, victim;  // arrays
  std::uint64_t lines = 0;
};

// Look-ups over one image; the layers and slices of a 3D one are summed. At most 64 by 64 cells.
struct TextureMap {
  struct Cell {
    std::uint64_t hits = 0, misses = 0;
  };

  std::string array;
  std::uint32_t width = 0, height = 0;              // of the image, in texels
  std::uint32_t block_width = 0, block_height = 0;  // the texels of one cache line, or of a textbook block
  std::uint32_t cell_width = 0, cell_height = 0;    // the texels of one cell: whole blocks
  std::uint32_t columns = 0, rows = 0;
  std::vector<Cell> cells;  // row by row
};

struct CacheReport {
  MissClasses total;
  std::vector<ArrayMisses> arrays;   // most misses first
  std::vector<Evictions> evictions;  // most lines first
  std::vector<TextureMap> maps;      // of the first 8 images with two dimensions or more
  bool partial = false;              // counts only the blocks that were sampled, or the start of a very long run
};

}  // namespace warpcast
