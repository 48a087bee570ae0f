// `unwritten-read`: reads of shared or local memory that nothing wrote, found in every block as the simulation runs.
#pragma once

#include <map>
#include <mutex>

#include "sim/analysis/hooked_workload.hpp"
#include "sim/analysis/stale_reads.hpp"
#include "sim/analysis/written_words.hpp"

namespace warpcast {

class UnwrittenReads {
 public:
  explicit UnwrittenReads(bool each_launch_apart) : apart_(each_launch_apart) {}

  // They refer to this, which starts afresh at each rewind.
  [[nodiscard]] Hooks hooks();
  // One for each source line.
  [[nodiscard]] std::vector<Hazard> hazards() const;
  // A block for each way in which the launch's blocks use their shared memory, if the ways are few.
  [[nodiscard]] std::vector<std::uint64_t> unlike_blocks(std::uint64_t launch) const;

 private:
  class LaunchWatch;

  struct Example {
    std::uint64_t launch = 0, block = 0;
    Site site;
    std::string array;
    std::uint64_t thread = 0, offset = 0;
  };

  void record(Example example);
  void record_kind(std::uint64_t launch, std::uint64_t hash, std::uint64_t block);

  bool apart_;
  std::uint64_t launches_ = 0;
  std::mutex mutex_;
  std::map<std::tuple<std::uint64_t, std::string, std::uint32_t>, Example> first_;  // by launch, file and line
  std::map<std::uint64_t, std::map<std::uint64_t, std::uint64_t>> kinds_;  // the first block, by launch and hash
};

}  // namespace warpcast
