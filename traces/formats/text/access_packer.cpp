#include "traces/formats/text/access_packer.hpp"

#include <algorithm>
#include <bit>

#include "traces/formats/io/lines.hpp"

namespace warpcast {
namespace {

constexpr Address global_span = Address{1} << 48;
constexpr Address window_span = Address{1} << 24;
constexpr Address image_span = Address{1} << 27;  // what every GPU allows a texture over linear memory
constexpr std::size_t most_images = 1 << 16;

unsigned lowest_lane(LaneMask lanes) { return static_cast<unsigned>(std::countr_zero(lanes)); }

template <class Test>
LaneMask lanes_where(LaneMask lanes, const Test& test) {
  LaneMask found = 0;
  for (; lanes != 0; lanes &= lanes - 1)
    if (test(lowest_lane(lanes))) found |= LaneMask{1} << lowest_lane(lanes);
  return found;
}

bool is_image(Space space) { return space == Space::texture || space == Space::surface; }

Address span_of(Space space) { return space == Space::global || is_image(space) ? global_span : window_span; }

// Sets the form if lane 0 and lane 31, active or not, would lie within the span.
bool try_stride(Access& access, Address first, std::uint64_t stride, Address span) {
  const Address base = first - lowest_lane(access.active) * stride;
  if (stride + (1U << 30) >= 1U << 31 || base >= span || base + (warp_size - 1) * stride >= span) return false;
  access.base = base;
  access.stride = static_cast<std::int32_t>(stride);
  return true;
}

void pack(WarpTrace& trace, Access access, const LaneAddresses& lanes, Space space) {
  const unsigned first = lowest_lane(access.active);
  const LaneMask others = access.active & (access.active - 1);
  const unsigned second = others == 0 ? first : lowest_lane(others);
  const auto stride = static_cast<std::uint64_t>(
      second == first ? 0 : static_cast<std::int64_t>(lanes[second] - lanes[first]) / (second - first));
  Address low = UINT64_MAX, high = 0;
  const LaneMask regular = lanes_where(access.active, [&](unsigned n) {
    low = std::min(low, lanes[n]);
    high = std::max(high, lanes[n]);
    return lanes[n] == lanes[first] + (n - first) * stride;
  });
  // Local addresses are moved down later, so their base must be no lower than an address in use.
  const bool may_stride = regular == access.active && (space != Space::local || stride == 0);
  if (!may_stride || !try_stride(access, lanes[first], stride, span_of(space))) {
    const bool near = high - low <= INT32_MAX;
    access.form = near ? Access::Form::offsets : Access::Form::listed;
    access.base = near ? low : 0;
    access.first_word = static_cast<std::uint32_t>(trace.words.size());
    for (unsigned shift = 0; shift < (near ? 32U : 64U); shift += 32)
      for (unsigned n = 0; n < warp_size; ++n)
        trace.words.push_back(
            static_cast<std::uint32_t>((((access.active >> n & 1) != 0 ? lanes[n] : low) - access.base) >> shift));
  }
  trace.accesses.push_back(access);
}

}  // namespace

SiteId AccessPacker::site_of(OperationId operation, Space space) {
  if (operation >= sites_.size()) sites_.resize(operation + 1, {no_site, no_site, no_site, no_site, no_site, no_site});
  SiteId& known = sites_[operation][static_cast<std::size_t>(space)];
  if (known != no_site) return known;
  const Operation& source = operations_[operation];
  Site site = source.site;
  if (source.instruction.asynchronous && space == Space::shared) site.op = Op::store;
  site.space = space;
  std::vector<Site>& sites = launch_.program->sites;
  const auto [entry, added] =
      shared_sites_.try_emplace({source.position, site.file, space, site.op}, static_cast<SiteId>(sites.size()));
  if (added) {
    sites.push_back(std::move(site));
    site_keys_.push_back(source.position);
  }
  return known = entry->second;
}

Space AccessPacker::space_of(const Operation& operation, Address address) const {
  if (!operation.generic) return operation.site.space;
  if (windows_.shared && address - *windows_.shared < window_span) return Space::shared;
  return windows_.local && address - *windows_.local < window_span ? Space::local : Space::global;
}

// An instruction that names its space may have either an offset or a generic address.
Address AccessPacker::offset_in(Space space, Address address) const {
  const std::optional<Address>& window = space == Space::shared ? windows_.shared : windows_.local;
  if (span_of(space) == window_span && window && address - *window < window_span) return address - *window;
  return address & (span_of(space) - 1);
}

void AccessPacker::add_texels(WarpTrace& trace, Access access, unsigned width, const LaneAddresses& lanes) {
  for (LaneMask rest = access.active; rest != 0; rest &= ~access.active) {
    const Address base = lanes[lowest_lane(rest)] / image_span * image_span;
    std::vector<Image>& images = launch_.info.images;
    const auto [entry, added] = images_.try_emplace(base + width, static_cast<std::uint32_t>(images.size()));
    if (added && images.size() == most_images)
      throw BadLine{"texture addresses are spread over more than 8 TiB", "check the addresses"};
    if (added)
      images.push_back({.memory = ImageMemory::linear,
                        .dimensions = 1,
                        .texel_bytes = static_cast<std::uint8_t>(width),
                        .width = static_cast<std::uint32_t>(image_span / width),
                        .base = base});
    access.active = lanes_where(rest, [&](unsigned n) { return lanes[n] - base < image_span; });
    access.form = Access::Form::texels;
    access.base = entry->second;
    access.first_word = static_cast<std::uint32_t>(trace.words.size());
    for (unsigned n = 0; n < warp_size; ++n)
      trace.words.push_back((access.active >> n & 1) != 0 ? static_cast<std::uint32_t>((lanes[n] - base) / width) : 0);
    trace.accesses.push_back(access);
  }
}

void AccessPacker::add_in_space(WarpTrace& trace, OperationId operation, Space space, LaneMask active,
                                LaneAddresses& lanes) {
  const Address width = operations_[operation].instruction.width;
  for (LaneMask rest = active; rest != 0; rest &= rest - 1) {
    Address& address = lanes[lowest_lane(rest)];
    too_high_ |= address >= global_span;
    misaligned_ |= (address & (width - 1)) != 0;
    address = offset_in(space, address) & ~(width - 1);
    if (space != Space::local) continue;
    local_low_ = std::min(local_low_, address);
    local_high_ = std::max(local_high_, address + width);
  }
  const Access access{.active = active, .site = site_of(operation, space), .flags = Access::continued};
  if (is_image(space)) {
    add_texels(trace, access, static_cast<unsigned>(width), lanes);
  } else {
    pack(trace, access, lanes, space);
  }
}

void AccessPacker::close_instruction(WarpTrace& trace, OperationId operation, LaneMask active) {
  const Instruction& instruction = operations_[operation].instruction;
  if (instruction.asynchronous)
    trace.accesses.push_back(
        {.stride = instruction.width, .active = active, .site = site_of(operation, Space::shared)});
  trace.accesses.back().flags = 0;
}

void AccessPacker::add(WarpTrace& trace, OperationId operation, LaneMask active, LaneAddresses lanes) {
  const Operation& source = operations_[operation];
  active &= source.lanes;
  if (active == 0)
    trace.accesses.push_back({.site = site_of(operation, source.site.space), .flags = Access::continued});
  for (LaneMask rest = active; rest != 0;) {
    const Space space = space_of(source, lanes[lowest_lane(rest)]);
    const LaneMask together =
        source.generic ? lanes_where(rest, [&](unsigned n) { return space_of(source, lanes[n]) == space; }) : rest;
    add_in_space(trace, operation, space, together, lanes);
    rest &= ~together;
  }
  close_instruction(trace, operation, active);
}

void AccessPacker::add_strided(WarpTrace& trace, OperationId operation, LaneMask active, Address first,
                               std::uint64_t stride) {
  const Operation& source = operations_[operation];
  const Space space = source.site.space;
  const bool unbroken = active != 0 && ((active + (active & (0 - active))) & active) == 0;
  const bool plain = !source.generic && source.lanes == all_lanes && (space == Space::global || space == Space::shared);
  if (plain && unbroken && first < global_span && ((first | stride) & (source.instruction.width - 1U)) == 0) {
    Access access{.active = active, .site = site_of(operation, space), .flags = Access::continued};
    if (try_stride(access, offset_in(space, first), stride, span_of(space))) {
      trace.accesses.push_back(access);
      close_instruction(trace, operation, active);
      return;
    }
  }
  LaneAddresses lanes{};
  for (LaneMask rest = active; rest != 0; rest &= rest - 1, first += stride) lanes[lowest_lane(rest)] = first;
  add(trace, operation, active, lanes);
}

void AccessPacker::set_copy_target(WarpTrace& trace, OperationId operation, LaneAddresses lanes) {
  const LaneMask active = trace.accesses.back().active;
  if (active == 0) return;
  trace.accesses.pop_back();
  add_in_space(trace, operation, Space::shared, active, lanes);
  trace.accesses.back().flags = 0;
}

std::uint64_t AccessPacker::seal() {
  if (local_high_ != 0) {
    // A real stack lies at the top of its window.
    launch_.local_base = local_low_ / 32 * 32;
    launch_.info.local_bytes = static_cast<std::uint32_t>(local_high_ - launch_.local_base);
  }
  if (misaligned_)
    launch_.notes.emplace_back(
        "some addresses are no multiple of their access's size, which a GPU refuses; they were rounded down");
  if (too_high_) launch_.notes.emplace_back("some addresses have more than 48 bits; the upper ones were ignored");
  return launch_.seal(site_keys_);
}

}  // namespace warpcast
