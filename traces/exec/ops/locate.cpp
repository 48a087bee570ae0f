#include <algorithm>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/memory.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

using Shape = Located::Shape;

// The addresses at which an access may start are `begin` to `begin + last`.
struct Extent {
  Address begin = 0, last = 0;
};

// What a scan compares the lanes with. All is in the register's own terms, without the instruction's offset.
struct Expectation {
  Address begin;
  Word first, last;  // from `begin`
  Word first_lane, stride, alignment_mask;
  LaneMask active;
};

enum Verdict : Word { irregular = 1, suspect = 2 };

// One pass, and one reduction, over 32-bit lanes.
template <class T>
struct Scan {
  WARPCAST_INLINE static void run(void* __restrict out, const void* addresses, const void* expectation, const void*) {
    const auto& want = *static_cast<const Expectation*>(expectation);
    auto& located = *static_cast<Located*>(out);
    Word verdict = 0;
    for (unsigned n = 0; n < warp_size; ++n) {
      const T into = static_cast<const T*>(addresses)[n] - static_cast<T>(want.begin);
      const auto low = static_cast<Word>(into), high = static_cast<Word>(Wide{into} >> 32);
      const Word offset = low - want.first, active = lane_fill<Word>(want.active, n);
      const Word bad = high | (offset & want.alignment_mask) | (low > want.last ? 1 : 0);
      verdict |=
          ((offset != want.stride * (n - want.first_lane) ? Word{irregular} : 0) | (bad != 0 ? Word{suspect} : 0)) &
          active;
      located.offsets[n] = static_cast<std::int32_t>(offset & active);
    }
    located.verdict = verdict;
  }
};

SiteId site_in(const MicroOp& op, const Context& context, Area area) {
  if (op.area != Area::generic) return op.site;
  const Area traced_as = area == Area::parameter ? Area::constant : area;
  return context.launch->outline->tracing[op.statement].site[static_cast<int>(traced_as)];
}

WARPCAST_INLINE Access& add_access(WarpTrace& trace, SiteId site, LaneMask active, Address base, std::uint8_t flags) {
  Access& access = trace.accesses.emplace_back();
  access.base = base;
  access.active = active;
  access.site = site;
  access.flags = flags;
  return access;
}

std::int32_t likely_stride(std::int64_t distance, unsigned lanes_apart) {
  return static_cast<std::int32_t>(lanes_apart == 1 ? distance : distance / static_cast<std::int64_t>(lanes_apart));
}

// The plain restatement of what the fast paths record.
void trace_lanes(WarpTrace& trace, SiteId site, LaneMask active, const LaneAddresses& lanes, std::uint8_t flags) {
  const unsigned first = std::countr_zero(active), second = std::countr_zero(active & (active - 1));
  const std::int32_t stride =
      second == warp_size ? 0 : likely_stride(static_cast<std::int64_t>(lanes[second] - lanes[first]), second - first);
  const Address base = lanes[first] - static_cast<Address>(std::int64_t{stride} * first);
  bool strided = true, near = true;
  for_lanes(active, [&](unsigned n) {
    const auto offset = static_cast<std::int64_t>(lanes[n] - lanes[first]);
    strided &= lanes[n] == base + static_cast<Address>(std::int64_t{stride} * n);
    near &= offset == static_cast<std::int32_t>(offset);
  });
  Access& access = add_access(trace, site, active, strided ? base : near ? lanes[first] : 0, flags);
  access.stride = strided ? stride : 0;
  if (strided) return;
  access.form = near ? Access::Form::offsets : Access::Form::listed;
  access.first_word = static_cast<Word>(trace.words.size());
  trace.words.resize(trace.words.size() + (near ? 1 : 2) * warp_size);
  for_lanes(active, [&](unsigned n) {
    trace.words[access.first_word + n] = static_cast<Word>(lanes[n] - access.base);
    if (!near) trace.words[access.first_word + warp_size + n] = static_cast<Word>(lanes[n] >> 32);
  });
}

void check_lane(const MicroOp& op, const Context& context, unsigned lane, Address generic) {
  const bool within = context.holds(generic, op.checked_bytes);
  const bool writes = op.writes, read_only = area_of(generic) >= Area::constant;
  if (within && generic % op.bytes == 0 && !(writes && read_only)) return;
  const std::string access =
      text_of("{} {} bytes at {}", writes ? "writes" : "reads", op.bytes, context.describe(generic));
  if (!within) {
    context.fault(op.statement, lane, "is out of bounds: it " + access,
                  area_of(generic) == Area::shared ? "check the index, and the dynamic shared bytes (--shared)"
                                                   : "check the index, the grid and the sizes of the arguments");
  }
  if (writes && read_only) context.fault(op.statement, lane, access, "that memory is read-only");
  context.fault(op.statement, lane, "makes a misaligned access: it " + access,
                text_of("the address must be a multiple of {}", op.bytes));
}

