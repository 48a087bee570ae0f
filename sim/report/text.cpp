#include "sim/report/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

constexpr std::size_t least_page_width = 60;
thread_local std::size_t current_page_width = full_page_width;

// A mark is this byte, which UTF-8 never uses, and then the style.
constexpr char mark = '\xFF';
constexpr StyleCodes escapes = {"\x1b[0m", "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[33m", "\x1b[32m", "\x1b[36m"};
constexpr std::string_view replacement = "\xEF\xBF\xBD";

struct Glyph {
  enum class Kind : std::uint8_t { visible, style, control };
  Kind kind = Kind::control;
  std::size_t bytes = 1, width = 1;
};

bool is_control(char32_t code) {
  const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || reorders;
}

std::size_t width_of(char32_t code) {
  if (code >= 0x300 && code < 0x370) return 0;  // combining accents
  const bool wide = (code >= 0x2E80 && code <= 0xD7A3) || (code >= 0xFF01 && code <= 0xFF60) || code >= 0x1F300;
  return wide ? 2 : 1;
}

Glyph first_glyph(std::string_view text) {
  if (text[0] == mark && text.size() > 1 && text[1] >= 1 && static_cast<std::size_t>(text[1]) <= escapes.size())
    return {Glyph::Kind::style, 2, 0};
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t bytes = lead < 0x80 ? 1 : lead < 0xC0 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF8 ? 4 : 0;
  if (bytes == 0 || bytes > text.size()) return {};
  char32_t code = bytes == 1 ? lead : lead & (0x7FU >> bytes);
  for (const char next : text.substr(1, bytes - 1)) {
    if ((next & 0xC0) != 0x80) return {};
    code = code << 6 | static_cast<char32_t>(next & 0x3F);
  }
  constexpr std::array<char32_t, 5> least = {0, 0, 0x80, 0x800, 0x10000};
  if (code < least[bytes] || code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) return {};
  if (is_control(code)) return {Glyph::Kind::control, bytes, 1};
  return {Glyph::Kind::visible, bytes, width_of(code)};
}

template <class Visit>
void for_each_glyph(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    visit(glyph, text.substr(0, glyph.bytes));
    text.remove_prefix(glyph.bytes);
  }
}

std::string_view stand_in(std::string_view control) {
  return control == "\t" || control == "\n" || control == "\r" ? " " : replacement;
}

}  // namespace

std::string styled(Style style, std::string_view text) {
  return std::string{mark, static_cast<char>(style)}.append(text).append({mark, static_cast<char>(Style::plain)});
}

std::string heading(std::string_view title) { return "\n" + styled(Style::bold, one_line(title)) + "\n"; }

std::string for_terminal(std::string_view text, bool colour) {
  return with_styles(text, colour ? escapes : StyleCodes{});
}

std::string with_styles(std::string_view text, const StyleCodes& codes) {
  std::string result;
  for_each_glyph(text, [&](const Glyph& glyph, std::string_view bytes) {
    if (glyph.kind == Glyph::Kind::style)
      result += codes[static_cast<std::size_t>(bytes[1] - 1)];
    else
      result += glyph.kind == Glyph::Kind::visible || bytes == "\n" ? bytes : stand_in(bytes);
  });
  return result;
}

std::string one_line(std::string_view text) {
  std::string result;
  for_each_glyph(text, [&](const Glyph& glyph, std::string_view bytes) {
    result += glyph.kind == Glyph::Kind::control ? stand_in(bytes) : bytes;
  });
  return result;
}

std::size_t display_width(std::string_view line) {
  std::size_t width = 0;
  for_each_glyph(line, [&](const Glyph& glyph, std::string_view) { width += glyph.width; });
  return width;
}

std::string padded(std::string_view line, std::size_t width) {
  return std::string(line).append(width - std::min(width, display_width(line)), ' ');
}

std::string shortened(std::string_view line, std::size_t width) {
  if (display_width(line) <= width) return std::string(line);
  std::string result;
  std::size_t used = 0;
  for_each_glyph(line, [&](const Glyph& glyph, std::string_view bytes) {
    used += glyph.width;
    if (used < width || glyph.kind == Glyph::Kind::style) result += bytes;
  });
  return result + "…";
}

std::vector<std::string> lines_of(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    lines.emplace_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), lines.back().size() + 1));
  }
  return lines;
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

PageWidth::PageWidth(std::size_t columns)
    : before_(std::exchange(current_page_width, std::clamp(columns, least_page_width, full_page_width))) {}

PageWidth::~PageWidth() { current_page_width = before_; }

std::size_t page_width() { return current_page_width; }

std::string laid_out(std::size_t columns, bool colour, const std::function<std::string()>& write) {
  const PageWidth width(columns);
  return for_terminal(write(), colour);
}

std::string wrapped(std::string_view lead, std::string_view text, std::size_t width) {
  const std::string words = one_line(text);
  const std::size_t indent = display_width(lead);
  std::string result(lead);
  std::size_t column = indent;
  for (std::size_t start = words.find_first_not_of(' '); start != std::string::npos;) {
    // A command in backquotes stays on one line, so that it can be copied.
    const std::size_t closing = words[start] == '`' ? words.find('`', start + 1) : std::string::npos;
    const std::size_t end = words.find(' ', closing == std::string::npos ? start : closing);
    const std::string_view word = std::string_view(words).substr(start, end - start);
    if (column > indent) {
      const bool fits = column + 1 + display_width(word) <= width;
      result += fits ? " " : "\n" + std::string(indent, ' ');
      column = fits ? column + 1 : indent;
    }
    result += word;
    column += display_width(word);
    start = words.find_first_not_of(' ', end);
  }
  return result + '\n';
}

std::string format_count(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3;) digits.insert(end -= 3, 1, ',');
  return digits;
}

std::string format_number(double number) {
  const double size = std::round(std::abs(number));
  if (size >= 1000 && size < 0x1p63) return (number < 0 ? "-" : "") + format_count(static_cast<std::uint64_t>(size));
  return text_of("{:.3g}", number);
}

std::string format_time(double microseconds) {
  const double scale = microseconds < 999.5 ? 1 : microseconds < 999.5e3 ? 1e3 : 1e6;
  const double value = microseconds / scale;
  const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  return text_of("{:.{}f} {}", value, decimals, scale == 1 ? "µs" : scale == 1e3 ? "ms" : "s");
}

std::string format_share(std::optional<double> share) { return share ? text_of("{:.0f}%", *share * 100) : "-"; }

std::string format_change(std::optional<double> percent) { return percent ? text_of("{:+.1f}%", *percent) : "-"; }

std::string counted(std::uint64_t count, std::string_view noun) {
  return text_of("{} {}{}", format_count(count), noun,
                 count == 1                                    ? ""
                 : noun.ends_with('s') || noun.ends_with("ch") ? "es"
                                                               : "s");
}

std::string text_bar(double share, std::size_t width) {
  const double bounded = share > 0 ? std::min(share, 1.0) : 0;
  const auto filled = static_cast<std::size_t>(std::lround(bounded * static_cast<double>(width)));
  return repeated("█", filled) + repeated("·", width - filled);
}

}  // namespace warpcast::report
