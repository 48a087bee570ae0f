#include "sim/report/table.hpp"

#include <algorithm>

#include "sim/report/text.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

constexpr std::size_t gap = 2, bar_width = 20, least_code_width = 30, bar_label_width = 5;

using Line = std::vector<std::string>;

std::string aligned_right(const std::string& text, std::size_t width) {
  return std::string(width - std::min(width, display_width(text)), ' ') + text;
}

Line row_texts(const Table& table, const std::vector<Cell>& row) {
  Line line;
  for (std::size_t i = 0; i < std::min(row.size(), table.columns.size()); ++i) {
    const std::string text = one_line(row[i].text);
    const bool bar = table.columns[i].kind == Column::Kind::bar && row[i].value;
    line.push_back(bar ? text_bar(*row[i].value, bar_width) + aligned_right(text, bar_label_width) : text);
  }
  return line;
}

bool spans(const Table& table, const Line& line, std::size_t column) {
  return column + 1 == line.size() && line.size() < table.columns.size();
}

std::vector<std::size_t> column_widths(const Table& table, const std::vector<Line>& lines, std::size_t indent) {
  std::vector<std::size_t> widths(table.columns.size());
  for (const Line& line : lines)
    for (std::size_t i = 0; i < line.size(); ++i)
      if (!spans(table, line, i)) widths[i] = std::max(widths[i], display_width(line[i]));
  std::size_t used = indent;
  for (std::size_t i = 0; i < widths.size(); ++i)
    if (table.columns[i].kind != Column::Kind::code) used += widths[i] + gap;
  const std::size_t room = std::max(least_code_width, page_width() - std::min(page_width(), used));
  for (std::size_t i = 0; i < widths.size(); ++i)
    if (table.columns[i].kind == Column::Kind::code) widths[i] = std::min(widths[i], room);
  return widths;
}

std::string line_text(const Table& table, const Line& line, const std::vector<std::size_t>& widths) {
  std::string text;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (spans(table, line, i))
      text += line[i];
    else if (table.columns[i].kind == Column::Kind::number)
      text += aligned_right(line[i], widths[i]);
    else
      text += padded(shortened(line[i], widths[i]), widths[i]);
    text.append(gap, ' ');
  }
  text.erase(text.find_last_not_of(' ') + 1);
  return text;
}

}  // namespace

Cell count_cell(std::uint64_t count) { return {count == 0 ? "-" : format_count(count), static_cast<double>(count)}; }

Cell bytes_cell(std::uint64_t bytes) {
  const auto value = static_cast<double>(bytes);
  return {bytes == 0 ? "-" : format_bytes(value), value};
}

Cell number_cell(std::optional<double> number) { return {number ? format_number(*number) : "-", number}; }
Cell time_cell(std::optional<double> microseconds) {
  return {microseconds ? format_time(*microseconds) : "-", microseconds};
}
Cell share_cell(std::optional<double> share) { return {format_share(share), share}; }
Cell change_cell(std::optional<double> percent) { return {format_change(percent), percent}; }

std::string table_text(const Table& table, std::size_t indent) {
  const bool headed = std::ranges::any_of(table.columns, [](const Column& column) { return !column.title.empty(); });
  std::vector<Line> lines;
  if (headed) {
    lines.emplace_back();
    for (const Column& column : table.columns) lines.back().push_back(one_line(column.title));
  }
  for (const std::vector<Cell>& row : table.rows) lines.push_back(row_texts(table, row));
  const std::vector<std::size_t> widths = column_widths(table, lines, indent);
  std::string text;
  for (const Line& line : lines) {
    const std::string drawn = line_text(table, line, widths);
    text.append(indent, ' ').append(headed && &line == lines.data() ? styled(Style::faint, drawn) : drawn) += '\n';
  }
  return text;
}

}  // namespace warpcast::report
