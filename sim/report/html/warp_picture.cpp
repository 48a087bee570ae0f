#include "sim/report/html/warp_picture.hpp"

#include <algorithm>
#include <bit>

#include "sim/report/html/page.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/html/svg.hpp"
#include "sim/report/text.hpp"
#include "sim/report/warp_output.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

using Transaction = Explanation::Transaction;

constexpr double margin = 76, lane_pitch = 31.5, span = lane_pitch * warp_size, picture_width = margin + span;
constexpr double lane_height = 22, target_y = 84, target_height = 26;

Box lane_box(unsigned lane) { return {margin + lane * lane_pitch, 0, lane_pitch - 3, lane_height}; }

std::string lane_hint(const Explanation& explanation, unsigned lane) {
  return text_of("lane {}: {} {}", lane, explanation.kind == Explanation::Kind::texels ? "texel" : "byte",
                 lane_target(explanation, lane));
}

std::string lanes_label(LaneMask lanes) {
  return std::has_single_bit(lanes) ? lanes_text(lanes) : text_of("×{}", std::popcount(lanes));
}

Svg with_lanes(const Explanation& explanation, std::string_view targets) {
  Svg svg;
  svg.label({0, lane_height / 2}, "lane", "faint");
  svg.label({0, target_y + target_height / 2}, targets, "faint");
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const bool active = explanation.lanes[lane].active;
    svg.rectangle(lane_box(lane), active ? "used" : "guide", active ? lane_hint(explanation, lane) : "idle", 3);
    svg.label(lane_box(lane).centre(), std::to_string(lane), active ? "small middle" : "small middle faint");
  }
  return svg;
}

void draw_wire(Svg& svg, const Explanation& explanation, unsigned lane, double to_x) {
  const double from_x = lane_box(lane).centre().x, middle = (lane_height + target_y) / 2;
  svg.path(text_of("M{0:.1f} {1}C{0:.1f} {2} {3:.1f} {2} {3:.1f} {4}", from_x, lane_height, middle, to_x, target_y),
           "wire", lane_hint(explanation, lane));
}

void draw_transaction(Svg& svg, const Explanation& explanation, const Transaction& one, const Box& box) {
  const std::string hint = text_of("{} of {} bytes used, from byte {}; lanes {}", one.bytes_used, one.bytes, one.offset,
                                   lanes_text(one.lanes));
  const double byte_width = box.width / one.bytes;
  for (const ByteRun& run : byte_runs(one))
    svg.rectangle({box.x + run.first * byte_width, box.y, run.bytes * byte_width, box.height},
                  run.used ? "solid" : "waste", hint);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    if ((one.lanes >> lane & 1) == 0) continue;
    const Address inside = explanation.lanes[lane].address - one.address;
    const double byte = std::min<double>(static_cast<double>(inside) + explanation.width / 2.0, one.bytes);
    draw_wire(svg, explanation, lane, inside < one.bytes ? box.x + byte * byte_width : box.centre().x);
  }
  if (box.width >= 24)
    svg.label({box.centre().x, box.bottom() + 11},
              box.width < 90 ? std::to_string(one.bytes_used) : text_of("{} of {} B", one.bytes_used, one.bytes),
              "small middle faint");
}

std::string transactions_picture(const Explanation& explanation) {
  constexpr double gap = 8, most_byte_width = 7.8;
  Svg svg = with_lanes(explanation, unit_name(explanation));
  double bytes = 0;
  for (const Transaction& one : explanation.transactions) bytes += one.bytes;
  const double gaps = std::min(span / 4, gap * static_cast<double>(explanation.transactions.size()));
  const double byte_width = std::min(most_byte_width, (span - gaps) / std::max(bytes, 1.0));
  double x = margin + (span - gaps - bytes * byte_width) / 2;
  for (const Transaction& one : explanation.transactions) {
    draw_transaction(svg, explanation, one, {x, target_y, one.bytes * byte_width, target_height});
    x += one.bytes * byte_width + gaps / static_cast<double>(explanation.transactions.size());
  }
  svg.label({0, target_y + target_height + 11}, "bytes used", "small faint");
  return svg.figure(picture_width, target_y + target_height + 20,
                    "Solid bytes are used; hatched ones are moved and wasted.");
}

Box target_box(std::size_t index, std::size_t count) {
  const double pitch = span / static_cast<double>(count);
  return {margin + static_cast<double>(index) * pitch, target_y, pitch * 0.9, target_height};
}

std::string banks_picture(const Explanation& explanation) {
  const double pass_height = explanation.passes.size() > 8 ? 13 : 20;
  Svg svg = with_lanes(explanation, "bank");
  for (std::uint32_t bank = 0; bank < explanation.bank_count; ++bank) {
    svg.rectangle(target_box(bank, explanation.bank_count), "box", {}, 3);
    svg.label(target_box(bank, explanation.bank_count).centre(), std::to_string(bank), "small middle");
  }
  for (unsigned lane = 0; lane < warp_size; ++lane)
    if (explanation.lanes[lane].active)
      draw_wire(svg, explanation, lane, target_box(explanation.lanes[lane].bank, explanation.bank_count).centre().x);
  double y = target_y + target_height + 6;
  for (const Explanation::Pass& pass : explanation.passes) {
    const auto number = static_cast<std::size_t>(&pass - explanation.passes.data());
    svg.label({0, y + pass_height / 2}, text_of("pass {}", number), "small faint");
    svg.line({margin, y + pass_height / 2}, {picture_width - 3, y + pass_height / 2}, "grid");
    for (std::size_t bank = 0; bank < pass.by_bank.size(); ++bank) {
      if (pass.by_bank[bank] == 0) continue;
      const Box column = target_box(bank, explanation.bank_count), cell = {column.x, y, column.width, pass_height - 1};
      svg.rectangle(cell, "used", "lanes " + lanes_text(pass.by_bank[bank]));
      svg.label(cell.centre(), lanes_label(pass.by_bank[bank]), "small middle");
    }
    y += pass_height;
  }
  return svg.figure(
      picture_width, y,
      "Each pass is one wavefront. A cell names the lane that the bank serves; ×N is N lanes on one word.");
}

