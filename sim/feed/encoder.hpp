// Applies the coalescing and bank rules to a chunk of trace. One for each feeding thread.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "sim/feed/site_uses.hpp"
#include "sim/feed/stream.hpp"
#include "sim/feed/tally.hpp"
#include "sim/rules/footprint.hpp"
#include "sim/schedule/schedule.hpp"

namespace warpcast {

class Encoder {
 public:
  Encoder(const GpuModel& gpu, const LaunchInfo& launch, SiteUses& uses) : gpu_(gpu), launch_(launch), uses_(uses) {}

  // `last` says that the block has nothing after these.
  void encode(const std::vector<WarpTrace>& warps, bool last, const Program& program, const Schedules& schedules,
              Chunk& chunk);
  [[nodiscard]] const TraceTally& finish();

 private:
  // The outcome of one access.
  struct Shape {
    WarpRequest request{};
    std::vector<Word> lines;
    SiteTally tally;
    bool hashed = false;  // its tag passes depend on where it lies
    bool wasteful = false;
  };

  // Most accesses repeat an earlier one's pattern at another address, so outcomes are remembered.
  struct Pattern {
    std::uint64_t key = 0, placing = 0, uses = 0;
    Address origin = 0;  // of the access that `shape` came from
    bool strided = false;
    Shape shape;
    std::array<std::uint32_t, warp_size> offsets{};
  };

  // One of a site's latest uses, which holds for `bytes` from `base`.
  struct LatestUse {
    Address base = 0;
    std::uint64_t bytes = 0;
    std::uint32_t treatment = 0, use = 0;
  };

  struct SiteMemory {
    std::array<LatestUse, 2> uses;  // one expression may read two arrays
    std::uint32_t strangers = 0;    // accesses in a row that repeated no pattern
  };

  std::uint32_t use_of(SiteId site, const Instruction& instruction, Address address);
  std::uint32_t change_use(SiteId site, const Instruction& instruction, Address address);
  void encode_warp(const WarpTrace& warp, const Schedules& schedules, std::vector<Word>& out);
  bool may_repeat(SiteId site);
  // Returns its use.
  std::uint32_t encode_access(const Access& access, const WarpTrace& warp, const Instruction& instruction,
                              const Wait* wait, std::vector<Word>& out);
  void encode_copy(const Access& load, const Access& store, const WarpTrace& warp, const Instruction& instruction,
                   std::vector<Word>& out);
  // `first` of its instruction's chain.
  void encode_bulk(const Access& access, const WarpTrace& warp, const Instruction& copy, bool first,
                   std::vector<Word>& out);
  void make_remote(const Access& access, const WarpTrace& warp, Word& word) const;
  unsigned recount_tag_passes(const Shape& shape, Word moved);
  Pattern& pattern_of(const Access& access, const WarpTrace& warp, const Instruction& instruction, std::uint32_t use,
                      Address origin);
  void work_out(const Access& access, const WarpTrace& warp, const Instruction& instruction, std::uint32_t use,
                Shape& shape);
  void work_out_banks(const Access& access, const LaneAddresses& lanes, const Instruction& instruction, Shape& shape);
  void take_footprint(const Site& site, const Route& route, const Instruction& instruction, Shape& shape) const;
  void retire(Pattern& pattern);

  const GpuModel& gpu_;
  const LaunchInfo& launch_;
  SiteUses& uses_;
  std::vector<SiteMemory> sites_;
  const Program* program_ = nullptr;
  std::uint64_t block_ = 0, weight_ = 1;
  TraceTally tally_;
  Footprint footprint_;
  std::vector<LineRequest> copied_lines_;
  Shape fresh_;
  std::vector<Word> words_;
  std::array<std::unique_ptr<Pattern>, 1024> patterns_;
};

}  // namespace warpcast
