// Segments boiled down to stages: a run of arithmetic, then one thing whose time is known only in the simulation.
#pragma once

#include <cstdint>
#include <deque>
#include <unordered_map>
#include <vector>

#include "models/gpu_model.hpp"
#include "sim/core/time.hpp"
#include "traces/record/program.hpp"

namespace warpcast {

// A scheduler's execution pipes, the most used first.
enum class Pipe : std::uint8_t { alu, fma, multiply, branch, memory, fp64, special, tensor };
inline constexpr unsigned pipe_count = 8;

enum class Action : std::uint8_t { none, memory, barrier, shuffle, fence, async_commit, async_wait, sleep };

// A register that memory fills has a slot on the warp's scoreboard.
struct SlotUse {
  std::uint32_t slot = 0;
  std::int32_t lead = 0;  // for a read: how far into the stage it comes
};

struct Stage {
  const SlotUse* slots = nullptr;              // `reads` of them, then the `writes` of the action
  std::int32_t alone = 0;                      // ticks that the stage takes on an idle scheduler
  std::int32_t issue = 0, alu = 0, other = 0;  // ticks that it holds the issue port, the ALU and its busiest other pipe
  std::uint32_t amount = 0;                    // Instruction::amount; for a barrier, whether it only arrives
  std::uint16_t reads = 0, writes = 0;
  std::uint8_t stalls = 0;      // times that the warp gives up the scheduler and must win it back
  std::uint8_t parameters = 0;  // reads of the constant cache that fetch kernel parameters
  Pipe other_pipe = Pipe::fma;
  Action action = Action::none;
  bool asynchronous = false, last = false;
  bool in_burst = false;       // the warp still has the scheduler from the stage before
  bool load_follows = false;   // at once, and needing nothing from memory
  bool store_follows = false;  // so closely that both fit the queue of memory instructions

  [[nodiscard]] bool loads() const { return action == Action::memory && writes != 0; }
};

struct Schedule {
  std::vector<Stage> stages;
  std::vector<SlotUse> slots;
  std::vector<Instruction> traced;  // those that take an Access, without their registers but for one write
};

// How many times longer a cycle of the SM is while this program runs.
[[nodiscard]] double clock_stretch(const Program& program, const GpuModel& gpu);

// Schedules stay where they are for as long as this lives.
class Schedules {
 public:
  explicit Schedules(const GpuModel& gpu) : gpu_(gpu) {}

  // Takes in the segments that the program has gained.
  void update(const Program& program);
  [[nodiscard]] const Schedule& of(SegmentId segment) const { return *current_[segment]; }
  [[nodiscard]] std::uint32_t slot_count() const { return static_cast<std::uint32_t>(slots_.size()); }

 private:
  const GpuModel& gpu_;
  std::unordered_map<Register, std::uint32_t> slots_;
  std::unordered_map<Register, std::vector<SegmentId>> readers_;  // of registers that have no slot so far
  std::deque<Schedule> all_;
  std::vector<const Schedule*> current_;
  double stretch_ = 1;
};

}  // namespace warpcast
