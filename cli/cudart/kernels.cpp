// Registering a program's kernels and variables, asking about them, and launching.
#include <cstring>

#include "cli/console.hpp"
#include "cli/cudart/runtime.hpp"
#include "sim/rules/occupancy.hpp"
#include "traces/case/cluster.hpp"
#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cudart {
namespace {

constexpr unsigned portable_cluster_blocks = 8;

std::vector<LaunchConfiguration>& pushed_configurations() {
  thread_local std::vector<LaunchConfiguration> stack;
  return stack;
}

LaunchInfo shaped(const Function& function, Dim3 block, std::size_t shared_bytes) {
  LaunchInfo info = function.info;
  info.grid = info.cluster = {};
  info.block = block;
  info.dynamic_shared_bytes = static_cast<std::uint32_t>(std::min<std::size_t>(shared_bytes, INT32_MAX));
  if (function.attributes.carveout >= 0) info.carveout_percent = function.attributes.carveout;
  return info;
}

// 0 if the launch would be refused.
std::uint32_t resident_blocks(const Function& function, Dim3 block, std::size_t shared_bytes, const GpuModel& gpu) try {
  if (shared_bytes > static_cast<std::size_t>(function.attributes.max_dynamic_shared)) return 0;
  return occupancy_of(shaped(function, block, shared_bytes), gpu).blocks_per_sm;
} catch (const InputError&) {
  return 0;
}

live::KernelLaunch configured(const Function& function, const LaunchConfiguration& shape) {
  live::KernelLaunch launch = function.prototype.value();
  const LaunchInfo info = shaped(function, shape.block, shape.shared_bytes);
  launch.grid = shape.grid;
  launch.block = shape.block;
  launch.shared_bytes = info.dynamic_shared_bytes;
  launch.carveout_percent = info.carveout_percent;
  if (function.attributes.cluster.count() != 0) launch.cluster = function.attributes.cluster;
  for (const LaunchAttribute& attribute : std::span(shape.attributes, shape.attribute_count)) {
    const auto& value = attribute.value;
    if (attribute.id == LaunchAttribute::cooperative) launch.cooperative = value[0] != 0;
    if (attribute.id == LaunchAttribute::cluster) launch.cluster = {value[0], value[1], value[2]};
    if (attribute.id == LaunchAttribute::carveout && value[0] <= 100) launch.carveout_percent = value[0];
  }
  return launch;
}

struct Objection {
  Status status;
  std::string reason;
};

std::optional<Objection> objection_to_cluster(const Function& function, const Launch& launch, const GpuModel& gpu) {
  constexpr unsigned first_with_clusters = 90;
  if (launch.cluster == Dim3{}) return std::nullopt;
  const auto objection = [](std::string reason) { return Objection{Status::invalid_cluster, std::move(reason)}; };
  if (toolkit::Architecture::of_gpu(gpu.compute_capability).value_or(toolkit::Architecture{0}).number <
      first_with_clusters)
    return objection(gpu.name + " has no clusters");
  if (const std::optional<std::string> flaw = flaw_of_cluster(launch.cluster, launch.grid)) return objection(*flaw);
  if (launch.cluster.count() > portable_cluster_blocks && function.attributes.large_clusters == 0)
    return objection("a cluster of over 8 blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed");
  if (launch.cluster != launch.module->find(launch.kernel)->cluster.value_or(launch.cluster))
    return objection("its cluster is not that of its __cluster_dims__");
  return std::nullopt;
}

std::optional<Objection> objection_to(const Function& function, const Launch& launch, const GpuModel& gpu) {
  const ptx::Function& code = *launch.module->find(launch.kernel);
  try {
    std::ignore = occupancy_of({.grid = launch.grid, .block = launch.block, .registers = 1}, gpu);
  } catch (const InputError& error) {
    return Objection{Status::invalid_value, error.cause().substr(error.cause().find(": ") + 1)};
  }
  if (launch.block.count() > code.max_threads.value_or(UINT32_MAX) ||
      launch.block != code.required_block.value_or(launch.block))
    return Objection{Status::invalid_value, "its block breaks its __launch_bounds__"};
  if (launch.shared_bytes > static_cast<std::uint32_t>(function.attributes.max_dynamic_shared))
    return Objection{Status::invalid_value, text_of("it has {} bytes of dynamic shared memory, and its "
                                                    "cudaFuncAttributeMaxDynamicSharedMemorySize is {}",
                                                    launch.shared_bytes, function.attributes.max_dynamic_shared)};
  const std::uint64_t resident = resident_blocks(function, launch.block, launch.shared_bytes, gpu);
  if (resident == 0)
    return Objection{Status::out_of_resources, text_of("{} threads with {} registers each do not fit an SM",
                                                       launch.block.count(), function.info.registers)};
  if (launch.cooperative && launch.grid.count() > resident * gpu.sm.count)
    return Objection{Status::cooperative_too_large,
                     text_of("only {} of its blocks can be resident", resident * gpu.sm.count)};
  return objection_to_cluster(function, launch, gpu);
}

double run_kernel(Runtime& runtime, const live::KernelLaunch& launch) try {
  if (runtime.failure != Status::success) return 0;
  return runtime.profiler.launch(launch, [&](std::string_view text) { runtime.keep_printed(text); });
} catch (const FailedAssertion& assertion) {
  runtime.flush_printed();
  std::ignore = std::fputs(assertion.what(), stderr);
  runtime.failure = Status::assertion;
  return 0;
}

Status launch_kernel(const void* stub, const LaunchConfiguration& shape, void** arguments) {
  return serve([&](Runtime& runtime) { runtime.submit(shape.stream, kernel_work(runtime, stub, shape, arguments)); });
}

void set_attribute(Function& function, int attribute, int value, const GpuModel& gpu) {
  enum : std::uint8_t { shared = 8, carveout, needs_cluster, width, height, depth, large_clusters, cluster_policy };
  FunctionAttributes& own = function.attributes;
  const auto size = static_cast<std::uint32_t>(value);
  require(attribute != shared || size + own.shared_bytes <= gpu.shared.max_per_block);
  require(attribute != carveout || (value >= -1 && value <= 100));
  switch (attribute) {
    case shared: own.max_dynamic_shared = value; break;
    case carveout: own.carveout = value; break;
    case width: own.cluster.x = size; break;
    case height: own.cluster.y = size; break;
    case depth: own.cluster.z = size; break;
    case large_clusters: own.large_clusters = value; break;
    case cluster_policy: own.cluster_policy = value; break;
    default: require(false);
  }
}

}  // namespace

