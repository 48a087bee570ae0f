#include "traces/exec/ops/image_ops.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "traces/case/case.hpp"
#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/memory.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

using Texel = std::array<std::int64_t, 3>;
using Outside = ImageUse::Outside;

// How one coordinate becomes a texel number.
struct Axis {
  bool real = false;
  float scale = 1, shift = 0;
  unsigned byte_bits = 0;
  LaneMask active = all_lanes;
};

// Filter weights have eight bits, so a position within 1/512 of the next texel belongs to it.
constexpr float filter_shift = 0.5F - 1.0F / 512;

WARPCAST_INLINE float position(Word coordinate, const Axis& axis) {
  constexpr float far = 1 << 30;
  const float at = std::bit_cast<float>(coordinate) * axis.scale - axis.shift;
  const float known = at == at ? at : 0.0F, above = known > -far ? known : -far;
  return above < far ? above : far;
}

WARPCAST_INLINE std::int32_t floor_of(float at) {
  const auto whole = static_cast<std::int32_t>(at);
  return whole - (static_cast<float>(whole) > at ? 1 : 0);
}

// Access::flags has one such bit for each axis along which no lane gives weight to the second texel.
constexpr unsigned first_unweighted_flag = 16;

// Writes the lanes, and after them a word that is zero if all their filter weights are.
struct ToTexels {
  WARPCAST_INLINE static void run(void* __restrict out, const void* coordinates, const void* how, const void*) {
    const Axis axis = *static_cast<const Axis*>(how);
    const auto* from = static_cast<const Word*>(coordinates);
    auto* to = static_cast<Word*>(out);
    Word weighted = 0;
    if (axis.real) {
      for (unsigned n = 0; n < warp_size; ++n) {
        const float at = position(from[n], axis);
        const Word active = lane_fill<Word>(axis.active, n);
        to[n] = static_cast<Word>(floor_of(at)) & active;
        weighted |=
            static_cast<Word>(static_cast<std::int32_t>((at - static_cast<float>(floor_of(at))) * 256)) & active;
      }
    } else {
      for (unsigned n = 0; n < warp_size; ++n)
        to[n] =
            static_cast<Word>(static_cast<std::int32_t>(from[n]) >> axis.byte_bits) & lane_fill<Word>(axis.active, n);
    }
    to[warp_size] = weighted;
  }
};

// A layered 1D image keeps its layers in whichever dimension it has them.
Texel extents_of(const Image& image) {
  if (image.layered && image.dimensions == 2) return {image.width, std::max(image.height, image.depth), 1};
  return {image.width, image.height, image.depth};
}

Axis axis_of(const Texture& texture, const ImageUse& use, unsigned dimension) {
  Axis axis;
  axis.real = use.real && !(use.layered && dimension + 1U == use.coordinates);
  if (texture.normalized) axis.scale = static_cast<float>(extents_of(texture.image)[dimension]);
  if (texture.image.filtered || use.gathers) axis.shift = filter_shift;
  if (use.outside != Outside::by_address_mode && dimension == 0)
    axis.byte_bits = std::countr_zero(texture.image.texel_bytes);
  return axis;
}

const Texture& texture_of(const MicroOp& op, const Context& context, unsigned lane) {
  const Wide handle = context.read(op.in[0], lane);
  if (handle - first_image_handle >= context.launch->textures->size()) {
    context.fault(op.statement, lane, text_of("uses {:#x} as a texture or surface object, which it is not", handle),
                  "pass one, such as tex2d(f32[64,64]) or surf2d(f32[64,64])");
  }
  return (*context.launch->textures)[handle - first_image_handle];
}

Wide offset_of(const Image& image, const Texel& texel) {
  const Texel extents = extents_of(image);
  const Wide row = image.memory == ImageMemory::pitched ? image.pitch : Wide{image.width} * image.texel_bytes;
  return static_cast<Wide>(texel[2] * extents[1] + texel[1]) * row + static_cast<Wide>(texel[0]) * image.texel_bytes;
}

