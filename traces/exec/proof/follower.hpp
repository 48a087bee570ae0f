// Runs one block, follows the slopes of all that steers it, and finds the box of blocks and turns that do the same.
#pragma once

#include <deque>
#include <map>

#include "traces/exec/proof/shadows.hpp"

namespace warpcast::exec {

// The launch does what cannot be followed, or following it takes too long.
struct Unproved {};

// A warp's access to device memory.
struct Touch {
  const Allocation* array = nullptr;
  Slopes slopes{};

  auto operator<=>(const Touch&) const = default;
};

struct Followed {
  Box box;
  std::vector<std::vector<Stretch>> stretches;  // by warp
  std::map<Touch, double> touches;              // how often each is made
  std::uint64_t advancing = 0, revisiting = 0;  // touches in one period of each stretch, by whether they move
  bool splits_alike = true;                     // see BlockClass
};

// The launch's warps must not pass each other values that steer. They run here without their barriers.
class Follower {
 public:
  Follower(const Instance& whole, const Counting& counting, Isa isa);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  // Takes each micro-op that it runs from `budget`. Throws Unproved, or what the block does.
  [[nodiscard]] Followed follow(std::uint64_t block, const Box& box, std::int64_t& budget);

 private:
  // What runs before one of the launch's own micro-ops.
  struct Watch {
    Follower* follower = nullptr;
    const MicroOp* op = nullptr;
    void (Follower::*look)(const Watch&, Context&) = nullptr;
    SlopeRule rule;
  };

  struct Warp {
    WarpShadows shadows;
    std::uint64_t turn = 0, period_start = 0, last_period = 0, failures = 0;
    const Watch* head = nullptr;  // where the period started
    LaneMask lanes = 0;
    std::vector<Touch> touches;  // of the period
  };

  static void run_watch(const MicroOp& op, Context& context);
  [[nodiscard]] MicroOp watching(const MicroOp* op, void (Follower::*look)(const Watch&, Context&));
  void add_watched(const MicroOp& op, std::vector<MicroOp>& ops);
  [[nodiscard]] std::unique_ptr<Code> watched(const Code& code);

  const Shadow& read(Slot slot, LaneMask lanes, const Context& context);
  void write(Slot slot, const Shadow& result, const Context& context);
  [[nodiscard]] Affine affine(Slot slot, const Shadow& shadow, unsigned lane, const Context& context) const;
  LaneMask passing(const MicroOp& op, const Context& context);
  void pin_inputs(const MicroOp& op, unsigned first, LaneMask lanes, const Context& context);

  void on_arithmetic(const Watch& watch, Context& context);
  void on_block_index(const Watch& watch, Context& context);
  void on_guard(const Watch& watch, Context& context);
  void on_other(const Watch& watch, Context& context);
  void on_barrier(const Watch& watch, Context& context);
  void on_index_check(const Watch& watch, Context& context);
  void on_access(const Watch& watch, Context& context);
  void on_loop_head(const Watch& watch, Context& context);
  void keep_alike(const MicroOp& op, const Shadow& shadow, LaneMask lanes, const LaneAddresses& addresses);
  bool leap_if_proved(Warp& warp, Context& context);

  const Counting& counting_;
  std::deque<Watch> watches_;
  std::unique_ptr<Code> code_;
  Instance instance_;

  Followed found_;
  std::int64_t* budget_ = nullptr;
  std::vector<Warp> warps_;
  std::map<std::pair<Word, Word>, Shadow> shared_shadows_;  // of the block's bank and the scratch, by bank and offset
};

}  // namespace warpcast::exec
