#include "sim/run/sequence.hpp"

#include <cmath>
#include <map>

#include "sim/rules/occupancy.hpp"
#include "sim/run/sampling.hpp"

namespace warpcast {
namespace {

// After the first launches, a few in each period are simulated. The first of those only brings L2 up to date.
// The period is a prime, so that it falls in step with no loop of the workload.
constexpr std::uint64_t launches_in_full = 128, period = 61, simulated_a_period = 3;
constexpr double most_grid_change = 0.5, most_time_change = 0.08;

class SequenceRun {
 public:
  SequenceRun(Machine& machine, const GpuModel& gpu, const SimulationOptions& options, const StepSink& sink)
      : machine_(machine), gpu_(gpu), options_(options), sink_(sink) {}

  void run(Workload& workload) {
    workload.rewind();
    while (std::optional<Step> step = workload.next()) {
      if (const auto* trace = std::get_if<std::unique_ptr<KernelTrace>>(&*step)) {
        launch(**trace);
      } else if (Totals totals = machine_.transfer(std::get<Transfer>(*step)); std::get<Transfer>(*step).from) {
        held_.push_back({index_, std::move(totals)});
      }
      if (index_ <= launches_in_full || index_ % period == simulated_a_period) release();
    }
    release();
  }

 private:
  struct Point {
    std::uint64_t index = 0;
    Totals totals;
    bool skipped = false;
  };

  // Of one kernel: the simulated launches round the stretch that is being skipped.
  struct Series {
    std::optional<Point> older, newer;
    double last_cycles = 0;
    unsigned steady_run = 0;  // how many launches in a row took about as long as the one before
  };

  void launch(KernelTrace& trace) {
    const LaunchInfo& info = trace.info();
    const Occupancy occupancy = occupancy_of(info, gpu_);
    const bool sampling = may_sample(trace, options_) && trace.worth_sampling();
    const std::uint64_t index = index_++;
    Series& series = series_[info.kernel];
    if (sampling && index >= launches_in_full && index % period >= simulated_a_period && alike(series, info)) {
      held_.push_back({index, Totals{.name = info.kernel, .notes = trace.finish()}, true});
      return;
    }
    const Sample sample = sampling ? sample_for(info, occupancy, gpu_, gpu_) : whole_grid(info);
    const bool after_a_gap = !held_.empty() && held_.back().skipped;
    Totals& totals = held_.emplace_back(Point{index, machine_.launch(trace, occupancy, sample).totals}).totals;
    note_sample(totals, sample, gpu_, gpu_);
    if (sampling && !after_a_gap) remember(series, held_.back());
  }

  static bool alike(const Series& series, const LaunchInfo& info) {
    if (series.steady_run < launches_in_full / 16) return false;
    const LaunchInfo& known = series.newer->totals.launch;
    const double growth = static_cast<double>(info.grid.count()) / static_cast<double>(known.grid.count());
    return info.block == known.block && info.dynamic_shared_bytes == known.dynamic_shared_bytes &&
           std::abs(growth - 1) <= most_grid_change;
  }

  static void remember(Series& series, const Point& point) {
    const double cycles = point.totals.busy[Busy::elapsed];
    const bool adjacent = series.newer && point.index - series.newer->index < period / 2;
    if (adjacent)
      series.steady_run = std::abs(cycles / series.last_cycles - 1) <= most_time_change ? series.steady_run + 1 : 0;
    if (!adjacent || !series.older || point.index < launches_in_full) series.older = std::move(series.newer);
    series.newer = point;
    series.last_cycles = cycles;
  }

  void release() {
    for (Point& point : held_) {
      if (point.skipped) interpolate(point, series_[point.totals.name]);
      sink_(point.totals);
    }
    held_.clear();
  }

  // Past the last simulated launch the line is carried on, for at most its own length.
  static void interpolate(Point& point, const Series& series) {
    const Point &older = *series.older, &newer = *series.newer;
    const double along = (static_cast<double>(point.index) - static_cast<double>(older.index)) /
                         static_cast<double>(newer.index - older.index);
    const double weight = std::clamp(along, 0.0, 2.0);
    point.totals.add(older.totals, 1 - weight);
    point.totals.add(newer.totals, weight);
    point.totals.launch = newer.totals.launch;
    point.totals.occupancy = newer.totals.occupancy;
    point.totals.sampled = true;
    point.totals.notes.emplace_back(
        "sampled: most launches of this long series were interpolated between simulated ones, and not checked for "
        "bounds or hazards; --exact runs them all");
  }

  Machine& machine_;
  const GpuModel& gpu_;
  const SimulationOptions& options_;
  const StepSink& sink_;
  std::uint64_t index_ = 0;
  std::vector<Point> held_;
  std::map<std::string, Series> series_;
};

}  // namespace

void run_sequence(Workload& workload, Machine& machine, const GpuModel& gpu, const SimulationOptions& options,
                  const StepSink& sink) {
  SequenceRun(machine, gpu, options, sink).run(workload);
}

}  // namespace warpcast
