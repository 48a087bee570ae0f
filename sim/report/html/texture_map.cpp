#include "sim/report/html/texture_map.hpp"

#include <algorithm>
#include <cmath>

#include "sim/report/figures.hpp"
#include "sim/report/html/svg.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

constexpr double most_side = 448, most_cell = 36, least_cell = 4, left = 44, top = 18;

// The inner square's area is the share of look-ups that missed, so the map reads without colour.
void draw_cell(Svg& svg, const TextureMap::Cell& cell, const Box& box, std::string_view place) {
  const std::optional<double> missed = miss_share(cell.hits, cell.misses);
  if (!missed) return;
  const std::string hint = text_of("{}: {}, {}", place, counted(cell.hits, "hit"), counted(cell.misses, "miss"));
  svg.rectangle(box, "hit", hint);
  const double width = box.width * std::sqrt(*missed), height = box.height * std::sqrt(*missed);
  if (cell.misses > 0) svg.rectangle({box.centre().x - width / 2, box.centre().y - height / 2, width, height}, "miss");
}

}  // namespace

std::string texture_map_html(const TextureMap& map) {
  if (map.cells.empty()) return "";
  const double texel = std::min(most_side / std::max(map.columns * map.cell_width, map.rows * map.cell_height),
                                most_cell / std::max(map.cell_width, map.cell_height));
  const double across = std::max(least_cell, texel * map.cell_width),
               down = std::max(least_cell, texel * map.cell_height);
  const Box whole = {left, top, across * map.columns, down * map.rows};
  Svg svg;
  svg.rectangle(whole, "idle");
  for (std::uint32_t row = 0; row < map.rows; ++row)
    for (std::uint32_t column = 0; column < map.columns; ++column)
      draw_cell(svg, map.cells[std::size_t{row} * map.columns + column],
                {left + column * across + 0.4, top + row * down + 0.4, across - 0.8, down - 0.8},
                text_of("x {}, y {}", column * map.cell_width, row * map.cell_height));
  svg.label({left - 4, 7}, "0", "small faint end");
  svg.label({whole.right(), 7}, text_of("x {}", map.width), "small faint end");
  svg.label({left - 4, whole.bottom() - 5}, text_of("y {}", map.height), "small faint end");
  return svg.figure(whole.right(), whole.bottom(),
                    text_of("{}: a cell is {}×{} texels, in blocks of {}×{}. Its centre is the share of look-ups that "
                            "missed, its rim the share that hit, and an empty cell was not read.",
                            map.array, map.cell_width, map.cell_height, map.block_width, map.block_height));
}

}  // namespace warpcast::report
