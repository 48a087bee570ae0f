#include "gpu/runtime/case_memory.hpp"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "gpu/runtime/newer_driver.hpp"
#include "traces/case/tensor_map.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast::gpu {
namespace {

// Hardware has no 64-bit or bfloat texels: they travel as integers.
ArrayFormat format_of(const Texture& texture) {
  constexpr ArrayFormat formats[] = {format_u8,  format_i8,  format_u16, format_i16, format_u32, format_i32,
                                     format_u32, format_i32, format_f16, format_u16, format_f32, format_i32};
  return formats[static_cast<int>(texture.type)];
}

unsigned channels_of(const Texture& texture) { return texture.channels * (size_of(texture.type) == 8 ? 2U : 1U); }

ArrayDescriptor array_for(const Texture& texture) {
  const Image& image = texture.image;
  ArrayDescriptor array{
      image.width, 0, 0, format_of(texture), channels_of(texture), image.layered ? layered_array : 0U};
  if (image.layered && image.dimensions == 2) {
    array.depth = std::size_t{image.height} * image.depth;
    return array;
  }
  if (image.dimensions >= 2) array.height = image.height;
  if (image.dimensions == 3) array.depth = image.depth;
  return array;
}

TextureDescriptor sampling_for(const Texture& texture) {
  constexpr AddressRule rules[] = {address_clamp, address_wrap, address_mirror, address_border};
  const AddressRule rule = rules[static_cast<int>(texture.image.mode)];
  const bool integers = format_of(texture) < format_f16 && !texture.read_float;
  return {{rule, rule, rule},
          texture.image.filtered ? 1 : 0,
          (integers ? read_as_integer : 0U) | (texture.normalized ? normalized_coordinates : 0U),
          {}};
}

enum class Direction : std::uint8_t { into_array, out_of_array };

void copy_array(Direction direction, DevicePointer linear, Handle array, const Texture& texture) {
  const ArrayDescriptor shape = array_for(texture);
  CopyDescriptor copy{};
  copy.row_bytes = shape.width * texture.image.texel_bytes;
  copy.height = std::max<std::size_t>(shape.height, 1);
  copy.depth = std::max<std::size_t>(shape.depth, 1);
  copy.from = {.type = device_memory, .device = linear, .pitch = copy.row_bytes, .height = copy.height};
  copy.to = {.type = array_memory, .array = array};
  if (direction == Direction::out_of_array) std::swap(copy.from, copy.to);
  check(driver().copy_3d(&copy, nullptr), "copying a CUDA array");
}

}  // namespace

CaseMemory::CaseMemory(const Case& work) : work_(work), buffers_(work.buffers.size()) {
  for (std::size_t n = 0; n < buffers_.size(); ++n)
    buffers_[n].linear = allocate(work.buffers[n].bytes, "the buffer " + work.buffers[n].name);
  for (const Texture& texture : work.textures) create_object(texture);
  for (std::uint32_t n = 0; n < buffers_.size(); ++n) {
    fill(n, span(n));
    was_overwritten(n);
  }
}

DeviceSpan CaseMemory::span(std::uint32_t buffer) const {
  return {buffers_[buffer].linear.get(), work_.buffers[buffer].bytes};
}

void CaseMemory::create_array(const Texture& texture) {
  Stored& stored = buffers_[texture.buffer];
  ArrayDescriptor array = array_for(texture);
  if (stored.shape != nullptr) {
    const ArrayDescriptor first = array_for(*stored.shape);
    if (std::tie(array.width, array.height, array.depth, array.format, array.channels, array.flags) !=
        std::tie(first.width, first.height, first.depth, first.format, first.channels, first.flags))
      throw InputError({}, "the buffer " + work_.buffers[texture.buffer].name + " is the CUDA array of two shapes",
                       "give each texture a buffer of its own");
    return;
  }
  for (const Texture& other : work_.textures)
    if (other.buffer == texture.buffer && other.surface) array.flags |= surface_array;
  check(driver().array_create(stored.array.out(), &array), "making a CUDA array");
  stored.shape = &texture;
}

void CaseMemory::create_object(const Texture& texture) {
  const Image& image = texture.image;
  ResourceDescriptor resource{};
  if (image.memory == ImageMemory::array) {
    create_array(texture);
    resource = {array_resource, reinterpret_cast<std::uint64_t>(buffers_[texture.buffer].array.get())};
  } else {
    const DevicePointer start = span(texture.buffer).start + (image.base - work_.buffers[texture.buffer].address);
    resource = image.memory == ImageMemory::linear
                   ? ResourceDescriptor{linear_resource, start, format_of(texture), channels_of(texture),
                                        std::size_t{image.width} * image.texel_bytes}
                   : ResourceDescriptor{pitched_resource, start,        format_of(texture), channels_of(texture),
                                        image.width,      image.height, image.pitch};
  }
  if (texture.surface) {
    check(driver().surface_create(surfaces_.emplace_back().out(), &resource), "making a surface");
    objects_.push_back(surfaces_.back().get());
  } else {
    const TextureDescriptor sampling = sampling_for(texture);
    check(driver().texture_create(textures_.emplace_back().out(), &resource, &sampling, nullptr), "making a texture");
    objects_.push_back(textures_.back().get());
  }
}