// Where in the buffer a surface access lies, if anywhere.
std::optional<Wide> surface_offset(const MicroOp& op, const Context& context, unsigned lane, const Texture& texture) {
  const auto use = std::bit_cast<ImageUse>(op.immediate);
  Texel at{}, extents = extents_of(texture.image);
  for (unsigned d = 0; d < use.coordinates; ++d) at[d] = static_cast<std::int32_t>(context.read(op.input(1 + d), lane));
  const Texel asked = at;
  extents[0] = extents[0] * texture.image.texel_bytes - op.bytes + 1;
  for (unsigned d = 0; d < 3; ++d) at[d] = std::max<std::int64_t>(std::min(at[d], extents[d] - 1), 0);
  const Allocation& buffer = (*context.launch->memory)[texture.buffer];
  const Wide offset = offset_of(texture.image, {0, at[1], at[2]}) + static_cast<Wide>(at[0]);
  const bool exists = offset + op.bytes <= buffer.bytes, aligned = asked[0] % op.bytes == 0;
  if (exists && aligned && (at == asked || use.outside == Outside::clamp)) return offset;
  if (aligned && use.outside != Outside::trap) return std::nullopt;
  context.fault(op.statement, lane,
                text_of("{} at byte {} of row {} of surface '{}', which has {} rows of {} bytes",
                        aligned ? "is out of bounds" : "makes a misaligned access", asked[0], asked[1], buffer.name,
                        extents[1], extents[0] + op.bytes - 1),
                "a surface's x counts bytes; check the coordinates and the grid");
}

void check_surface(const MicroOp& op, const Context& context, LaneMask lanes, const Texture& texture) {
  const auto use = std::bit_cast<ImageUse>(op.immediate);
  Texel extents = extents_of(texture.image);
  extents[0] = extents[0] * texture.image.texel_bytes - op.bytes + 1;
  LaneMask doubtful = 0;
  for (unsigned d = 0; d < use.coordinates; ++d) {
    const Word* at = context.lanes<Word>(op.input(1 + d));
    const Word alignment = d == 0 ? op.bytes - 1 : 0,
               limit = static_cast<Word>(std::clamp<std::int64_t>(extents[d], 0, 1 << 30));
    for (unsigned n = 0; n < warp_size; ++n)
      doubtful |= lane_bits[n] & (((at[n] >= limit) | ((at[n] & alignment) != 0)) ? all_lanes : 0);
  }
  for_lanes(lanes & doubtful, [&](unsigned lane) { static_cast<void>(surface_offset(op, context, lane, texture)); });
}

void trace_texels(const MicroOp& op, Context& context, LaneMask lanes, const Texture& texture, bool more) {
  const auto use = std::bit_cast<ImageUse>(op.immediate);
  WarpTrace& trace = *context.trace;
  Access& access = trace.accesses.emplace_back();
  access.base = static_cast<Address>(&texture - context.launch->textures->data());
  access.active = lanes;
  access.site = op.site;
  access.first_word = static_cast<Word>(trace.words.size());
  access.form = Access::Form::texels;
  access.flags = (use.gathers ? Access::gathers : 0) | (more ? Access::continued : 0);
  alignas(64) Word texels[3 * warp_size + 1];
  const unsigned dimensions = std::min<unsigned>(texture.image.dimensions, 3);
  for (unsigned d = 0; d < dimensions; ++d) {
    Axis axis = axis_of(texture, use, d);
    axis.active = d < use.coordinates ? lanes : 0;
    op.loop(texels + d * warp_size, context.lanes(op.input(d < use.coordinates ? 1 + d : 1)), &axis, nullptr);
    if (texture.image.filtered && !use.gathers && texels[(d + 1) * warp_size] == 0)
      access.flags |= first_unweighted_flag << d;
  }
  trace.words.insert(trace.words.end(), texels, texels + dimensions * warp_size);
}

