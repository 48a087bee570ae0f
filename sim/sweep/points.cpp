#include "sim/sweep/points.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "sim/sweep/rows.hpp"
#include "sim/sweep/values.hpp"
#include "traces/formats/io/csv.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sweeps {
namespace {

using Cells = std::span<const std::string>;
using TitleTest = std::function<Holds(const std::string&)>;

Cells filled(Cells cells) {
  while (!cells.empty() && cells.back().empty()) cells = cells.first(cells.size() - 1);
  return cells;
}

// A line above the header may hold a word that could be a macro, but hardly first, and beside no figure or date.
bool may_be_header(Cells cells, const TitleTest& holds) {
  if (std::ranges::any_of(cells, [](const std::string& cell) { return cell.find_first_of("0123456789") == 0; }))
    return false;
  const auto first = std::ranges::find_if(cells, [](const std::string& cell) { return !cell.empty(); });
  return std::ranges::any_of(cells, [&](const std::string& cell) {
    const Holds kind = holds(cell);
    return kind != Holds::unknown && (kind != Holds::macros || &cell == &*first);
  });
}

// The header is the first line that names an axis and is as wide as the last row. Lesser matches follow, so that a
// mistyped name gets its own message.
CsvTable find_table(const std::string& text, const std::string& origin, const TitleTest& holds) {
  const std::string_view last_line = trimmed(text).substr(trimmed(text).rfind('\n') + 1);
  std::vector<std::string> last;
  split_csv_record(last_line, csv_separator(last_line), last);
  const CsvHeaderTest names_axis = [&](Cells cells) { return may_be_header(cells, holds); };
  const CsvHeaderTest has_name = [](Cells cells) { return std::ranges::any_of(cells, is_axis_name); };
  for (const CsvHeaderTest& test : {names_axis, has_name})
    for (const std::size_t width : {filled(last).size(), std::size_t{1}}) {
      std::optional<CsvTable> table =
          read_csv(text, origin, [&](Cells cells) { return filled(cells).size() >= width && test(cells); });
      if (!table) continue;
      std::erase_if(table->rows, [&](const CsvRow& row) {
        return (row.cell(0).starts_with('#') && !table->header.cell(0).starts_with('#')) ||
               row.cells == table->header.cells;
      });
      if (!table->rows.empty()) return *table;
    }
  throw InputError({origin}, "the file lists no points",
                   "write a header with the axes' names, and a row for each point");
}

// Row numbers and remarks, by their titles.
bool is_marginal(const std::string& title) {
  constexpr std::string_view usual[] = {"", "note", "notes", "remark", "remarks", "comment", "comments", "description"};
  return title.starts_with('#') || title.starts_with("Unnamed: ") || std::ranges::count(usual, lower_case(title)) != 0;
}

// Under any other unknown title, text is a remark only if the rows differ without it: else it is a mistyped axis.
bool is_remark(const CsvTable& table, std::size_t column, const std::vector<std::size_t>& axes) {
  std::set<std::vector<std::string_view>> without, with;
  for (const CsvRow& row : table.rows) {
    const std::string cell(row.cell(column));
    if (axis_number(cell) || parse_csv_number(cell, table.decimal_mark)) return false;
    std::vector<std::string_view> values;
    for (const std::size_t axis : axes) values.push_back(row.cell(axis));
    without.insert(values);
    values.push_back(row.cell(column));
    with.insert(values);
  }
  return !axes.empty() && with.size() == without.size();
}

// A sweep's own CSV can be given back, to measure its best points.
bool is_sweep_result(const CsvTable& table) { return table.column("status") && table.column("time_us"); }

std::vector<std::size_t> axis_columns(const CsvTable& table, const TitleTest& holds, PointsTable& points) {
  std::vector<std::size_t> axes, unknown;
  const Cells titles = filled(table.header.cells);
  const auto leave_out = [&](std::size_t column) {
    points.notes.push_back(
        text_of("{}: the column '{}' names no axis, and is left out", points.header.text(), titles[column]));
  };
  for (std::size_t n = 0; n < titles.size(); ++n) {
    if (is_sweep_result(table) && is_result_column(titles[n])) continue;
    const Holds kind = holds(titles[n]);
    if ((kind == Holds::unknown || kind == Holds::macros) && is_marginal(titles[n])) {
      if (is_axis_name(titles[n])) leave_out(n);
    } else {
      (kind == Holds::unknown ? unknown : axes).push_back(n);
    }
  }
  std::vector<std::size_t> columns = axes;
  for (const std::size_t n : unknown)
    if (is_remark(table, n, axes))
      leave_out(n);
    else
      columns.push_back(n);
  return columns;
}

// In a shape a comma parts the sizes, unless a zero follows it: 32,8 but 1,024.
std::optional<double> number_in(std::string_view cell, Holds kind, DecimalMark mark) {
  const bool is_shape =
      kind == Holds::shapes && cell.find(',') != std::string_view::npos && cell.find(",0") == std::string_view::npos;
  return kind == Holds::words || is_shape ? std::nullopt : parse_csv_number(cell, mark);
}

// A spreadsheet gives 4096 as 4096.0 or 4.096E+03 where the cell's format says so. A column with a fraction in it is
// of real numbers, though, and 2.0 stays 2.0: in a macro, 2 would divide as an integer.
std::vector<std::string> column_values(const CsvTable& table, std::size_t column, Holds kind) {
  const bool all_whole = std::ranges::all_of(table.rows, [&](const CsvRow& row) {
    const double number = number_in(row.cell(column), kind, table.decimal_mark).value_or(0);
    return number == std::floor(number) && std::abs(number) < 0x1p53;
  });
  const bool as_integers = all_whole && !(kind == Holds::macros && is_sweep_result(table));
  std::vector<std::string> values;
  for (const CsvRow& row : table.rows) {
    std::string cell(row.cell(column));
    if (cell.starts_with('\'') && !cell.ends_with('\'')) cell.erase(0, 1);  // marks text in a spreadsheet
    const std::optional<double> number = number_in(cell, kind, table.decimal_mark);
    const bool is_plain = table.decimal_mark == DecimalMark::point && axis_number(cell);
    if (number && as_integers)
      cell = text_of("{:.0f}", *number);
    else if (number && !is_plain && cell.find_first_not_of("-0123456789") != std::string::npos)
      cell = *number == std::floor(*number) ? text_of("{:.1f}", *number) : text_of("{}", *number);
    values.push_back(std::move(cell));
  }
  return values;
}

}  // namespace

