// A table that the terminal and HTML reports both draw.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace warpcast::report {

struct Column {
  enum class Kind : std::uint8_t {
    text,
    number,  // aligned right
    code,    // shortened to fit a terminal
    bar,     // draws each cell's value, from 0 to 1, beside its text
  };
  std::string title;
  Kind kind = Kind::text;
  std::string meaning;  // shown on hover in HTML
};

struct Cell {
  std::string text;
  std::optional<double> value;  // what the cell sorts by, where its text will not do

  Cell(std::string shown, std::optional<double> number = std::nullopt) : text(std::move(shown)), value(number) {}
  Cell(const char* shown) : text(shown) {}
};

[[nodiscard]] Cell count_cell(std::uint64_t count);  // - for zero
[[nodiscard]] Cell bytes_cell(std::uint64_t bytes);  // - for zero
[[nodiscard]] Cell number_cell(std::optional<double> number);
[[nodiscard]] Cell time_cell(std::optional<double> microseconds);
[[nodiscard]] Cell share_cell(std::optional<double> share);
[[nodiscard]] Cell change_cell(std::optional<double> percent);

// The last cell of a row with too few spans the remaining columns: that is how a failed case gives its reason.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;
};

// A table whose columns all lack a title has no heading.
[[nodiscard]] std::string table_text(const Table& table, std::size_t indent = 0);

}  // namespace warpcast::report
