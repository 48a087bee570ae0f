// A program's allocations, which outlive its launches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "traces/record/trace.hpp"

namespace warpcast::live {

enum class MemoryKind : std::uint8_t { device, array, managed, pinned, registered };

struct Allocation {
  MemoryKind kind = MemoryKind::device;
  Address address = 0;
  std::uint64_t span = 0;  // of addresses; a CUDA array takes more than its bytes
  std::span<std::byte> data;
  std::uint64_t serial = 0;  // no other ever has it
  std::string variable;      // the name of a module's variable
  unsigned flags = 0;        // the program's own

  [[nodiscard]] bool host_addresses_it() const { return kind >= MemoryKind::managed; }
  [[nodiscard]] bool in_host_memory() const { return kind >= MemoryKind::pinned; }
};

// The host cannot follow a pointer to device memory: as on a real machine, nothing is mapped there.
class DeviceMemory {
 public:
  // Data seldom looks like an address from here on, whether it is read as integers or as floats.
  static constexpr Address first_address = 0x2B5D'9000'0000, end_address = 0x4000'0000'0000;

  explicit DeviceMemory(std::uint64_t capacity) : capacity_(capacity) {}
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory();

  // Zeros. Null if the device or the host has no room.
  [[nodiscard]] Allocation* allocate(MemoryKind kind, std::uint64_t bytes, std::uint64_t least_span = 0);
  // Lets kernels reach the program's own memory. Null if they reach some of it already.
  [[nodiscard]] Allocation* adopt(std::span<std::byte> data);
  void release(const Allocation& allocation);

  [[nodiscard]] const Allocation* holding(Address address) const;
  // The same for a pointer that may lie at the end, or somewhat outside device memory, as a shifted array's does.
  [[nodiscard]] const Allocation* meant_by(Address pointer) const;
  [[nodiscard]] const std::map<Address, Allocation>& all() const { return allocations_; }
  [[nodiscard]] std::uint64_t free_bytes() const { return capacity_ - used_; }

 private:
  [[nodiscard]] Address find_room(std::uint64_t span);

  std::uint64_t capacity_, used_ = 0, serial_ = 0;
  Address next_ = first_address;
  std::map<Address, Allocation> allocations_;
};

}  // namespace warpcast::live
