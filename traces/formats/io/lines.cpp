#include "traces/formats/io/lines.hpp"

#include <algorithm>

#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::size_t read_bytes = std::size_t{1} << 17;
constexpr std::size_t most_line_bytes = std::size_t{16} << 20;

}  // namespace

void LineReader::read_more() {
  if (filled_ > most_line_bytes)
    throw InputError{{name_, number_ + 1}, "the line is longer than 16 MiB", "check that this file is a trace"};
  const bool first = buffer_.empty();
  const std::size_t count = std::max(read_bytes, filled_);
  if (buffer_.size() <= filled_ + count) buffer_.resize(filled_ + count + 1);
  const std::size_t got = content_.read(buffer_.data() + filled_, count);
  filled_ += got;
  ended_ = got < count;
  if (first && got >= 3 && static_cast<unsigned char>(buffer_[0]) >= 0x80 &&
      plain_text(buffer_.substr(0, 3), name_).empty())
    buffer_.replace(0, 3, "   ");
  // A CR at the very end waits for the next byte.
  const std::string_view text(buffer_.data(), filled_);
  for (std::size_t at = text.find('\r'); at < filled_ - (ended_ ? 0 : 1); at = text.find('\r', at + 1))
    buffer_[at] = at + 1 < filled_ && buffer_[at + 1] == '\n' ? ' ' : '\n';
}

bool LineReader::refill() {
  if (ended_) return false;
  std::memmove(buffer_.data(), buffer_.data() + at_, filled_ - at_);
  filled_ -= at_;
  at_ = whole_lines_end_ = 0;
  while (whole_lines_end_ == 0 && !ended_) {
    read_more();
    whole_lines_end_ = std::string_view(buffer_.data(), filled_).rfind('\n') + 1;
  }
  if (ended_ && whole_lines_end_ != filled_) {
    last_is_open_ = true;
    buffer_[filled_++] = '\n';
    whole_lines_end_ = filled_;
  }
  return whole_lines_end_ != 0;
}

std::string quoted_word(std::string_view word) {
  constexpr std::size_t most = 40;
  std::string text(trimmed(word).substr(0, most));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return text_of("'{}{}'", text, trimmed(word).size() > most ? "..." : "");
}

void Words::fail(const char* what) const {
  if (empty()) throw BadLine{text_of("the line ends where {} should be", what)};
  throw BadLine{text_of("expected {}, found {}", what, quoted_word(rest().substr(0, rest().find_first_of(" \t"))))};
}

std::array<std::uint32_t, 3> parse_triple(std::string_view text, const char* what) {
  std::string_view rest = trimmed(text);
  if (rest.size() >= 2 && rest.starts_with('(') && rest.ends_with(')')) rest = rest.substr(1, rest.size() - 2);
  std::array<std::uint32_t, 3> values{};
  for (std::uint32_t& value : values) {
    const std::size_t end = &value == &values.back() ? rest.size() : rest.find(',');
    if (end == std::string_view::npos)
      throw BadLine{text_of("expected {} as x,y,z, found {}", what, quoted_word(text))};
    Words words(rest.substr(0, end));
    value = static_cast<std::uint32_t>(words.decimal(what, INT32_MAX));
    if (!words.empty()) throw BadLine{text_of("unexpected {} in {}", quoted_word(words.rest()), what)};
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return values;
}

}  // namespace warpcast
