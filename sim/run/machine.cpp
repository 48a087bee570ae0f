#include "sim/run/machine.hpp"

#include <algorithm>
#include <cassert>
#include <thread>

#include "sim/core/checked.hpp"
#include "sim/run/meters.hpp"
#include "sim/run/roofline.hpp"
#include "sim/schedule/clock.hpp"
#include "sim/sm/engine.hpp"

namespace warpcast {
namespace {

constexpr std::size_t programs_kept = 16;

std::vector<Finding> wait_findings(const Signals& signals, const Program& program) {
  std::vector<Finding> findings;
  for (const auto& [waiter, writer] : signals.between_blocks()) {
    const std::string written_at = writer < program.sites.size() ? program.sites[writer].source() : "";
    findings.push_back({.kind = "inter-block-wait",
                        .source = program.sites[waiter].source(),
                        .other_source = written_at,
                        .message = "a block spins on a value that another block writes at " + written_at +
                                   ". Here the writer gets to run, but CUDA promises no order of blocks, and one that "
                                   "cannot become resident hangs the kernel",
                        .advice = "let each block take its place from an atomic counter, launch cooperatively, or "
                                  "split the kernel at the wait"});
  }
  return findings;
}

// A warp may end with requests still queued, and a launch with write-backs still on their way to DRAM.
[[maybe_unused]] bool outlasts_every_unit(const Amounts<Busy>& busy, double backlog) {
  const auto units = {Busy::dram,    Busy::l2,       Busy::l1_data, Busy::l1_tags, Busy::shared,
                      Busy::texture, Busy::constant, Busy::atomic,  Busy::issue,   Busy::dispatch};
  return std::ranges::all_of(units, [&](Busy unit) { return busy[unit] <= busy[Busy::elapsed] + backlog; });
}

}  // namespace

Machine::Machine(const GpuModel& gpu, Sieve sieve, CacheObserver* observer, const PartOfWhole& part)
    : gpu_(gpu),
      share_(part.share),
      memory_(gpu, sieve, part.share),
      sm_memory_(gpu, memory_.link(), &memory_, observer) {
  sm_memory_.set_brought(part.brought);
}

Totals Machine::launch(KernelTrace& trace, const Occupancy& occupancy, const BlockPlan& plan,
                       const SimulationOptions& options) {
  const LaunchInfo& info = trace.info();
  const std::shared_ptr<const Program> program = trace.program();
  // An observer reads the sites, which a source that is not concurrent may be adding to.
  const bool alone = options.observer != nullptr && !trace.concurrent();
  const unsigned threads = alone                  ? 1
                           : options.threads != 0 ? options.threads
                                                  : std::max(1U, std::thread::hardware_concurrency());
  const double stretch = clock_stretch(trace, gpu_);
  memory_.begin_launch(plan.sms());
  sm_memory_.begin_launch(
      {info, occupancy.l1_bytes, stretch, plan.sms(), plan.sms() * occupancy.warps_per_sm, &program->sites});
  const Meters meters(memory_, sm_memory_, plan.sms());
  Totals totals{.name = info.kernel, .launch = info, .occupancy = occupancy, .sampled = plan.sampled()};
  const Tick start = clock_;
  const bool cold = std::ranges::find(kernels_run_, info.kernel) == kernels_run_.end();
  if (cold) kernels_run_.push_back(info.kernel);
  TraceTally tally;
  {
    Schedules& schedules = schedules_for(program, stretch);
    Feeder feeder(trace, plan, gpu_, schedules, threads);
    Engine engine({gpu_, trace, plan, feeder, sm_memory_, wheel_, occupancy.blocks_per_sm, cold, share_});
    clock_ = engine.run(start, [&](std::uint64_t ended) {
      if (options.progress) options.progress(static_cast<double>(ended) / static_cast<double>(plan.size()));
    });
    clock_ = std::max(clock_, memory_.end_launch());
    totals.busy[Busy::elapsed] = cycles_of(clock_ - start);
    totals.busy[Busy::issue] = cycles_of(engine.busiest_scheduler());
    totals.busy[Busy::tensor] = cycles_of(engine.busiest_tensor_core());
    totals.busy[Busy::dispatch] = cycles_of(engine.dispatch_time());
    totals.busy[Busy::until_mean_end] = engine.mean_end() - cycles_of(start);
    totals.busy[Busy::until_mean_idle] = engine.mean_idle() - cycles_of(start);
    tally = feeder.finish();
    engine.ledger().read_into(totals, *trace.program(), schedules, tally, gpu_);
    totals.code.program = trace.program();
    // All the blocks of a cooperative launch are resident, so their waits are safe.
    if (!info.cooperative) totals.findings = wait_findings(engine.signals(), *trace.program());
  }
  if (options.progress) options.progress(1);
  meters.read_into(totals);
  totals.machine_code = !program->architecture.empty();
  meters.count_code(tally, *trace.program(), gpu_, totals);
  count_arithmetic(*trace.program(), tally.segment_runs, gpu_, totals);
  memory_.check_conservation();

  totals.busy[Busy::elapsed] += totals.busy[Busy::overhead] = overhead_cycles(cold);
  if (checked_build)
    assert(outlasts_every_unit(totals.busy, gpu_.l2.latency + gpu_.l2.store_queue +
                                                cycles_of(std::max(no_time, memory_.dram().idle_at() - clock_))) &&
           "a launch takes at least as long as its busiest unit");
  clock_ += ticks(totals.busy[Busy::overhead]);
  return totals;
}

Totals Machine::transfer(const Transfer& transfer) {
  const Meters meters(memory_, sm_memory_, 0);
  const Tick start = std::exchange(clock_, memory_.transfer(clock_, transfer));
  Totals totals{.name = "copy"};
  meters.read_into(totals);
  totals.flows[Flow::written_by_copies] = totals.flows[Flow::dram_writes];
  totals.flows[Flow::completions] = 0;
  if (transfer.from) totals.busy[Busy::overhead] = overhead_cycles(false);
  totals.busy[Busy::elapsed] = cycles_of(clock_ - start) + totals.busy[Busy::overhead];
  return totals;
}

Schedules& Machine::schedules_for(const std::shared_ptr<const Program>& program, double stretch) {
  for (const auto& [known, schedules] : programs_)
    if (known == program && schedules->stretch() == stretch) return *schedules;
  if (programs_.size() == programs_kept) programs_.erase(programs_.begin());
  return *programs_.emplace_back(program, std::make_unique<Schedules>(gpu_, stretch)).second;
}

double Machine::overhead_cycles(bool cold) const {
  return (gpu_.launch.overhead_us + (cold ? gpu_.launch.cold_start_us : 0)) * gpu_.sm.clock_mhz;
}

}  // namespace warpcast
