// Other tools' traces list warp after warp, or all warps mixed, while the simulator wants thousands of blocks side by
// side. So each is read once, from start to end, into compact chunks that spill to a temporary file.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "traces/formats/io/raw_file.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

// Stands in a barrier's Access until it is replayed.
inline constexpr SiteId no_site = UINT32_MAX;

class StagedLaunch {
 public:
  // One chunk of a warp.
  struct Piece {
    std::uint64_t offset = 0;
    std::uint32_t size = 0, warp = 0, barriers = 0;
  };

  // Several launches may share a store.
  explicit StagedLaunch(std::shared_ptr<RawFile> store) : store_(std::move(store)) {}

  // Each warp's chunks come in order.
  void add(std::uint64_t block, std::uint32_t warp, const WarpTrace& chunk, std::uint32_t barriers);
  // After the last add(): puts the sites in the order of their keys, and returns how many blocks have a chunk.
  std::uint64_t seal(const std::vector<std::uint64_t>& site_keys);

  // Warp by warp. A block that is one short stretch of the store is left in `held`, from its first piece on.
  [[nodiscard]] std::vector<Piece> pieces(std::uint64_t block, std::string& held) const;
  void decode(std::string_view bytes, WarpTrace& chunk) const;

  [[nodiscard]] const RawFile& store() const { return *store_; }
  [[nodiscard]] std::size_t memory_bytes() const;

  LaunchInfo info;
  std::shared_ptr<Program> program = std::make_shared<Program>();
  std::vector<std::string> notes;
  bool warps_are_slots = false;  // add() was given any distinct numbers, not places in the block
  Address local_base = 0;        // taken off local addresses

 private:
  struct Extent {
    std::uint64_t block;
    std::uint64_t offset : 40, size : 24;
  };

  std::shared_ptr<RawFile> store_;
  std::deque<Extent> extents_;
  std::vector<SiteId> sorted_site_;
  std::string header_, body_;
};

using LaunchLoader = std::function<std::shared_ptr<const StagedLaunch>()>;
using StagedStep = std::variant<LaunchLoader, Transfer>;

// Lists its steps and loads each launch when they are first needed, and keeps for a rewind as many as fit.
[[nodiscard]] std::unique_ptr<Workload> staged_workload(std::string name, bool reports_each_launch,
                                                        std::function<std::vector<StagedStep>()> list_steps);

}  // namespace warpcast
