// CSV as people save it: commas, semicolons or tabs, decimal commas, and titles above the header.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast {

enum class DecimalMark : std::uint8_t { point, comma };

struct CsvRow {
  std::uint64_t line = 0;
  std::vector<std::string> cells;  // unquoted and trimmed; a row may be shorter or longer than the header

  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

struct CsvTable {
  CsvRow header;
  std::vector<CsvRow> rows;  // all below the header, but for those with nothing in any cell
  char separator = ',';
  // What most of the numbers that can be read in only one way use; with none, a comma goes with semicolons.
  DecimalMark decimal_mark = DecimalMark::point;

  // By name, in any letter case.
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
};

using CsvHeaderTest = std::function<bool(std::span<const std::string> cells)>;

// `text` is plain_text(). The header is the first line that passes the test when split at one of the separators; lines
// above it are ignored. Empty if no line passes. Throws InputError for a quote that is never closed.
[[nodiscard]] std::optional<CsvTable> read_csv(std::string_view text, const std::string& origin,
                                               const CsvHeaderTest& is_header, std::uint64_t first_line = 1);

// The separator that splits this line into most cells, leaving aside what is quoted.
[[nodiscard]] char csv_separator(std::string_view line);

// Splits off the first record of `text` and returns its length with the line end; empty if a quote stays open.
std::optional<std::size_t> split_csv_record(std::string_view text, char separator, std::vector<std::string>& cells);

// "1,234.5" or "1.234,5", by the mark; also with spaces or apostrophes between groups of three, and with an exponent.
[[nodiscard]] std::optional<double> parse_csv_number(std::string_view cell, DecimalMark mark);

// One record with its line end. A cell that a spreadsheet would take for a formula gets an apostrophe in front.
[[nodiscard]] std::string csv_line(std::span<const std::string> cells);

}  // namespace warpcast
