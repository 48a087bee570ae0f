#include "traces/exec/ops/context.hpp"

#include <cstring>

#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

template <class T>
struct Spread {
  WARPCAST_INLINE static void run(void* __restrict out, const void* line, const void* pattern, const void*) {
    const auto base = static_cast<T>(static_cast<const Line*>(line)->base);
    const auto stride = static_cast<T>(static_cast<const Line*>(line)->stride);
    const Word* steps = static_cast<const Pattern*>(pattern)->steps.data();
    for (unsigned n = 0; n < warp_size; ++n) static_cast<T*>(out)[n] = base + stride * steps[n];
  }
};

struct Offsets {
  WARPCAST_INLINE static void run(void* __restrict out, const void* pattern, const void* stride, const void*) {
    const Word* steps = static_cast<const Pattern*>(pattern)->steps.data();
    for (unsigned n = 0; n < warp_size; ++n)
      static_cast<Word*>(out)[n] = (steps[n] - steps[0]) * *static_cast<const Word*>(stride);
  }
};

template <class T>
struct Blend {
  WARPCAST_INLINE static void run(void* out, const void* fresh, const void* keep, const void*) {
    const LaneMask kept = *static_cast<const LaneMask*>(keep);
    T* __restrict to = static_cast<T*>(out);
    const T* __restrict from = static_cast<const T*>(fresh);
    for (unsigned n = 0; n < warp_size; ++n) to[n] = from[n] ^ ((from[n] ^ to[n]) & lane_fill<T>(kept, n));
  }
};

}  // namespace

Isa best_isa() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::portable;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::portable;
#endif
}

LaneLoops lane_loops(Isa isa) {
  return {{compiled_for<Spread<Word>>(isa), compiled_for<Spread<Wide>>(isa)},
          {compiled_for<Blend<Word>>(isa), compiled_for<Blend<Wide>>(isa)},
          compiled_for<Offsets>(isa),
          tile_product(isa)};
}

void Context::write_lanes(Slot slot, const void* fresh) {
  Value& value = at(slot);
  if (keep[slot.bank()] != 0) static_cast<void>(lanes(slot));
  loops.blend[slot.wide()](value.lanes(), fresh, &keep[slot.bank()], nullptr);
  value.form = Value::lanes_only;
}

void Context::blend(Slot slot, Wide base, Wide stride, Word pattern) {
  const Line line{base, stride};
  alignas(64) Lanes<Wide> fresh;
  loops.spread[slot.wide()](fresh.data(), &line, &(*patterns)[pattern], nullptr);
  write_lanes(slot, fresh.data());
}

Lanes<Wide> Context::read(Slot slot) const {
  Lanes<Wide> result;
  if (slot.width() == Width::predicate) {
    for (unsigned n = 0; n < warp_size; ++n) result[n] = predicate(slot) >> n & 1;
  } else if (slot.wide()) {
    std::memcpy(result.data(), lanes(slot), sizeof result);
  } else {
    const Word* words = lanes<Word>(slot);
    for (unsigned n = 0; n < warp_size; ++n) result[n] = words[n];
  }
  return result;
}

void Context::write_any(Slot slot, const Lanes<Wide>& fresh) {
  if (slot.wide()) return write_lanes(slot, fresh.data());
  if (slot.width() == Width::predicate) {
    LaneMask bits = 0;
    for (unsigned n = 0; n < warp_size; ++n) bits |= static_cast<LaneMask>(fresh[n] & 1) << n;
    return write_predicate(slot, bits);
  }
  alignas(64) Lanes<Word> words;
  for (unsigned n = 0; n < warp_size; ++n) words[n] = static_cast<Word>(fresh[n]);
  write_lanes(slot, words.data());
}

void Context::write_uniform(Slot slot, Wide value) {
  if (slot.width() == Width::predicate) return write_predicate(slot, (value & 1) != 0 ? all_lanes : 0);
  write(slot, {slot.wide() ? value : static_cast<Word>(value), 0});
}

bool Context::holds(Address generic, Wide bytes) const {
  const Area area = area_of(generic);
  if (area == Area::global) {
    const Allocation* found = launch->memory->find(generic);
    return found != nullptr && generic - found->address + bytes <= found->bytes;
  }
  auto offset = static_cast<Word>(generic);
  if (area == Area::shared && (offset >> rank_shift ^ block->rank) < block->cluster->blocks.size())
    offset &= rank_offset_mask;
  return offset + bytes <= launch->area_bytes[static_cast<int>(area)];
}

std::string Context::describe(Address generic) const {
  const Area area = area_of(generic);
  if (area == Area::global) {
    const Allocation* near = launch->memory->nearest(generic);
    if (near == nullptr || generic < Memory::page_bytes)
      return text_of("address {:#x}, which is in no buffer", generic);
    return text_of("byte {} of buffer '{}', which has {} bytes", static_cast<std::int64_t>(generic - near->address),
                   near->name, near->bytes);
  }
  constexpr const char* names[] = {"", "shared", "local", "constant", "parameter"};
  auto offset = static_cast<std::int32_t>(generic);
  std::string whose;
  if (const Word rank = static_cast<Word>(offset) >> rank_shift ^ block->rank;
      area == Area::shared && rank != block->rank && rank < most_cluster_blocks) {
    offset &= static_cast<std::int32_t>(rank_offset_mask);
    whose = text_of(" in the block of rank {} in a cluster of {}", rank, block->cluster->blocks.size());
  }
  const Region* near = nullptr;
  for (const Region& region : launch->info->regions)
    if (area != Area::parameter && region.space == static_cast<Space>(area) &&
        (near == nullptr || (static_cast<std::int64_t>(region.base) <= offset && region.base > near->base)))
      near = &region;
  return text_of("byte {} of {} memory{}{}, which has {} bytes", offset, names[static_cast<int>(area)],
                 near != nullptr ? text_of(" (near '{}')", near->name) : "", whose,
                 launch->area_bytes[static_cast<int>(area)]);
}

std::array<Word, 3> Context::thread_index(unsigned lane) const {
  const Dim3 shape = launch->info->block;
  const Word thread = warp->number * warp_size + lane;
  return {thread % shape.x, thread / shape.x % shape.y, thread / shape.x / shape.y};
}

void Context::fault(std::uint32_t statement, unsigned lane, const std::string& did, const std::string& remedy) const {
  const std::array<Word, 3> thread = thread_index(lane);
  throw InputError(launch->outline->place_of(statement),
                   text_of("thread ({},{},{}) of block ({},{},{}) {}", thread[0], thread[1], thread[2], block->index[0],
                           block->index[1], block->index[2], did),
                   remedy);
}

void set_guard(const MicroOp& op, Context& context) {
  context.mask = context.active;
  context.set_mask(context.passing(op));
}

}  // namespace warpcast::exec
