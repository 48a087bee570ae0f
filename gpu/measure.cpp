#include "gpu/measure.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "gpu/runtime/counters.hpp"
#include "gpu/runtime/query.hpp"
#include "gpu/runtime/worker.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

using Cases = std::span<const std::shared_ptr<const Case>>;

// A worker's answer: a measurement of one case, then the name and bytes of each buffer read back.
gpu::Message pack(const CaseMeasurement& one, std::vector<std::string> notes = {}) {
  gpu::Message message{measurement_json({{}, {one}, std::move(notes)})};
  for (const auto& [name, bytes] : one.buffers) {
    message.push_back(name);
    message.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return message;
}

void add_note(Measurement& result, const std::string& note) {
  if (std::find(result.notes.begin(), result.notes.end(), note) == result.notes.end()) result.notes.push_back(note);
}

CaseMeasurement unpack(const gpu::Reply& reply, Measurement& whole) {
  if (!reply.error.empty()) return {.error = reply.error};
  Measurement sent = parse_measurement(reply.message[0], "the worker");
  for (const std::string& note : sent.notes) add_note(whole, note);
  CaseMeasurement one = std::move(sent.cases.at(0));
  for (std::size_t n = 1; n + 1 < reply.message.size(); n += 2) {
    const auto bytes = std::as_bytes(std::span(reply.message[n + 1]));
    one.buffers[reply.message[n]].assign(bytes.begin(), bytes.end());
  }
  return one;
}

// Sorted by duration.
template <class Run>
std::vector<gpu::Lap> sample(const MeasureOptions& options, const Run& run) {
  constexpr double long_case_us = 50'000;
  std::vector<gpu::Lap> laps;
  do {
    const gpu::Deadline deadline(options.timeout_s);
    laps.push_back(run());
  } while (laps.size() < (laps[0].own_us > long_case_us ? std::min(options.samples, 3U) : options.samples));
  std::sort(laps.begin(), laps.end(), [](const gpu::Lap& a, const gpu::Lap& b) { return a.own_us < b.own_us; });
  return laps;
}

gpu::Lap median(const std::vector<gpu::Lap>& laps) {
  const gpu::Lap &low = laps[(laps.size() - 1) / 2], &high = laps[laps.size() / 2];
  return {(low.between_events_us + high.between_events_us) / 2, (low.own_us + high.own_us) / 2};
}

void describe_spread(const std::vector<gpu::Lap>& laps, CaseMeasurement& one) {
  one.spread = (laps.back().own_us - laps.front().own_us) / median(laps).own_us;
  one.samples = static_cast<unsigned>(laps.size());
}

void rehearse(gpu::DeviceCase& work, const MeasureOptions& options) {
  const gpu::Deadline deadline(options.timeout_s);
  work.rehearse();
}

// Lives in the worker. It never loads CUPTI, which would slow launches down.
class Timer {
 public:
  Timer(const Device& device, const MeasureOptions& options)
      : options_(options), context_(options.device), stopwatch_(device.l2_bytes) {}

  CaseMeasurement operator()(const Case& work, std::vector<std::string>& notes) {
    if (work.steps.empty()) throw InputError({}, "the case launches nothing", "");
    gpu::DeviceCase loaded(context_, work);
    notes = loaded.notes();
    rehearse(loaded, options_);
    CaseMeasurement one;
    if (options_.warm) {
      sample({.samples = 1, .timeout_s = options_.timeout_s}, [&] { return stopwatch_.warm(loaded); });
      const auto laps = sample(options_, [&] { return stopwatch_.warm(loaded); });
      one.warm_time_us = median(laps).own_us;
      describe_spread(laps, one);
    }
    if (options_.cold) {
      const auto laps = sample(options_, [&] { return stopwatch_.cold(loaded); });
      one.time_us = median(laps).own_us;
      one.event_time_us = median(laps).between_events_us;
      one.cycles = std::round(*one.time_us * stopwatch_.megahertz());
      describe_spread(laps, one);
    }
    read_back(loaded, one);
    return one;
  }

 private:
  void read_back(gpu::DeviceCase& loaded, CaseMeasurement& one) const {
    const std::vector<Buffer>& buffers = loaded.work().buffers;
    for (std::uint32_t n = 0; n < buffers.size(); ++n) {
      if (std::count(options_.read_back.begin(), options_.read_back.end(), buffers[n].name) == 0) continue;
      std::vector<std::byte>& bytes = one.buffers[buffers[n].name];
      bytes.resize(buffers[n].bytes);
      loaded.memory().download(n, 0, bytes);
    }
  }

  const MeasureOptions& options_;
  gpu::Context context_;
  gpu::Stopwatch stopwatch_;
};

void time_cases(Cases cases, const MeasureOptions& options, Measurement& result) {
  std::optional<Timer> timer;
  const auto job = [&](std::size_t index) {
    if (!timer) timer.emplace(result.device, options);
    std::vector<std::string> notes;
    const CaseMeasurement one = (*timer)(*cases[index], notes);
    // Throttling shows under load, so look again now and then.
    if (index % 32 == 0 || index + 1 == cases.size())
      std::ranges::move(warnings_about({.throttle_reasons = gpu::throttle_reasons(options.device)}),
                        std::back_inserter(notes));
    return pack(one, std::move(notes));
  };
  gpu::run_jobs(cases.size(), 1, job, [&](std::size_t index, const gpu::Reply& reply) {
    result.cases.push_back(unpack(reply, result));
    result.cases.back().name = cases[index]->name;
    if (options.progress) options.progress(result, cases.size());
  });
}

// Lives in the worker.
class CounterReader {
 public:
  CounterReader(const Device& device, const MeasureOptions& options)
      : options_(options),
        context_(options.device, gpu::Context::Modules::keep_all),
        profiler_(library_, context_, device.l2_bytes) {}

  gpu::Counters operator()(const Case& work) {
    gpu::DeviceCase loaded(context_, work);
    rehearse(loaded, options_);
    gpu::Counters counters = profiler_.count(loaded, options_.timeout_s);
    // Nsight Compute reports no fewer than a thread is really given.
    counters["launch__registers_per_thread"] = std::max(loaded.registers(), 16U);
    return counters;
  }

 private:
  const MeasureOptions& options_;
  gpu::cupti::Library library_;  // first, so that it sees the context being made
  gpu::Context context_;
  gpu::RangeProfiler profiler_;
};

// Calls `done` for each of the chosen cases. Throws MissingError if counters cannot be read here at all.
void count_chosen(Cases cases, const std::vector<std::size_t>& chosen, const MeasureOptions& options,
                  Measurement& result, const std::function<void(std::size_t index, const std::string& error)>& done) {
  std::optional<CounterReader> reader;
  bool worked = std::ranges::any_of(result.cases, [](const CaseMeasurement& one) { return !one.counters.empty(); });
  const auto job = [&](std::size_t n) {
    if (!reader) reader.emplace(result.device, options);
    try {
      const CaseMeasurement counted{.counters = (*reader)(*cases[chosen[n]])};
      worked = true;
      return pack(counted);
    } catch (const MissingError& error) {
      // Once counters have been read here, a new worker may well manage the next case.
      if (!worked) throw;
      throw gpu::DeviceFault(error.what());
    }
  };
  gpu::run_jobs(chosen.size(), 1, job, [&](std::size_t n, const gpu::Reply& reply) {
    CaseMeasurement counted = unpack(reply, result);
    worked |= !counted.counters.empty();
    CaseMeasurement& one = result.cases[chosen[n]];
    one.counters = gpu::over_the_launch(std::move(counted.counters), one.cycles);
    done(chosen[n], counted.error);
  });
}

// CUPTI carries state from case to case. So a case that fails after others gets a worker of its own.
void count_cases(Cases cases, const MeasureOptions& options, Measurement& result) try {
  std::vector<std::size_t> timed, failed;
  for (std::size_t index = 0; index < cases.size(); ++index)
    if (result.cases[index].ok()) timed.push_back(index);
  std::size_t finished = 0;
  const auto finish = [&](std::size_t index, const std::string& error) {
    if (!error.empty()) add_note(result, text_of("no counters for {}: {}", cases[index]->name, error));
    if (options.counter_progress)
      options.counter_progress(result, static_cast<double>(++finished) / static_cast<double>(timed.size()));
  };
  count_chosen(cases, timed, options, result, [&](std::size_t index, const std::string& error) {
    error.empty() ? finish(index, error) : failed.push_back(index);
  });
  for (const std::size_t index : failed) count_chosen(cases, {index}, options, result, finish);
} catch (const MissingError& error) {
  add_note(result, text_of("going on without counters: {}", error.what()));
}

}  // namespace

Measurement measure(Cases cases, const MeasureOptions& options) {
  Measurement result;
  result.device = describe_device(options.device);
  result.notes = warnings_about(result.device.state);
  time_cases(cases, options, result);
  if (options.counters) count_cases(cases, options, result);
  return result;
}

}  // namespace warpcast
