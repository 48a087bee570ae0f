// One launch of one Code: what all its blocks share.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <vector>

#include "traces/exec/graph/code.hpp"
#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {

class Block;

// Aligned room for Values.
class BankStorage {
 public:
  void reserve(std::size_t bytes) {
    if (values_.size() * sizeof(Value) < bytes) values_.resize(bytes / sizeof(Value));
  }
  [[nodiscard]] std::byte* data() { return reinterpret_cast<std::byte*>(values_.data()); }

 private:
  std::vector<Value> values_;
};

// What outlives a launch: its patterns, and finished blocks, whose storage the next ones reuse while it is still in the
// host's caches.
class BlockPool {
 public:
  BlockPool();
  ~BlockPool();
  [[nodiscard]] std::unique_ptr<Block> take();
  void give_back(std::unique_ptr<Block> block);

  Patterns patterns;

 private:
  // Each thread looks on a shelf of its own first, so that blocks do not wander between the host's cores.
  struct alignas(64) Shelf {
    std::mutex mutex;
    std::vector<std::unique_ptr<Block>> blocks;
  };

  std::array<Shelf, 16> shelves_;
};

class Instance {
 public:
  // Computes what was hoisted out of the launch's blocks.
  Instance(const Code& own_code, LaunchState& own_state, BlockPool& own_pool, Isa isa);

  // Sets all but the block's and the warp's own.
  void prepare(Context& context) const;
  [[nodiscard]] std::byte* thread_bank_of(unsigned warp) const {
    return fixed_ + launch_bytes_ + std::size_t{warp} * code.bank_bytes[thread_bank];
  }

  const Code& code;
  LaunchState& state;
  BlockPool& pool;
  const unsigned warps;

 private:
  LaneLoops loops_;
  std::size_t launch_bytes_;
  BankStorage storage_;
  std::byte* fixed_ = nullptr;
};

}  // namespace warpcast::exec