void locate_texels(const MicroOp& op, Context& context) {
  LaneMask left = context.passing(op);
  if (left == 0 && op.traced) context.trace->accesses.emplace_back().site = op.site;
  while (left != 0) {
    const unsigned first = std::countr_zero(left);
    const Texture& texture = texture_of(op, context, first);
    LaneMask lanes = left;
    if (!context.at(op.in[0]).uniform())
      for_lanes(left, [&](unsigned n) {
        lanes &= context.read(op.in[0], n) == context.read(op.in[0], first) ? all_lanes : ~lane_bits[n];
      });
    left &= ~lanes;
    if (std::bit_cast<ImageUse>(op.immediate).outside != Outside::by_address_mode)
      check_surface(op, context, lanes, texture);
    if (op.traced) trace_texels(op, context, lanes, texture, left != 0);
  }
}

// Applies the address mode. False for the border.
bool bring_inside(const Texture& texture, Texel& texel) {
  const Image& image = texture.image;
  const Texel extents = extents_of(image);
  for (unsigned d = 0; d < 3; ++d) {
    const std::int64_t size = std::max<std::int64_t>(extents[d], 1);
    if (texel[d] >= 0 && texel[d] < size) continue;
    const bool layer = image.layered && d + 1U == image.dimensions;
    if (!layer && (image.mode == AddressMode::border || image.memory == ImageMemory::linear)) return false;
    const std::int64_t folded = (texel[d] % (2 * size) + 2 * size) % (2 * size);
    if (layer || !texture.normalized || image.mode == AddressMode::clamp)
      texel[d] = texel[d] < 0 ? 0 : size - 1;
    else
      texel[d] = image.mode == AddressMode::wrap || folded < size ? folded % size : 2 * size - 1 - folded;
  }
  return true;
}

using Channels = std::array<Word, 4>;

Word channel_bits(Wide raw, const Texture& texture) {
  constexpr Type types[] = {Type::u8,  Type::s8,  Type::u16, Type::s16,  Type::u32, Type::s32,
                            Type::u64, Type::s64, Type::f16, Type::bf16, Type::f32, Type::f64};
  const Type type = types[static_cast<int>(texture.type)];
  if (type == Type::f16 || type == Type::bf16) return std::bit_cast<Word>(static_cast<float>(real_of(raw, type)));
  if (!texture.read_float || bits_of(type) > 16) return static_cast<Word>(extended(raw, type));
  const auto most = static_cast<float>(low_bits(bits_of(type) - (is_signed(type) ? 1 : 0)));
  return std::bit_cast<Word>(
      std::max(static_cast<float>(static_cast<std::int32_t>(extended(raw, type))) / most, -1.0F));
}

Channels read_texel(const Context& context, const Texture& texture, Texel texel) {
  Channels channels{};
  Memory& memory = *context.launch->memory;
  const unsigned size = size_of(texture.type), count = std::min<unsigned>(texture.channels, 4);
  if (!bring_inside(texture, texel)) return channels;
  const Wide offset = offset_of(texture.image, texel);
  if (offset + size * count > memory[texture.buffer].bytes) return channels;
  std::array<std::byte, 40> bytes{};
  memory.read(memory[texture.buffer], offset, {bytes.data(), size * count});
  for (unsigned n = 0; n < count; ++n) {
    Wide raw = 0;
    std::memcpy(&raw, &bytes[n * size], sizeof raw);
    channels[n] = channel_bits(raw, texture);
  }
  return channels;
}

Channels filter(const Context& context, const Texture& texture, const Texel& corner,
                const std::array<double, 3>& weights) {
  std::array<double, 4> sums{};
  for (unsigned n = 0; n < 8; ++n) {
    double weight = 1;
    for (unsigned d = 0; d < 3; ++d) weight *= (n >> d & 1) != 0 ? weights[d] : 1 - weights[d];
    if (weight == 0) continue;
    const Channels texel =
        read_texel(context, texture, {corner[0] + (n & 1), corner[1] + (n >> 1 & 1), corner[2] + (n >> 2)});
    for (unsigned c = 0; c < 4; ++c) sums[c] += weight * std::bit_cast<float>(texel[c]);
  }
  Channels channels;
  for (unsigned c = 0; c < 4; ++c) channels[c] = std::bit_cast<Word>(static_cast<float>(sums[c]));
  return channels;
}

