// Text too long to hold, line by line and word by word, with no allocation for either.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "traces/formats/io/content.hpp"
#include "traces/support/error.hpp"

namespace warpcast {

// Drops a byte-order mark, and takes LF, CRLF or CR for a line end.
class LineReader {
 public:
  explicit LineReader(const std::shared_ptr<const RawFile>& file) : name_(file->name()), content_(file) {}

  // The line stays valid until the next call. It may end in blanks.
  bool next(std::string_view& line) {
    if (at_ == whole_lines_end_ && !refill()) return false;
    const char* start = buffer_.data() + at_;
    const char* end = static_cast<const char*>(std::memchr(start, '\n', whole_lines_end_ - at_));
    line = {start, static_cast<std::size_t>(end - start)};
    at_ += line.size() + 1;
    ++number_;
    return true;
  }

  [[nodiscard]] Place place() const { return {name_, number_}; }
  // Whether the file ends inside the line just read.
  [[nodiscard]] bool line_is_open() const { return last_is_open_ && at_ == whole_lines_end_; }

 private:
  bool refill();
  void read_more();

  std::string name_, buffer_;
  Content content_;
  std::size_t at_ = 0, whole_lines_end_ = 0, filled_ = 0;
  std::uint64_t number_ = 0;
  bool ended_ = false, last_is_open_ = false;
};

// What is wrong with one line. Whoever knows the place turns it into an InputError.
struct BadLine {
  std::string cause, remedy = "the trace is damaged or cut off here: copy or record it again";
};

// Shortened and made printable, in quotes.
[[nodiscard]] std::string quoted_word(std::string_view word);

// The words of one line. `what` names a word for the BadLine that is thrown when it is missing or malformed.
class Words {
 public:
  explicit Words(std::string_view line) : at_(line.data()), end_(line.data() + line.size()) { skip_blanks(); }

  [[nodiscard]] bool empty() const { return at_ == end_; }
  [[nodiscard]] std::string_view rest() const { return {at_, static_cast<std::size_t>(end_ - at_)}; }

  // Takes `text` if it comes next, as whole words.
  bool take(std::string_view text) {
    if (!rest().starts_with(text) || !ends_word(at_ + text.size())) return false;
    at_ += text.size();
    skip_blanks();
    return true;
  }

  std::string_view word(const char* what) {
    if (empty()) fail(what);
    const char* start = at_;
    while (!ends_word(at_)) ++at_;
    const std::string_view text(start, static_cast<std::size_t>(at_ - start));
    skip_blanks();
    return text;
  }

  // With or without 0x.
  std::uint64_t hex(const char* what) {
    const char* first = end_ - at_ > 2 && at_[0] == '0' && (at_[1] | 0x20) == 'x' ? at_ + 2 : at_;
    const char* at = first;
    std::uint64_t value = 0;
    for (unsigned digit = 0; at != end_ && (digit = hex_digits[static_cast<unsigned char>(*at)]) < 16; ++at)
      value = value << 4 | digit;
    close_number(first, at, 16, what);
    return value;
  }

  // A negative number comes back in two's complement.
  std::uint64_t signed_decimal(const char* what) {
    const bool negative = !empty() && *at_ == '-';
    const char* first = at_ + (negative ? 1 : 0);
    const char* at = first;
    std::uint64_t value = 0;
    for (; at != end_ && *at >= '0' && *at <= '9'; ++at) value = value * 10 + static_cast<unsigned>(*at - '0');
    close_number(first, at, 20, what);
    return negative ? 0 - value : value;
  }

  std::uint64_t decimal(const char* what, std::uint64_t most = INT64_MAX) {
    const char* start = at_;
    const std::uint64_t value = signed_decimal(what);
    if (value > most) {
      at_ = start;
      fail(what);
    }
    return value;
  }

 private:
  static constexpr std::array<std::uint8_t, 256> hex_digits = [] {
    std::array<std::uint8_t, 256> digits{};
    for (std::uint8_t& digit : digits) digit = 16;
    for (std::uint8_t n = 0; n < 16; ++n) {
      digits[static_cast<unsigned char>("0123456789abcdef"[n])] = n;
      digits[static_cast<unsigned char>("0123456789ABCDEF"[n])] = n;
    }
    return digits;
  }();

  [[nodiscard]] bool ends_word(const char* at) const { return at == end_ || *at == ' ' || *at == '\t'; }

  void skip_blanks() {
    while (at_ != end_ && (*at_ == ' ' || *at_ == '\t')) ++at_;
  }

  void close_number(const char* first, const char* end, std::ptrdiff_t most_digits, const char* what) {
    if (end == first || end - first > most_digits || !ends_word(end)) fail(what);
    at_ = end;
    skip_blanks();
  }

  [[noreturn]] void fail(const char* what) const;

  const char* at_;
  const char* end_;
};

// "1,2,3" or "(1, 2, 3)".
[[nodiscard]] std::array<std::uint32_t, 3> parse_triple(std::string_view text, const char* what);

}  // namespace warpcast
