// The cure for idle lanes: the first few executions of a site do the work of all, with every lane.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "sim/analysis/accesses.hpp"

namespace warpcast {

// Serves one launch, whose blocks must be pulled one at a time: it writes shorter segments into a program of its own.
class LanePacker {
 public:
  // Of one warp, by site: the lanes that its last full instruction had to spare.
  using SpareLanes = std::map<SiteId, unsigned>;

  explicit LanePacker(const LaunchInfo& launch) : launch_(launch) {}

  [[nodiscard]] std::shared_ptr<const Program> program() const { return packed_; }

  // `targeted` is by site. Afterwards the chunk names the segments of program().
  void pack(const Program& source, const std::vector<std::uint8_t>& targeted, WarpTrace& warp, SpareLanes& spare);

 private:
  std::vector<bool> merge_accesses(const Program& source, const std::vector<std::uint8_t>& targeted, WarpTrace& warp,
                                   SpareLanes& spare) const;
  SegmentId segment_without(const Program& source, SegmentId segment, const std::vector<bool>& emptied);

  const LaunchInfo& launch_;
  std::shared_ptr<Program> packed_ = std::make_shared<Program>();
  std::map<std::pair<SegmentId, std::vector<bool>>, SegmentId> segments_;
};

}  // namespace warpcast
