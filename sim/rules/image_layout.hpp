// Where an image's texels lie in memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "models/rule_specs.hpp"
#include "sim/rules/footprint.hpp"
#include "sim/rules/lanes.hpp"

namespace warpcast {

struct Texel {
  std::uint32_t x = 0, y = 0, z = 0;

  bool operator==(const Texel&) const = default;
};

// Memory is counted in cells: rectangles of texels that are fetched as one. A cell is a sector, or a whole block under
// the textbook model.
class ImageLayout {
 public:
  ImageLayout(const Image& image, const TextureLayoutSpec& spec);

  // The cell of the first lanes' texels, which must be inside the image.
  void cells_of(const LaneKeys& x, const LaneKeys& y, const LaneKeys& z, LaneKeys& cells,
                unsigned lanes = warp_size) const;
  [[nodiscard]] Address address_of_cell(std::uint32_t cell) const { return origin_ + (Address{cell} << cell_shift_); }
  [[nodiscard]] unsigned byte_in_cell(std::uint32_t x, std::uint32_t y) const;

  [[nodiscard]] Address address_of(const Texel& texel) const;
  // The inverse. None for padding, and for an address outside the image.
  [[nodiscard]] std::optional<Texel> texel_at(Address address) const;

  [[nodiscard]] std::uint32_t cell_bytes() const { return 1U << cell_shift_; }
  [[nodiscard]] std::uint32_t cell_width() const { return 1U << (width_shift_ - texel_shift_); }  // in texels
  [[nodiscard]] std::uint32_t cell_height() const { return 1U << (cell_shift_ - width_shift_); }
  [[nodiscard]] bool in_square_blocks() const { return square_; }

 private:
  [[nodiscard]] std::uint32_t cell_of(std::uint32_t x, std::uint32_t y, std::uint32_t z) const;
  [[nodiscard]] std::uint32_t sector_in_gob(std::uint32_t column, std::uint32_t row) const;

  Image image_;
  Address origin_ = 0;
  unsigned skew_ = 0;                                            // bytes from the origin to the first texel
  unsigned texel_shift_ = 0, cell_shift_ = 0, width_shift_ = 0;  // bytes of a texel, a cell, and a row of a cell

  // Cells lie row by row, or else in GOBs, which are stacked into blocks, which lie row by row.
  bool square_ = false, tiled_ = false;
  std::uint32_t per_row_ = 0, rows_ = 0;  // of cells, or of blocks
  unsigned gob_shift_ = 0, gob_height_shift_ = 0, stack_shift_ = 0, depth_shift_ = 0;
  enum class Order : std::uint8_t { plain, columns, rotated, rows, tall } order_ = Order::plain;
};

}  // namespace warpcast
