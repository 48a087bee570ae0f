// What the device says of itself, from its model.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "models/gpu_model.hpp"

namespace warpcast::cudart {

inline constexpr std::size_t properties_bytes = 1008;

// Fills a cudaDeviceProp.
void write_properties(const GpuModel& gpu, std::span<std::byte, properties_bytes> out);
// By its cudaDeviceAttr. Empty for a number that is none.
[[nodiscard]] std::optional<int> attribute_of(const GpuModel& gpu, int attribute);

}  // namespace warpcast::cudart
