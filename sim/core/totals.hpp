// The raw outcome of simulating a launch, in a form that can be added up.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "sim/core/prediction.hpp"

namespace warpcast {

// Numbers that add together, indexed by an enumeration that ends in `count`.
template <class Key>
class Amounts {
 public:
  double& operator[](Key key) { return values_[static_cast<std::size_t>(key)]; }
  double operator[](Key key) const { return values_[static_cast<std::size_t>(key)]; }

  void add(const Amounts& other, double weight = 1) {
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] += other.values_[i] * weight;
  }

 private:
  std::array<double, static_cast<std::size_t>(Key::count)> values_{};
};

// Cycles: the launch's own, and those that the busiest unit of each kind worked.
enum class Busy : std::uint8_t {
  elapsed,
  dram,
  l2,
  l1_data,
  l1_tags,
  shared,
  texture,
  constant,
  atomic,
  issue,
  tensor,
  dispatch,
  until_mean_end,   // of a block: the pace, whatever the last few blocks do
  until_mean_idle,  // of an SM
  overhead,
  count
};

// Sectors, but for the requests, the instructions, the passes and the arithmetic.
enum class Flow : std::uint8_t {
  input_instructions,
  machine_instructions,
  l1_fills,
  l2_requests,
  l2_reads,
  l2_hits,
  l2_writes,
  l2_updates,
  fabric,
  dram_reads,
  dram_writes,
  completions,        // of `dram_reads`, those that fill up a partly written sector
  written_by_copies,  // of `dram_writes`, those during copies, which have no site
  other_passes,
  flops,
  float_at_peak,  // cycles that those of one pipe would take one scheduler
  double_at_peak,
  tensor_at_peak,
  product_passes,
  count
};

// See SiteTally and Account.
enum class Count : std::uint8_t {
  instructions,
  active_lanes,
  requests,
  reductions,
  reduction_transactions,
  transactions,
  ideal_transactions,
  bytes_used,
  bytes_moved,
  partial_sectors,
  wavefronts,
  ideal_wavefronts,
  tag_passes,
  data_passes,
  bulk_bytes,
  missed,
  l2,
  fetched,
  dirtied,
  partly_dirtied,
  count
};

// What makes a site the same one in another launch.
using SiteKey = std::tuple<std::string, std::uint32_t, std::uint32_t, Space, Op, std::vector<std::string>>;
[[nodiscard]] inline SiteKey key_of(const Site& site) {
  return {site.file, site.line, site.column, site.space, site.op, site.callers};
}

struct SiteTotals {
  Site site;
  std::string array;
  std::uint32_t width = 0;
  Amounts<Count> counts;
  // Of one launch, and not kept by TotalsSum.
  bool incoherent = false;
  std::uint64_t example_block = 0;  // the first that is wasteful here, or else the first that gets here
};

struct LineTotals {
  ProgramLine line;
  double instructions = 0;
  Amounts<Stall> stalls;
};

struct Totals {
  std::string name;
  Amounts<Busy> busy;
  Amounts<Flow> flows;
  Amounts<Stall> stalls;          // cycles of all warps together
  Amounts<PipeKind> pipes;        // cycles that one works, on average
  std::vector<SiteTotals> sites;  // only those that ran
  std::vector<LineTotals> lines;
  CodeProfile code;
  bool machine_code = false;
  LaunchInfo launch;
  Occupancy occupancy;
  bool sampled = false;
  std::vector<Finding> findings;
  std::vector<std::string> notes;
};

// Adds up steps. Sites of one position, chain of callers and array are summed, and each note and finding is kept once.
class TotalsSum {
 public:
  explicit TotalsSum(std::string name) : sum_{.name = std::move(name)} {}

  void add(const Totals& step);
  // Its launch, occupancy and code are those of the launch that takes longest.
  [[nodiscard]] const Totals& sum() const { return sum_; }

 private:
  Totals sum_;
  std::map<std::pair<SiteKey, std::string>, std::size_t> places_;  // in the sum's sites
  std::map<std::pair<std::string, std::uint32_t>, std::size_t> line_places_;
  double longest_ = -1;
};

}  // namespace warpcast
