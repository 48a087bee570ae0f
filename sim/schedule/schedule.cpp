#include "sim/schedule/schedule.hpp"

#include <array>
#include <cmath>
#include <optional>
#include <set>

#include "sim/schedule/tensor_rate.hpp"

namespace warpcast {
namespace {

// A longer run would hold a scheduler against the other warps for too long at a stretch.
constexpr unsigned most_instructions_a_stage = 32;
constexpr Tick longest_stage{1 << 30};

Action action_of(Unit unit) {
  switch (unit) {
    case Unit::memory: return Action::memory;
    case Unit::barrier: return Action::barrier;
    case Unit::shuffle: return Action::shuffle;
    case Unit::fence: return Action::fence;
    case Unit::async_commit: return Action::async_commit;
    case Unit::async_wait: return Action::async_wait;
    case Unit::sleep: return Action::sleep;
    default: return Action::none;
  }
}

bool fills_slots(const Instruction& instruction) {
  return instruction.unit == Unit::memory || instruction.unit == Unit::shuffle;
}

// How long it keeps the scheduler from issuing others. A load's words take turns at the register file from arithmetic.
double issue_time(const Instruction& instruction, const GpuModel& gpu) {
  const IssueSpec& issue = gpu.issue;
  if (instruction.unit == Unit::control) return issue.interval + issue.branch_loss;
  if (instruction.unit != Unit::memory || instruction.writes.empty() || instruction.asynchronous) return issue.interval;
  return issue.interval + issue.write_back_interval * std::max(instruction.width / 4, 1);
}

struct Cost {
  std::optional<Pipe> pipe;
  double interval = 0, latency = 0;
};

Cost cost_of(const Instruction& instruction, const GpuModel& gpu) {
  const IssueSpec& issue = gpu.issue;
  switch (instruction.unit) {
    case Unit::alu: return {Pipe::alu, issue.alu_interval, issue.alu_latency};
    case Unit::guard: return {Pipe::alu, issue.alu_interval, issue.predicate_latency};
    case Unit::fma: return {Pipe::fma, issue.fma_interval, issue.alu_latency};
    case Unit::multiply: return {Pipe::multiply, issue.multiply_interval, issue.alu_latency};
    case Unit::wide_multiply: return {Pipe::multiply, issue.wide_multiply_interval, issue.alu_latency + 1};
    case Unit::half: return {Pipe::fma, issue.half_interval, issue.half_latency};
    case Unit::fp64: return {Pipe::fp64, issue.fp64_interval, issue.fp64_latency};
    case Unit::special: return {Pipe::special, issue.special_interval, issue.special_latency};
    case Unit::control: return {Pipe::branch, issue.branch_interval, issue.alu_latency};
    case Unit::memory:
    case Unit::shuffle: return {Pipe::memory, issue.memory_port_interval, issue.alu_latency};
    case Unit::uniform: return {std::nullopt, 0, issue.uniform_latency};
    case Unit::special_register: return {std::nullopt, 0, issue.special_register_latency};
    case Unit::parameter: return {std::nullopt, 0, gpu.constant.latency};
    case Unit::tensor: {
      const TensorCost cost = tensor_cost(instruction, gpu);
      const Pipe stand_in = cost.unit == Unit::fp64 ? Pipe::fp64 : Pipe::fma;
      return {cost.unit == Unit::tensor ? Pipe::tensor : stand_in, cost.interval, cost.interval + issue.tensor_latency};
    }
    default: return {std::nullopt, 0, issue.alu_latency};
  }
}

// Where several of a scheduler's units are nearly as busy as the busiest, instructions meet at them and none is kept
// full. Returns how many times longer than the busiest one's work the segment holds the scheduler.
double crowding(const Segment& segment, const GpuModel& gpu) {
  const IssueSpec& issue = gpu.issue;
  std::array<double, pipe_count> work{};
  double &alu = work[static_cast<int>(Pipe::alu)], &multiply = work[static_cast<int>(Pipe::multiply)];
  double moves = 0;
  for (const Instruction& instruction : segment.instructions) {
    const Cost cost = cost_of(instruction, gpu);
    // A pipe that keeps up with the issue port never refuses an instruction.
    if (cost.pipe && cost.interval > 1.25 * issue.interval) work[static_cast<int>(*cost.pipe)] += cost.interval;
    if (instruction.unit == Unit::move) ++moves;
  }
  const double issuing = issue.interval * static_cast<double>(segment.instructions.size());
  const double busiest = std::max(issuing, std::ranges::max(work));
  if (issue.alu_interval > issue.interval) {
    // The compiler gives each move to the less busy of two pipes.
    const double both = alu + multiply + moves * issue.alu_interval;
    alu = std::max({alu, multiply, both / 2});
    multiply = both - alu;
  }
  double sum = std::pow(issuing, issue.overlap);
  for (const double one : work) sum += std::pow(one, issue.overlap);
  return busiest > 0 ? std::pow(sum, 1 / issue.overlap) / busiest : 1;
}

void mark_bursts(std::vector<Stage>& stages, Tick longest_gap) {
  constexpr unsigned longest_burst = 16;
  for (std::size_t i = 1, length = 1; i < stages.size(); ++i) {
    const bool joins = stages[i].action == Action::memory && stages[i].writes == 0 &&
                       Tick{stages[i].alone} <= longest_gap && stages[i - 1].writes == 0 && length < longest_burst;
    stages[i - 1].store_follows = joins;
    stages[i - 1].load_follows =
        stages[i - 1].loads() && stages[i].loads() && stages[i].reads == 0 && Tick{stages[i].alone} <= longest_gap * 2;
    stages[i].in_burst = (joins && stages[i - 1].action == Action::memory) ||
                         (stages[i - 1].load_follows && Tick{stages[i].alone} <= longest_gap);
    length = joins ? length + 1 : 1;
  }
}

// Issues one segment in order on an idle scheduler, as if memory answered at once.
class Scheduler {
 public:
  Scheduler(const GpuModel& gpu, const std::unordered_map<Register, std::uint32_t>& slots, double stretch)
      : gpu_(gpu), slots_(slots), stretch_(stretch) {}

