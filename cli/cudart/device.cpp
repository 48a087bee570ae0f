// The one device: choosing it, asking about it and resetting it.
#include <cstdio>

#include "cli/cudart/properties.hpp"
#include "cli/cudart/runtime.hpp"

namespace warpcast::cudart {
namespace {

constexpr int cuda_version = 13000;
// By cudaLimit: stack, printf buffer, heap, depth of synchronising, pending launches, L2 fetch, persisting L2.
constexpr std::size_t first_limits[] = {1 << 10, 8 << 20, 8 << 20, 2, 2048, 64, 0};

Status answer(int* out, int value) {
  return serve_always([&](Runtime&) { give(out, value); });
}

Status accept_advice() {
  return serve([](Runtime&) {});
}

void reset(Runtime& runtime) {
  runtime.wait_for_all();
  runtime.timeline.streams.clear();
  runtime.timeline.events.clear();
  for (const auto& [handle, image] : std::exchange(runtime.images, {})) runtime.profiler.device.remove_texture(handle);
  runtime.arrays.clear();
  runtime.limits.clear();
  std::vector<const live::Allocation*> freed;
  for (const auto& [address, allocation] : runtime.memory().all())
    if (allocation.variable.empty()) freed.push_back(&allocation);
  for (const live::Allocation* allocation : freed) runtime.memory().release(*allocation);
  for (const FatBinary& binary : registry().binaries)
    if (binary.module) binary.module->reset_variables();
  runtime.failure = last_error() = Status::success;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

WARPCAST_CUDA(cudaGetDeviceCount, int* count) { return answer(count, 1); }
WARPCAST_CUDA(cudaGetDevice, int* device) { return answer(device, 0); }
WARPCAST_CUDA(cudaChooseDevice, int* device) { return answer(device, 0); }
WARPCAST_CUDA(cudaDeviceCanAccessPeer, int* can) { return answer(can, 0); }
WARPCAST_CUDA(cudaDriverGetVersion, int* version) { return answer(version, cuda_version); }
WARPCAST_CUDA(cudaRuntimeGetVersion, int* version) { return answer(version, cuda_version); }

WARPCAST_CUDA(cudaSetDevice, int device) {
  return serve_always([&](Runtime&) { require_device(device); });
}

WARPCAST_CUDA(cudaInitDevice, int device) { return cudaSetDevice(device); }

WARPCAST_CUDA(cudaSetDeviceFlags, unsigned flags) {
  return serve([&](Runtime& runtime) { runtime.device_flags = flags; });
}

WARPCAST_CUDA(cudaGetDeviceFlags, unsigned* flags) {
  return serve([&](Runtime& runtime) { give(flags, runtime.device_flags); });
}

WARPCAST_CUDA(cudaGetDeviceProperties, std::byte* properties, int device) {
  return serve_always([&](Runtime& runtime) {
    require(properties != nullptr);
    require_device(device);
    write_properties(runtime.gpu(), std::span<std::byte, properties_bytes>(properties, properties_bytes));
  });
}

WARPCAST_CUDA(cudaDeviceGetAttribute, int* value, int attribute, int device) {
  return serve_always([&](Runtime& runtime) {
    require_device(device);
    const std::optional<int> known = attribute_of(runtime.gpu(), attribute);
    require(known.has_value());
    give(value, *known);
  });
}

WARPCAST_CUDA(cudaDeviceGetPCIBusId, char* text, int room, int device) {
  return serve([&](Runtime&) {
    require_device(device);
    require(text != nullptr && room > 0);
    std::ignore = std::snprintf(text, static_cast<std::size_t>(room), "0000:00:00.0");
  });
}

WARPCAST_CUDA(cudaDeviceSetLimit, unsigned limit, std::size_t value) {
  return serve([&](Runtime& runtime) {
    require(limit < std::size(first_limits));
    runtime.limits[static_cast<int>(limit)] = value;
  });
}

WARPCAST_CUDA(cudaDeviceGetLimit, std::size_t* value, unsigned limit) {
  return serve([&](Runtime& runtime) {
    require(limit < std::size(first_limits));
    give(value, runtime.limits.try_emplace(static_cast<int>(limit), first_limits[limit]).first->second);
  });
}

WARPCAST_CUDA(cudaDeviceReset) { return serve_always(reset); }

WARPCAST_CUDA(cudaDeviceGetCacheConfig, int* preference) { return answer(preference, 0); }
WARPCAST_CUDA(cudaDeviceSetCacheConfig) { return accept_advice(); }
WARPCAST_CUDA(cudaDeviceSetSharedMemConfig) { return accept_advice(); }
WARPCAST_CUDA(cudaFuncSetSharedMemConfig) { return accept_advice(); }
WARPCAST_CUDA(cudaCtxResetPersistingL2Cache) { return accept_advice(); }
WARPCAST_CUDA(cudaProfilerStart) { return accept_advice(); }
WARPCAST_CUDA(cudaProfilerStop) { return accept_advice(); }

// NOLINTEND(readability-identifier-naming)

}  // namespace warpcast::cudart
