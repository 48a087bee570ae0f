// The raw outcome of simulating a launch, in a form that can be scaled and added up.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "sim/core/prediction.hpp"

namespace warpcast {

// Numbers that scale and add together, indexed by an enumeration that ends in `count`.
template <class Key>
class Amounts {
 public:
  double& operator[](Key key) { return values_[static_cast<std::size_t>(key)]; }
  double operator[](Key key) const { return values_[static_cast<std::size_t>(key)]; }

  void add(const Amounts& other, double weight = 1) {
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] += other.values_[i] * weight;
  }

  [[nodiscard]] Amounts times(double weight) const {
    Amounts result;
    result.add(*this, weight);
    return result;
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
  dispatch,
  overhead,
  count
};

// Sectors, but for the requests, the instructions and the passes.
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
  other_passes,
  count
};

// See SiteTally and SiteTraffic.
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
  missed,
  l2,
  dram,
  count
};

struct SiteTotals {
  Site site;
  std::string array;
  std::uint32_t width = 0;
  Amounts<Count> counts;
};

struct Totals {
  std::string name;
  Amounts<Busy> busy;
  Amounts<Flow> flows;
  std::vector<SiteTotals> sites;  // only those that ran
  LaunchInfo launch;
  Occupancy occupancy;
  bool sampled = false;
  std::vector<Finding> findings;
  std::vector<std::string> notes;

  // Sites at one source position are summed, and each note and finding is kept once.
  void add(const Totals& other, double weight);
};

}  // namespace warpcast
