// The lines of an address list: a table with a header, or addresses alone.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/formats/io/csv.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

struct AddressRow {
  std::vector<Address> addresses;  // several only where there is no header: one warp's lanes
  std::optional<std::uint64_t> block, warp, lane, thread;
  std::uint64_t step = 0;
  Op op = Op::load;
  Space space = Space::global;
  std::uint8_t width = 4;
  std::string site;
};

class AddressLayout {
 public:
  // From the start of the file; empty if that is no address list.
  [[nodiscard]] static std::optional<AddressLayout> find(std::string_view head);

  // Titles and the header, not counting blank lines.
  [[nodiscard]] std::size_t lines_to_skip() const { return lines_to_skip_; }
  // What the report should say of the header. Throws BadLine if it is unusable.
  [[nodiscard]] std::vector<std::string> check() const;
  // Returns false for a comment or an empty row. Throws BadLine.
  bool read(std::string_view line, AddressRow& row);

 private:
  enum Column : std::uint8_t { address, block, warp, lane, thread, step, op, space, size, site, unknown };

  [[nodiscard]] static Column column_named(std::string_view name);
  [[nodiscard]] bool take_header(std::string_view line);
  [[nodiscard]] bool reads(std::string_view line);
  [[nodiscard]] bool starts_list(std::string_view line, std::string_view rest);
  void split(std::string_view line);
  void read_cell(Column column, std::string_view cell, AddressRow& row) const;
  [[nodiscard]] std::uint64_t number(std::string_view cell) const;

  std::vector<std::string> names_, cells_;
  std::vector<Column> columns_;
  std::string title_;
  char separator_ = ',';
  std::size_t lines_to_skip_ = 0;
};

}  // namespace warpcast
