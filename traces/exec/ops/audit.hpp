// Watches a run for reasons why its results may differ from a GPU's.
#pragma once

#include <array>
#include <unordered_map>

#include "traces/exec/ops/caveats.hpp"
#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

class Audit {
 public:
  // Barriers order a cluster's threads, so with them only different clusters count as racing.
  void begin_launch(bool has_barriers);
  void observe(const MicroOp& op, const Context& context);

  OutputCaveats caveats;

 private:
  void observe_global(const MicroOp& op, const Context& context, unsigned lane, Address address);

  // For each byte at which a store began, a hash of who stored it; 0 for nobody.
  using Owners = std::array<std::uint8_t, 4096>;
  std::unordered_map<Address, Owners> owners_;
  Address recent_page_ = 0;
  Owners* recent_ = nullptr;
  bool by_block_ = false;
};

void audit_access(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