PointsTable read_points(const ListedPoints& listed, const TitleTest& holds) {
  const CsvTable table = find_table(plain_text(listed.csv, listed.origin), listed.origin, holds);
  PointsTable points{{listed.origin, table.header.line}};
  std::vector<std::vector<std::string>> columns;
  for (const std::size_t n : axis_columns(table, holds, points)) {
    points.titles.push_back(table.header.cells[n]);
    columns.push_back(column_values(table, n, holds(points.titles.back())));
  }
  std::set<std::vector<std::string>> seen;
  for (std::size_t n = 0; n < table.rows.size(); ++n) {
    const Place place{listed.origin, table.rows[n].line};
    if (filled(table.rows[n].cells).size() > filled(table.header.cells).size())
      throw InputError(place, "the row has more cells than the header",
                       "quote a value that has a comma, and give each column a title");
    std::vector<std::string> values;
    for (const std::vector<std::string>& column : columns) {
      const std::string& title = points.titles[values.size()];
      if (column[n].empty() && holds(title) != Holds::unknown)
        throw InputError(place, text_of("the row has no {}", title), "fill it in");
      values.push_back(column[n]);
    }
    if (seen.insert(values).second) points.rows.push_back(std::move(values));
  }
  return points;
}

}  // namespace warpcast::sweeps
