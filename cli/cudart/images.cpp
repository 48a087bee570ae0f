// CUDA arrays, and texture and surface objects.
#include <algorithm>
#include <bit>

#include "cli/cudart/runtime.hpp"
#include "traces/language/element.hpp"

namespace warpcast::cudart {
namespace {

constexpr std::size_t longest_side = 1 << 17, longest_linear = 1 << 28, texture_alignment = 512, row_alignment = 32;

Texture texels_of(const Channels& channels) {
  using enum ScalarType;
  constexpr ScalarType types[3][3] = {{i8, i16, i32}, {u8, u16, u32}, {u8, f16, f32}};
  const int bits = channels.bits[0];
  const auto count = std::ranges::count(channels.bits, bits);
  if (channels.kind > Channels::floating + 1) stop_for_lack("a packed or compressed texture format");
  require((bits == 16 || bits == 32 || (bits == 8 && channels.kind != Channels::floating)) && count != 3 &&
              std::count(channels.bits.begin() + count, channels.bits.end(), 0) == 4 - count && channels.kind >= 0 &&
              channels.kind <= Channels::floating,
          Status::invalid_channels);
  return {.image = {.texel_bytes = static_cast<std::uint8_t>(bits / 8 * count)},
          .type = types[channels.kind][bits / 16],
          .channels = static_cast<std::uint8_t>(count)};
}

Texture shape_of_array(const Channels& channels, const Extent& extent, unsigned flags) {
  Texture texture = texels_of(channels);
  Image& image = texture.image;
  // A cube's faces are layers, and a direction always gives normalized coordinates on one.
  texture.normalized = (flags & Array::cubemap) != 0;
  image.layered = (flags & (Array::layered | Array::cubemap)) != 0;
  require(extent.width != 0 && std::max({extent.width, extent.height, extent.depth}) <= longest_side);
  require(image.layered ? extent.depth != 0 : extent.depth == 0 || extent.height != 0);
  require((flags & Array::cubemap) == 0 || (extent.width == extent.height && extent.depth % 6 == 0));
  std::vector<std::uint32_t> sizes;
  for (const std::size_t size : {extent.width, extent.height, extent.depth})
    if (size != 0) sizes.push_back(static_cast<std::uint32_t>(size));
  image.dimensions = static_cast<std::uint8_t>(sizes.size());
  sizes.resize(3, 1);
  std::tie(image.width, image.height, image.depth) = std::tie(sizes[0], sizes[1], sizes[2]);
  return texture;
}

Texture texture_in_memory(Runtime& runtime, const Resource& resource) {
  Texture texture = texels_of(resource.channels);
  Image& image = texture.image;
  const bool linear = resource.kind == Resource::linear;
  const std::size_t width = linear ? resource.width / image.texel_bytes : resource.width,
                    rows = linear ? 1 : resource.height;
  image.memory = linear ? ImageMemory::linear : ImageMemory::pitched;
  image.dimensions = linear ? 1 : 2;
  image.pitch = linear ? 0 : resource.pitch;
  image.base = address_of(resource.start);
  require(width - 1 < (linear ? longest_linear : longest_side) && rows - 1 < longest_side);
  require(linear || (image.pitch % row_alignment == 0 && image.pitch >= width * image.texel_bytes));
  require(runtime.memory().holding(image.base) != nullptr && image.base % texture_alignment == 0);
  image.width = static_cast<std::uint32_t>(width);
  image.height = static_cast<std::uint32_t>(rows);
  return texture;
}

AddressMode mode_of(const Sampling& sampling, const Image& image) {
  constexpr AddressMode modes[] = {AddressMode::wrap, AddressMode::clamp, AddressMode::mirror, AddressMode::border};
  if (image.memory == ImageMemory::linear) return AddressMode::border;
  std::set<AddressMode> used;
  for (const Sampling::Mode mode : std::span(sampling.modes).first(image.dimensions - image.layered)) {
    require(mode >= 0 && mode <= Sampling::border);
    used.insert(sampling.normalized != 0 || mode == Sampling::border ? modes[mode] : AddressMode::clamp);
  }
  if (used.size() > 1) stop_for_lack("a texture whose dimensions have different address modes");
  if (used.contains(AddressMode::border) && sampling.border_colour != std::array<float, 4>{})
    stop_for_lack("a texture's border colour other than zero");
  return *used.begin();
}

Texture sampled(Texture texture, const Sampling& sampling) {
  const bool floats = launch::is_floating(texture.type), linear = texture.image.memory == ImageMemory::linear;
  if (sampling.srgb != 0) stop_for_lack("an sRGB texture");
  require(sampling.read_float == 0 || floats || size_of(texture.type) <= 2, Status::invalid_norm);
  require(sampling.filtered == 0 || floats || sampling.read_float != 0, Status::invalid_filter);
  const bool cube = texture.normalized;
  texture.image.mode = cube ? AddressMode::clamp : mode_of(sampling, texture.image);
  texture.image.filtered = sampling.filtered != 0 && !linear;
  texture.normalized = cube || (sampling.normalized != 0 && !linear);
  texture.read_float = sampling.read_float != 0 && !floats;
  return texture;
}

void add_image(Runtime& runtime, std::uint64_t* handle, const Texture& texture, const Resource& resource,
               const Sampling& sampling) {
  require(handle != nullptr);
  *handle = runtime.profiler.device.add_texture(texture);
  runtime.images[*handle] = {resource, sampling};
}

const std::pair<Resource, Sampling>& image_named(Runtime& runtime, std::uint64_t handle) {
  require(runtime.images.contains(handle));
  return runtime.images[handle];
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): CUDA's names

extern "C" Channels cudaCreateChannelDesc(int x, int y, int z, int w, Channels::Kind kind) {
  return {{x, y, z, w}, kind};
}

WARPCAST_CUDA(cudaMalloc3DArray, Array** array, const Channels* channels, Extent extent, unsigned flags) {
  return serve([&](Runtime& runtime) {
    require(array != nullptr);
    Texture texture = shape_of_array(given(channels), extent, flags);
    Image& image = texture.image;
    const live::Allocation* memory = runtime.memory().allocate(
        live::MemoryKind::array, std::uint64_t{image.width} * image.height * image.depth * image.texel_bytes,
        array_span(image));
    require(memory != nullptr, Status::out_of_memory);
    image.base = memory->address;
    *array = runtime.arrays.add({memory, *channels, extent, flags, texture});
  });
}

WARPCAST_CUDA(cudaMallocArray, Array** array, const Channels* channels, std::size_t width, std::size_t height,
              unsigned flags) {
  return cudaMalloc3DArray(array, channels, {width, height, 0}, flags);
}

WARPCAST_CUDA(cudaFreeArray, const void* array) {
  return serve([&](Runtime& runtime) {
    if (array == nullptr) return;
    runtime.memory().release(*runtime.arrays.at(array).memory);
    runtime.arrays.remove(array);
  });
}

WARPCAST_CUDA(cudaArrayGetInfo, Channels* channels, Extent* extent, unsigned* flags, const void* array) {
  return serve([&](Runtime& runtime) {
    const Array& found = runtime.arrays.at(array);
    if (channels != nullptr) *channels = found.channels;
    if (extent != nullptr) *extent = found.extent;
    if (flags != nullptr) *flags = found.flags;
  });
}

WARPCAST_CUDA(cudaGetChannelDesc, Channels* channels, const void* array) {
  return cudaArrayGetInfo(channels, nullptr, nullptr, array);
}

WARPCAST_CUDA(cudaCreateTextureObject, std::uint64_t* handle, const Resource* resource, const Sampling* sampling,
              const void* view) {
  return serve([&](Runtime& runtime) {
    if (view != nullptr) stop_for_lack("a texture's resource view");
    const Resource::Kind kind = given(resource).kind;
    require(kind == Resource::array || kind == Resource::linear || kind == Resource::pitched);
    const Texture texels =
        kind == Resource::array ? runtime.arrays.at(resource->start).texture : texture_in_memory(runtime, *resource);
    add_image(runtime, handle, sampled(texels, given(sampling)), *resource, *sampling);
  });
}

WARPCAST_CUDA(cudaCreateSurfaceObject, std::uint64_t* handle, const Resource* resource) {
  return serve([&](Runtime& runtime) {
    require(given(resource).kind == Resource::array);
    Texture texture = runtime.arrays.at(resource->start).texture;
    texture.surface = true;
    texture.normalized = false;
    add_image(runtime, handle, texture, *resource, {});
  });
}

WARPCAST_CUDA(cudaDestroyTextureObject, std::uint64_t handle) {
  return serve([&](Runtime& runtime) {
    if (runtime.images.erase(handle) != 0) runtime.profiler.device.remove_texture(handle);
  });
}

WARPCAST_CUDA(cudaDestroySurfaceObject, std::uint64_t handle) { return cudaDestroyTextureObject(handle); }

WARPCAST_CUDA(cudaGetTextureObjectResourceDesc, Resource* resource, std::uint64_t handle) {
  return serve([&](Runtime& runtime) { give(resource, image_named(runtime, handle).first); });
}

WARPCAST_CUDA(cudaGetSurfaceObjectResourceDesc, Resource* resource, std::uint64_t handle) {
  return cudaGetTextureObjectResourceDesc(resource, handle);
}

WARPCAST_CUDA(cudaGetTextureObjectTextureDesc, Sampling* sampling, std::uint64_t handle) {
  return serve([&](Runtime& runtime) { give(sampling, image_named(runtime, handle).second); });
}

// NOLINTEND(readability-identifier-naming)

}  // namespace warpcast::cudart
