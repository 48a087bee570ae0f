// Every reference case, with compiling left out. Items are warp instructions.
#include <benchmark/benchmark.h>

#include <atomic>
#include <cmath>
#include <map>

#include "models/catalog.hpp"
#include "sim/simulate.hpp"
#include "tests/helpers/paths.hpp"
#include "traces/input.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

// Without the toolkit there are none, and the benchmark is skipped.
std::vector<LoadedCase> reference_cases(benchmark::State& state) {
  std::vector<LoadedCase> cases;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(testing::project_root() / "gpu/reference"))
      if (entry.path().extension() == ".toml")
        for (const InputCase& one : Input::from_file(entry.path()).cases()) cases.push_back(one.load());
  } catch (const MissingError& error) {
    state.SkipWithError(error.what());
    cases.clear();
  }
  return cases;
}

// One after another, each with every core.
void reference_set(benchmark::State& state, bool exact) {
  static std::map<std::string, double> exact_times;
  const std::vector<LoadedCase> cases = reference_cases(state);
  if (cases.empty()) return;
  const GpuModel gpu = load_model("h100");
  std::int64_t instructions = 0;
  double difference = 0, sampled = 0;
  for (auto _ : state) {
    for (const LoadedCase& one : cases) {
      const Prediction prediction = simulate(*one.workload(), gpu, {.exact = exact});
      instructions += static_cast<std::int64_t>(prediction.warp_instructions);
      sampled += prediction.sampled ? 1 : 0;
      if (exact) exact_times[one.name] = prediction.time_us;
      if (!exact_times.empty()) difference += std::abs(prediction.time_us / exact_times.at(one.name) - 1);
    }
  }
  state.SetItemsProcessed(instructions);
  if (exact) return;
  state.counters["sampled_cases"] = sampled;
  if (!exact_times.empty()) state.counters["percent_from_exact"] = 100 * difference / static_cast<double>(cases.size());
}
BENCHMARK_CAPTURE(reference_set, exact, true)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);
BENCHMARK_CAPTURE(reference_set, sampled, false)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

// A case on each core, as `validate` and `sweep` run them.
void reference_set_side_by_side(benchmark::State& state) {
  const std::vector<LoadedCase> cases = reference_cases(state);
  if (cases.empty()) return;
  const GpuModel gpu = load_model("h100");
  std::atomic<std::uint64_t> instructions = 0;
  for (auto _ : state)
    parallel_for(cases.size(), 0, [&](std::size_t i) {
      instructions += simulate(*cases[i].workload(), gpu, {.exact = true, .threads = 1}).warp_instructions;
    });
  state.SetItemsProcessed(static_cast<std::int64_t>(instructions.load()));
}
BENCHMARK(reference_set_side_by_side)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace warpcast
