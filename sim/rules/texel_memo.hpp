// What recent fetches cost, by their shape. Most warps of a kernel make the same shape at different places.
#pragma once

#include <array>
#include <memory>
#include <optional>

#include "sim/rules/image_layout.hpp"

namespace warpcast {

// A fetch from one slice, wholly inside its image, less its place: two with equal shapes have equal counts.
struct FetchShape {
  std::uint64_t setting = 0;  // active lanes, sampling, cell size and the first lane's place in its cell
  LaneKeys offsets{};         // from the first lane, x and y in 16 bits each

  bool operator==(const FetchShape&) const = default;
};

struct PlacedShape {
  FetchShape shape;
  std::uint32_t x = 0, y = 0;  // the first lane's
};

// None if the fetch has no such shape.
[[nodiscard]] std::optional<PlacedShape> shape_of(const Access& access, const std::uint32_t* words, const Image& image,
                                                  Space space, const ImageLayout& layout);

class TexelMemo {
 public:
  struct Entry {
    std::uint64_t hash = 0;
    bool known = false;
    FetchShape shape;
    FootprintCounts counts;
    unsigned cell_count = 0;
    LaneKeys x{}, y{};  // of a texel in each cell, from the first lane's
  };

  // The shape's entry, which the caller fills unless it is `known`. Null at the first sight of a shape, so that
  // fetches which never repeat pay for no filling.
  [[nodiscard]] Entry* find(const FetchShape& shape);

 private:
  static constexpr unsigned index_bits = 10;
  std::array<std::unique_ptr<Entry>, 1U << index_bits> entries_;
};

}  // namespace warpcast
