// From the addresses in another tool's trace to Accesses: each lane's space, its site, and the shortest form.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "traces/formats/text/operation.hpp"
#include "traces/formats/text/staged.hpp"

namespace warpcast {

// Where shared and local memory start among generic addresses.
struct Windows {
  std::optional<Address> shared, local;
};

class AccessPacker {
 public:
  AccessPacker(const std::vector<Operation>& operations, StagedLaunch& launch, Windows windows)
      : operations_(operations), launch_(launch), windows_(windows) {}

  // Each adds the accesses of one instruction.
  void add(WarpTrace& trace, OperationId operation, LaneMask active, LaneAddresses lanes);
  // The lowest active lane has `first`, and each further active one adds `stride`.
  void add_strided(WarpTrace& trace, OperationId operation, LaneMask active, Address first, std::uint64_t stride);
  // After adding an asynchronous copy: puts these shared addresses in place of the assumed ones.
  void set_copy_target(WarpTrace& trace, OperationId operation, LaneAddresses lanes);

  // Completes the launch's sites, frame size and notes. Returns how many blocks have a chunk.
  std::uint64_t seal();

 private:
  [[nodiscard]] SiteId site_of(OperationId operation, Space space);
  [[nodiscard]] Space space_of(const Operation& operation, Address address) const;
  [[nodiscard]] Address offset_in(Space space, Address address) const;
  void add_in_space(WarpTrace& trace, OperationId operation, Space space, LaneMask active, LaneAddresses& lanes);
  void add_texels(WarpTrace& trace, Access access, unsigned width, const LaneAddresses& lanes);
  void close_instruction(WarpTrace& trace, OperationId operation, LaneMask active);

  const std::vector<Operation>& operations_;
  StagedLaunch& launch_;
  Windows windows_;
  std::vector<std::array<SiteId, 6>> sites_;  // by operation and Space
  std::map<std::tuple<std::uint64_t, std::string, Space, Op>, SiteId> shared_sites_;
  std::vector<std::uint64_t> site_keys_;
  std::unordered_map<Address, std::uint32_t> images_;
  Address local_low_ = UINT64_MAX, local_high_ = 0;
  bool misaligned_ = false, too_high_ = false;
};

}  // namespace warpcast
