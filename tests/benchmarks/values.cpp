// Computing every value, as `warpcast run` does. An item is a warp instruction of PTX.
#include <benchmark/benchmark.h>

#include "tests/helpers/paths.hpp"
#include "traces/exec/in_place.hpp"
#include "traces/input.hpp"

namespace warpcast {
namespace {

// 512 cubed, in tiles of shared memory.
Case tiled_product() {
  const InputOptions options{
      .code = CodeChoice::ptx,
      .kernel = "matmul_tiled",
      .grid = "32,32",
      .block = "16,16",
      .arguments = {"f32[512,512]=uniform(-1,1)", "f32[512,512]=uniform(-1,1)", "f32[512,512]=uniform(-1,1)", "512"}};
  return *Input::from_file(testing::project_root() / "gpu/reference/apps.cu").load(options, "9.0").work;
}

void every_value_of_sgemm(benchmark::State& state) try {
  Case work = tiled_product();
  std::vector<std::vector<std::byte>> memory;
  for (Buffer& buffer : work.buffers) {
    buffer.storage = memory.emplace_back(buffer.bytes).data();
    buffer.fill(0, memory.back());
  }
  const ExecutorOptions options{.translations = keep_translations()};
  std::uint64_t instructions = 0;
  for (auto _ : state) instructions += compute_in_place(work, options, static_cast<unsigned>(state.range(0)), {});
  state.SetItemsProcessed(static_cast<std::int64_t>(instructions));
} catch (const MissingError& error) {
  state.SkipWithError(error.what());
}
BENCHMARK(every_value_of_sgemm)->ArgName("threads")->Arg(1)->Unit(benchmark::kMillisecond);
BENCHMARK(every_value_of_sgemm)->ArgName("threads")->Arg(0)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace warpcast
