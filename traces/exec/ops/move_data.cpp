#include <cstring>
#include <type_traits>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/memory.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using Shape = Located::Shape;

constexpr std::byte nothing[widest_access] = {};

template <class T>
T read_as(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Lane n's byte at `offset` of a space other than the global one is at start + n * step + offset.
struct Frames {
  std::byte* start;
  std::size_t step;
};

Frames frames_of(const Context& context, Area area) {
  if (area == Area::shared) return {context.block->shared.data(), 0};
  if (area != Area::local)
    return {(area == Area::constant ? context.launch->constants : context.launch->parameters).data(), 0};
  const std::size_t frame = context.launch->area_bytes[static_cast<int>(Area::local)];
  return {context.block->local.data() + context.warp->number * warp_size * frame, frame};
}

// Calls `in_buffer(lane, allocation, offset)` or `in_frame(lane, bytes)` for each of the lanes.
template <class InBuffer, class InFrame>
WARPCAST_INLINE void visit_lanes(const Context& context, LaneMask lanes, InBuffer in_buffer, InFrame in_frame) {
  const Located& located = context.located;
  if (located.shape == Shape::scattered) {
    for_lanes(lanes, [&](unsigned n) {
      const Address generic = located.scattered[n];
      if (area_of(generic) == Area::global) {
        Allocation& allocation = *context.launch->memory->find(generic);
        return in_buffer(n, allocation, generic - allocation.address);
      }
      if (area_of(generic) == Area::shared)
        return in_frame(n, context.holder_of(generic).shared.data() + (generic & rank_offset_mask));
      const Frames frames = frames_of(context, area_of(generic));
      in_frame(n, frames.start + n * frames.step + static_cast<Word>(generic));
    });
    return;
  }
  // One of the two terms is zero. Copies in locals are not read again after each store through a pointer.
  static constexpr Lanes<std::int32_t> no_offsets{};
  const bool strided = located.shape == Shape::strided;
  const std::int32_t* offsets = strided ? no_offsets.data() : located.offsets.data();
  const std::int64_t stride = strided ? located.stride : 0;
  if (located.area == Area::global) {
    Allocation& allocation = *located.allocation;
    const Wide base = located.base - allocation.address;
    for_lanes(lanes, [&](unsigned n) { in_buffer(n, allocation, base + static_cast<Wide>(stride * n + offsets[n])); });
  } else {
    const Frames frames = frames_of(context, located.area);
    const Wide base = located.base, step = frames.step + static_cast<Wide>(stride);
    for_lanes(lanes,
              [&](unsigned n) { in_frame(n, frames.start + (base + step * n + static_cast<Wide>(offsets[n]))); });
  }
}

using Spare = std::array<std::byte, warp_size * widest_access>;

void find_sources(const MicroOp& op, const Context& context, LaneMask lanes, Lanes<const std::byte*>& from,
                  Spare& spare) {
  Memory& memory = *context.launch->memory;
  visit_lanes(
      context, lanes,
      [&](unsigned n, Allocation& allocation, Wide offset) {
        from[n] = memory.view(allocation, offset, {&spare[n * widest_access], op.bytes});
      },
      [&](unsigned n, const std::byte* bytes) { from[n] = bytes; });
}

void find_targets(const Context& context, Lanes<std::byte*>& to) {
  visit_lanes(
      context, context.located.active,
      [&](unsigned n, Allocation& allocation, Wide offset) { to[n] = context.edit(allocation, offset); },
      [&](unsigned n, std::byte* bytes) { to[n] = bytes; });
}

// Whether the whole warp covers one unbroken stretch of global or shared memory.
bool contiguous(const MicroOp& op, const Located& located) {
  return located.active == all_lanes && located.shape == Shape::strided && located.stride == op.bytes &&
         located.area <= Area::shared;
}

const std::byte* stretch(const MicroOp& op, const Context& context, Spare& spare) {
  const Located& located = context.located;
  if (located.area == Area::shared) return context.block->shared.data() + located.base;
  const Wide offset = located.base - located.allocation->address;
  const std::span<std::byte> room(spare.data(), op.bytes * warp_size);
  if (offset % Memory::page_bytes + room.size() <= Memory::page_bytes)
    return context.launch->memory->view(*located.allocation, offset, room);
  context.launch->memory->read(*located.allocation, offset, room);
  return room.data();
}

// Where Located::base lies on the host, if all the lanes lie in one piece of memory there.
std::byte* flat_base(const Context& context) {
  const Located& located = context.located;
  if (located.shape == Shape::scattered || located.area > Area::shared) return nullptr;
  if (located.area == Area::shared) return context.block->shared.data() + located.base;
  std::byte* storage = located.allocation->storage();
  return storage != nullptr ? storage + (located.base - located.allocation->address) : nullptr;
}

template <class T, class Lane, class Place>
WARPCAST_INLINE void gather(const MicroOp& op, Context& context, Place place_of_lane) {
  alignas(64) Lanes<Lane> staging;
  for (unsigned k = 0; k < op.outputs; ++k) {
    if (op.output(k).is_sink()) continue;
    Lane* __restrict values = static_cast<Lane*>(context.room_for(op.output(k), staging.data()));
#pragma GCC unroll 8
    for (unsigned n = 0; n < warp_size; ++n)
      values[n] = static_cast<Lane>(read_as<T>(place_of_lane(n) + k * sizeof(T)));
    context.wrote_lanes(op.output(k), values);
  }
}

template <class T, class Lane>
void load(const MicroOp& op, Context& context) {
  const Located& located = context.located;
  if (located.active == 0) return;
  Spare spare;
  alignas(64) Lanes<Lane> staging;
  if (op.outputs == 1 && contiguous(op, located)) {
    const std::byte* from = stretch(op, context, spare);
    Lane* __restrict values = static_cast<Lane*>(context.room_for(op.out, staging.data()));
    for (unsigned n = 0; n < warp_size; ++n) values[n] = static_cast<Lane>(read_as<T>(from + n * sizeof(T)));
    return context.wrote_lanes(op.out, values);
  }
  Lanes<const std::byte*> from;
  const unsigned first = std::countr_zero(located.active);
  if (located.shape == Shape::strided && located.stride == 0 &&
      (located.area != Area::local || std::has_single_bit(located.active))) {
    find_sources(op, context, lane_bits[first], from, spare);
    for (unsigned k = 0; k < op.outputs; ++k)
      context.write(op.output(k), {static_cast<Lane>(read_as<T>(from[first] + k * sizeof(T))), 0});
    return;
  }
  // The offset of an idle lane is zero, but a stride may take it anywhere.
  const std::byte* base = located.shape == Shape::offsets || located.active == all_lanes ? flat_base(context) : nullptr;
  if (base != nullptr && located.shape == Shape::offsets)
    return gather<T, Lane>(op, context,
                           [base, offsets = located.offsets.data()](unsigned n) { return base + offsets[n]; });
  if (base != nullptr)
    return gather<T, Lane>(op, context,
                           [base, stride = std::int64_t{located.stride}](unsigned n) { return base + stride * n; });
  if (located.active != all_lanes) from.fill(nothing);
  find_sources(op, context, located.active, from, spare);
  gather<T, Lane>(op, context, [&](unsigned n) { return from[n]; });
}

template <class T, class Lane>
void store(const MicroOp& op, Context& context) {
  Located& located = context.located;
  located.changed = located.active;
  if (located.active == 0) return;
  if (op.inputs == 1 && contiguous(op, located) &&
      (located.area == Area::shared || !context.block->cluster->isolated)) {
    const Lane* values = context.lanes<Lane>(op.in[0]);
    Lanes<T> packed;
    for (unsigned n = 0; n < warp_size; ++n) packed[n] = static_cast<T>(values[n]);
    if (located.area == Area::shared)
      std::memcpy(context.block->shared.data() + located.base, packed.data(), sizeof packed);
    else
      context.launch->memory->write(*located.allocation, located.base - located.allocation->address,
                                    std::as_bytes(std::span(packed)));
    return;
  }
  Lanes<std::byte*> to;
  find_targets(context, to);
  for (unsigned k = 0; k < op.inputs; ++k) {
    const Lane* values = context.lanes<Lane>(op.input(k));
    for_lanes(located.active, [&](unsigned n) {
      const auto value = static_cast<T>(values[n]);
      std::memcpy(to[n] + k * sizeof(T), &value, sizeof(T));
    });
  }
}

Wide read_sized(const std::byte* from, unsigned bytes) {
  return bytes == 4   ? read_as<Word>(from)
         : bytes == 8 ? read_as<Wide>(from)
         : bytes == 2 ? read_as<std::uint16_t>(from)
                      : read_as<std::uint8_t>(from);
}

}  // namespace

