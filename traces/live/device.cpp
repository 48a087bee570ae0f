#include "traces/live/device.hpp"

#include <algorithm>
#include <cstring>

#include "traces/exec/in_place.hpp"
#include "traces/exec/ops/image_ops.hpp"
#include "traces/support/format.hpp"

namespace warpcast::live {

Device::Device(std::uint64_t capacity, const Limits& limits, unsigned threads)
    : memory(capacity), options_{.limits = limits, .translations = keep_translations()}, threads_(threads) {}

std::uint64_t Device::add_texture(const Texture& texture) {
  auto slot = std::ranges::find_if(textures_, [](const auto& held) { return !held; });
  if (slot == textures_.end()) slot = textures_.emplace(slot);
  *slot = texture;
  return exec::first_image_handle + static_cast<std::uint64_t>(slot - textures_.begin());
}

void Device::remove_texture(std::uint64_t handle) { textures_.at(handle - exec::first_image_handle).reset(); }

std::optional<Target> Device::target_of(std::uint64_t value) const {
  if (const std::uint64_t slot = value - exec::first_image_handle; slot < textures_.size() && textures_[slot]) {
    const Address base = textures_[slot]->image.base;
    const Allocation* under = memory.holding(base);
    if (under != nullptr) return Target{under, base - under->address, static_cast<std::uint32_t>(slot)};
  }
  const Allocation* found = value >> 48 == 0 ? memory.meant_by(value) : nullptr;
  return found != nullptr ? std::optional(Target{found, value - found->address}) : std::nullopt;
}

void Device::find_pointers(std::span<const std::byte> bytes,
                           const std::function<void(std::uint64_t, const Target&)>& visit) const {
  std::uint64_t value = 0;
  for (std::uint64_t offset = 0; offset + sizeof value <= bytes.size(); offset += sizeof value) {
    std::memcpy(&value, &bytes[offset], sizeof value);
    if (const std::optional<Target> target = target_of(value)) visit(offset, *target);
  }
}

// Every allocation at its own address, since a kernel may find its way to any of them.
Case Device::whole_case(const KernelLaunch& launch) const {
  Case work;
  std::map<const Allocation*, std::uint32_t> numbers;
  const auto add = [&](std::string name, Address address, std::span<std::byte> data) {
    work.buffers.push_back({.name = std::move(name), .bytes = data.size(), .address = address, .storage = data.data()});
    return static_cast<std::uint32_t>(work.buffers.size() - 1);
  };
  for (const auto& [address, allocation] : memory.all())
    numbers[&allocation] = add(allocation.variable, address, allocation.data);
  for (std::uint32_t slot = 0; slot < textures_.size(); ++slot) {
    const std::optional<Target> texels = target_of(exec::first_image_handle + slot);
    Texture& texture = work.textures.emplace_back(textures_[slot].value_or(Texture{}));
    texture.buffer = !texels               ? add("destroyed", 0, {})
                     : texels->offset != 0 ? add("", 0, texels->allocation->data.subspan(texels->offset))
                                           : numbers[texels->allocation];
  }
  Launch own = launch;
  if (!own.module->find(own.kernel)->body.empty()) own.machine_code = nullptr;
  for (std::size_t n = 0; n < own.arguments.size(); ++n) {
    find_pointers(own.arguments[n].bytes, [&](std::uint64_t offset, const Target& target) {
      const std::uint32_t buffer = numbers[target.allocation];
      own.arguments[n].references.push_back(target.texture
                                                ? Reference{offset, Reference::Kind::texture, *target.texture}
                                                : Reference{offset, Reference::Kind::buffer, buffer, target.offset});
      if (work.buffers[buffer].name.empty()) work.buffers[buffer].name = text_of("arg{}", n);
    });
  }
  for (const auto& [allocation, buffer] : numbers)
    if (work.buffers[buffer].name.empty()) work.buffers[buffer].name = text_of("allocation {}", allocation->serial);
  for (const ModuleVariable& variable : launch.owner->variables())
    own.symbols.push_back({variable.name, numbers[variable.memory]});
  work.steps.emplace_back(std::move(own));
  return work;
}

void Device::compute(const KernelLaunch& launch, const std::function<void(std::string_view)>& print) {
  compute_in_place(whole_case(launch), options_, threads_, print);
}

}  // namespace warpcast::live
