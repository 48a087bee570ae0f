#include "sim/report/html/memory_chart.hpp"

#include <algorithm>
#include <vector>

#include "sim/report/figures.hpp"
#include "sim/report/html/svg.hpp"
#include "sim/report/prediction_tables.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::report {
namespace {

constexpr double chart_width = 1090, space_width = 96, unit_width = 160, unit_gap = 10, row_height = 66,
                 least_cache_height = 112;
constexpr double l1_x = 266, l2_x = 598, dram_x = 930;
constexpr double busy_share = 0.7;

std::string hits_text(std::string_view what, std::optional<double> rate) {
  return rate ? text_of("{} {} hit", format_share(rate), what) : "";
}

class Chart {
 public:
  explicit Chart(const CaseReport& one) : gpu_(&one.gpu), prediction_(&one.prediction) {}

  // Each of these draws from `y` down, and returns where the next may start.
  double draw_cached(const std::vector<SpaceUse>& spaces, double y) {
    const auto count = static_cast<double>(spaces.size());
    const double height = std::max(least_cache_height, count * (row_height + unit_gap) - unit_gap);
    const double each = (height + unit_gap) / count - unit_gap;
    bool textured = false;
    for (const SpaceUse& use : spaces) {
      const bool image = use.space == Space::texture || use.space == Space::surface;
      textured |= image;
      draw_space(use, {0, y + static_cast<double>(&use - spaces.data()) * (each + unit_gap), space_width, each},
                 image ? Limiter::texture : Limiter::l1);
    }
    const Traffic& traffic = prediction_->traffic;
    const std::uint64_t l1_bytes = prediction_->occupancy.l1_bytes;
    const bool by_texture = textured && share_of(*prediction_, Limiter::texture) > share_of(*prediction_, Limiter::l1);
    draw_unit({l1_x, y, unit_width, height}, "L1 / texture cache", by_texture ? Limiter::texture : Limiter::l1,
              {l1_bytes > 0 ? size_text(l1_bytes) + " an SM" : "no L1 on this GPU",
               hits_text("of loads", traffic.l1_hit_rate), hits_text("of fetches", traffic.texture_hit_rate)});
    draw_unit({l2_x, y, unit_width, height}, "L2 cache", Limiter::l2,
              {gpu_->l2_bytes > 0 ? size_text(gpu_->l2_bytes) : "none on this GPU",
               hits_text("of sectors", traffic.l2_hit_rate),
               traffic.between_partitions > 0 ? size_text(traffic.between_partitions) + " crosses" : ""});
    draw_unit({dram_x, y, unit_width, height}, "DRAM", Limiter::dram,
              {format_number(gpu_->dram_gbs) + " GB/s at most"});
    draw_links(l1_x + unit_width, l2_x, y + height / 2, Limiter::l2, bytes_text(traffic.l2_to_l1),
               bytes_text(traffic.l1_to_l2));
    draw_links(l2_x + unit_width, dram_x, y + height / 2, Limiter::dram, bytes_text(traffic.dram_to_l2),
               bytes_text(traffic.l2_to_dram));
    return y + height + unit_gap;
  }

  double draw_banked(const SpaceUse& use, double y) {
    const bool shared = use.space == Space::shared;
    const Limiter resource = shared ? Limiter::shared : Limiter::constant;
    draw_space(use, {0, y, space_width, row_height}, resource);
    draw_unit({l1_x, y, unit_width, row_height}, shared ? "Shared memory" : "Constant cache", resource, {});
    const Point beside = {l1_x + unit_width + 14, y + row_height / 2};
    svg_.label({beside.x, beside.y - 9}, counted(use.wavefronts, "wavefront"));
    svg_.label({beside.x, beside.y + 9}, format_count(use.ideal_wavefronts) + " if free of conflicts", "faint");
    return y + row_height + unit_gap;
  }

  [[nodiscard]] std::string figure(double height) const {
    return svg_.figure(
        chart_width, height,
        "Reads flow to the left and writes to the right. A link is thicker the busier the unit at its right end is.");
  }

 private:
  [[nodiscard]] std::string bytes_text(std::uint64_t bytes) const {
    return bytes == 0 ? "" : size_text(bytes) + " · " + format_rate(bytes, prediction_->time_us);
  }

  void draw_space(const SpaceUse& use, const Box& box, Limiter resource) {
    svg_.rectangle(box, "used", {}, 6);
    svg_.label(box.centre(), name_of(use.space), "bold middle");
    draw_links(box.right(), l1_x, box.centre().y, resource, use.loads > 0 ? counted(use.loads, "load") : "",
               use.writes > 0 ? counted(use.writes, use.atomics ? "write" : "store") : "");
  }

  void draw_unit(const Box& box, std::string_view name, Limiter resource, std::vector<std::string> details) {
    constexpr double spacing = 18;
    const bool limits = resource == prediction_->limiter;
    std::erase(details, "");
    svg_.rectangle(box, limits ? "box limit" : "box", meaning_of(resource), 6);
    Point at = {box.centre().x, box.centre().y - spacing * static_cast<double>(details.size() + 1) / 2};
    svg_.label(at, name, "bold middle");
    for (const std::string& detail : details) svg_.label({at.x, at.y += spacing}, detail, "faint middle");
    svg_.label({at.x, at.y + spacing},
               format_share(share_of(*prediction_, resource)) + (limits ? " busy: limiter" : " busy"),
               limits ? "bad middle" : "middle");
  }

  // An empty label is a link with no traffic.
  void draw_links(double left, double right, double y, Limiter resource, const std::string& reads,
                  const std::string& writes) {
    const double share = std::clamp(share_of(*prediction_, resource), 0.0, 1.0), middle = (left + right) / 2;
    const auto look = [&](const std::string& label) {
      return label.empty() ? "link quiet" : share >= busy_share ? "link busy" : "link";
    };
    const auto thickness = [&](const std::string& label) { return label.empty() ? 0.5 : 0.5 + 5 * share; };
    svg_.arrow(right - 4, left + 4, y - 8, thickness(reads), look(reads));
    svg_.arrow(left + 4, right - 4, y + 8, thickness(writes), look(writes));
    svg_.label({middle, y - 22}, reads, "middle");
    svg_.label({middle, y + 23}, writes, "middle");
  }

  const GpuLabel* gpu_;
  const Prediction* prediction_;
  Svg svg_;
};

}  // namespace

std::string memory_chart(const CaseReport& one) {
  std::vector<SpaceUse> cached, banked;
  for (const SpaceUse& use : spaces_used(one.prediction)) (is_banked(use.space) ? banked : cached).push_back(use);
  Chart chart(one);
  double y = cached.empty() ? 0 : chart.draw_cached(cached, 0);
  for (const SpaceUse& use : banked) y = chart.draw_banked(use, y);
  return y > 0 ? chart.figure(y - unit_gap) : "";
}

}  // namespace warpcast::report
