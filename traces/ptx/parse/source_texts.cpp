#include "traces/ptx/parse/source_texts.hpp"

#include <algorithm>

#include "traces/support/text.hpp"

namespace warpcast::ptx {

std::string SourceTexts::line_of(const std::string& text, std::size_t line) {
  constexpr std::size_t most_bytes = 400;
  std::vector<std::size_t>& starts = line_starts_[&text];
  if (starts.empty()) {
    starts.push_back(0);
    for (std::size_t end = text.find('\n'); end != std::string::npos; end = text.find('\n', end + 1))
      starts.push_back(end + 1);
    starts.push_back(text.size() + 1);
  }
  if (line == 0 || line >= starts.size()) return {};
  const std::string_view whole =
      trimmed(std::string_view(text).substr(starts[line - 1], starts[line] - starts[line - 1] - 1));
  std::size_t length = std::min(whole.size(), most_bytes);
  while (length > 0 && length < whole.size() && (whole[length] & 0xC0) == 0x80) --length;  // keeps UTF-8 whole
  return std::string(whole.substr(0, length));
}

}  // namespace warpcast::ptx