Channels sample(const MicroOp& op, const Context& context, unsigned lane) {
  const auto use = std::bit_cast<ImageUse>(op.immediate);
  const Texture& texture = texture_of(op, context, lane);
  Texel corner{};
  std::array<double, 3> weights{};
  for (unsigned d = 0; d < use.coordinates; ++d) {
    const auto coordinate = static_cast<Word>(context.read(op.input(1 + d), lane));
    const Axis axis = axis_of(texture, use, d);
    corner[d] = axis.real ? floor_of(position(coordinate, axis)) : static_cast<std::int32_t>(coordinate);
    if (axis.real && texture.image.filtered)
      weights[d] = std::floor((double{position(coordinate, axis)} - static_cast<double>(corner[d])) * 256) / 256;
  }
  if (use.gathers) {
    const auto at = [&](int x, int y) {
      return read_texel(context, texture, {corner[0] + x, corner[1] + y, corner[2]})[use.component];
    };
    return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
  }
  return weights == std::array<double, 3>{} ? read_texel(context, texture, corner)
                                            : filter(context, texture, corner, weights);
}

}  // namespace

VectorCode locate_texels_code(Isa isa) { return {locate_texels, compiled_for<ToTexels>(isa)}; }

void fetch_texels(const MicroOp& op, Context& context) {
  std::array<Lanes<Word>, 4> results{};
  for_lanes(context.mask, [&](unsigned lane) {
    const Channels channels = sample(op, context, lane);
    for (unsigned c = 0; c < 4; ++c) results[c][lane] = channels[c];
  });
  for (unsigned c = 0; c < op.outputs; ++c) context.write_lanes(op.output(c), results[c].data());
}

void load_surface(const MicroOp& op, Context& context) {
  Memory& memory = *context.launch->memory;
  const unsigned size = op.bytes / op.outputs;
  std::array<Lanes<Wide>, 4> results{};
  for_lanes(context.mask, [&](unsigned lane) {
    const Texture& texture = texture_of(op, context, lane);
    const std::optional<Wide> offset = surface_offset(op, context, lane, texture);
    for (unsigned k = 0; offset && k < op.outputs; ++k)
      memory.read(memory[texture.buffer], *offset + k * size, {reinterpret_cast<std::byte*>(&results[k][lane]), size});
  });
  for (unsigned k = 0; k < op.outputs; ++k) context.write_any(op.output(k), results[k]);
}

void store_surface(const MicroOp& op, Context& context) {
  Memory& memory = *context.launch->memory;
  const unsigned first = 1 + std::bit_cast<ImageUse>(op.immediate).coordinates, size = op.bytes / (op.inputs - first);
  for_lanes(context.mask, [&](unsigned lane) {
    const Texture& texture = texture_of(op, context, lane);
    const std::optional<Wide> offset = surface_offset(op, context, lane, texture);
    for (unsigned k = 0; offset && first + k < op.inputs; ++k) {
      const Wide value = context.read(op.input(first + k), lane);
      memory.write(memory[texture.buffer], *offset + k * size, {reinterpret_cast<const std::byte*>(&value), size});
    }
  });
}

void query_image(const MicroOp& op, Context& context) {
  Lanes<Wide> results{};
  for_lanes(context.mask, [&](unsigned lane) {
    const Texture& texture = texture_of(op, context, lane);
    const Image& image = texture.image;
    const Wide layers = image.layered ? extents_of(image)[image.dimensions == 2 ? 1 : 2] : 0;
    const Wide answers[] = {image.width, image.height, image.depth, layers, 1, texture.normalized, image.filtered};
    results[lane] = answers[op.mode.variant];
  });
  context.write_any(op.out, results);
}

}  // namespace warpcast::exec
