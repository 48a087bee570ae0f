// What `explain` found, and the layouts that its terminal and HTML drawings share.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/report/report.hpp"
#include "sim/report/table.hpp"

namespace warpcast::report {

[[nodiscard]] SiteExplanation explain_site(const CapturedAccess& access, std::span<const GpuModel> gpus);

// Leaves `most` sites drawn: those furthest from their ideal.
void draw_only_worst(std::vector<SiteExplanation>& sites, std::size_t most);

[[nodiscard]] Table explanations_table(const std::vector<SiteExplanation>& sites);
[[nodiscard]] std::string site_title(const CapturedAccess& access);
[[nodiscard]] std::string cost_text(const Explanation& explanation);                   // "5 sectors, ideal 4"
[[nodiscard]] std::string unit_name(const Explanation& explanation);                   // "sector"
[[nodiscard]] std::string lanes_text(LaneMask lanes);                                  // "0-7,16"
[[nodiscard]] std::string lane_target(const Explanation& explanation, unsigned lane);  // its offset, or its texel

// What lies in one place of a box in shared memory, and how to read that.
[[nodiscard]] std::string piece_name(const Explanation& explanation, std::optional<std::uint32_t> piece);
[[nodiscard]] std::string box_key(const Explanation& explanation);

// Consecutive bytes of a transaction that are all used, or all wasted.
struct ByteRun {
  std::uint32_t first = 0, bytes = 0;
  bool used = false;
};

[[nodiscard]] std::vector<ByteRun> byte_runs(const Explanation::Transaction& transaction);

// The texel blocks of a fetch as they lie in the image, without the rows and columns of blocks that it skips.
struct TexelGrid {
  struct Texel {
    bool moved = false, used = false;
    LaneMask lanes = 0;
  };

  std::uint32_t block_width = 1, block_height = 1;
  std::vector<std::uint32_t> xs, ys;  // of each column and row of texels
  std::vector<Texel> texels;          // row by row

  [[nodiscard]] const Texel& at(std::size_t column, std::size_t row) const { return texels[row * xs.size() + column]; }
};

// None unless the blocks lie in one plane and are few enough to draw.
[[nodiscard]] std::optional<TexelGrid> texel_grid(const Explanation& explanation);

}  // namespace warpcast::report
