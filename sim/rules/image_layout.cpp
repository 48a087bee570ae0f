#include "sim/rules/image_layout.hpp"

#include <algorithm>

namespace warpcast {
namespace {

constexpr unsigned sector_shift = 5, gob_width_shift = 6;

std::uint32_t units(std::uint64_t size, unsigned shift) {
  return static_cast<std::uint32_t>(std::max<std::uint64_t>((size + (std::uint64_t{1} << shift) - 1) >> shift, 1));
}
unsigned shift_for(std::uint32_t count) { return static_cast<unsigned>(std::bit_width(std::max(count, 1U) - 1)); }
std::uint32_t low_bits(std::uint32_t value, unsigned bits) { return value & ((1U << bits) - 1); }

}  // namespace

ImageLayout::ImageLayout(const Image& image, const TextureLayoutSpec& spec)
    : image_(image),
      origin_(image.base / sector_bytes * sector_bytes),
      skew_(image.base % sector_bytes),
      texel_shift_(std::min(shift_for(image.texel_bytes), 4U)),
      cell_shift_(sector_shift),
      width_shift_(sector_shift) {
  const std::uint64_t row_bytes = std::uint64_t{image.width} << texel_shift_;
  if (image.memory != ImageMemory::array || image.dimensions == 1) {
    per_row_ = units(image.memory == ImageMemory::pitched ? std::max(image.pitch, row_bytes) : row_bytes, sector_shift);
    rows_ = std::max(image.height, 1U);
    return;
  }
  skew_ = 0;
  if (spec.block_side != 0) {
    const unsigned side_shift = lowest_of(spec.block_side);
    square_ = true;
    width_shift_ = side_shift + texel_shift_;
    cell_shift_ = width_shift_ + side_shift;
    per_row_ = units(image.width, side_shift);
    rows_ = units(image.height, side_shift);
    return;
  }
  tiled_ = true;
  switch (spec.tiling) {
    case Tiling::rows: order_ = Order::plain; break;
    case Tiling::rotated_sectors: order_ = Order::rotated; break;
    case Tiling::stacked_sectors: order_ = Order::columns; break;
    case Tiling::tall_byte_sectors:
      order_ = texel_shift_ == 0 ? Order::tall : texel_shift_ == 1 ? Order::rows : Order::columns;
  }
  width_shift_ = order_ == Order::plain ? 5 : order_ == Order::tall ? 3 : 4;
  gob_height_shift_ = order_ == Order::plain ? 2 : 3;
  gob_shift_ = gob_width_shift + gob_height_shift_ - sector_shift;
  // The driver's choice of block is unpublished: the tallest that the image fills, and for a volume a deeper one.
  const bool volume = image.dimensions == 3 && !image.layered;
  stack_shift_ =
      std::min({shift_for(units(image.height, gob_height_shift_)), lowest_of(spec.gobs_per_block), volume ? 1U : 5U});
  depth_shift_ = volume ? std::min(shift_for(image.depth), 4U) : 0;
  per_row_ = units(row_bytes, gob_width_shift);
  rows_ = units(image.height, gob_height_shift_ + stack_shift_);
}

// `column` is in bytes. Only the bits that lie within a GOB matter.
inline std::uint32_t ImageLayout::sector_in_gob(std::uint32_t column, std::uint32_t row) const {
  const std::uint32_t line = (column >> 2 & 8) | (row & 4), right = column >> 4 & 1, lower = row >> 1 & 1;
  switch (order_) {
    case Order::plain: return (row & 3) << 1 | (column >> 5 & 1);
    case Order::columns: return line | right << 1 | lower;
    case Order::rotated: return line | right << 1 | (1 ^ right ^ lower);
    case Order::rows: return line | lower << 1 | right;
    default: return (column >> 2 & 14) | (row >> 2 & 1);
  }
}

inline std::uint32_t ImageLayout::cell_of(std::uint32_t x, std::uint32_t y, std::uint32_t z) const {
  const std::uint32_t column = (x << texel_shift_) + skew_;
  if (!tiled_) return (z * rows_ + (y >> (cell_shift_ - width_shift_))) * per_row_ + (column >> width_shift_);
  const std::uint32_t gob_row = y >> gob_height_shift_;
  const std::uint32_t block =
      ((z >> depth_shift_) * rows_ + (gob_row >> stack_shift_)) * per_row_ + (column >> gob_width_shift);
  const std::uint32_t gob =
      (block << depth_shift_ | low_bits(z, depth_shift_)) << stack_shift_ | low_bits(gob_row, stack_shift_);
  return gob << gob_shift_ | sector_in_gob(column, y);
}

void ImageLayout::cells_of(const LaneKeys& x, const LaneKeys& y, const LaneKeys& z, LaneKeys& cells,
                           unsigned lanes) const {
  // Local copies cannot alias, and with the choices fixed outside it the loop is vectorised.
  ImageLayout layout = *this;
  LaneKeys result{};
  const auto fill = [&](bool tiled, Order order) __attribute__((always_inline)) {
    layout.tiled_ = tiled;
    layout.order_ = order;
    for (unsigned n = 0; n < std::min((lanes + 3) / 4 * 4, warp_size); ++n)
      result[n] = layout.cell_of(x[n], y[n], z[n]);
  };
  if (!tiled_) {
    fill(false, Order::plain);
  } else if (order_ == Order::columns) {
    fill(true, Order::columns);
  } else {
    fill(true, order_);
  }
  cells = result;
}

unsigned ImageLayout::byte_in_cell(std::uint32_t x, std::uint32_t y) const {
  return low_bits(y, cell_shift_ - width_shift_) << width_shift_ | low_bits((x << texel_shift_) + skew_, width_shift_);
}

Address ImageLayout::address_of(const Texel& texel) const {
  return address_of_cell(cell_of(texel.x, texel.y, texel.z)) + byte_in_cell(texel.x, texel.y);
}

std::optional<Texel> ImageLayout::texel_at(Address address) const {
  if (address < origin_ + skew_ || (address - origin_) >> cell_shift_ > idle_key) return std::nullopt;
  const auto cell = static_cast<std::uint32_t>((address - origin_) >> cell_shift_);
  const std::uint32_t byte = low_bits(static_cast<std::uint32_t>(address - origin_), cell_shift_);
  std::uint32_t column = low_bits(byte, width_shift_), y = byte >> width_shift_, z = 0;
  if (tiled_) {
    const std::uint32_t gob = cell >> gob_shift_, block = gob >> (stack_shift_ + depth_shift_);
    for (unsigned i = 0; i < 1U << gob_shift_; ++i) {
      const std::uint32_t left = low_bits(i << width_shift_, gob_width_shift);
      const std::uint32_t top = (i << width_shift_ >> gob_width_shift) * cell_height();
      if (sector_in_gob(left, top) == low_bits(cell, gob_shift_)) column += left, y += top;
    }
    column += block % per_row_ << gob_width_shift;
    y += (block / per_row_ % rows_ << stack_shift_ | low_bits(gob, stack_shift_)) << gob_height_shift_;
    z = block / per_row_ / rows_ << depth_shift_ | low_bits(gob >> stack_shift_, depth_shift_);
  } else {
    const bool one_row = image_.dimensions == 1;
    column += (one_row ? cell : cell % per_row_) << width_shift_;
    y += one_row ? 0 : cell / per_row_ % rows_ * cell_height();
    z = one_row ? 0 : cell / per_row_ / rows_;
  }
  const Texel texel{(column - skew_) >> texel_shift_, y, z};
  if (texel.x >= image_.width || texel.y >= image_.height || texel.z >= image_.depth) return std::nullopt;
  return texel;
}

}  // namespace warpcast