  Schedule run(const Segment& segment) {
    crowding_ = crowding(segment, gpu_);
    for (const Instruction& instruction : segment.instructions) issue(instruction);
    if (instructions_ > 0 || result_.stages.empty()) close_stage();
    result_.stages.back().last = true;
    mark_bursts(result_.stages, ticks(4 * gpu_.issue.memory_interval));
    const SlotUse* next = result_.slots.data();
    for (Stage& stage : result_.stages) {
      stage.slots = next;
      next += stage.reads + stage.writes;
    }
    return std::move(result_);
  }

 private:
  struct Ready {
    Tick for_arithmetic, for_branch;
  };

  Tick earliest_issue(const Instruction& instruction, const Cost& cost) const {
    const bool branch = instruction.unit == Unit::control;
    Tick at = clock_;
    for (const Register reg : instruction.reads)
      if (const auto found = ready_.find(reg); found != ready_.end())
        at = std::max(at, branch ? found->second.for_branch : found->second.for_arithmetic);
    if (cost.pipe) at = std::max(at, pipe_free_[static_cast<int>(*cost.pipe)]);
    if (fills_slots(instruction)) at = std::max(at, memory_free_);
    return at;
  }

  void issue(const Instruction& instruction) {
    const Cost cost = cost_of(instruction, gpu_);
    const Tick at = earliest_issue(instruction, cost);
    for (const Register reg : instruction.reads) await(reg, at);
    const bool branch = instruction.unit == Unit::control;
    if (at > clock_ || branch || instructions_ == 0) ++stage_.stalls;
    if (instruction.unit == Unit::parameter) ++stage_.parameters;
    issue_work_ += ticks(issue_time(instruction, gpu_));
    if (cost.pipe) {
      pipe_free_[static_cast<int>(*cost.pipe)] = at + ticks(cost.interval);
      pipe_work_[static_cast<int>(*cost.pipe)] += ticks(cost.interval);
    }
    if (fills_slots(instruction)) memory_free_ = at + ticks(gpu_.issue.memory_interval);
    clock_ = at + ticks(branch ? std::max(gpu_.issue.branch_latency, gpu_.issue.interval) : gpu_.issue.interval);
    for (const Register reg : instruction.writes) write(reg, instruction, at + ticks(cost.latency));
    stage_.action = action_of(instruction.unit);
    if (stage_.action != Action::none) describe_action(instruction);
    if (++instructions_ == most_instructions_a_stage || stage_.action != Action::none) close_stage();
  }