void take_arguments(Launch& launch, void** arguments) {
  require(arguments != nullptr || launch.arguments.empty());
  for (std::size_t n = 0; n < launch.arguments.size(); ++n)
    std::memcpy(launch.arguments[n].bytes.data(), arguments[n], launch.arguments[n].bytes.size());
}

Work kernel_work(Runtime& runtime, const void* stub, const LaunchConfiguration& shape, void** arguments) {
  Function& function = runtime.function(stub, arguments);
  live::KernelLaunch launch = configured(function, shape);
  if (const std::optional<Objection> objection = objection_to(function, launch, runtime.gpu())) {
    // Few programs look at the status of a launch.
    if (!std::exchange(function.warned, true))
      cli::print_warning(text_of("{} is not launched: {}", readable_name(function.name), trimmed(objection->reason)));
    throw Refusal{objection->status};
  }
  take_arguments(launch, arguments);
  return {Engine::kernels, [&runtime, launch = std::move(launch)](double) { return run_kernel(runtime, launch); }};
}

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): CUDA's names

extern "C" FatBinary* __cudaRegisterFatBinary(const FatBinaryWrapper* wrapper) {
  const auto lock = lock_api();
  return &registry().binaries.emplace_back(FatBinary{wrapper->data});
}

extern "C" void __cudaRegisterFatBinaryEnd(FatBinary* /*binary*/) {}
extern "C" void __cudaRegisterHostVar(FatBinary* /*binary*/) {}
extern "C" void __cudaRegisterUnifiedTable(FatBinary* /*binary*/) {}
// Its kernels are in the report still, and what was loaded of it is a copy.
extern "C" void __cudaUnregisterFatBinary(FatBinary* /*binary*/) {}

