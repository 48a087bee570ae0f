#include "sim/rules/texel_memo.hpp"

#include "sim/rules/texel_banks.hpp"

namespace warpcast {

std::optional<PlacedShape> shape_of(const Access& access, const std::uint32_t* words, const Image& image, Space space,
                                    const ImageLayout& layout) {
  const bool flat = image.dimensions == 1;
  if ((!flat && image.dimensions != 2) || image.layered || image.base % sector_bytes != 0) return std::nullopt;
  const std::uint32_t reach = image.filtered || (access.flags & Access::gathers) != 0 ? 1 : 0;
  if (image.width <= reach || (!flat && image.height <= reach)) return std::nullopt;
  const std::uint32_t columns = image.width - reach, rows = flat ? 1 : image.height - reach;

  static constexpr LaneKeys zeros{};
  const std::uint32_t* x = words + access.first_word;
  const std::uint32_t* y = flat ? zeros.data() : x + warp_size;
  const LaneMask active = access.active;
  std::optional<PlacedShape> placed = PlacedShape{{}, x[lowest_of(active)], y[lowest_of(active)]};
  const std::uint32_t left = placed->x - 0x8000, top = placed->y - 0x8000;
  std::uint32_t unfit = 0;
  LaneKeys offsets;
  for (unsigned n = 0; n < warp_size; ++n) {
    const std::uint32_t counted = 0U - static_cast<std::uint32_t>((active & lane_bits[n]) != 0);
    const std::uint32_t right = x[n] - left, down = y[n] - top;
    unfit |= counted & (static_cast<std::uint32_t>(x[n] >= columns) | static_cast<std::uint32_t>(y[n] >= rows) |
                        (right | down) >> 16);
    offsets[n] = counted & (right | down << 16);
  }
  if (unfit != 0) return std::nullopt;

  std::uint64_t setting = active;
  const auto append = [&](unsigned value, unsigned bits) { setting = setting << bits | value; };
  append(access.flags / Access::gathers % 8, 3);
  append((image.filtered ? 4 : 0) | (flat ? 2 : 0) | (space == Space::surface ? 1 : 0), 3);
  append(lowest_of(image.texel_bytes) % 8, 3);
  append(lowest_of(layout.cell_width()), 3);
  append(lowest_of(layout.cell_height()), 3);
  // The banks of an array repeat every tile across, and every second one down.
  const bool tiled = image.memory == ImageMemory::array && !flat;
  append(tiled ? 1 : 0, 1);
  append(
      placed->x & ((layout.cell_width() - 1) | 3 | (tiled ? (tile_row_bytes - 1) >> lowest_of(image.texel_bytes) : 0)),
      6);
  append(placed->y & ((layout.cell_height() - 1) | (tiled ? 2 * tile_rows - 1 : 0)), 6);
  placed->shape = {setting, offsets};
  return placed;
}

TexelMemo::Entry* TexelMemo::find(const FetchShape& shape) {
  static constexpr LaneKeys weights = [] {
    LaneKeys odd{};
    for (unsigned n = 0; n < warp_size; ++n) odd[n] = (n * n * 0x85EBCA6B + n * 0x9E3779B1) | 1;
    return odd;
  }();
  std::uint32_t sum = 0;
  for (unsigned n = 0; n < warp_size; ++n) sum += shape.offsets[n] * weights[n];
  const std::uint64_t hash = (shape.setting * 0xC2B2AE3D27D4EB4F + sum) * 0x9E3779B97F4A7C15;
  std::unique_ptr<Entry>& entry = entries_[hash >> (64 - index_bits)];
  if (!entry) entry = std::make_unique<Entry>();
  if (entry->hash != hash) {
    entry->hash = hash;
    entry->known = false;
    return nullptr;
  }
  if (!entry->known || entry->shape != shape) {
    entry->known = false;
    entry->shape = shape;
  }
  return entry.get();
}

}  // namespace warpcast
