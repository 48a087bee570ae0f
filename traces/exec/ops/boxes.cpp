#include "traces/exec/ops/boxes.hpp"

#include <algorithm>

namespace warpcast::exec {
namespace {

// The innermost dimension of an interleaved array counts groups of channels, and a box takes one place along the
// dimension that counts those. Only such an array heeds its innermost step.
Wide unit_bytes(const TensorMap& map) { return map.interleave != 0 ? map.interleave : map.element_bytes(); }
Wide side_of(const TensorMap& map, unsigned n) { return map.interleave != 0 && n + 2 == map.rank ? 1 : map.box[n]; }
Wide step_of(const TensorMap& map, unsigned n) { return n == 0 && map.interleave == 0 ? 1 : map.steps[n]; }
Wide taken_along(const TensorMap& map, unsigned n) { return (side_of(map, n) + step_of(map, n) - 1) / step_of(map, n); }
Wide bytes_a_row(const TensorMap& map) { return taken_along(map, 0) * unit_bytes(map); }
Wide pitch_of(const TensorMap& map) {
  return map.interleave != 0 ? bytes_a_row(map) : std::max<Wide>(bytes_a_row(map), map.swizzle);
}

void add_row(const TensorMap& map, Address start, std::int64_t x, Word offset, Box& box) {
  const auto unit = static_cast<std::int64_t>(unit_bytes(map)), size = static_cast<std::int64_t>(map.sizes[0]),
             step = static_cast<std::int64_t>(step_of(map, 0));
  const auto add = [&](std::int64_t first, std::int64_t end) {
    if (first < end)
      box.rows.push_back({start + static_cast<Address>(first * unit),
                          offset + static_cast<Word>((first - x) / step * unit),
                          static_cast<Word>((end - first) * unit)});
  };
  const std::int64_t end = std::min(x + static_cast<std::int64_t>(map.box[0]), size);
  if (step == 1) return add(std::max<std::int64_t>(x, 0), end);
  for (std::int64_t at = x; at < end; at += step)
    if (at >= 0) add(at, at + 1);
}

}  // namespace

Wide extent_of_boxes(const TensorMap& map) {
  Wide bytes = pitch_of(map);
  for (unsigned n = 1; n < map.rank; ++n) bytes *= taken_along(map, n);
  return bytes;
}

void cut_box(const TensorMap& map, std::span<const std::int64_t> corner, Box& box) {
  box.rows.clear();
  box.row_bytes = static_cast<Word>(bytes_a_row(map));
  box.pitch = static_cast<Word>(pitch_of(map));
  box.count = static_cast<Word>(extent_of_boxes(map) / box.pitch);
  box.swizzle = map.swizzle;
  std::array<Wide, TensorMap::most_rank> along{};
  for (Word row = 0; row < box.count; ++row) {
    Address start = map.address;
    bool within = true;
    for (unsigned n = 1; n < map.rank; ++n) {
      const Wide at = static_cast<Wide>(corner[n]) + along[n];
      within &= at < map.sizes[n];
      start += at * map.strides[n - 1];
    }
    if (within) add_row(map, start, corner[0], row * box.pitch, box);
    for (unsigned n = 1; n < map.rank && (along[n] += map.steps[n]) >= side_of(map, n); ++n) along[n] = 0;
  }
}

}  // namespace warpcast::exec
