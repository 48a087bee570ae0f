// Segments boiled down to turns: all that a scheduler needs to know of an instruction, worked out once.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "sim/schedule/pacing.hpp"

namespace warpcast {

// What a turn does to a unit that the SM's schedulers share, or to a warp's own waits.
enum class Action : std::uint8_t {
  none,
  memory,
  barrier,
  shuffle,
  fence,
  async_commit,
  async_wait,
  sleep,
  bulk_copy,
  bulk_commit,
  product,
  product_commit,
  product_wait,
  cluster_barrier,
  end
};

// Instructions come from the instruction cache in stretches of this many.
inline constexpr std::uint32_t instructions_a_fetch = 16;
inline constexpr std::uint32_t nothing_fetched = 0xFFFFFFFF;

// One instruction, or a run of float arithmetic that no other warp can break into. Times are in ticks.
// A product has its time at the banks in `latency`, A's part of that in `lead`, and its type in `amount`; it is
// `asynchronous` if it also commits.
struct alignas(64) Turn {
  std::int32_t busy = 0, stall = 0;  // as in Pace
  std::int32_t pipe_time = 0;
  std::int32_t lead = 0;  // how long before its pipe is free it may issue
  std::int32_t latency = 0;
  std::uint32_t id = 0;  // of its first instruction, counting through the program
  Pipe pipe = Pipe::none;
  Action action = Action::none;
  bool last = false;
  bool prepares = false;  // it awaits slots, code or a constant
  bool settles = false;   // it is arithmetic that fills or frees a slot
  bool odd = true;        // in its number of instructions
  bool asynchronous = false;
  bool behind_memory = false;  // it passes through the queue of loads and stores
  std::uint16_t awaits = 0, fills = 0;
  std::uint8_t frees = dependence_counters;    // a counter, or none
  std::uint8_t history = dependence_counters;  // the counter that it adds a group to, or that an async_wait awaits
  std::uint8_t data_words = 0;                 // registers that a store or an atomic sends, beside the address
  bool returns = false;                        // it writes a register
  const ScoreSlot* slots = nullptr;            // those that it awaits, then those that it fills
  std::uint32_t amount = 0;                    // Instruction::amount; for a barrier, whether it only arrives
  std::uint32_t address = 0;                   // in instructions
  std::uint32_t code = nothing_fetched, constant = nothing_fetched;  // the stretch and the line that it needs first
};
static_assert(sizeof(Turn) == 64);

// What an instruction costs its warp and its pipe whatever the other warps do.
struct FixedCost {
  Pipe pipe = Pipe::none;
  Tick pipe_time, busy, waiting, resolving;
};

struct Schedule {
  std::vector<Turn> turns;
  std::vector<ScoreSlot> slots;
  std::vector<FixedCost> fixed;     // by instruction
  std::vector<Instruction> traced;  // those that take an Access, without their registers but for one write
  std::uint32_t first_id = 0;
};

// The sizes of the tables that turns index.
struct ScheduleSizes {
  std::uint32_t slots = 0, instructions = 0, code = 0, constants = 0;
};

// Schedules stay where they are for as long as this lives.
class Schedules {
 public:
  // See clock_stretch().
  explicit Schedules(const GpuModel& gpu, double stretch = 1) : gpu_(gpu), stretch_(stretch) {}

  // Takes in the segments that the program has gained.
  void update(const Program& program);
  [[nodiscard]] const Schedule& of(SegmentId segment) const { return *current_[segment]; }
  [[nodiscard]] double stretch() const { return stretch_; }
  [[nodiscard]] const ScheduleSizes& sizes() const { return sizes_; }

 private:
  // Adds the earlier segments that must now wait for one of its results.
  void find_late_results(SegmentId id, const Segment& segment, std::vector<SegmentId>& stale);
  [[nodiscard]] Schedule schedule(const Segment& segment, std::uint32_t first_id);
  [[nodiscard]] Turn turn_of(const Instruction& instruction, const Pace& pace) const;
  void make_product(Turn& turn, const Instruction& product) const;
  [[nodiscard]] std::uint32_t constant_line(const Instruction& instruction);
  [[nodiscard]] std::int32_t scaled(Tick time) const;

  const GpuModel& gpu_;
  double stretch_;
  bool native_ = false;
  unsigned awaited_counters_ = 0;  // a bit for each that some async_wait names
  RegisterSlots slots_;
  std::unordered_map<Register, std::vector<SegmentId>> readers_;  // of registers that have no slot so far
  std::map<std::uint32_t, std::uint32_t> constant_lines_;
  std::deque<Schedule> all_;
  std::vector<const Schedule*> current_;
  std::vector<std::uint32_t> first_ids_;
  ScheduleSizes sizes_;
};

// In Turn::constant: the line is not among the launch's parameters, which come with it.
inline constexpr std::uint32_t in_device_memory = 1U << 30;

}  // namespace warpcast
