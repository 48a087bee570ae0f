// Text for a terminal: styles, widths, wrapping, and numbers as people read them.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast::report {

enum class Style : std::uint8_t { plain = 1, bold, faint, bad, warning, good, accent };

// Marks the text. Marks take no width, and for_terminal() turns them into colour or drops them.
[[nodiscard]] std::string styled(Style style, std::string_view text);
[[nodiscard]] std::string heading(std::string_view title);  // after a blank line

// What stands for each style, in their order.
using StyleCodes = std::array<std::string_view, 7>;

// Both give valid UTF-8 with no control characters but line ends, so that users' text cannot drive a terminal.
[[nodiscard]] std::string with_styles(std::string_view text, const StyleCodes& codes);
[[nodiscard]] std::string for_terminal(std::string_view text, bool colour = false);

// The same on one line, with its marks kept.
[[nodiscard]] std::string one_line(std::string_view text);

[[nodiscard]] std::size_t display_width(std::string_view line);
[[nodiscard]] std::string padded(std::string_view line, std::size_t width);
[[nodiscard]] std::string shortened(std::string_view line, std::size_t width);
[[nodiscard]] std::vector<std::string> lines_of(std::string_view text);
[[nodiscard]] std::string repeated(std::string_view text, std::size_t times);

inline constexpr std::size_t full_page_width = 110;

// While it lives, this thread's text is laid out for a narrower terminal.
class PageWidth {
 public:
  explicit PageWidth(std::size_t columns);
  PageWidth(const PageWidth&) = delete;
  PageWidth& operator=(const PageWidth&) = delete;
  ~PageWidth();

 private:
  std::size_t before_;
};

[[nodiscard]] std::size_t page_width();

// What `write` gives on a page so wide, ready to print.
[[nodiscard]] std::string laid_out(std::size_t columns, bool colour, const std::function<std::string()>& write);

// A paragraph that ends in a line end. `lead` starts its first line, and the others are indented as far.
[[nodiscard]] std::string wrapped(std::string_view lead, std::string_view text, std::size_t width = page_width());

[[nodiscard]] std::string format_count(std::uint64_t count);                    // 16,777,216
[[nodiscard]] std::string format_number(double number);                         // 0.25, 4, 31.5, 1,024
[[nodiscard]] std::string format_time(double microseconds);                     // 89.0 µs, 1.25 ms
[[nodiscard]] std::string format_share(std::optional<double> share);            // 0.5 is 50%; nothing is -
[[nodiscard]] std::string format_change(std::optional<double> percent);         // +3.2%
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun);  // 1 sector, 4 sectors
[[nodiscard]] std::string text_bar(double share, std::size_t width);

}  // namespace warpcast::report
