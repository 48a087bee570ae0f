// What the first and last blocks of each launch do, noted while the main simulation runs. Sampling never skips them.
#pragma once

#include <array>
#include <map>
#include <set>

#include "sim/analysis/accesses.hpp"
#include "sim/analysis/hooked_workload.hpp"

namespace warpcast {

// Texture, surface and read-only loads may be served by a cache that the launch's own stores do not reach.
[[nodiscard]] inline bool reads_incoherently(const Site& site, const Instruction& instruction) {
  return site.op == Op::load && !instruction.prefetch &&
         (is_image(site.space) ||
          (site.space == Space::global && (instruction.non_coherent || instruction.hint == CacheHint::read_only)));
}
[[nodiscard]] inline bool writes_device_memory(const Site& site) {
  return site.op != Op::load && (site.space == Space::global || is_image(site.space));
}

class Survey {
 public:
  // They refer to this survey, which starts afresh at each rewind.
  [[nodiscard]] Hooks hooks();

  // Some accesses of the site; none if only other blocks reach it.
  [[nodiscard]] std::vector<const CapturedAccess*> samples(const Site& site) const;
  [[nodiscard]] std::vector<const CapturedAccess*> samples(Space space, const std::string& array) const;

  // The launches seen to write an array that they also read incoherently.
  [[nodiscard]] std::set<std::uint64_t> suspect_launches() const;
  [[nodiscard]] std::uint64_t array_bytes(const std::string& name) const;
  [[nodiscard]] std::uint64_t launches() const { return launches_; }
  [[nodiscard]] bool all_worth_sampling() const { return all_worth_sampling_; }
  [[nodiscard]] bool any_read_only_load() const;

 private:
  // The two blocks may run on different threads, so each has its own.
  struct View {
    std::map<SiteKey, std::vector<CapturedAccess>> samples;
    std::vector<std::vector<CapturedAccess>*> by_site;  // of the current launch
    std::set<Address> read, written;                    // arrays, or pages where no array is known

    void note(const Program& program, const WarpTrace& warp, const LaunchInfo& launch);
  };

  BlockHook begin_launch(const KernelTrace& trace, const LaunchInfo& launch);
  [[nodiscard]] bool current_launch_is_suspect() const;

  std::array<View, 2> views_;
  std::set<std::uint64_t> suspects_;
  std::map<std::string, std::uint64_t> array_bytes_;
  std::shared_ptr<const Program> program_;  // the latest that was searched for read-only loads
  std::uint64_t launches_ = 0;
  bool all_worth_sampling_ = true, read_only_load_ = false;
};

}  // namespace warpcast
