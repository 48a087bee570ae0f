#include "traces/formats/io/csv.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "traces/support/error.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::array<char, 3> separators = {',', ';', '\t'};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Appends a quoted cell's text; `at` is on its opening quote. Returns the position after the closing one.
std::optional<std::size_t> read_quoted(std::string_view text, std::size_t at, std::string& cell) {
  for (++at;;) {
    const std::size_t quote = text.find('"', at);
    if (quote == std::string_view::npos) return std::nullopt;
    cell += text.substr(at, quote - at);
    if (quote + 1 == text.size() || text[quote + 1] != '"') return quote + 1;
    cell += '"';
    at = quote + 2;
  }
}

// The length of the thousands separator that `text` starts with, or 0.
std::size_t group_separator(std::string_view text, DecimalMark mark) {
  const std::array<std::string_view, 5> marks = {mark == DecimalMark::point ? "," : ".", " ", "'", "\u00A0", "\u202F"};
  for (const std::string_view each : marks)
    if (text.starts_with(each)) return each.size();
  return 0;
}

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(std::find_if_not(text.begin(), text.end(), is_digit) - text.begin());
}

DecimalMark decimal_mark_of(const CsvTable& table) {
  std::int64_t for_comma = 0;
  for (const CsvRow& row : table.rows) {
    for (const std::string& cell : row.cells) {
      if (cell.find_first_of(".,") == std::string::npos) continue;
      for_comma += parse_csv_number(cell, DecimalMark::comma) ? 1 : 0;
      for_comma -= parse_csv_number(cell, DecimalMark::point) ? 1 : 0;
    }
  }
  return for_comma > 0 || (for_comma == 0 && table.separator == ';') ? DecimalMark::comma : DecimalMark::point;
}

void read_rows(std::string_view text, const std::string& origin, CsvTable& table) {
  std::uint64_t line = table.header.line + 1;
  while (!text.empty()) {
    CsvRow row{line, {}};
    const std::optional<std::size_t> length = split_csv_record(text, table.separator, row.cells);
    if (!length) throw InputError{{origin, line}, "a quoted cell is never closed", "add the closing quote"};
    line += static_cast<std::uint64_t>(std::count(text.begin(), text.begin() + *length, '\n'));
    text.remove_prefix(*length);
    if (std::any_of(row.cells.begin(), row.cells.end(), [](const std::string& cell) { return !cell.empty(); }))
      table.rows.push_back(std::move(row));
  }
}

bool could_be_formula(std::string_view cell) {
  const std::size_t first = cell.find_first_not_of(" \n");
  if (first == std::string_view::npos) return false;
  return std::string_view("=+-@\t\r").find(cell[first]) != std::string_view::npos &&
         !parse_csv_number(cell, DecimalMark::point);
}

}  // namespace

std::optional<std::size_t> CsvTable::column(std::string_view name) const {
  const std::string wanted = lower_case(name);
  for (std::size_t i = 0; i < header.cells.size(); ++i)
    if (header.cells[i].size() == wanted.size() && lower_case(header.cells[i]) == wanted) return i;
  return std::nullopt;
}

char csv_separator(std::string_view line) {
  std::array<std::size_t, separators.size()> counts{};
  bool quoted = false;
  for (const char c : line) {
    quoted ^= c == '"';
    for (std::size_t i = 0; i < separators.size(); ++i) counts[i] += !quoted && c == separators[i] ? 1 : 0;
  }
  return separators[static_cast<std::size_t>(std::max_element(counts.begin(), counts.end()) - counts.begin())];
}

std::optional<std::size_t> split_csv_record(std::string_view text, char separator, std::vector<std::string>& cells) {
  cells.clear();
  for (std::size_t at = 0;; ++at) {
    std::string& cell = cells.emplace_back();
    while (at < text.size() && text[at] != separator && (text[at] == ' ' || text[at] == '\t')) ++at;
    if (at < text.size() && text[at] == '"') {
      const std::optional<std::size_t> after = read_quoted(text, at, cell);
      if (!after) return std::nullopt;
      at = *after;
    }
    const std::size_t start = at;
    while (at < text.size() && text[at] != separator && text[at] != '\n') ++at;
    cell += trimmed(text.substr(start, at - start));
    if (const std::string_view bare = trimmed(cell); bare.size() != cell.size()) cell = std::string(bare);
    if (at == text.size()) return at;
    if (text[at] == '\n') return at + 1;
  }
}

std::optional<CsvTable> read_csv(std::string_view text, const std::string& origin, const CsvHeaderTest& is_header,
                                 std::uint64_t first_line) {
  CsvTable table{.header = {.line = first_line - 1}};
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    ++table.header.line;
    if (trimmed(line).empty()) continue;
    for (const char separator : {csv_separator(line), separators[0], separators[1], separators[2]}) {
      if (!split_csv_record(line, separator, table.header.cells) || !is_header(table.header.cells)) continue;
      table.separator = separator;
      read_rows(text, origin, table);
      table.decimal_mark = decimal_mark_of(table);
      return table;
    }
  }
  return std::nullopt;
}

std::optional<double> parse_csv_number(std::string_view cell, DecimalMark mark) {
  cell = trimmed(cell);
  std::string plain = cell.starts_with('-') ? "-" : "";
  if (cell.starts_with('-') || cell.starts_with('+')) cell.remove_prefix(1);
  const auto take = [&](std::size_t count) {
    plain += cell.substr(0, count);
    cell.remove_prefix(count);
  };
  const std::size_t first_group = leading_digits(cell);
  const bool may_group = first_group >= 1 && first_group <= 3 && cell[0] != '0';
  take(first_group);
  while (const std::size_t gap = group_separator(cell, mark)) {
    cell.remove_prefix(gap);
    if (!may_group || leading_digits(cell) != 3) return std::nullopt;
    take(3);
  }
  if (cell.starts_with(mark == DecimalMark::point ? '.' : ',')) {
    cell.remove_prefix(1);
    plain += '.';
    take(leading_digits(cell));
  }
  if (!cell.empty() && cell[0] != 'e' && cell[0] != 'E') return std::nullopt;
  plain += cell;
  double value = 0;
  const auto result = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (result.ec != std::errc() || result.ptr != plain.data() + plain.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

std::string csv_line(std::span<const std::string> cells) {
  std::string line;
  for (const std::string& cell : cells) {
    if (&cell != cells.data()) line += ',';
    // Some spreadsheets split at semicolons or tabs, which would start a new cell inside this one.
    const bool quoted = cell.find_first_of(",;\t\"\n\r") != std::string::npos;
    if (quoted) line += '"';
    if (could_be_formula(cell)) line += '\'';
    for (const char c : cell) line.append(c == '"' ? 2 : 1, c);
    if (quoted) line += '"';
  }
  return line + '\n';
}

}  // namespace warpcast