std::string constant_picture(const Explanation& explanation) {
  Svg svg = with_lanes(explanation, "pass");
  for (std::size_t i = 0; i < explanation.passes.size(); ++i) {
    const Box box = target_box(i, explanation.passes.size());
    svg.rectangle(box, "box", "lanes " + lanes_text(explanation.passes[i].lanes), 3);
    svg.label(box.centre(), std::to_string(i), "small middle");
    for (unsigned lane = 0; lane < warp_size; ++lane)
      if ((explanation.passes[i].lanes >> lane & 1) != 0) draw_wire(svg, explanation, lane, box.centre().x);
  }
  return svg.figure(picture_width, target_y + target_height, "Each pass serves the lanes that read one address.");
}

std::string texels_picture(const TexelGrid& grid) {
  constexpr double top = 18, left = 50, gap = 4;
  const double side = grid.ys.size() > 16 || grid.xs.size() > 32 ? 18 : 26;
  const auto start = [&](std::size_t index, std::size_t block) {
    const std::size_t walls = index / block;
    return static_cast<double>(index) * side + static_cast<double>(walls) * gap;
  };
  Svg svg;
  for (std::size_t column = 0; column < grid.xs.size(); column += std::max(2U, grid.block_width))
    svg.label({left + start(column, grid.block_width), 7}, text_of("x {}", grid.xs[column]), "small faint");
  for (std::size_t row = 0; row < grid.ys.size(); ++row) {
    const double y = top + start(row, grid.block_height);
    svg.label({left - 6, y + side / 2}, text_of("y {}", grid.ys[row]), "small faint end");
    for (std::size_t column = 0; column < grid.xs.size(); ++column) {
      const TexelGrid::Texel& texel = grid.at(column, row);
      const Box box = {left + start(column, grid.block_width), y, side, side};
      svg.rectangle(box, texel.used ? "used" : texel.moved ? "waste" : "idle");
      if (texel.lanes != 0) svg.label(box.centre(), lanes_label(texel.lanes), "small middle");
    }
  }
  return svg.figure(
      left + start(grid.xs.size(), grid.block_width), top + start(grid.ys.size(), grid.block_height),
      text_of("Blocks of {}×{} texels. A number is the lane that reads the texel; hatched texels are moved and wasted.",
              grid.block_width, grid.block_height));
}

std::string box_picture(const Explanation& explanation) {
  constexpr double pitch = 4 * lane_pitch;
  Svg svg;
  for (unsigned bank = 0; bank < 32; bank += 4)
    svg.label({margin + bank * lane_pitch + pitch / 2, lane_height / 2}, text_of("banks {}-{}", bank, bank + 3),
              "small middle faint");
  double y = lane_height;
  for (const Explanation::BoxLine& line : explanation.box) {
    svg.label({0, y + lane_height / 2}, text_of("at {}", line.offset), "small faint");
    Box cell{margin, y, pitch - 3, lane_height - 2};
    for (const auto& piece : line.pieces) {
      const bool starts_row = piece && *piece % std::max(explanation.swizzle, 1U) == 0;
      svg.rectangle(cell, starts_row ? "used" : piece ? "box" : "guide", {}, 3);
      svg.label(cell.centre(), piece_name(explanation, piece), "small middle");
      cell.x += pitch;
    }
    y += lane_height;
  }
  return svg.figure(picture_width, y, "The box in shared memory: " + box_key(explanation) + ".");
}

std::string picture(const Explanation& explanation) {
  if (explanation.kind == Explanation::Kind::box) return box_picture(explanation);
  if (explanation.kind == Explanation::Kind::banks) return banks_picture(explanation);
  if (explanation.kind == Explanation::Kind::constant) return constant_picture(explanation);
  const std::optional<TexelGrid> grid = texel_grid(explanation);
  return grid ? texels_picture(*grid) : transactions_picture(explanation);
}

}  // namespace

std::string site_pictures(const SiteExplanation& site) {
  std::string html = paragraph(trimmed(site.access.site.text), "code accent");
  for (const Panel& panel : site.panels) {
    const Explanation& one = panel.explanation;
    html += element("h3", escaped(joined(panel.gpus)) + element("span", escaped(cost_text(one)),
                                                                one.actual > one.ideal ? "badge bad" : "badge good"));
    html += element("p", escaped(one.verdict) + " " + element("span", escaped(one.rule + " " + one.path), "faint")) +
            picture(one);
  }
  return html + bullets(site.refusals);
}

std::string explanation_page(const WarpReport& report) {
  Page page("explain", report.name, "One warp, lane by lane. " + standing_text(report.gpus));
  page.add(page.section("Sites", table_html(explanations_table(report.sites)), false));
  for (const SiteExplanation& site : report.sites)
    page.add(page.section(site_title(site.access),
                          site.drawn ? site_pictures(site) : folded("Show", site_pictures(site)), false));
  return page.finish();
}

}  // namespace warpcast::report
