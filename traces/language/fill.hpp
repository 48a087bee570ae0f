// What a buffer holds at first. Any stretch can be made alone, so nothing is made before it is touched.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "traces/language/element.hpp"
#include "traces/language/syntax.hpp"

namespace warpcast::launch {

// A fill as written, after the `=`.
struct FillSyntax {
  enum class Kind : std::uint8_t { none, iota, random, fill, uniform, permutation, expr, list, file };

  Kind kind = Kind::none;
  std::vector<Node> operands;
  std::string path;
  Place place;
};

[[nodiscard]] FillSyntax parse_fill(Cursor& cursor);

// Scalar i draws the random number mix(first + i * stride).
struct RandomStream {
  std::uint64_t first = 0, stride = 1;

  [[nodiscard]] static RandomStream of_argument(std::uint64_t number) { return {number << 40}; }
  [[nodiscard]] std::uint64_t draw(std::uint64_t index) const {
    std::uint64_t z = first + index * stride + 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
  }
};

struct FillTarget {
  ScalarType type = ScalarType::u8;
  std::uint64_t scalars = 0;
  RandomStream stream;
  std::filesystem::path folder;  // that paths are relative to
};

// Writes `count` whole items, from item `first` on.
using Generator = std::function<void(std::uint64_t first, std::size_t count, std::byte* out)>;
using Contents = std::function<void(std::uint64_t offset, std::span<std::byte> out)>;

// Its items are scalars. Empty for Kind::none.
[[nodiscard]] Generator make_generator(const FillSyntax& fill, const FillTarget& target, const Scope& scope,
                                       std::vector<std::string>& notes);

// Stretches of bytes from items of this size. Empty if the generator is.
[[nodiscard]] Contents contents_of(Generator generator, std::size_t item_bytes);
[[nodiscard]] Contents contents_of(std::vector<std::byte> bytes);
// The same rows, `pitch` apart with zeros between.
[[nodiscard]] Contents with_pitch(Contents packed, std::uint64_t row_bytes, std::uint64_t pitch);

}  // namespace warpcast::launch