extern "C" void __cudaRegisterFunction(FatBinary* binary, const void* stub, const char* name) {
  const auto lock = lock_api();
  registry().functions[stub] = {binary, name};
}

extern "C" void __cudaRegisterVar(FatBinary* binary, const void* shadow, const char* /*address*/, const char* name) {
  const auto lock = lock_api();
  registry().variables[shadow] = {binary, name};
}

extern "C" void __cudaRegisterManagedVar(FatBinary* binary, void** address, const char* /*shadow*/, const char* name) {
  const auto lock = lock_api();
  binary->managed[name] = address;
}

// The host is about to use a managed variable.
extern "C" char __cudaInitModule(FatBinary* /*binary*/) {
  serve_always([](Runtime& runtime) {
    for (FatBinary& binary : registry().binaries)
      if (!binary.managed.empty()) runtime.module_of(binary);
  });
  return 1;
}

extern "C" unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, std::size_t shared_bytes, const void* stream) {
  pushed_configurations().push_back({grid, block, shared_bytes, stream});
  return 0;
}

extern "C" Status __cudaPopCallConfiguration(Dim3* grid, Dim3* block, std::size_t* shared_bytes, const void** stream) {
  if (pushed_configurations().empty()) return last_error() = Status::missing_configuration;
  const LaunchConfiguration& top = pushed_configurations().back();
  std::tie(*grid, *block, *shared_bytes, *stream) = std::tie(top.grid, top.block, top.shared_bytes, top.stream);
  pushed_configurations().pop_back();
  return Status::success;
}

// A kernel's handle is its stub.
WARPCAST_CUDA(cudaGetKernel, const void** kernel, const void* stub) {
  return serve_always([&](Runtime&) {
    require(registry().functions.contains(stub), Status::invalid_function);
    give(kernel, stub);
  });
}

WARPCAST_CUDA(__cudaGetKernel, const void** kernel, const void* stub) { return cudaGetKernel(kernel, stub); }

WARPCAST_CUDA(cudaLaunchKernel, const void* stub, Dim3 grid, Dim3 block, void** arguments, std::size_t shared_bytes,
              const void* stream) {
  return launch_kernel(stub, {grid, block, shared_bytes, stream}, arguments);
}

WARPCAST_CUDA(__cudaLaunchKernel, const void* stub, Dim3 grid, Dim3 block, void** arguments, std::size_t shared_bytes,
              const void* stream) {
  return launch_kernel(stub, {grid, block, shared_bytes, stream}, arguments);
}

WARPCAST_CUDA(cudaLaunchCooperativeKernel, const void* stub, Dim3 grid, Dim3 block, void** arguments,
              std::size_t shared_bytes, const void* stream) {
  const LaunchAttribute cooperative{LaunchAttribute::cooperative, {1}};
  return launch_kernel(stub, {grid, block, shared_bytes, stream, &cooperative, 1}, arguments);
}

WARPCAST_CUDA(cudaLaunchKernelExC, const LaunchConfiguration* shape, const void* stub, void** arguments) {
  return shape == nullptr ? last_error() = Status::invalid_value : launch_kernel(stub, *shape, arguments);
}

WARPCAST_CUDA(cudaFuncGetAttributes, FunctionAttributes* attributes, const void* stub) {
  return serve([&](Runtime& runtime) { give(attributes, runtime.function(stub).attributes); });
}

