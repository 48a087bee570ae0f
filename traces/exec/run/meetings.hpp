// The lanes of a warp that wait at an exchange for the others that its mask names.
#pragma once

#include <vector>

#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {

class Meetings {
 public:
  void clear() {
    parties_.clear();
    waiting_ = 0;
  }
  [[nodiscard]] LaneMask waiting() const { return waiting_; }

  // The running lanes come to the exchange that `ending` stands for: its input is the mask, its immediate the kind.
  void arrive(const MicroOp& ending, Context& context);
  // Makes the exchanges whose lanes are all there, counting only those `expected`. Returns the lanes that may go on.
  LaneMask settle(LaneMask expected, Context& context);

 private:
  // Lanes that named the same mask at exchanges of one kind.
  struct Party {
    Wide kind = 0;
    LaneMask named = 0, present = 0;
    const MicroOp* offer = nullptr;
  };

  std::vector<Party> parties_;
  LaneMask waiting_ = 0;
};

}  // namespace warpcast::exec
