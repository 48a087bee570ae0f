// The slopes of one warp's registers, and the test that a period of its loop leads to another like it.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "traces/exec/proof/abridged.hpp"
#include "traces/exec/proof/affine.hpp"

namespace warpcast::exec {

// One register's slopes.
struct Shadow {
  Lanes<Slopes> lanes{};
  bool moves = false;  // if not, all are zero
};

// The registers at the start of two periods suggest a step for each. The second period is then run with that step as
// its slope along the turns. If it moves each register that it depends on by just that step, and leaves the slopes as
// they were, then so does every later period within the box.
class WarpShadows {
 public:
  const Shadow& read(Slot slot, LaneMask lanes, const Context& context);
  // For writing these lanes.
  Shadow& edit(Slot slot, LaneMask lanes);

  // The warp is whole, and at the head of a loop.
  void start_period(const Context& context, Word bank_bytes);
  // Back at that head with the same lanes. Empty unless the period was on test, and passed.
  [[nodiscard]] std::optional<std::vector<Stretch::Step>> steps(const Context& context, const Box& box);
  // The next period will suggest steps anew.
  void forget();
  [[nodiscard]] bool on_test() const { return !earlier_.empty(); }

 private:
  struct Register {
    Slot slot;
    Shadow now, at_start;
    LaneMask written = 0, carried = 0;  // in the period on test; the latter were read first
  };

  Register& register_at(Slot slot);
  [[nodiscard]] std::optional<Wide> step_of(const Register& own, const Context& context, const Box& box);

  std::map<Word, Register> registers_;   // by offset
  std::vector<Value> earlier_, latest_;  // the warp's bank, when the last two periods started
};

}  // namespace warpcast::exec
