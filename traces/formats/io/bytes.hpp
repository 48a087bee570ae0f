// Integers in binary formats: little-endian of a fixed size, or seven bits a byte.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpcast {

inline void put_fixed(std::string& out, std::uint64_t value, unsigned bytes) {
  for (unsigned n = 0; n < bytes; ++n) out += static_cast<char>(value >> 8 * n);
}

// Writes at most ten bytes.
inline void put_varint(char*& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
}

inline void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

// Makes small differences of either sign small numbers.
template <class Unsigned>
[[nodiscard]] constexpr Unsigned zigzag(Unsigned difference) {
  return difference << 1 ^ (0 - (difference >> (sizeof(Unsigned) * 8 - 1)));
}

template <class Unsigned>
[[nodiscard]] constexpr Unsigned unzigzag(Unsigned value) {
  return value >> 1 ^ (0 - (value & 1));
}

[[noreturn]] void fail_damaged(const std::string& file, std::uint64_t offset, std::string_view why);

// Reads what came from `offset` of `file`, and throws an InputError that names that place if it makes no sense.
class ByteReader {
 public:
  ByteReader(std::string_view bytes, const std::string& file, std::uint64_t offset)
      : rest_(bytes), file_(&file), offset_(offset) {}

  [[nodiscard]] std::size_t left() const { return rest_.size(); }

  void require(bool holds, std::string_view otherwise) const {
    if (!holds) fail_damaged(*file_, offset_, otherwise);
  }

  std::string_view bytes(std::uint64_t count) {
    require(count <= rest_.size(), "the data ends early");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::uint64_t fixed(unsigned size) {
    const std::string_view taken = bytes(size);
    std::uint64_t value = 0;
    for (unsigned n = 0; n < size; ++n) value |= std::uint64_t{static_cast<unsigned char>(taken[n])} << 8 * n;
    return value;
  }

  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(shift < 64 && !rest_.empty(), "a number has no end");
      const std::uint64_t byte = static_cast<unsigned char>(rest_.front());
      rest_.remove_prefix(1);
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
  }

  std::uint32_t varint32() { return static_cast<std::uint32_t>(varint()); }

  // How many items follow, where each takes a byte or more.
  std::size_t count() {
    const std::uint64_t value = varint();
    require(value <= rest_.size(), "a count is too large");
    return value;
  }

 private:
  std::string_view rest_;
  const std::string* file_;
  std::uint64_t offset_;
};

}  // namespace warpcast