Address generic_address(const MicroOp& op, const Context& context, unsigned lane) {
  Address generic = context.read(op.in[0], lane) + op.immediate;
  if (op.area != Area::global && op.area != Area::generic) generic = window_of(op.area) + static_cast<Word>(generic);
  if (area_of(generic) != Area::shared || context.block->cluster->blocks.size() == 1) return generic;
  if (op.area == Area::generic || op.in_cluster) return generic ^ context.area_start[static_cast<int>(Area::shared)];
  return window_of(Area::shared) + (generic & rank_offset_mask);
}

// An Access reaches one space, and one block's shared memory.
void trace_by_place(const MicroOp& op, Context& context, LaneMask lanes) {
  const LaneAddresses& generic = context.located.scattered;
  const auto place_of = [&](unsigned lane) {
    const Area area = std::min(area_of(generic[lane]), Area::constant);
    return std::pair(area, area == Area::shared ? static_cast<Word>(generic[lane]) >> rank_shift : 0);
  };
  bool any = false;
  while (lanes != 0) {
    auto place = place_of(std::countr_zero(lanes));
    for_lanes(lanes, [&](unsigned lane) { place = std::min(place, place_of(lane)); });
    const auto [area, rank] = place;
    LaneMask alike = 0;
    LaneAddresses own{};
    for_lanes(lanes, [&](unsigned lane) {
      alike |= place_of(lane) == place ? lane_bits[lane] : 0;
      own[lane] = generic[lane] - window_of(area_of(generic[lane])) - (Address{place.second} << rank_shift);
    });
    lanes &= ~alike;
    const SiteId site = site_in(op, context, area);
    if (site == none) continue;
    if (std::exchange(any, true)) context.trace->accesses.back().flags |= Access::continued;
    trace_lanes(*context.trace, site, alike, own, op.flags);
    if (rank != 0)
      context.trace->accesses.back().ranks = static_cast<std::uint16_t>(1U << (rank ^ context.block->rank));
  }
  if (!any) trace_nothing(op, context);
}

// Lanes in several buffers or spaces, far apart, or at fault.
[[gnu::noinline]] void locate_each_lane(const MicroOp& op, Context& context) {
  Located& located = context.located;
  located.shape = Shape::scattered;
  LaneMask found = 0;
  for_lanes(located.active, [&](unsigned lane) {
    const Address generic = generic_address(op, context, lane);
    const Area area = area_of(generic);
    if (op.area == Area::global && area != Area::global && op.checked_bytes != 0)
      context.fault(op.statement, lane, "makes a global access to " + context.describe(generic),
                    "use a generic access");
    if (op.checked_bytes != 0)
      check_lane(op, context, lane, generic);
    else if (!context.holds(generic, 1) || (op.area != Area::generic && op.area != area))
      return;
    located.scattered[lane] = generic;
    found |= lane_bits[lane];
  });
  if (op.traced) trace_by_place(op, context, found);
}

WARPCAST_INLINE bool find_extent(const MicroOp& op, Context& context, Area area, Address first, Extent& extent) {
  Wide bytes = 0;
  if (area == Area::global) {
    Allocation* found = __atomic_load_n(&op.likely, __ATOMIC_RELAXED);
    if (found == nullptr || first - found->address >= found->bytes) [[unlikely]] {
      found = context.launch->memory->find(first);
      if (found == nullptr) return false;
      __atomic_store_n(&op.likely, found, __ATOMIC_RELAXED);
    }
    context.located.allocation = found;
    extent.begin = found->address;
    bytes = found->bytes;
  } else {
    bytes = context.launch->area_bytes[static_cast<int>(area)];
  }
  extent.last = bytes - op.bytes;
  return bytes >= op.bytes && first - extent.begin <= extent.last && (first & (op.bytes - 1U)) == 0;
}

WARPCAST_INLINE void accept_strided(const MicroOp& op, Context& context, SiteId site, Address base,
                                    std::int32_t stride) {
  Located& located = context.located;
  located.shape = Shape::strided;
  located.base = base;
  located.stride = stride;
  if (op.traced) add_access(*context.trace, site, located.active, base, op.flags).stride = stride;
}

