#include "sim/sweep/runner.hpp"

#include <algorithm>
#include <set>

#include "models/catalog.hpp"
#include "sim/analysis/expectations.hpp"
#include "sim/analysis/predict.hpp"
#include "sim/sweep/cubins.hpp"
#include "traces/launch/listings_ahead.hpp"
#include "traces/support/failure.hpp"
#include "traces/support/format.hpp"
#include "traces/support/parallel.hpp"
#include "traces/support/text.hpp"
#include "traces/support/version.hpp"

namespace warpcast::sweeps {
namespace {

// A worker process takes a second to start, and the cases of a batch are all in memory.
constexpr std::size_t measured_together = 128;
// Points for each worker. Their cubins are disassembled together, before the first of them is predicted.
constexpr std::size_t compiled_together = 16;
constexpr std::uint64_t bytes_a_point = std::uint64_t{1} << 30;

constexpr std::string_view usual_counters[] = {
    "dram__bytes_read.sum", "dram__bytes_write.sum", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", "memory_l1_wavefronts_shared"};

// A recorded program has a result for each launch, and a row is their sum.
Prediction checked_prediction(const LoadedCase& loaded, const GpuModel& gpu, const SimulationOptions& simulation) {
  const std::unique_ptr<Workload> own = loaded.workload();
  Workload& workload = *own;
  std::vector<ExplainedPrediction> results = predict(workload, gpu,
                                                     {.simulation = simulation,
                                                      .findings = false,
                                                      .cache_detail = CacheDetail::never,
                                                      .hazards = true,
                                                      .work = loaded.work.get()});
  if (results.size() == 1) return results.front();
  Prediction whole = simulate(workload, gpu, simulation);
  whole.findings.clear();
  for (ExplainedPrediction& result : results) std::ranges::move(result.findings, std::back_inserter(whole.findings));
  return whole;
}

void fill_in(SweepRow& row, const Prediction& prediction, const std::vector<std::string>& counters) {
  row.time_us = prediction.time_us;
  row.cycles = prediction.cycles;
  row.warp_instructions = prediction.warp_instructions;
  row.limiter = name_of(prediction.limiter);
  row.sampled = prediction.sampled;
  row.registers = prediction.launch.registers;
  row.notes = prediction.notes;
  for (const Finding& finding : prediction.findings) {
    row.notes.push_back(finding.kind + ": " + finding.message);
    if (spoils_results(finding) && std::ranges::count(row.hazards, finding.kind) == 0)
      row.hazards.push_back(finding.kind);
  }
  std::vector<std::string> names;
  for (const auto& counter : prediction.counters) names.push_back(counter.first);
  const auto keep = [&](std::string_view pattern) {
    for (const auto& counter : prediction.counters)
      if (matches_pattern(pattern, counter.first)) row.counters.insert(counter);
    return std::ranges::any_of(names, [&](const std::string& name) { return matches_pattern(pattern, name); });
  };
  for (const std::string_view name : usual_counters) keep(name);
  for (const std::string& pattern : counters)
    if (!keep(pattern))
      row.notes.push_back(text_of("no counter matches '{}'; {}", pattern, suggest_name(pattern, names)));
}

// A small grid leaves some of an SM's room empty.
std::uint32_t resident_warps(const Prediction& prediction, const GpuModel& gpu) {
  const std::uint64_t blocks = (prediction.launch.grid.count() + gpu.sm.count - 1) / gpu.sm.count;
  return static_cast<std::uint32_t>(
      std::min<std::uint64_t>(prediction.occupancy.warps_per_sm, blocks * prediction.launch.warps_per_block()));
}

void check_expectations(SweepRow& row, const LoadedCase& loaded, const Prediction& prediction, const GpuModel& gpu,
                        std::span<const std::string> gpus) {
  for (const Expectation& expectation : loaded.expectations) {
    if (!is_for_gpu(expectation, gpu.name, gpus)) continue;
    const Verdict verdict = check(expectation, result_scope(prediction, gpu.name, expectation.place));
    if (verdict.holds) continue;
    row.unmet.push_back(expectation.condition);
    row.notes.push_back(text_of("failed: expect {} ({})", expectation.condition, verdict.values));
  }
}

// Whatever goes wrong is this row's failure, but for a missing tool, which would fail every row.
template <class Work>
bool attempt(std::string& error, const Work& work) {
  try {
    work();
    return true;
  } catch (const Cancelled&) {
    throw;
  } catch (const MissingError&) {
    throw;
  } catch (const std::exception& failure) {
    error = failure_of(failure).message;
    return false;
  }
}

void add_options(const InputOptions& options, Digest& digest) {
  for (const auto* list : {&options.cases, &options.includes, &options.nvcc_flags, &options.arguments})
    digest.add(joined(*list, "\n"));
  for (const auto* text : {&options.arch, &options.kernel, &options.grid, &options.block, &options.shared})
    digest.add(text->value_or(""));
  for (const auto* definitions : {&options.defines, &options.places, &options.symbols}) {
    for (const auto& definition : *definitions) digest.add(definition.first).add(definition.second);
    digest.add("");
  }
  for (const HostArray& array : options.arrays)
    digest.add(array.name).add(array.shape).add({reinterpret_cast<const char*>(array.data.data()), array.data.size()});
  for (const std::string& condition : options.expectations) digest.add(condition);
  const Limits& limits = options.limits;
  digest.add(text_of("{} {} {} {} {}", limits.buffer_bytes, limits.memory_bytes, limits.warp_instructions,
                     limits.launch_instructions, limits.launches));
}

}  // namespace

SweepRunner::SweepRunner(const Input& input, const SweepSpace& space, const Request& request,
                         const SweepOptions& options)
    : input_(input), space_(space), request_(request), options_(options) {
  InputOptions first = space_.setting(0).input;
  first.cases = space_.base().input.cases;
  static_cast<void>(input_.cases(first));
  const GpuModel gpu = space_.chooses_gpu() ? GpuModel() : model_of(space_.base());
  if (options_.measure && input_.kind() == InputKind::trace)
    throw InputError({input_.origin()}, "a trace cannot run on a GPU", "leave out --measure");
  if (options_.measure && request_.cache == CacheState::dirty)
    throw InputError({}, "measurements start from a cold or a warm L2", "choose one of those");
  const std::vector<GpuLabel> gpus = gpu_labels();
  Digest id;
  id.add(request_digest()).add(version());
  for (const GpuLabel& label : gpus) id.add(label.hash);
  for (const GpuLabel& label : gpus) gpu_names_.push_back(label.name);
  outline_ = {
      id.text(),         input_.origin(), space_.chooses_gpu() ? "" : gpu.name, space_.axes(),      space_.size(),
      space_.excluded(), options_.shard,  options_.measure.has_value(),         standing_text(gpus)};
}

GpuModel SweepRunner::model_of(const Setting& setting) {
  std::unique_lock lock(mutex_);
  auto known = models_.find(setting.gpu);
  if (known == models_.end()) known = models_.emplace(setting.gpu, load_model(setting.gpu)).first;
  GpuModel gpu = known->second;
  lock.unlock();
  if (!setting.overrides.empty()) apply_overrides(gpu, setting.overrides);
  return gpu;
}

// A model that does not load is left to fail its own points.
std::vector<GpuLabel> SweepRunner::gpu_labels() {
  const std::vector<std::string> axes = space_.axes();
  const auto gpu_axis = static_cast<std::size_t>(std::ranges::find(axes, "gpu") - axes.begin());
  std::set<std::string> names;
  if (!space_.chooses_gpu()) names.insert(space_.base().gpu);
  for (std::uint64_t point = 0; space_.chooses_gpu() && point < space_.size(); ++point)
    names.insert(space_.values(point)[gpu_axis]);
  std::vector<GpuLabel> labels;
  std::string ignored;
  for (const std::string& name : names) attempt(ignored, [&] { labels.push_back(label_of(model_of({.gpu = name}))); });
  if (!space_.setting(0).overrides.empty())
    for (GpuLabel& label : labels) label = {.name = label.name, .title = "with changed values", .hash = label.hash};
  return labels;
}

// No path goes in, because shards run in different folders.
std::string SweepRunner::request_digest() const {
  const Setting& base = space_.base();
  Digest digest;
  digest.add(input_.text()).add(joined(base.overrides, "\n")).add(joined(options_.counters, "\n"));
  digest.add(text_of("{} {} {}", request_.exact, base.cache == CacheState::warm, options_.measure.has_value()));
  if (base.cache == CacheState::dirty) digest.add("dirty");
  add_options(base.input, digest);
  digest.add(joined(space_.axes(), "\n"));
  for (std::uint64_t point = 0; point < space_.size(); ++point) digest.add(joined(space_.values(point), "\n"));
  return digest.text();
}

// A case that cannot be loaded is never saved: an interrupt kills the compiler too.
void SweepRunner::predict_case(const InputCase& one, const Setting& setting, Run& run, SavedRow& saved) {
  SweepRow& row = saved.row;
  LoadedCase loaded;
  const auto load = [&] { return loaded = one.load(model_of(setting).compute_capability); };
  if (!attempt(row.error, [&] { saved.digest = digests_.of(load(), input_); })) return;
  if (run.journal.recall(saved)) return;
  attempt(row.error, [&] {
    const SimulationOptions simulation{
        .cache = setting.cache, .exact = request_.exact, .threads = run.threads, .progress = [&](double) {
          run.report();
        }};
    const GpuModel gpu = model_of(setting);
    const Prediction prediction = checked_prediction(loaded, gpu, simulation);
    fill_in(row, prediction, options_.counters);
    row.warps_per_sm = resident_warps(prediction, gpu);
    check_expectations(row, loaded, prediction, gpu, gpu_names_);
  });
  run.journal.add(saved, run.activity);
}

std::vector<SavedRow> SweepRunner::predict_point(std::uint64_t point, Run& run) {
  SweepRow row{.point = point, .values = space_.values(point)};
  Setting setting;
  std::vector<InputCase> cases;
  if (!attempt(row.error, [&] { cases = input_.cases((setting = space_.setting(point)).input); })) return {{row}};
  std::vector<SavedRow> rows;
  for (const InputCase& one : cases) {
    row.case_index = static_cast<std::uint32_t>(rows.size());
    row.name = one.name;
    predict_case(one, setting, run, rows.emplace_back(SavedRow{row}));
  }
  return rows;
}

// Of the cases that load: the others say why when they are predicted.
std::vector<std::string> SweepRunner::cubins_of(std::uint64_t point) {
  std::vector<std::string> cubins;
  std::string ignored;
  attempt(ignored, [&] {
    const Setting setting = space_.setting(point);
    cubins = cubins_to_time(input_, setting.input, model_of(setting).compute_capability);
  });
  return cubins;
}

void SweepRunner::compile_ahead(std::span<const std::uint64_t> points, unsigned workers, Run& run) {
  std::mutex mutex;
  std::set<std::string> cubins;
  parallel_for(points.size(), workers, [&](std::size_t n) {
    std::vector<std::string> own = cubins_of(points[n]);
    run.report();
    const std::lock_guard lock(mutex);
    std::ranges::move(own, std::inserter(cubins, cubins.end()));
  });
  launch::disassemble_ahead({cubins.begin(), cubins.end()}, workers);
}

std::vector<SavedRow> SweepRunner::predict_all(Journal& journal) {
  std::vector<std::uint64_t> points;
  for (std::uint64_t point = 0; point < space_.size(); ++point)
    if (options_.shard.has(point)) points.push_back(point);
  const unsigned threads = request_.threads != 0 ? request_.threads : usable_cores(bytes_a_point);
  const auto workers = static_cast<unsigned>(std::clamp<std::size_t>(points.size(), 1, threads));
  std::vector<std::vector<SavedRow>> found(points.size());
  Run run{journal, {request_.monitor, "sweeping"}, threads / workers, points.size()};
  // With a worker for each point, no two cubins would share a start of nvdisasm.
  const bool compiles = points.size() > workers && may_compile(input_, space_.base().input);
  const std::size_t round = compiles ? compiled_together * workers : points.size();
  for (std::size_t first = 0; first < points.size(); first += round) {
    const auto own = std::span(points).subspan(first, std::min(round, points.size() - first));
    if (compiles) compile_ahead(own, workers, run);
    parallel_for(own.size(), workers, [&](std::size_t turn) {
      // Sizes mostly rise along an axis, and a long point that starts last leaves the other cores idle.
      const std::size_t n = workers == 1 ? turn : own.size() - 1 - turn;
      found[first + n] = predict_point(own[n], run);
      ++run.done;
      run.report();
    });
  }
  std::vector<SavedRow> rows;
  for (std::vector<SavedRow>& point : found) std::ranges::move(point, std::back_inserter(rows));
  return rows;
}

// A row that the model refuses is measured all the same.
void SweepRunner::measure_all(const Measurer& measurer, std::vector<SavedRow>& rows, Journal& journal) const {
  Activity activity(request_.monitor, "measuring");
  std::set<std::string> warned;
  for (std::size_t next = 0; next < rows.size();) {
    std::vector<std::shared_ptr<const Case>> cases;
    std::vector<std::pair<SavedRow*, CacheState>> batch;
    for (; next < rows.size() && cases.size() < measured_together; ++next) {
      SweepRow& row = rows[next].row;
      if (rows[next].digest.empty() || row.measured_us || !row.measure_error.empty()) continue;
      attempt(row.measure_error, [&] {
        const Setting setting = space_.setting(row.point);
        cases.push_back(input_.cases(setting.input).at(row.case_index).load(measurer.compute_capability).work);
        batch.emplace_back(&rows[next], setting.cache);
      });
    }
    if (cases.empty()) break;
    const bool warm = std::ranges::any_of(batch, [](const auto& entry) { return entry.second == CacheState::warm; });
    std::size_t timed = 0;
    const auto keep = [&](const MeasuredTimes& times) {
      const auto& [saved, cache] = batch.at(timed++);
      saved->row.measure_error = times.error;
      saved->row.measured_us = cache == CacheState::warm ? times.warm_us : times.cold_us;
      journal.add(*saved, activity);
      activity.update(static_cast<std::uint64_t>(saved - rows.data()) + 1, rows.size());
    };
    for (const std::string& note : measurer.time(cases, warm, keep))
      if (warned.insert(note).second) activity.warn(note);
  }
}

Sweep SweepRunner::run() {
  Journal journal(outline_, request_digest(), options_.state_file, [&](const SweepRow& row) {
    return row.point < space_.size() && row.values == space_.values(row.point);
  });
  if (const std::size_t earlier = journal.earlier_rows(); earlier != 0)
    Activity(request_.monitor, "sweeping")
        .announce(
            text_of("resuming, with {} row{} from an earlier run{}", earlier, earlier == 1 ? "" : "s",
                    journal.is_outdated() ? "; the model or warpcast has changed, so each is predicted again" : ""));
  std::vector<SavedRow> rows = predict_all(journal);
  if (options_.measure) measure_all(*options_.measure, rows, journal);
  Sweep sweep = outline_;
  for (SavedRow& saved : rows) sweep.rows.push_back(std::move(saved.row));
  sweep.rank();
  if (options_.store) options_.store(sweep);
  journal.finish();
  return sweep;
}

}  // namespace warpcast::sweeps