std::uint64_t CaseMemory::value_of(const Reference& reference) const {
  return reference.kind == Reference::Kind::buffer ? span(reference.index).start + reference.addend
                                                   : objects_[reference.index];
}

void CaseMemory::resolve(std::span<const Reference> references, std::span<std::byte> bytes) const {
  for (const Reference& reference : references) {
    const std::uint64_t value = value_of(reference);
    if (reference.offset + sizeof value <= bytes.size()) std::memcpy(&bytes[reference.offset], &value, sizeof value);
    if (reference.starts_tensor_map && reference.offset + TensorMap::bytes <= bytes.size())
      encode_with_driver(bytes.subspan(reference.offset));
  }
}

void CaseMemory::fill(std::uint32_t buffer, DeviceSpan target) const {
  const Buffer& source = work_.buffers[buffer];
  const std::uint64_t bytes = std::min(source.bytes, target.bytes);
  if (bytes == 0) return;
  if (!source.fill && source.references.empty()) return check(driver().set_bytes(target.start, 0, bytes), "clearing");

  constexpr std::uint64_t piece = std::uint64_t{1} << 20;
  // A table of pointers goes up in one, so that no pointer is cut in two.
  std::vector<std::byte> staged(source.references.empty() ? std::min(bytes, 32 * piece) : bytes);
  for (std::uint64_t offset = 0; offset < bytes; offset += staged.size()) {
    const std::span<std::byte> part(staged.data(), std::min<std::uint64_t>(staged.size(), bytes - offset));
    if (source.fill) {
      parallel_for((part.size() + piece - 1) / piece, 0, [&](std::size_t n) {
        source.fill(offset + n * piece, part.subspan(n * piece, std::min(piece, part.size() - n * piece)));
      });
    }
    resolve(source.references, part);
    check(driver().upload(target.start + offset, part.data(), part.size()), "uploading " + source.name);
  }
}

void CaseMemory::update_array(Stored& stored) {
  if (stored.newest != Newest::linear) return;
  copy_array(Direction::into_array, stored.linear.get(), stored.array.get(), *stored.shape);
  stored.newest = Newest::both;
}

void CaseMemory::will_read(std::uint32_t buffer) {
  Stored& stored = buffers_[buffer];
  if (stored.newest != Newest::array) return;
  copy_array(Direction::out_of_array, stored.linear.get(), stored.array.get(), *stored.shape);
  stored.newest = Newest::both;
}

void CaseMemory::was_overwritten(std::uint32_t buffer) {
  Stored& stored = buffers_[buffer];
  if (stored.shape == nullptr) return;
  stored.newest = Newest::linear;
  update_array(stored);
}

void CaseMemory::will_use(const Reference& reference) {
  if (reference.kind == Reference::Kind::buffer) {
    will_read(reference.index);
    if (Stored& stored = buffers_[reference.index]; stored.shape != nullptr) stored.newest = Newest::linear;
    return;
  }
  const Texture& texture = work_.textures[reference.index];
  if (texture.image.memory != ImageMemory::array) return will_read(texture.buffer);
  update_array(buffers_[texture.buffer]);
  if (texture.surface) buffers_[texture.buffer].newest = Newest::array;
}

bool CaseMemory::fills_array(const Copy& copy) const {
  return buffers_[copy.to].shape != nullptr && copy.to_offset == 0 && copy.bytes == work_.buffers[copy.to].bytes;
}

void CaseMemory::prepare(const Copy& copy) {
  will_read(copy.from);
  if (!fills_array(copy)) will_use({0, Reference::Kind::buffer, copy.to});
}

void CaseMemory::run(const Copy& copy) {
  const DevicePointer from = span(copy.from).start + copy.from_offset;
  if (!fills_array(copy)) return copy_on_device(from, span(copy.to).start + copy.to_offset, copy.bytes);
  Stored& target = buffers_[copy.to];
  copy_array(Direction::into_array, from, target.array.get(), *target.shape);
  target.newest = Newest::array;
}

void CaseMemory::download(std::uint32_t buffer, std::uint64_t offset, std::span<std::byte> out) {
  will_read(buffer);
  if (!out.empty()) check(driver().download(out.data(), span(buffer).start + offset, out.size()), "downloading");
}

}  // namespace warpcast::gpu
