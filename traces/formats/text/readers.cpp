#include "traces/formats/text/readers.hpp"

#include <algorithm>

#include "traces/formats/io/content.hpp"
#include "traces/support/files.hpp"
#include "traces/support/text.hpp"

namespace warpcast {

std::string head_of(const SharedFile& file) {
  constexpr std::size_t head_bytes = std::size_t{256} << 10;
  return plain_text(Content(file).read(head_bytes), file->name());
}

std::string_view take_line(std::string_view& text) {
  std::string_view line;
  while (line.empty() && !text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1);
    line = trimmed(text.substr(0, end + 1));
    text.remove_prefix(end + 1);
  }
  return line;
}

}  // namespace warpcast
