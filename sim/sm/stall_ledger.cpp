#include "sim/sm/stall_ledger.hpp"

#include <map>

namespace warpcast {
namespace {

void count_pipe(const FixedCost& fixed, double runs, const GpuModel& gpu, Amounts<PipeKind>& pipes) {
  const double each = runs / gpu.sm.count / gpu.sm.schedulers, cycles = each * cycles_of(fixed.pipe_time);
  switch (fixed.pipe) {
    case Pipe::alu: pipes[PipeKind::alu] += cycles; break;
    case Pipe::fma: pipes[PipeKind::fma] += cycles; break;
    case Pipe::multiply: pipes[PipeKind::fma] += gpu.issue.split_fma ? cycles / 2 : cycles; break;
    case Pipe::fp64: pipes[PipeKind::fp64] += cycles; break;
    case Pipe::special: pipes[PipeKind::xu] += cycles; break;
    case Pipe::tensor: pipes[PipeKind::tensor] += cycles; break;
    case Pipe::load_store: pipes[PipeKind::lsu] += each * gpu.issue.memory_interval; break;
    default: break;
  }
}

}  // namespace

Amounts<Stall> StallLedger::stalls_of(std::uint32_t instruction, const FixedCost& fixed, double runs,
                                      const GpuModel& gpu) const {
  Amounts<Stall> stalls;
  for (std::size_t reason = 0; reason < waits_[instruction].size(); ++reason)
    stalls[static_cast<Stall>(reason)] = waits_[instruction][reason] / static_cast<double>(one_cycle.steps());
  const double issuing = std::min(gpu.issue.interval, cycles_of(fixed.busy));
  stalls[Stall::selected] += runs * issuing;
  stalls[Stall::dispatch_stall] += runs * (cycles_of(fixed.busy) - issuing);
  stalls[Stall::wait] += runs * cycles_of(fixed.waiting);
  stalls[Stall::branch_resolving] += runs * cycles_of(fixed.resolving);
  // In the cycle in which a pipe takes another warp's instruction, this one is merely not selected.
  const Contest& contest = contests_[instruction];
  const Duty& duty = duties_[static_cast<std::size_t>(contest.throttle)];
  const double full = duty.open != no_time           ? cycles_of(duty.full) / cycles_of(duty.full + duty.open)
                      : fixed.pipe_time > fixed.busy ? 1 - issuing / cycles_of(fixed.pipe_time)
                                                     : 0;
  const double throttled = cycles_of(contest.blocked) * full;
  const bool queued = fixed.pipe == Pipe::special || fixed.pipe == Pipe::parameter;
  stalls[queued ? Stall::mio_throttle : contest.throttle] += throttled;
  stalls[Stall::not_selected] += cycles_of(contest.waited) - throttled;
  return stalls;
}

void StallLedger::read_into(Totals& totals, const Program& program, const Schedules& schedules, const TraceTally& tally,
                            const GpuModel& gpu) const {
  std::map<std::uint32_t, LineTotals> lines;
  for (SegmentId segment = 0; segment < tally.segment_runs.size(); ++segment) {
    if (tally.segment_runs[segment] == 0) continue;
    const auto runs = static_cast<double>(tally.segment_runs[segment]);
    const Schedule& schedule = schedules.of(segment);
    for (std::uint32_t i = 0; i < schedule.fixed.size(); ++i) {
      const Amounts<Stall> stalls = stalls_of(schedule.first_id + i, schedule.fixed[i], runs, gpu);
      totals.stalls.add(stalls);
      count_pipe(schedule.fixed[i], runs, gpu, totals.pipes);
      LineTotals& line = lines[program.segments[segment].instructions[i].line];
      line.instructions += runs;
      line.stalls.add(stalls);
      InstructionTime& own = totals.code.instructions.emplace_back(InstructionTime{segment, i, runs});
      for (std::size_t reason = 0; reason < own.stalls.size(); ++reason)
        own.stalls[reason] = static_cast<float>(stalls[static_cast<Stall>(reason)]);
    }
  }
  totals.code.timeline = timeline_.spans();
  for (auto& [index, line] : lines) {
    line.line = index < program.lines.size() ? program.lines[index] : ProgramLine{totals.launch.kernel};
    totals.lines.push_back(std::move(line));
  }
}

}  // namespace warpcast
