#include "traces/formats/text/address_rows.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "traces/formats/io/lines.hpp"
#include "traces/formats/text/readers.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_title_lines = 10, lines_to_try = 8;

// Each entry is a name and then its other spellings.
constexpr std::string_view column_names[] = {
    "address addr addresses", "block cta block_id", "warp warp_id", "lane lane_id",     "thread tid thread_id",
    "step instruction",       "op operation rw",    "space memory", "size bytes width", "site pc label array"};
constexpr std::string_view op_names[] = {"load l r ld read", "store s w st write", "atomic atom"};
constexpr std::string_view space_names[] = {"global", "shared", "local", "constant", "texture"};

std::optional<std::size_t> find_name(std::string_view given, std::span<const std::string_view> entries) {
  const std::string name = lower_case(given);
  for (std::size_t n = 0; n < entries.size(); ++n)
    for (Words words(entries[n]); !words.empty();)
      if (words.word("") == name) return n;
  return std::nullopt;
}

std::string suggest(std::string_view given, std::span<const std::string_view> entries) {
  std::vector<std::string> names;
  for (const std::string_view entry : entries) names.emplace_back(entry.substr(0, entry.find(' ')));
  return suggest_name(given.substr(0, 100), names);
}

std::size_t choose(std::string_view given, std::span<const std::string_view> entries, std::string_view what) {
  if (const std::optional<std::size_t> found = find_name(given, entries)) return *found;
  throw BadLine{text_of("{} is no {}", quoted_word(given), what), suggest(given, entries)};
}

// A row that starts with a spreadsheet's failed formula must be refused, not dropped.
bool is_comment(std::string_view line) {
  if (!line.starts_with('#')) return line.starts_with("//");
  for (const std::string_view error : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
    if (line.starts_with(error)) return false;
  return true;
}

// A spreadsheet shows long numbers as 1.39638E+14, and saves them so.
bool lost_digits(std::string_view cell, double value) {
  const std::size_t exponent = cell.find_first_of("eE");
  if (exponent == std::string_view::npos) return false;
  const auto digits = std::count_if(cell.begin(), cell.begin() + exponent, [](char c) { return c >= '0' && c <= '9'; });
  return value >= 1e11 && value >= std::pow(10.0, static_cast<double>(digits));
}

}  // namespace

AddressLayout::Column AddressLayout::column_named(std::string_view name) {
  return static_cast<Column>(find_name(name, column_names).value_or(unknown));
}

std::uint64_t AddressLayout::number(std::string_view cell) const {
  const bool hex = cell.starts_with("0x") || cell.starts_with("0X");
  std::uint64_t whole = 0;
  const auto result = std::from_chars(cell.data() + (hex ? 2 : 0), cell.data() + cell.size(), whole, hex ? 16 : 10);
  if (result.ec == std::errc() && result.ptr == cell.data() + cell.size()) return whole;
  const bool comma_first = separator_ == ';';
  for (const bool comma : {comma_first, !comma_first}) {
    const std::optional<double> value = parse_csv_number(cell, comma ? DecimalMark::comma : DecimalMark::point);
    if (!value || *value < 0 || *value > 0x1p53 || *value != std::floor(*value)) continue;
    if (lost_digits(cell, *value))
      throw BadLine{quoted_word(cell) + " has lost its last digits", "format the column as whole numbers, or as text"};
    return static_cast<std::uint64_t>(*value);
  }
  throw BadLine{"expected a whole number that is not negative, found " + quoted_word(cell),
                "write it in decimal, or in hex with 0x"};
}

void AddressLayout::split(std::string_view line) {
  if (separator_ != ' ') {
    if (!split_csv_record(line, separator_, cells_)) throw BadLine{"a quoted cell is never closed", "add the quote"};
    return;
  }
  cells_.clear();
  for (Words words(line); !words.empty();) cells_.emplace_back(words.word(""));
}

void AddressLayout::read_cell(Column column, std::string_view cell, AddressRow& row) const {
  switch (column) {
    case address: row.addresses.push_back(number(cell)); break;
    case block: row.block = number(cell); break;
    case warp: row.warp = number(cell); break;
    case lane: row.lane = number(cell); break;
    case thread: row.thread = number(cell); break;
    case step: row.step = number(cell); break;
    case op: row.op = static_cast<Op>(choose(cell, op_names, "operation")); break;
    case space: row.space = static_cast<Space>(choose(cell, space_names, "memory space")); break;
    case site: row.site = cell.substr(0, 200); break;
    case size:
      if (number(cell) > 16 || !std::has_single_bit(number(cell)))
        throw BadLine{text_of("a thread cannot access {} bytes at once", number(cell)), "use 1, 2, 4, 8 or 16"};
      row.width = static_cast<std::uint8_t>(number(cell));
      break;
    case unknown: break;
  }
}

