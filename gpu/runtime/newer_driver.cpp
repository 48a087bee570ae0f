#include "gpu/runtime/newer_driver.hpp"

#include <algorithm>
#include <bit>

#include "gpu/runtime/shared_library.hpp"
#include "traces/case/tensor_map.hpp"

namespace warpcast::gpu {
namespace {

constexpr std::uint32_t most_portable_cluster = 8;

template <class Function>
Function* newer_function(const char* name) {
  const std::string files[] = {"libcuda.so.1", "libcuda.so"};
  Function* function = nullptr;
  if (const auto library = SharedLibrary::open("WARPCAST_LIBCUDA", files))
    library->require(function, name, "install a driver for CUDA 12 or later");
  return function;
}

// cuda.h numbers three of them otherwise than a map's bytes do.
int driver_type_of(MapElement element) {
  return element == MapElement::f32_ftz ? 10
         : element == MapElement::f64   ? 8
         : element == MapElement::bf16  ? 9
                                        : static_cast<int>(element);
}

}  // namespace

int launch_in_clusters(Handle function, const Launch& launch, void** arguments) {
  static auto* const start = newer_function<int(const LaunchConfig*, Handle, void**, void**)>("cuLaunchKernelEx");
  const Dim3 cluster = launch.cluster;
  if (cluster.count() > most_portable_cluster)
    check(driver().function_set(function, large_clusters_allowed, 1), "allowing clusters of more than 8 blocks");
  const LaunchAttribute attributes[] = {{cluster_attribute, {cluster.x, cluster.y, cluster.z}},
                                        {cooperative_attribute, {1}}};
  const LaunchConfig config{launch.grid, launch.block, launch.shared_bytes,
                            nullptr,     attributes,   launch.cooperative ? 2U : 1U};
  return start(&config, function, arguments, nullptr);
}

void encode_with_driver(std::span<std::byte> map) {
  using Encode = int(void*, int, unsigned, DevicePointer, const std::uint64_t*, const std::uint64_t*, const unsigned*,
                     const unsigned*, int, int, int, int);
  static auto* const encode = newer_function<Encode>("cuTensorMapEncodeTiled");
  const TensorMap own = TensorMap::decoded(map.first<TensorMap::bytes>());
  std::array<unsigned, TensorMap::most_rank> box{}, steps{};
  for (unsigned n = 0; n < box.size(); ++n) {
    box[n] = static_cast<unsigned>(own.box[n]);
    steps[n] = static_cast<unsigned>(own.steps[n]);
  }
  const auto choice = [](unsigned bytes, unsigned least) { return static_cast<int>(std::bit_width(bytes / least)); };
  alignas(TensorMap::bytes) TensorMap::Bytes made{};
  check(encode(made.data(), driver_type_of(own.element), own.rank, own.address, own.sizes.data(), own.strides.data(),
               box.data(), steps.data(), choice(own.interleave, 16), choice(own.swizzle, 32), choice(own.l2_fetch, 64),
               own.fills_nan ? 1 : 0),
        "making a tensor map");
  std::ranges::copy(made, map.begin());
}

}  // namespace warpcast::gpu