WARPCAST_CUDA(cudaFuncGetName, const char** name, const void* stub) {
  return serve([&](Runtime& runtime) { give(name, runtime.function(stub).name.c_str()); });
}

WARPCAST_CUDA(cudaFuncSetAttribute, const void* stub, int attribute, int value) {
  return serve([&](Runtime& runtime) { set_attribute(runtime.function(stub), attribute, value, runtime.gpu()); });
}

// No preference, shared memory, L1, or as much of each.
WARPCAST_CUDA(cudaFuncSetCacheConfig, const void* stub, unsigned preference) {
  static constexpr int carveouts[] = {-1, 100, 0, 50};
  return serve([&](Runtime& runtime) {
    require(preference < std::size(carveouts));
    runtime.function(stub).attributes.carveout = carveouts[preference];
  });
}

WARPCAST_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor, int* blocks, const void* stub, int threads,
              std::size_t shared_bytes) {
  return serve([&](Runtime& runtime) {
    require(threads > 0);
    const Dim3 block{static_cast<std::uint32_t>(threads)};
    give(blocks, static_cast<int>(resident_blocks(runtime.function(stub), block, shared_bytes, runtime.gpu())));
  });
}

WARPCAST_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, int* blocks, const void* stub, int threads,
              std::size_t shared_bytes, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, shared_bytes);
}

WARPCAST_CUDA(cudaOccupancyAvailableDynamicSMemPerBlock, std::size_t* bytes, const void* stub, int blocks,
              int threads) {
  return serve([&](Runtime& runtime) {
    const Function& function = runtime.function(stub);
    const auto fits = [&](std::size_t size) {
      return std::cmp_greater_equal(
          resident_blocks(function, {static_cast<std::uint32_t>(threads)}, size, runtime.gpu()), blocks);
    };
    require(blocks > 0 && fits(0));
    std::size_t most = 0;
    for (std::size_t step = 1 << 20; step != 0; step /= 2) most += fits(most + step) ? step : 0;
    give(bytes, most);
  });
}

// A cluster lies within one group of SMs.
WARPCAST_CUDA(cudaOccupancyMaxActiveClusters, int* clusters, const void* stub, const LaunchConfiguration* shape) {
  return serve([&](Runtime& runtime) {
    const Function& function = runtime.function(stub);
    const Launch launch = configured(function, given(shape));
    const SmSpec& sm = runtime.gpu().sm;
    require(launch.cluster.count() != 0, Status::invalid_cluster);
    const std::uint64_t resident = resident_blocks(function, launch.block, launch.shared_bytes, runtime.gpu());
    std::uint64_t count = 0;
    for (std::uint32_t group = 0; group < sm.groups; ++group)
      count += (sm.count + group) / sm.groups * resident / launch.cluster.count();
    give(clusters, static_cast<int>(count));
  });
}

WARPCAST_CUDA(cudaOccupancyMaxPotentialClusterSize, int* blocks, const void* stub,
              const LaunchConfiguration* /*shape*/) {
  return serve([&](Runtime& runtime) {
    const FunctionAttributes& own = runtime.function(stub).attributes;
    const unsigned most = own.large_clusters != 0 ? most_cluster_blocks : portable_cluster_blocks;
    give(blocks, static_cast<int>(own.cluster.count() != 0 ? own.cluster.count() : most));
  });
}

WARPCAST_CUDA(cudaGetSymbolAddress, void** address, const void* shadow) {
  return serve([&](Runtime& runtime) { give(address, pointer_to(runtime.variable(shadow).address)); });
}

WARPCAST_CUDA(cudaGetSymbolSize, std::size_t* bytes, const void* shadow) {
  return serve([&](Runtime& runtime) { give(bytes, runtime.variable(shadow).data.size()); });
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)

}  // namespace warpcast::cudart
