// Samples of each site's accesses, and what else the findings need to know, noted while the main simulation runs.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <set>
#include <span>

#include "sim/analysis/access_habits.hpp"
#include "sim/analysis/accesses.hpp"
#include "sim/analysis/hooked_workload.hpp"
#include "sim/analysis/races.hpp"

namespace warpcast {

class Survey {
 public:
  // They watch the first and last block of each launch, and refer to this survey, which starts afresh at each rewind.
  [[nodiscard]] Hooks hooks();
  // Call it as each step ends.
  void note(const Totals& step);
  // Runs a block of its own for each costly site whose faults the first block does not show.
  void complete(Workload& workload, std::span<const Prediction* const> results);

  // Some accesses of the site.
  [[nodiscard]] std::vector<const CapturedAccess*> samples(const SiteCost& site) const;
  [[nodiscard]] std::vector<const CapturedAccess*> samples(Space space, const std::string& array) const;

  // Of the kernel's first launches.
  [[nodiscard]] AccessHabits habits(const std::string& kernel) const;

  // The launches that write an array that they also read incoherently.
  [[nodiscard]] const std::set<std::uint64_t>& suspect_launches() const { return suspects_; }
  // For the first launches of each kernel.
  [[nodiscard]] const std::map<std::uint64_t, RaceLead>& race_leads() const { return race_leads_; }
  [[nodiscard]] std::uint64_t array_bytes(const std::string& name) const;

 private:
  using Key = std::pair<SiteKey, std::string>;

  // The blocks may run on different threads, so each has its own.
  struct View {
    std::map<Key, std::vector<CapturedAccess>> samples;
    std::map<std::pair<SiteId, std::uint32_t>, std::vector<CapturedAccess>*> by_use;  // of the current launch
    std::map<std::string, AccessHabits> habits;                                       // by kernel

    void note(const Program& program, const WarpTrace& warp, const LaunchInfo& launch);
  };

  struct Example {
    std::uint64_t launch = 0, block = 0;

    auto operator<=>(const Example&) const = default;
  };

  BlockHook begin_launch(const LaunchInfo& launch);

  std::array<View, 2> views_;
  std::map<Key, Example> examples_;  // from the first launch that has the site
  std::set<std::uint64_t> suspects_;
  std::map<std::string, std::uint64_t> array_bytes_;
  std::map<std::uint64_t, RaceLead> race_leads_;
  std::map<std::string, std::uint32_t> turns_;  // by kernel
  std::uint64_t launches_ = 0;
};

}  // namespace warpcast
