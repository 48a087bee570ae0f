#include "traces/exec/objects.hpp"

#include <algorithm>
#include <cstring>

#include "traces/exec/decode/names.hpp"
#include "traces/exec/decode/translate.hpp"
#include "traces/exec/ops/image_ops.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::exec {
namespace {

Contents first_contents(const ptx::Variable& variable) {
  if (variable.initial.empty()) return {};
  return {[&initial = variable.initial](std::uint64_t offset, std::span<std::byte> out) {
    std::memset(out.data(), 0, out.size());
    if (offset < initial.size())
      std::memcpy(out.data(), &initial[offset], std::min<std::size_t>(out.size(), initial.size() - offset));
  }};
}

}  // namespace

Objects::Objects(const Case& work, const Limits& limits) : memory(limits.memory_bytes), work_(work) {
  add_buffers();
  workspace = static_cast<Object>(memory.size());
  memory.add("grid synchronisation", reserve(8), 8, {});
  pointed_to.resize(memory.size());
  for (const auto& step : work.steps) {
    const Launch* launch = std::get_if<Launch>(&step);
    if (launch == nullptr || modules_.contains(launch->module.get())) continue;
    for (const ptx::Variable& variable : launch->module->variables)
      if (variable.bytes > limits.buffer_bytes)
        throw InputError({launch->module->origin},
                         text_of("variable '{}' has {} bytes", variable_name(variable.name), variable.bytes),
                         "make it smaller, or raise --max-buffer-size");
    add_module(*launch);
  }
}

void Objects::add_buffers() {
  pointed_to.resize(work_.buffers.size());
  for (const Buffer& buffer : work_.buffers) {
    Contents contents{buffer.fill};
    for (const Reference& reference : buffer.references) {
      contents.pointers.emplace_back(reference.offset, value_of(reference));
      pointed_to[target_of(reference)] = true;
    }
    std::ranges::sort(contents.pointers);
    Allocation& added = memory.add(buffer.name, buffer.address, buffer.bytes, std::move(contents));
    if (buffer.storage != nullptr) memory.keep_in(added, buffer.storage);
    regions_.push_back({buffer.name, Space::global, buffer.address, buffer.bytes});
    free_address_ = std::max(free_address_, buffer.address + buffer.bytes);
  }
  for (const Texture& texture : work_.textures) {
    if (texture.image.memory != ImageMemory::array) continue;
    Region& region = regions_[texture.buffer];
    region = {region.name, texture.surface ? Space::surface : Space::texture, texture.image.base,
              array_span(texture.image)};
    free_address_ = std::max(free_address_, region.base + region.bytes);
  }
}

Address Objects::reserve(std::uint64_t bytes) {
  constexpr Address gap = 1 << 16;
  const Address start = (free_address_ / gap + 2) * gap;
  free_address_ = start + bytes;
  return start;
}

void Objects::add_module(const Launch& launch) {
  const ptx::Module& module = *launch.module;
  ModuleObjects& own = modules_[&module];
  for (const ptx::Variable& variable : module.variables) {
    const auto symbol = std::ranges::find(launch.symbols, variable.name, &Symbol::name);
    if (symbol != launch.symbols.end() && work_.buffers.at(symbol->buffer).storage != nullptr) {
      own.objects.push_back(symbol->buffer);
      own.places.push_back(variable.space == ptx::StateSpace::global ? memory[symbol->buffer].address : 0);
      memory[symbol->buffer].contents = first_contents(variable);
      continue;
    }
    const bool global = variable.space == ptx::StateSpace::global,
               exists = global || variable.space == ptx::StateSpace::constant;
    own.objects.push_back(exists ? static_cast<Object>(memory.size()) : none);
    own.places.push_back(global ? reserve(variable.bytes) : 0);
    if (exists) memory.add(variable_name(variable.name), own.places.back(), variable.bytes, first_contents(variable));
    if (global) regions_.push_back({variable_name(variable.name), Space::global, own.places.back(), variable.bytes});
  }
  pointed_to.resize(memory.size());
  link(module, own);
}

// Fills in the addresses that variables are initialised with.
void Objects::link(const ptx::Module& module, const ModuleObjects& own) {
  std::map<std::string_view, std::pair<Address, Object>> targets;
  Address constant_end = 0;
  for (std::uint32_t n = 0; n < module.functions.size(); ++n)
    targets[module.functions[n].name] = {function_address(n), none};
  for (std::size_t n = 0; n < module.variables.size(); ++n) {
    const ptx::Variable& variable = module.variables[n];
    targets[variable.name] = {own.places[n], own.objects[n]};
    if (variable.space != ptx::StateSpace::constant) continue;
    const Address offset = (constant_end + variable.alignment - 1) / variable.alignment * variable.alignment;
    targets[variable.name].first = window_of(Area::constant) + offset;
    constant_end = offset + variable.bytes;
  }
  for (std::size_t n = 0; n < module.variables.size(); ++n) {
    if (own.objects[n] == none) continue;
    auto& pointers = memory[own.objects[n]].contents.pointers;
    for (const ptx::Variable::Pointer& pointer : module.variables[n].pointers) {
      const auto [address, object] = targets[pointer.target];
      // A bare cubin holds its own function pointers already.
      if (object == none && std::ranges::all_of(module.functions, [](const auto& one) { return one.body.empty(); }))
        continue;
      pointers.emplace_back(pointer.offset, address - (pointer.generic ? 0 : window_of(area_of(address))) +
                                                static_cast<Address>(pointer.addend));
      if (object != none) pointed_to[object] = true;
    }
    std::ranges::sort(pointers);
  }
}

Object Objects::target_of(const Reference& reference) const {
  return reference.kind == Reference::Kind::buffer ? reference.index : work_.textures.at(reference.index).buffer;
}

std::uint64_t Objects::value_of(const Reference& reference) const {
  return reference.kind == Reference::Kind::buffer ? work_.buffers.at(reference.index).address + reference.addend
                                                   : first_image_handle + reference.index;
}

Object Objects::variable_named(const Launch& launch, const std::string& name) const {
  const ModuleObjects& own = of(*launch.module);
  std::vector<std::string> names;
  for (std::size_t n = 0; n < own.objects.size(); ++n) {
    if (own.objects[n] == none) continue;
    if (launch.module->variables[n].name == name) return own.objects[n];
    names.push_back(launch.module->variables[n].name);
  }
  throw InputError(launch.place, text_of("there is no __constant__ or __device__ variable '{}'", name),
                   suggest_name(name, names));
}

Address Objects::traced_address(std::uint32_t buffer) const { return regions_.at(buffer).base; }

}  // namespace warpcast::exec