  void await(Register reg, Tick at) {
    const auto slot = slots_.find(reg);
    if (slot == slots_.end() || !settled_.insert(reg).second) return;
    result_.slots.push_back({slot->second, bounded(at - stage_start_)});
    ++stage_.reads;
  }

  void write(Register reg, const Instruction& instruction, Tick ready) {
    if (fills_slots(instruction)) {
      ready_.erase(reg);
      settled_.erase(reg);
      result_.slots.push_back({slots_.at(reg), 0});
      ++stage_.writes;
    } else {
      const double wait = instruction.unit == Unit::guard ? 0 : gpu_.issue.predicate_latency - gpu_.issue.alu_latency;
      ready_[reg] = {ready, ready + ticks(wait)};
      settled_.insert(reg);
    }
  }

  void describe_action(const Instruction& instruction) {
    stage_.amount = stage_.action == Action::barrier ? instruction.arrive_only : instruction.amount;
    stage_.asynchronous = instruction.asynchronous;
    if (stage_.action != Action::memory && stage_.action != Action::barrier) return;
    Instruction& traced = result_.traced.emplace_back(instruction);
    traced.reads.clear();
    traced.writes.resize(std::min<std::size_t>(traced.writes.size(), 1));
  }

  void close_stage() {
    stage_.alone = bounded(clock_ - stage_start_);
    stage_.issue = crowded(issue_work_);
    stage_.alu = crowded(pipe_work_[0]);
    const auto* busiest = std::max_element(pipe_work_.begin() + 1, pipe_work_.end());
    stage_.other = crowded(*busiest);
    stage_.other_pipe = static_cast<Pipe>(busiest - pipe_work_.data());
    result_.stages.push_back(stage_);
    stage_ = {};
    pipe_work_ = {};
    instructions_ = 0;
    issue_work_ = no_time;
    stage_start_ = clock_;
  }

  [[nodiscard]] std::int32_t crowded(Tick time) const {
    return bounded(Tick{std::llround(static_cast<double>(time.steps()) * crowding_)});
  }

  [[nodiscard]] std::int32_t bounded(Tick time) const {
    return static_cast<std::int32_t>(std::min(stretched(time, stretch_), longest_stage).steps());
  }

  const GpuModel& gpu_;
  const std::unordered_map<Register, std::uint32_t>& slots_;
  const double stretch_;
  double crowding_ = 1;
  Schedule result_;
  Stage stage_;
  unsigned instructions_ = 0;
  Tick clock_, stage_start_, memory_free_, issue_work_;
  std::array<Tick, pipe_count> pipe_free_{}, pipe_work_{};
  std::unordered_map<Register, Ready> ready_;
  std::set<Register> settled_;  // known to hold their value by now
};

}  // namespace

double clock_stretch(const Program& program, const GpuModel& gpu) {
  for (const Segment& segment : program.segments)
    for (const Instruction& instruction : segment.instructions)
      if (instruction.unit == Unit::tensor && gpu.issue.tensor_macs > 0) return 1 / gpu.sm.tensor_clock_share;
  return 1;
}

void Schedules::update(const Program& program) {
  if (program.segments.size() == current_.size()) return;
  std::set<SegmentId> stale;
  for (auto id = static_cast<SegmentId>(current_.size()); id < program.segments.size(); ++id) {
    stale.insert(id);
    for (const Instruction& instruction : program.segments[id].instructions) {
      for (const Register reg : instruction.reads)
        if (!slots_.contains(reg)) readers_[reg].push_back(id);
      if (!fills_slots(instruction)) continue;
      for (const Register reg : instruction.writes) {
        // Code scheduled before anything was known to load this register must now wait for it.
        if (!slots_.try_emplace(reg, slot_count()).second) continue;
        if (const auto readers = readers_.extract(reg)) stale.insert(readers.mapped().begin(), readers.mapped().end());
      }
    }
  }
  // A program that is still being read may not have shown its matrix instructions yet, and keeps the full clock.
  if (current_.empty()) stretch_ = clock_stretch(program, gpu_);
  current_.resize(program.segments.size());
  for (const SegmentId id : stale)
    current_[id] = &all_.emplace_back(Scheduler(gpu_, slots_, stretch_).run(program.segments[id]));
}

}  // namespace warpcast