Word record_offsets(Context& context) {
  std::vector<Word>& words = context.trace->words;
  const auto* offsets = reinterpret_cast<const Word*>(context.located.offsets.data());
  words.insert(words.end(), offsets, offsets + warp_size);
  return static_cast<Word>(words.size() - warp_size);
}

WARPCAST_INLINE void add_offsets_access(const MicroOp& op, Context& context, SiteId site, Address first,
                                        Word first_word) {
  Access& access = add_access(*context.trace, site, context.located.active, first, op.flags);
  access.form = Access::Form::offsets;
  access.first_word = first_word;
}

template <class T>
[[gnu::noinline]] void locate_lanes(const MicroOp& op, Context& context, SiteId site, Address first, Extent extent) {
  Located& located = context.located;
  const T* addresses = context.lanes<T>(op.in[0]);
  const unsigned lane = std::countr_zero(located.active),
                 next = std::countr_zero(located.active & (located.active - 1));
  const T own = addresses[lane];
  const std::int32_t stride = likely_stride(static_cast<std::make_signed_t<T>>(addresses[next] - own), next - lane);
  // Lanes too far from the first for a 32-bit offset count as outside.
  constexpr Address reach = 0x7FFFFFFF;
  const Address into = first - extent.begin, before = std::min(into, reach);
  const Expectation want{
      own - before,  static_cast<Word>(before), static_cast<Word>(before + std::min(extent.last - into, reach)),
      lane,          static_cast<Word>(stride), op.bytes - 1U,
      located.active};
  op.loop(&located, addresses, &want, nullptr);
  if (located.verdict >= suspect) return locate_each_lane(op, context);
  // The scan compared 32 bits, so a long stride may only seem to fit.
  if (located.verdict == 0 && static_cast<Wide>(std::abs(std::int64_t{stride})) > reach / warp_size)
    return locate_each_lane(op, context);
  if (located.verdict == 0)
    return accept_strided(op, context, site, first - static_cast<Address>(std::int64_t{stride} * lane), stride);
  located.shape = Shape::offsets;
  located.base = first;
  if (op.traced) add_offsets_access(op, context, site, first, record_offsets(context));
}

WARPCAST_INLINE Context::Recorded& recorded_for(Context& context, const Pattern& pattern, Word stride) {
  return context.recorded[(pattern.hash + stride * 0x9E3779B1) >> 28];
}

// A whole warp on a pattern is checked by its two ends, and its offsets enter a chunk of the trace only once.
template <class T>
WARPCAST_INLINE void locate_pattern(const MicroOp& op, Context& context, SiteId site, Address first, Extent extent,
                                    const Line& line) {
  const Pattern& pattern = (*context.patterns)[line.pattern];
  const std::int64_t stride = static_cast<std::make_signed_t<T>>(line.stride);
  const Address reach = static_cast<Address>(stride) * line.span,
                start = first - static_cast<Address>(stride) * pattern.steps[0] - extent.begin;
  if (context.located.active != all_lanes || stride != static_cast<std::int32_t>(stride) ||
      (stride & (op.bytes - 1)) != 0 || reach + 0x7FFFFFFF > 0xFFFFFFFE || start > extent.last ||
      start + reach > extent.last)
    return locate_lanes<T>(op, context, site, first, extent);
  const auto step = static_cast<Word>(stride);
  const Wide key = Wide{line.pattern} << 32 | step;
  Context::Recorded& recorded = recorded_for(context, pattern, step);
  const bool known = recorded.pattern_and_stride == key && recorded.era == context.era;
  if (!known || op.moves_data) context.loops.offsets(context.located.offsets.data(), &pattern, &step, nullptr);
  context.located.shape = Shape::offsets;
  context.located.base = first;
  if (!op.traced) return;
  if (!known) recorded = {key, context.era, record_offsets(context)};
  add_offsets_access(op, context, site, first, recorded.first_word);
}

