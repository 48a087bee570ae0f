#include "sim/report/warp_drawing.hpp"

#include <algorithm>
#include <bit>

#include "sim/report/table.hpp"
#include "sim/report/text.hpp"
#include "sim/report/warp_report.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

using Kind = Column::Kind;
using Transaction = Explanation::Transaction;

std::string byte_bar(const Transaction& transaction, std::size_t bytes_each) {
  std::string bar;
  for (std::size_t first = 0; first < transaction.used.size(); first += bytes_each) {
    const auto start = transaction.used.begin() + static_cast<std::ptrdiff_t>(first);
    const auto length = static_cast<std::ptrdiff_t>(std::min(bytes_each, transaction.used.size() - first));
    const auto used = std::count(start, start + length, true);
    bar += used == length ? styled(Style::good, "█") : used > 0 ? styled(Style::warning, "▒") : styled(Style::bad, "·");
  }
  return bar;
}

std::string start_text(const Transaction& transaction) {
  if (transaction.width == 0) return std::to_string(transaction.offset);
  return text_of("{}×{} at {},{}", transaction.width, transaction.height, transaction.x, transaction.y);
}

Drawing draw_transactions(const Explanation& explanation, bool narrow) {
  const std::size_t marks = narrow ? 8 : 32;
  std::size_t bytes_each = 1;
  for (const Transaction& one : explanation.transactions) bytes_each = std::max(bytes_each, one.used.size() / marks);
  Table table{{{narrow ? "#" : unit_name(explanation), Kind::number},
               {"at", Kind::number},
               {"bytes"},
               {"used", Kind::number},
               {"lanes"}}};
  for (const Transaction& one : explanation.transactions)
    table.rows.push_back({std::to_string(table.rows.size()), start_text(one), byte_bar(one, bytes_each),
                          text_of("{}/{}", one.bytes_used, one.bytes),
                          shortened(lanes_text(one.lanes), narrow ? 9 : 48)});
  return {lines_of(table_text(table)),
          bytes_each == 1 ? "█ a byte used, · a byte wasted" : "█ bytes used, ▒ partly used, · wasted"};
}

// One lane by its number, and several that share a word or a texel by a star.
std::string lanes_mark(LaneMask lanes, bool narrow) {
  if (narrow) return styled(Style::good, "█");
  return styled(Style::good, std::has_single_bit(lanes) ? text_of("{:3}", std::countr_zero(lanes)) : "  *");
}

std::string unused_mark(Style style, bool narrow) { return styled(style, narrow ? "·" : "  ·"); }

std::string ruler(const std::string& numbers) {
  return styled(Style::faint, numbers.substr(0, numbers.find_last_not_of(' ') + 1));
}

Drawing draw_banks(const Explanation& explanation, bool narrow) {
  std::string banks = narrow ? "   " : "  bank ";
  for (std::uint32_t bank = 0; bank < explanation.bank_count; bank += narrow ? 8 : 1)
    banks += narrow ? text_of("{:<8}", bank == 0 ? "bank 0" : std::to_string(bank)) : text_of("{:3}", bank);
  Drawing drawing{{ruler(banks)},
                  narrow ? "a row is a pass: █ a bank at work, · an idle bank"
                         : "a number is the lane that the bank serves, * several lanes on one word, · an idle bank"};
  for (const Explanation::Pass& pass : explanation.passes) {
    const auto number = &pass - explanation.passes.data();
    std::string line = styled(Style::faint, narrow ? text_of("{:2} ", number) : text_of("pass {:<2}", number));
    for (const LaneMask lanes : pass.by_bank)
      line += lanes != 0 ? lanes_mark(lanes, narrow) : unused_mark(Style::faint, narrow);
    drawing.lines.push_back(line);
  }
  return drawing;
}

Drawing draw_constant(const Explanation& explanation, bool narrow) {
  Table table{{{"pass", Kind::number}, {"at", Kind::number}, {"lanes"}}};
  for (const Explanation::Pass& pass : explanation.passes)
    table.rows.push_back(
        {std::to_string(table.rows.size()),
         pass.lanes == 0 ? "-" : lane_target(explanation, static_cast<unsigned>(std::countr_zero(pass.lanes))),
         shortened(lanes_text(pass.lanes), narrow ? 20 : 90)});
  return {lines_of(table_text(table))};
}

Drawing draw_box(const Explanation& explanation) {
  Table table{{{"at", Kind::number}}};
  for (unsigned bank = 0; bank < 32; bank += 4)
    table.columns.push_back({text_of("{}-{}", bank, bank + 3), Kind::number});
  for (const Explanation::BoxLine& line : explanation.box) {
    auto& row = table.rows.emplace_back();
    row.emplace_back(std::to_string(line.offset));
    for (const auto& piece : line.pieces) row.emplace_back(piece_name(explanation, piece));
  }
  return {lines_of(table_text(table)), box_key(explanation)};
}

std::string texel_mark(const TexelGrid::Texel& texel, bool narrow) {
  if (texel.lanes != 0) return lanes_mark(texel.lanes, narrow);
  if (texel.used) return styled(Style::good, narrow ? "▒" : "  ▒");
  return texel.moved ? unused_mark(Style::bad, narrow) : narrow ? " " : "   ";
}

Drawing draw_texels(const TexelGrid& grid, bool narrow) {
  const std::size_t block_columns = grid.block_width * (narrow ? 1 : 3), blocks = grid.xs.size() / grid.block_width;
  const std::string rule = styled(Style::faint, "      +" + repeated(std::string(block_columns, '-') + "+", blocks));
  const std::string wall = styled(Style::faint, "|");
  std::string header = "    x  ";
  for (std::size_t block = 0; block < blocks; ++block)
    header += padded(shortened(std::to_string(grid.xs[block * grid.block_width]), block_columns), block_columns + 1);
  Drawing drawing{{ruler(header), rule},
                  text_of("a box is a block of texels: {}, ▒ read by a filter, · moved but unused",
                          narrow ? "█ a lane's texel" : "a number is a lane, * several")};
  for (std::size_t row = 0; row < grid.ys.size(); ++row) {
    std::string line = styled(Style::faint, text_of("{:>5} ", row == 0 ? text_of("y {}", grid.ys[row])
                                                                       : std::to_string(grid.ys[row]))) +
                       wall;
    for (std::size_t column = 0; column < grid.xs.size(); ++column)
      line += texel_mark(grid.at(column, row), narrow) + ((column + 1) % grid.block_width == 0 ? wall : "");
    drawing.lines.push_back(line);
    if ((row + 1) % grid.block_height == 0) drawing.lines.push_back(rule);
  }
  return drawing;
}

}  // namespace

Drawing draw_access(const Explanation& explanation, bool narrow) {
  constexpr std::size_t most_numbered_columns = 32;
  if (explanation.kind == Explanation::Kind::box) return draw_box(explanation);
  if (explanation.kind == Explanation::Kind::banks) return draw_banks(explanation, narrow);
  if (explanation.kind == Explanation::Kind::constant) return draw_constant(explanation, narrow);
  if (const std::optional<TexelGrid> grid = texel_grid(explanation))
    return draw_texels(*grid, narrow || grid->xs.size() > most_numbered_columns);
  return draw_transactions(explanation, narrow);
}

}  // namespace warpcast::report
