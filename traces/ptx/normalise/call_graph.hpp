// Which functions a kernel may call, and how far recursion can be unfolded.
#pragma once

#include <cstdint>
#include <vector>

#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

// The parts of a call statement. `callee` is null if it has none.
struct Call {
  explicit Call(const Statement& statement);

  const Operand* callee = nullptr;
  std::vector<Operand> arguments, results, listed_targets;
};

class CallGraph {
 public:
  CallGraph(const Module& module, std::uint32_t kernel);

  // The kernel first, then every defined function that it may reach.
  [[nodiscard]] const std::vector<std::uint32_t>& reachable() const { return reachable_; }
  // The defined functions that the call may go to.
  [[nodiscard]] std::vector<std::uint32_t> targets(const Call& call) const;
  // Calls nested deeper than this trap. It only binds where there is recursion.
  [[nodiscard]] std::uint32_t deepest() const { return deepest_; }

 private:
  void find_address_taken();
  void choose_depth();

  const Module& module_;
  std::vector<std::uint32_t> reachable_, address_taken_;
  std::vector<std::vector<std::uint32_t>> callees_;  // by function, once for each call
  std::uint32_t deepest_ = 0;
};

}  // namespace warpcast::ptx
