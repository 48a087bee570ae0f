// Global memory as one cluster has changed it, kept apart from that of the launch.
//
// Blocks that never wait for one another run on any thread, so they may not write what all of them read. They write and
// read back only the tensor maps that they build for themselves, and numbers that decide on a slow path.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <unordered_map>

#include "traces/exec/ops/memory.hpp"
#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

class OwnWrites {
 public:
  void clear() {
    if (!pieces_.empty()) pieces_.clear();
  }

  // Valid to the next multiple of widest_access.
  [[nodiscard]] std::byte* edit(Memory& memory, Allocation& to, Wide offset) {
    const Wide start = offset - offset % widest_access;
    const auto [piece, fresh] = pieces_.try_emplace(to.address + start);
    if (fresh) memory.read(to, start, {piece->second.data(), std::min<Wide>(widest_access, to.bytes - start)});
    return &piece->second[offset - start];
  }

  // Null if nothing near it was written.
  [[nodiscard]] const std::byte* find(Address address) const {
    const auto piece = pieces_.find(address - address % widest_access);
    return piece == pieces_.end() ? nullptr : &piece->second[address % widest_access];
  }

  // The stretch starts and ends at multiples of widest_access.
  void lay_over(Address start, std::span<std::byte> stretch) const {
    for (std::size_t at = 0; at < stretch.size() && !pieces_.empty(); at += widest_access)
      if (const auto piece = pieces_.find(start + at); piece != pieces_.end())
        std::ranges::copy(piece->second, &stretch[at]);
  }

 private:
  std::unordered_map<Address, std::array<std::byte, widest_access>> pieces_;
};

// After a load of elements of Mode::type, replaces those that the cluster has written.
void read_own_writes(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