Handler load_handler(Type type) {
  switch (bits_of(type)) {
    case 8: return is_signed(type) ? load<std::int8_t, Word> : load<std::uint8_t, Word>;
    case 16: return is_signed(type) ? load<std::int16_t, Word> : load<std::uint16_t, Word>;
    case 32: return load<Word, Word>;
    default: return load<Wide, Wide>;
  }
}

Handler store_handler(Type type) {
  switch (bits_of(type)) {
    case 8: return store<std::uint8_t, Word>;
    case 16: return store<std::uint16_t, Word>;
    case 32: return store<Word, Word>;
    default: return store<Wide, Wide>;
  }
}

void update_atomically(const MicroOp& op, Context& context) {
  Located& located = context.located;
  located.changed = 0;
  if (located.active == 0) return;
  Lanes<std::byte*> to;
  find_targets(context, to);
  const unsigned size = op.bytes / op.outputs, operands = op.inputs / op.outputs;
  std::array<Lanes<Wide>, 8> sources;
  for (unsigned n = 0; n < op.inputs; ++n)
    for_lanes(located.active, [&](unsigned lane) { sources[n][lane] = context.read(op.input(n), lane); });
  for (unsigned k = 0; k < op.outputs; ++k) {
    Lanes<Wide> old{};
    for_lanes(located.active, [&](unsigned lane) {
      Inputs in{read_sized(to[lane] + k * size, size)};
      for (unsigned n = 0; n < operands; ++n) in[n + 1] = sources[k * operands + n][lane];
      const Wide fresh = evaluate(op.function, in, op.mode);
      std::memcpy(to[lane] + k * size, &fresh, size);
      old[lane] = in[0];
      // The immediate names the bits that a spin-wait can be waiting for.
      if (((fresh ^ in[0]) & low_bits(8 * size) & op.immediate) != 0) located.changed |= lane_bits[lane];
    });
    if (op.output(k).is_sink()) continue;
    if (std::has_single_bit(located.active))
      context.write_uniform(op.output(k), old[std::countr_zero(located.active)]);
    else
      context.write_any(op.output(k), old);
  }
}

void exchange_pair(const MicroOp& op, Context& context) {
  using Pair = std::array<Wide, 2>;
  Located& located = context.located;
  located.changed = 0;
  if (located.active == 0) return;
  Lanes<std::byte*> to;
  find_targets(context, to);
  std::array<Lanes<Wide>, 2> old{};
  for_lanes(located.active, [&](unsigned lane) {
    const auto given = [&](unsigned n) {
      return Pair{context.read(op.input(n), lane), context.read(op.input(n + 1), lane)};
    };
    const Pair held = read_as<Pair>(to[lane]),
               fresh = op.inputs == 4 && held != given(0) ? held : given(op.inputs - 2U);
    std::memcpy(to[lane], &fresh, sizeof fresh);
    old[0][lane] = held[0];
    old[1][lane] = held[1];
    if (fresh != held) located.changed |= lane_bits[lane];
  });
  for (unsigned k = 0; k < 2; ++k) context.write_any(op.output(k), old[k]);
}

void load_parameter(const MicroOp& op, Context& context) {
  const Wide raw = read_sized(context.launch->parameters.data() + op.immediate, bits_of(op.mode.type) / 8);
  context.write_uniform(op.out, extended(raw, op.mode.type));
}

}  // namespace warpcast::exec
