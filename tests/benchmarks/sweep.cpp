// The whole of `warpcast sweep` over 200 points of the transpose sketch. Items are points.
#include <benchmark/benchmark.h>

#include "cli/command.hpp"
#include "tests/helpers/paths.hpp"

namespace warpcast {
namespace {

void sweep_transpose(benchmark::State& state) {
  constexpr int points = 200;
  const testing::ScratchFolder folder;
  for (auto _ : state) {
    const cli::ExitStatus status = cli::run_program(
        {"sweep", testing::project_root() / "traces/examples/transpose.sketch", "--axis", "pad=0..10", "--axis",
         "n=1024..=4096:1024", "--axis", "gpu=h100,h200,a100,rtx4090,t4", "-o", folder.path() / "sweep.json"});
    if (status != cli::ExitStatus::done) return state.SkipWithError("the sweep failed");
  }
  state.SetItemsProcessed(points * state.iterations());
}
BENCHMARK(sweep_transpose)->Iterations(1)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace warpcast
