#include "traces/live/device_memory.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace warpcast::live {
namespace {

// Unused addresses round each allocation, so that an overrun is seen and is blamed on the right one.
constexpr std::uint64_t device_gap = 16 << 20, host_gap = 4096, device_alignment = 2 << 20;

bool takes_device_memory(MemoryKind kind) { return kind < MemoryKind::managed; }

void unmap(const Allocation& allocation) {
  if (allocation.kind != MemoryKind::registered) munmap(allocation.data.data(), allocation.data.size() + host_gap);
}

}  // namespace

DeviceMemory::~DeviceMemory() {
  for (const auto& [address, allocation] : allocations_) unmap(allocation);
}

// Addresses come round again as late as can be, so that a pointer to freed memory leads nowhere.
Address DeviceMemory::find_room(std::uint64_t span) {
  const auto after = [](Address end) { return (end + device_gap) / device_alignment * device_alignment; };
  for (Address start : {next_, first_address}) {
    for (auto other = allocations_.lower_bound(first_address); start + span + device_gap <= end_address; ++other) {
      if (other == allocations_.end() || start + span + device_gap <= other->first) {
        next_ = after(start + span);
        return start;
      }
      start = std::max(start, after(other->first + other->second.span));
    }
  }
  return 0;
}

Allocation* DeviceMemory::allocate(MemoryKind kind, std::uint64_t bytes, std::uint64_t least_span) {
  const bool on_device = takes_device_memory(kind);
  const std::uint64_t span = std::max(bytes, least_span);
  if (span > end_address - first_address || (on_device && bytes > free_bytes())) return nullptr;
  void* data =
      mmap(nullptr, bytes + host_gap, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (data == MAP_FAILED) return nullptr;
  const Allocation made{kind,
                        on_device ? find_room(span) : reinterpret_cast<Address>(data),
                        span,
                        {static_cast<std::byte*>(data), bytes},
                        ++serial_};
  if (made.address == 0) return unmap(made), nullptr;
  if (on_device) used_ += bytes;
  return &(allocations_[made.address] = made);
}

Allocation* DeviceMemory::adopt(std::span<std::byte> data) {
  const auto address = reinterpret_cast<Address>(data.data());
  const auto next = allocations_.lower_bound(address);
  if (holding(address) != nullptr || (next != allocations_.end() && next->first - address < data.size()))
    return nullptr;
  return &(allocations_[address] = {MemoryKind::registered, address, data.size(), data, ++serial_});
}

void DeviceMemory::release(const Allocation& allocation) {
  if (takes_device_memory(allocation.kind)) used_ -= allocation.data.size();
  unmap(allocation);
  allocations_.erase(Address{allocation.address});
}

const Allocation* DeviceMemory::holding(Address address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const Allocation& before = std::prev(after)->second;
  return address - before.address < before.data.size() ? &before : nullptr;
}

const Allocation* DeviceMemory::meant_by(Address pointer) const {
  const bool on_device = pointer + device_gap / 4 - first_address < end_address - first_address;
  const std::uint64_t slack = on_device ? device_gap / 4 : 0;
  if (allocations_.empty() || pointer + slack < allocations_.begin()->first) return nullptr;
  const Allocation& before = std::prev(allocations_.upper_bound(pointer + slack))->second;
  const bool near = pointer <= before.address + before.data.size() + slack;
  return near && before.kind != MemoryKind::array ? &before : nullptr;
}

}  // namespace warpcast::live
