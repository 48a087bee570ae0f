// A GPU that a running program talks to: its memory persists, and it is given one launch at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "traces/exec/executor.hpp"
#include "traces/live/module.hpp"

namespace warpcast::live {

// What a value in an argument or in memory leads to.
struct Target {
  const Allocation* allocation = nullptr;
  std::uint64_t offset = 0;              // wraps for a pointer before the start
  std::optional<std::uint32_t> texture;  // its slot, if the value is a handle
};

class Device {
 public:
  Device(std::uint64_t capacity, const Limits& limits, unsigned threads);

  // Its texels start at `image.base`, in an allocation. Returns the handle that kernels take.
  [[nodiscard]] std::uint64_t add_texture(const Texture& texture);
  void remove_texture(std::uint64_t handle);
  [[nodiscard]] const Texture& texture(std::uint32_t slot) const { return *textures_[slot]; }

  [[nodiscard]] std::optional<Target> target_of(std::uint64_t value) const;
  // Calls `visit` for each aligned eight bytes that hold a pointer or a handle.
  void find_pointers(std::span<const std::byte> bytes,
                     const std::function<void(std::uint64_t offset, const Target&)>& visit) const;

  // Computes every value, into the memory. Throws InputError for a fault, and FailedAssertion.
  void compute(const KernelLaunch& launch, const std::function<void(std::string_view)>& print);

  // With these, each kernel is translated once for all its launches.
  [[nodiscard]] const ExecutorOptions& executor_options() const { return options_; }

  DeviceMemory memory;

 private:
  [[nodiscard]] Case whole_case(const KernelLaunch& launch) const;

  ExecutorOptions options_;
  unsigned threads_;
  std::vector<std::optional<Texture>> textures_;
};

}  // namespace warpcast::live
