// Clusters and tensor maps, which came with the driver of CUDA 12. Only a case that uses them needs it.
#pragma once

#include <cstddef>
#include <span>

#include "gpu/runtime/driver.hpp"
#include "traces/case/case.hpp"

namespace warpcast::gpu {

enum LaunchAttributeKind : int { cooperative_attribute = 2, cluster_attribute = 4 };

struct LaunchAttribute {
  LaunchAttributeKind kind;
  alignas(8) unsigned value[16];
};

struct LaunchConfig {
  Dim3 grid, block;
  unsigned shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

// Both throw MissingError if the driver is too old. The first returns the driver's code.
[[nodiscard]] int launch_in_clusters(Handle function, const Launch& launch, void** arguments);
// Replaces the bytes of a tensor map, as TensorMap has them, by those that the driver makes for it.
void encode_with_driver(std::span<std::byte> map);

}  // namespace warpcast::gpu
