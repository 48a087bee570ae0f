// Where the lanes of a divergent warp are.
#pragma once

#include <span>
#include <vector>

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

// A reconvergence stack. Each lane is at the block of the topmost path that holds it; lower paths hold it too, and
// go on when it comes back. Unlike on a plain stack, a path that cannot go on lets the others pass it.
class Paths {
 public:
  struct Path {
    std::uint32_t block = 0;
    std::uint32_t join = none;  // where it ends; `none` is the exit
    LaneMask lanes = 0;
  };

  void start(LaneMask lanes) {
    stack_.clear();
    stack_.push_back({0, none, lanes});
    alive_ = lanes;
  }
  [[nodiscard]] LaneMask alive() const { return alive_; }
  [[nodiscard]] Path& top() { return stack_.back(); }

  // Drops the paths that have ended. False once no lane is alive.
  bool tidy() {
    while (!stack_.empty() && (top().block == top().join || top().block == none)) {
      if (top().block == none)
        retire(top().lanes);
      else
        stack_.pop_back();
    }
    return !stack_.empty();
  }

  // The top path's lanes part ways, until `reconverge`; those that come to the `early` joins wait there too. Each
  // share is then given to send(), the first to run last.
  std::uint32_t split(std::span<const std::uint32_t> early, std::uint32_t reconverge);
  // If a lower path waits for the top one's lanes at the block that they are at, they give up the joins before it.
  bool break_out();
  void send(LaneMask lanes, std::uint32_t block, std::uint32_t join);

  // Brings to the top a path with none of the blocked lanes. With `overtake`, that may be lanes that were waiting
  // for blocked ones to reconverge.
  bool pick(LaneMask blocked, bool overtake);
  // Makes the top path part of another at the same block whose lanes are among `waiting`, if there is one.
  void merge_top(LaneMask waiting);

 private:
  void retire(LaneMask lanes);
  // The path below the top one that waits for its lanes at this block, or null.
  [[nodiscard]] Path* waiting_at(std::uint32_t block);

  std::vector<Path> stack_;
  LaneMask alive_ = 0;
};

}  // namespace warpcast::exec