bool AddressLayout::read(std::string_view line, AddressRow& row) {
  if (trimmed(line).empty() || is_comment(trimmed(line))) return false;
  std::vector<Address> addresses = std::move(row.addresses);
  addresses.clear();
  row = {.addresses = std::move(addresses)};
  if (columns_.empty()) separator_ = line.find_first_of(",;\"") == std::string_view::npos ? ' ' : csv_separator(line);
  split(line);
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  if (cells_.empty()) return false;
  if (!columns_.empty() && cells_.size() > columns_.size())
    throw BadLine{text_of("the row has {} cells and the header {}", cells_.size(), columns_.size()),
                  "quote a cell that holds the separator"};
  for (std::size_t n = 0; n < std::max(cells_.size(), columns_.size()); ++n) {
    const std::string_view cell = n < cells_.size() ? cells_[n] : std::string_view();
    if (columns_.empty()) {
      if (!cell.empty()) read_cell(cell[0] > '9' && find_name(cell, op_names) ? op : address, cell, row);
    } else if (!cell.empty()) {
      read_cell(columns_[n], cell, row);
    } else if (columns_[n] <= thread) {
      throw BadLine{text_of("the row has no {}", names_[n]), "fill it in, or remove the row"};
    }
  }
  if (row.addresses.empty()) throw BadLine{"the line has no address", "add one, or start the line with #"};
  return true;
}

bool AddressLayout::reads(std::string_view line) {
  try {
    AddressRow row;
    return read(line, row);
  } catch (const BadLine&) {
    return false;
  }
}

// Two known names are enough, so that a mistyped "address" gets a message of its own.
bool AddressLayout::take_header(std::string_view line) {
  if (line.starts_with('#')) line.remove_prefix(1);  // as NumPy writes it
  for (const char separator : {csv_separator(line), ' '}) {
    separator_ = separator;
    if (std::count(line.begin(), line.end(), '"') % 2 != 0) break;
    if (separator != ' ' && !split_csv_record(line, separator, cells_)) break;
    split(line);
    columns_.clear();
    for (const std::string& name : cells_) columns_.push_back(column_named(name));
    const auto unknowns = static_cast<std::size_t>(std::count(columns_.begin(), columns_.end(), unknown));
    const bool has_address = std::find(columns_.begin(), columns_.end(), address) != columns_.end();
    if ((has_address || columns_.size() - unknowns >= 2) && (separator != ' ' || unknowns == 0)) {
      names_ = cells_;
      return true;
    }
  }
  columns_.clear();
  return false;
}

// Under a title the next lines must be addresses too, or this may be a table in some source file.
bool AddressLayout::starts_list(std::string_view line, std::string_view rest) {
  if (!reads(line)) return false;
  for (std::size_t tried = 0; lines_to_skip_ != 0 && tried < lines_to_try && !(line = take_line(rest)).empty(); ++tried)
    if (!is_comment(line) && !reads(line)) return false;
  return true;
}

std::optional<AddressLayout> AddressLayout::find(std::string_view head) {
  AddressLayout layout;
  std::size_t titles = 0;
  for (std::string_view line; titles <= most_title_lines && !(line = take_line(head)).empty();
       ++layout.lines_to_skip_) {
    if (line.size() > 1 << 12 && !is_comment(line)) line = line.substr(0, line.find_last_of(",; \t", 1 << 12));
    if (layout.take_header(line)) {
      std::string_view rest = head;
      const std::string_view first_row = take_line(rest);
      const bool has_number = first_row.find_first_of("0123456789") != std::string_view::npos &&
                              first_row.find_first_of("{}()=") == std::string_view::npos;
      if (has_number || layout.reads(first_row) || (layout.lines_to_skip_ == 0 && !is_comment(line))) {
        ++layout.lines_to_skip_;
        return layout;
      }
      layout.columns_.clear();
    }
    if (is_comment(line)) continue;
    if (layout.starts_list(line, head)) return layout;
    if (line.find_first_of("{}[]") != std::string_view::npos || line.starts_with('.')) break;
    if (titles++ == 0) layout.title_ = quoted_word(line);
  }
  return std::nullopt;
}

std::vector<std::string> AddressLayout::check() const {
  std::vector<std::string> notes;
  if (columns_.empty() && !title_.empty()) notes.push_back(text_of("{} was taken as a title", title_));
  std::string remedy = "add one";
  for (std::size_t n = 0; n < columns_.size(); ++n) {
    if (columns_[n] != unknown && std::count(columns_.begin(), columns_.end(), columns_[n]) > 1)
      throw BadLine{text_of("two columns mean the same as {}", quoted_word(names_[n])), "remove or rename one"};
    if (columns_[n] != unknown || names_[n].empty() || notes.size() == 10) continue;
    remedy = text_of("for {}, {}", quoted_word(names_[n]), suggest(names_[n], column_names));
    notes.push_back(text_of("the column {} was ignored; {}", quoted_word(names_[n]), suggest(names_[n], column_names)));
  }
  if (!columns_.empty() && std::find(columns_.begin(), columns_.end(), address) == columns_.end())
    throw BadLine{"the header has no 'address' column", remedy};
  return notes;
}

}  // namespace warpcast
