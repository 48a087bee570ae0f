// The pieces of an HTML report. Parameters named `html` are markup; all others are text, and are escaped.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/report/table.hpp"

namespace warpcast::report {

// Safe between tags and inside a quoted attribute.
[[nodiscard]] std::string escaped(std::string_view text);

[[nodiscard]] std::string element(std::string_view tag, std::string_view html, std::string_view classes = {});
[[nodiscard]] std::string paragraph(std::string_view text, std::string_view classes = {});
[[nodiscard]] std::string bullets(std::span<const std::string> items);
[[nodiscard]] std::string folded(std::string_view summary, std::string_view html, bool open = false);
[[nodiscard]] std::string side_by_side(std::string_view html);
[[nodiscard]] std::string table_html(const Table& table);

// A headline figure.
struct Tile {
  std::string label, value, detail;
};

[[nodiscard]] std::string tiles_html(const std::vector<Tile>& tiles);

class Page {
 public:
  Page(std::string command, std::string title, std::string subtitle);

  // A titled card to add(), or nothing if `html` is empty. If `listed`, the page's head links to it.
  [[nodiscard]] std::string section(std::string_view title, std::string_view html, bool listed = true);
  void add(std::string_view html) { body_ += html; }
  void add_section(std::string_view title, std::string_view html) { add(section(title, html)); }

  // One file, which asks the network for nothing.
  [[nodiscard]] std::string finish(std::string_view footnote = {}) const;

 private:
  std::string command_, title_, subtitle_, links_, body_;
  unsigned sections_ = 0;
};

}  // namespace warpcast::report
