#include "sim/run/machine.hpp"

#include <algorithm>
#include <cmath>
#include <thread>

#include "sim/schedule/lacking.hpp"
#include "sim/sm/engine.hpp"

namespace warpcast {
namespace {

constexpr std::size_t programs_kept = 16;

double cycles_of(Tick time) { return static_cast<double>(time) / ticks_per_cycle; }

std::string array_at(const LaunchInfo& launch, Space space, Address address) {
  const auto kind = [](Space own) { return own == Space::texture || own == Space::surface ? Space::global : own; };
  for (const Region& region : launch.regions)
    if (kind(region.space) == kind(space) && address - region.base < region.bytes) return region.name;
  return {};
}

Amounts<Count> amounts_of(const SiteTally& tally) {
  constexpr std::pair<Count, std::uint64_t SiteTally::*> counts[] = {
      {Count::instructions, &SiteTally::instructions},
      {Count::active_lanes, &SiteTally::active_lanes},
      {Count::requests, &SiteTally::requests},
      {Count::reductions, &SiteTally::reductions},
      {Count::reduction_transactions, &SiteTally::reduction_transactions},
      {Count::transactions, &SiteTally::transactions},
      {Count::ideal_transactions, &SiteTally::ideal_transactions},
      {Count::bytes_used, &SiteTally::bytes_used},
      {Count::bytes_moved, &SiteTally::bytes_moved},
      {Count::partial_sectors, &SiteTally::partial_sectors},
      {Count::wavefronts, &SiteTally::wavefronts},
      {Count::ideal_wavefronts, &SiteTally::ideal_wavefronts},
      {Count::tag_passes, &SiteTally::tag_passes},
      {Count::data_passes, &SiteTally::data_passes}};
  Amounts<Count> amounts;
  for (const auto& [key, member] : counts) amounts[key] = static_cast<double>(tally.*member);
  return amounts;
}

Amounts<Count> amounts_of(const std::vector<SiteTraffic>& sites, std::size_t site) {
  Amounts<Count> amounts;
  if (site >= sites.size()) return amounts;
  amounts[Count::missed] = static_cast<double>(sites[site].missed);
  amounts[Count::l2] = static_cast<double>(sites[site].l2);
  amounts[Count::dram] = static_cast<double>(sites[site].dram);
  return amounts;
}

// From the differences between neighbours, so that a steady trend, which an even sample follows, is not noise.
double noise_of(const std::vector<double>& work) {
  double sum = 0, squares = 0;
  for (std::size_t i = 0; i < work.size(); ++i) {
    sum += work[i];
    if (i > 0) squares += (work[i] - work[i - 1]) * (work[i] - work[i - 1]);
  }
  return sum > 0 ? std::sqrt(squares / 2) / sum : 0;
}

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

}  // namespace

Machine::Machine(const GpuModel& gpu, const SimulationOptions& options)
    : gpu_(gpu), options_(options), memory_(gpu, gpu, options.observer, nullptr) {}

Machine::Machine(const GpuModel& slice, const GpuModel& whole, const SimulationOptions& options, Folding& folding)
    : gpu_(slice), options_(options), memory_(slice, whole, options.observer, &folding) {}

LaunchOutcome Machine::launch(KernelTrace& trace, const Occupancy& occupancy, const Sample& sample) {
  const LaunchInfo& info = trace.info();
  const std::shared_ptr<const Program> program = trace.program();
  // An observer reads the sites, which a source that is not concurrent may be adding to.
  const bool alone = options_.observer != nullptr && !trace.concurrent();
  const unsigned threads = alone                   ? 1
                           : options_.threads != 0 ? options_.threads
                                                   : std::max(1U, std::thread::hardware_concurrency());
  memory_.begin_launch(info, occupancy.l1_bytes, clock_stretch(*program, gpu_), &program->sites);
  const Reading before = read_counts(clock_);
  Reading steady_from = before, steady_to = before;
  const std::uint64_t blocks = sample.plan.blocks();
  std::vector<double> work(blocks < info.grid.count() ? blocks : 0);
  LaunchOutcome outcome;
  Totals& totals = outcome.totals;
  TraceTally tally;
  Reading after;
  {
    Feeder feeder(trace, sample.plan, gpu_, schedules_for(program), threads);
    Engine engine({gpu_, trace, sample.plan, feeder, memory_, wheel_, occupancy.blocks_per_sm});
    const auto read = [&](Tick time) {
      Reading reading = read_counts(time);
      reading.busy[Busy::issue] = cycles_of(engine.busiest_scheduler());
      reading.busy[Busy::dispatch] = cycles_of(engine.dispatch_time());
      reading.stages = engine.stages_run();
      return reading;
    };
    std::uint64_t ended = 0;
    clock_ = engine.run(clock_, [&](std::uint64_t ordinal, std::uint64_t stages) {
      if (!work.empty()) work[ordinal] = static_cast<double>(stages);
      // The steady stretch starts once the caches are full, and ends with the last block's dispatch.
      if (sample.time_scale > 1 && steady_from.stages == 0 && engine.blocks_started() >= blocks / 2)
        steady_from = read(wheel_.now());
      if (sample.time_scale > 1 && steady_to.stages == 0 && engine.blocks_started() >= blocks - 1)
        steady_to = read(wheel_.now());
      if (options_.progress && ++ended % (blocks / 200 + 1) == 0)
        options_.progress(static_cast<double>(ended) / static_cast<double>(blocks));
    });
    after = read(clock_);
    tally = feeder.finish();
    totals.findings = wait_findings(engine.signals(), *trace.program());
  }
  totals.notes = trace.finish();
  for (std::string& note : lacking_notes(*trace.program(), gpu_)) totals.notes.push_back(std::move(note));

  // The blocks of this machine's share that were not run are taken to go at the steady stretch's pace.
  const double steady_stages = static_cast<double>(std::max<std::uint64_t>(1, steady_to.stages - steady_from.stages));
  const double stretches = (sample.time_scale - 1) * static_cast<double>(after.stages) / steady_stages;
  const auto extended = [&](const auto& amounts_in) {
    auto amounts = amounts_in(after);
    amounts.add(amounts_in(before), -1);
    amounts.add(amounts_in(steady_to), stretches);
    amounts.add(amounts_in(steady_from), -stretches);
    return amounts;
  };
  const double machines = sample.count_scale / sample.time_scale;
  totals.busy = extended([](const Reading& reading) { return reading.busy; });
  totals.flows = extended([](const Reading& reading) { return reading.flows; }).times(machines);

  const std::shared_ptr<const Program> whole = trace.program();
  double code = 0;
  for (std::size_t i = 0; i < tally.segment_runs.size(); ++i) {
    if (tally.segment_runs[i] != 0) code += static_cast<double>(whole->segments[i].instructions.size());
    const double runs = static_cast<double>(tally.segment_runs[i]) * sample.count_scale;
    totals.flows[Flow::input_instructions] += runs * whole->segments[i].input_instructions;
    totals.flows[Flow::machine_instructions] += runs * static_cast<double>(whole->segments[i].instructions.size());
  }
  for (std::size_t i = 0; i < tally.sites.size(); ++i) {
    const SiteTally& counted = tally.sites[i];
    if (counted.instructions == 0) continue;
    SiteTotals& site =
        totals.sites.emplace_back(SiteTotals{whole->sites[i], array_at(info, whole->sites[i].space, counted.lowest),
                                             counted.width, amounts_of(counted).times(sample.count_scale)});
    site.counts.add(extended([i](const Reading& reading) { return amounts_of(reading.sites, i); }), machines);
  }

  const bool cold = std::ranges::find(kernels_run_, info.kernel) == kernels_run_.end();
  if (cold) kernels_run_.push_back(info.kernel);
  totals.busy[Busy::elapsed] += totals.busy[Busy::overhead] = overhead_cycles(cold, code);
  clock_ += ticks(totals.busy[Busy::overhead]);
  totals.name = info.kernel;
  totals.launch = info;
  totals.occupancy = occupancy;
  totals.sampled = blocks < info.grid.count();
  outcome.stages = after.stages;
  outcome.work_noise = noise_of(work);
  return outcome;
}

Totals Machine::transfer(const Transfer& transfer) {
  const Reading before = read_counts(clock_);
  clock_ = memory_.transfer(clock_, transfer);
  const Reading after = read_counts(clock_);
  Totals totals{.name = "copy", .busy = after.busy, .flows = after.flows};
  totals.busy.add(before.busy, -1);
  totals.flows.add(before.flows, -1);
  if (transfer.from) totals.busy[Busy::elapsed] += totals.busy[Busy::overhead] = overhead_cycles(false, 0);
  return totals;
}

Machine::Reading Machine::read_counts(Tick time) const {
  Reading reading{.sites = memory_.sites()};
  const L2& l2 = memory_.l2();
  const UnitTimes units = memory_.unit_times();
  Amounts<Busy>& busy = reading.busy;
  busy[Busy::elapsed] = cycles_of(time);
  busy[Busy::dram] = l2.dram().busy() / ticks_per_cycle;
  busy[Busy::l2] = cycles_of(l2.busiest_port());
  busy[Busy::atomic] = cycles_of(l2.busiest_atomic_unit());
  busy[Busy::l1_data] = cycles_of(units.data);
  busy[Busy::l1_tags] = cycles_of(units.tags);
  busy[Busy::shared] = cycles_of(units.shared);
  busy[Busy::texture] = cycles_of(units.texture);
  busy[Busy::constant] = cycles_of(units.constant);
  const L2Counts& counts = l2.counts();
  for (const auto& [flow, count] : {std::pair{Flow::l1_fills, memory_.sectors_filled()},
                                    {Flow::other_passes, memory_.other_passes()},
                                    {Flow::l2_requests, counts.requests},
                                    {Flow::l2_reads, counts.sectors_read},
                                    {Flow::l2_hits, counts.sectors_hit},
                                    {Flow::l2_writes, counts.sectors_written},
                                    {Flow::l2_updates, counts.sectors_updated},
                                    {Flow::fabric, counts.fabric_sectors},
                                    {Flow::dram_reads, l2.dram().sectors_read()},
                                    {Flow::dram_writes, l2.dram().sectors_written()}})
    reading.flows[flow] = static_cast<double>(count);
  return reading;
}

Schedules& Machine::schedules_for(const std::shared_ptr<const Program>& program) {
  for (const auto& [known, schedules] : programs_)
    if (known == program) return *schedules;
  if (programs_.size() == programs_kept) programs_.erase(programs_.begin());
  return *programs_.emplace_back(program, std::make_unique<Schedules>(gpu_)).second;
}

double Machine::overhead_cycles(bool cold, double instructions) const {
  const LaunchSpec& launch = gpu_.launch;
  const double fetching = cold ? launch.cold_start_us + launch.cold_code_us * instructions / 1000 : 0;
  return (launch.overhead_us + fetching) * gpu_.sm.clock_mhz;
}

}  // namespace warpcast