// `Kind` is global, generic, or shared for any other space that the instruction names.
template <class T, Area Kind>
[[gnu::noinline]] void locate_any(const MicroOp& op, Context& context) {
  const LaneMask active = context.passing(op) & op.lanes;
  context.located.active = active;
  if (active == 0) return trace_nothing(op, context);
  Value& value = context.at(op.in[0]);
  const bool on_line = (value.form & Value::lanes_only) == 0;
  const unsigned lane = std::countr_zero(active), span = warp_size - 1 - std::countl_zero(active) - lane;
  Address first = static_cast<T>((on_line ? context.lane_of(value.line, lane) : value.lanes<T>()[lane]) + op.immediate);
  const Area area = Kind == Area::global ? Kind : Kind == Area::generic ? area_of(first) : op.area;
  SiteId site = op.site;
  if constexpr (Kind == Area::generic) {
    first -= window_of(area);
    site = site_in(op, context, area);
    if (area >= Area::constant || (op.traced && site == none)) return locate_each_lane(op, context);
  }
  if (Kind != Area::global) first -= context.area_start[static_cast<int>(area)];
  context.located.area = area;
  Extent extent;
  if (!find_extent(op, context, area, first, extent)) return locate_each_lane(op, context);
  if (span == 0 || (on_line && value.line.stride == 0)) return accept_strided(op, context, site, first, 0);
  if (!on_line) return locate_lanes<T>(op, context, site, first, extent);
  if (value.line.pattern != 0) return locate_pattern<T>(op, context, site, first, extent, value.line);

  const std::int64_t stride = static_cast<std::make_signed_t<T>>(value.line.stride);
  if (stride != static_cast<std::int32_t>(stride) || (stride & (op.bytes - 1)) != 0 ||
      first + static_cast<Address>(stride * span) - extent.begin > extent.last)
    return locate_each_lane(op, context);
  accept_strided(op, context, site, first - static_cast<Address>(stride * lane), static_cast<std::int32_t>(stride));
}

// The commonest case by far, with nothing in it that the others need: a whole warp on a line, with offsets that are
// in the trace already and room for one more access.
template <class T, Area Kind>
[[gnu::flatten]] void locate(const MicroOp& op, Context& context) {
  const Value& value = context.at(op.in[0]);
  const Line& line = value.line;
  std::vector<Access>& accesses = context.trace->accesses;
  const Allocation* likely = Kind == Area::global ? __atomic_load_n(&op.likely, __ATOMIC_RELAXED) : nullptr;
  if (Kind == Area::generic || !op.only_traces || (value.form & Value::lanes_only) != 0 ||
      context.passing(op) != all_lanes || (Kind == Area::global && likely == nullptr) ||
      accesses.data() + accesses.size() == accesses.data() + accesses.capacity())
    return locate_any<T, Kind>(op, context);
  const Word own_start = Kind == Area::global ? 0 : context.area_start[static_cast<int>(op.area)];
  const Address base = static_cast<T>(line.base + op.immediate - own_start),
                start = base - (Kind == Area::global ? likely->address : 0);
  const Wide bytes = Kind == Area::global ? likely->bytes : context.launch->area_bytes[static_cast<int>(op.area)];
  const std::int64_t stride = static_cast<std::make_signed_t<T>>(line.stride);
  const Address farthest = std::max(start, start + static_cast<Address>(stride) * line.span);
  if (stride != static_cast<std::int32_t>(stride) || ((base | line.stride) & (op.bytes - 1U)) != 0 ||
      farthest >= (bytes & (0 - Wide{op.bytes})))
    return locate_any<T, Kind>(op, context);
  if (line.pattern == 0 || stride == 0) {
    add_access(*context.trace, op.site, all_lanes, base, op.flags).stride = static_cast<std::int32_t>(stride);
    return;
  }
  const Pattern& pattern = (*context.patterns)[line.pattern];
  const Context::Recorded& recorded = recorded_for(context, pattern, static_cast<Word>(stride));
  if (recorded.era != context.era ||
      recorded.pattern_and_stride != (Wide{line.pattern} << 32 | static_cast<Word>(stride)))
    return locate_any<T, Kind>(op, context);
  Access& access =
      add_access(*context.trace, op.site, all_lanes, base + static_cast<Address>(stride) * pattern.steps[0], op.flags);
  access.form = Access::Form::offsets;
  access.first_word = recorded.first_word;
}

template <class T>
VectorCode locate_code(Area area, Isa isa) {
  return {area == Area::global    ? locate<T, Area::global>
          : area == Area::generic ? locate<T, Area::generic>
                                  : locate<T, Area::shared>,
          compiled_for<Scan<T>>(isa)};
}

}  // namespace

VectorCode locate_code(Area area, Width address, Isa isa) {
  return address == Width::wide ? locate_code<Wide>(area, isa) : locate_code<Word>(area, isa);
}

void trace_nothing(const MicroOp& op, Context& context) {
  // An empty first half says nothing that the second does not.
  if (op.traced && (op.flags & Access::continued) == 0)
    add_access(*context.trace, op.site == none ? 0 : op.site, 0, 0, 0);
}

}  // namespace warpcast::exec
