// Where an array's elements lie in memory: what `layout` and --place choose.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "traces/language/fill.hpp"
#include "traces/sketch/integers.hpp"

namespace warpcast::sketch {

[[nodiscard]] const std::vector<std::string>& arrangement_names();

class Arrangement {
 public:
  using Sizes = std::vector<std::uint64_t>;

  Arrangement() = default;  // row by row
  // `choice` reads rows, order(1, 0), tiled(8, 8), morton or morton(1, 2). Throws InputError.
  Arrangement(const launch::Node& choice, Sizes sizes, const Scope& scope);

  [[nodiscard]] bool is_rows() const { return digits_.empty(); }

  // None of the rest is for rows.
  [[nodiscard]] std::uint64_t items() const { return items_; }  // with the padding
  // Each index is taken to lie within its own size.
  [[nodiscard]] Sum position(const std::vector<Sum>& indices, Integers& integers) const;
  // Moves each element of contents that are given row by row to its position.
  [[nodiscard]] launch::Contents rearranged(launch::Contents rows, std::size_t item_bytes) const;

  bool operator==(const Arrangement&) const = default;

 private:
  // A part of an index, index / unit % count, whose steps are `stride` elements apart.
  struct Digit {
    std::size_t axis = 0;
    std::uint64_t unit = 1, count = 1, stride = 1;
    unsigned spacing = 1;  // of its bits, where those of other digits lie between them

    bool operator==(const Digit&) const = default;
  };

  // Each of these goes outside the digits that are there.
  void add_digit(std::size_t axis, std::uint64_t unit, std::uint64_t count);
  void add_tiles(const Sizes& tile);
  void add_interleaved(std::vector<std::size_t> axes);
  [[nodiscard]] Sum value_of(const Digit& digit, const Sum& index, Integers& integers) const;

  Sizes sizes_;
  std::vector<Digit> digits_;
  std::uint64_t items_ = 1;
};

}  // namespace warpcast::sketch
