// Addresses and amounts of data, as the memory system's units pass them to each other.
#pragma once

#include <bit>
#include <compare>
#include <cstdint>

namespace warpcast {

inline constexpr unsigned sector_bytes = 32, line_bytes = 128, sectors_per_line = line_bytes / sector_bytes;

// An address over line_bytes.
enum class LineId : std::uint64_t {};

[[nodiscard]] constexpr std::uint64_t number_of(LineId line) { return static_cast<std::uint64_t>(line); }
[[nodiscard]] constexpr LineId line_at(std::uint64_t address) { return LineId{address / line_bytes}; }
[[nodiscard]] constexpr std::uint64_t address_of(LineId line) { return number_of(line) * line_bytes; }
// `lines` wraps round, so it can lead down as well as up.
[[nodiscard]] constexpr LineId operator+(LineId line, std::uint64_t lines) { return LineId{number_of(line) + lines}; }

// Local frames lie above every global address.
inline constexpr LineId first_local_line{std::uint64_t{1} << 41};

// An amount of data. Past the first-level caches it moves in whole sectors.
class Bytes {
 public:
  constexpr Bytes() = default;
  [[nodiscard]] static constexpr Bytes of_sectors(std::uint64_t sectors) { return Bytes(sectors * sector_bytes); }

  [[nodiscard]] constexpr std::uint64_t count() const { return count_; }
  [[nodiscard]] constexpr std::uint64_t sectors() const { return count_ / sector_bytes; }
  constexpr auto operator<=>(const Bytes&) const = default;

  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
  friend constexpr Bytes operator+(Bytes a, Bytes b) { return Bytes(a.count_ + b.count_); }
  friend constexpr Bytes operator*(Bytes bytes, unsigned times) { return Bytes(bytes.count_ * times); }

 private:
  explicit constexpr Bytes(std::uint64_t count) : count_(count) {}

  std::uint64_t count_ = 0;
};

// Some of a line's sectors.
class Sectors {
 public:
  constexpr Sectors() = default;
  explicit constexpr Sectors(unsigned mask) : mask_(static_cast<std::uint8_t>(mask)) {}
  // Those that `words`, with a bit for each 4 bytes of the line, covers whole.
  [[nodiscard]] static constexpr Sectors filled_by(std::uint32_t words) {
    words &= words >> 4;
    words &= words >> 2;
    words &= words >> 1;
    return Sectors((words & 0x01010101) * 0x01020408 >> 24 & 15);
  }

  [[nodiscard]] constexpr unsigned mask() const { return mask_; }
  [[nodiscard]] constexpr bool any() const { return mask_ != 0; }
  [[nodiscard]] constexpr unsigned count() const { return 0x4332322132212110ULL >> (4 * mask_) & 7; }
  [[nodiscard]] constexpr Bytes bytes() const { return Bytes::of_sectors(count()); }
  [[nodiscard]] constexpr std::uint32_t words() const { return (mask_ * 0x00204081U & 0x01010101) * 0xFF; }
  // With the other sector of each aligned 64 bytes.
  [[nodiscard]] constexpr Sectors in_pairs() const { return Sectors(((mask_ | mask_ >> 1) & 5U) * 3); }
  [[nodiscard]] constexpr Sectors without(Sectors other) const { return Sectors(mask_ & ~other.mask_); }

  constexpr bool operator==(const Sectors&) const = default;
  constexpr Sectors& operator|=(Sectors other) { return *this = Sectors(mask_ | other.mask_); }
  friend constexpr Sectors operator&(Sectors a, Sectors b) { return Sectors(a.mask_ & b.mask_); }

 private:
  std::uint8_t mask_ = 0;
};

inline constexpr Sectors whole_line{15};

// Takes a request to the same place in another block's part of an array. A part that fits one sector may also lie
// elsewhere in its line.
class Shift {
 public:
  constexpr Shift() = default;
  constexpr Shift(std::uint64_t from, std::uint64_t to)
      : packed_((to / line_bytes - from / line_bytes) << 7 | ((to / sector_bytes - from / sector_bytes) & 3) << 5 |
                ((to / 4 - from / 4) & 31)) {}

  [[nodiscard]] constexpr LineId of(LineId line) const {
    return line + static_cast<std::uint64_t>(static_cast<std::int64_t>(packed_) >> 7);
  }
  [[nodiscard]] constexpr Sectors of(Sectors sectors) const {
    return Sectors((sectors.mask() * 0x11 << (packed_ >> 5 & 3)) >> 4 & 15);
  }
  [[nodiscard]] constexpr std::uint32_t of_words(std::uint32_t words) const {
    return std::rotl(words, static_cast<int>(packed_ & 31));
  }

 private:
  std::uint64_t packed_ = 0;
};

}  // namespace warpcast
