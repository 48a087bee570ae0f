// Asking the driver and NVML about a GPU. For workers only.
#pragma once

#include <span>

#include "gpu/runtime/description.hpp"
#include "traces/toolkit/architecture.hpp"

namespace warpcast::gpu {

struct DeviceAttribute {
  const char* name;
  int number;
};

[[nodiscard]] std::span<const DeviceAttribute> device_attributes();

// The driver's handle. Throws MissingError if there is no such GPU.
[[nodiscard]] int find_device(unsigned ordinal);

// Of the GPU with that handle.
[[nodiscard]] toolkit::Architecture architecture_of(int handle);

// Call it before making a context, or this process counts as one that keeps the GPU busy.
[[nodiscard]] Device query_device(unsigned ordinal);

// Those of this moment; empty without NVML.
[[nodiscard]] std::vector<std::string> throttle_reasons(unsigned ordinal);

}  // namespace warpcast::gpu
