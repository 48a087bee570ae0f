// The rewrites of single accesses that cures are made of.
#include <algorithm>

#include "sim/analysis/cures.hpp"
#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t patch_width = 8, patch_height = 4;

unsigned element_bytes(const AccessEdit& edit) {
  return std::max(edit.image != nullptr ? edit.image->texel_bytes : edit.width, 1U);
}

// A texture over one dimension is treated as memory that starts at 0.
LaneAddresses lanes_of(const AccessEdit& edit) {
  LaneAddresses lanes;
  if (edit.image == nullptr) {
    expand(edit.access, edit.words.data(), lanes);
  } else {
    for (unsigned n = 0; n < warp_size; ++n)
      lanes[n] = Address{edit.words[edit.access.first_word + n]} * element_bytes(edit);
  }
  return lanes;
}

void append_words(const AccessEdit& edit, unsigned rows, const auto& word_of) {
  edit.access.first_word = static_cast<std::uint32_t>(edit.words.size());
  for (unsigned row = 0; row < rows; ++row) {
    for (unsigned n = 0; n < warp_size; ++n) edit.words.push_back(static_cast<std::uint32_t>(word_of(row, n)));
  }
}

void set_strided(const AccessEdit& edit, Address base, unsigned stride) {
  if (edit.image != nullptr) {
    append_words(edit, 1, [&](unsigned /*row*/, unsigned n) { return (base + n * stride) / element_bytes(edit); });
    return;
  }
  edit.access.form = Access::Form::strided;
  edit.access.base = base;
  edit.access.stride = static_cast<std::int32_t>(stride);
}

void set_lanes(const AccessEdit& edit, const LaneAddresses& lanes) {
  if (edit.image != nullptr) {
    append_words(edit, 1, [&](unsigned /*row*/, unsigned n) { return lanes[n] / element_bytes(edit); });
    return;
  }
  const Address base = lanes[lowest_of(edit.access.active)];
  bool near = true;
  for_each_bit(edit.access.active, [&](unsigned n) { near = near && lanes[n] - base + (1U << 30) < 1U << 31; });
  edit.access.form = near ? Access::Form::offsets : Access::Form::listed;
  edit.access.base = base;
  append_words(edit, near ? 1 : 2,
               [&](unsigned row, unsigned n) { return near ? lanes[n] - base : lanes[n] >> 32 * row; });
}

Region array_of(const AccessEdit& edit, Address address) {
  if (edit.image != nullptr) return {.bytes = std::uint64_t{edit.image->width} * element_bytes(edit)};
  if (const Region* region = edit.launch != nullptr ? region_at(*edit.launch, Space::global, address) : nullptr) {
    return {.base = region->base, .bytes = region->bytes};
  }
  constexpr std::uint64_t unknown_array = std::uint64_t{1} << 30;
  return {.base = address / unknown_array * unknown_array, .bytes = unknown_array};
}

}  // namespace

// Warps that start at different places of a run take the runs of different lanes, so together they still cover a tile.
void make_consecutive(const AccessEdit& edit) {
  const LaneAddresses lanes = lanes_of(edit);
  const unsigned width = element_bytes(edit), run = warp_size * width;
  const unsigned first = lowest_of(edit.access.active), chosen = lanes[first] / width % warp_size;
  const Address address = lanes[(edit.access.active >> chosen & 1) != 0 ? chosen : first];
  set_strided(edit, address - address % run, width);
}

void make_uniform(const AccessEdit& edit) { set_strided(edit, lanes_of(edit)[lowest_of(edit.access.active)], 0); }

void align_to_lines(const AccessEdit& edit) {
  LaneAddresses lanes = lanes_of(edit);
  Address lowest = ~Address{0};
  for_each_bit(edit.access.active, [&](unsigned n) { lowest = std::min(lowest, lanes[n]); });
  const unsigned width = element_bytes(edit);
  const Address excess = lowest % std::clamp(warp_size * width, sector_bytes, 2 * line_bytes);
  if (edit.access.form == Access::Form::strided || edit.access.form == Access::Form::offsets) {
    edit.access.base -= excess;
    return;
  }
  for (Address& lane : lanes) lane -= excess;
  set_lanes(edit, lanes);
}

void complete_sectors(const AccessEdit& edit) {
  const unsigned width = element_bytes(edit), lanes_a_sector = sector_bytes / width;
  if (edit.image != nullptr || lanes_a_sector == 0) return;
  const LaneAddresses lanes = lanes_of(edit);
  const LaneMask firsts = first_lanes(keys_of(lanes, edit.access.active, lowest_of(sector_bytes)).data(), warp_size);
  if (count_of(firsts) * lanes_a_sector > warp_size) return;
  LaneAddresses whole{};
  unsigned used = 0;
  for_each_bit(firsts, [&](unsigned n) {
    for (unsigned i = 0; i < lanes_a_sector; ++i) whole[used++] = lanes[n] / sector_bytes * sector_bytes + i * width;
  });
  edit.access.active = lane_run(0, used);
  set_lanes(edit, whole);
}

void make_private_to_block(const AccessEdit& edit) {
  constexpr std::uint64_t copies = 1024, spacing = 4096, unused_memory = std::uint64_t{1} << 46;
  if (edit.image != nullptr) return;
  make_consecutive(edit);
  edit.access.base += unused_memory + edit.block % copies * spacing;
}

// Of the patches under the warp's bounding box, it takes the one that its place among its neighbours gives it.
void make_compact_patch(const AccessEdit& edit) {
  if (edit.image == nullptr || edit.image->dimensions == 1) return make_consecutive(edit);
  const std::uint32_t from = edit.access.first_word;
  std::array<std::int64_t, 2> low{INT32_MAX, INT32_MAX}, high{INT32_MIN, INT32_MIN};
  for (unsigned axis = 0; axis < 2; ++axis) {
    for_each_bit(edit.access.active, [&](unsigned n) {
      const std::int64_t at = std::max(static_cast<std::int32_t>(edit.words[from + axis * warp_size + n]), 0);
      low[axis] = std::min(low[axis], at);
      high[axis] = std::max(high[axis], at);
    });
  }
  const std::array<std::int64_t, 2> patch{patch_width, patch_height};
  std::array<std::int64_t, 2> corner{};
  for (unsigned axis = 0; axis < 2; ++axis) {
    const unsigned other = 1 - axis;
    const std::int64_t place = low[other] % patch[other] / (high[other] - low[other] + 1);
    corner[axis] = (low[axis] / patch[axis] + place % ((high[axis] - low[axis]) / patch[axis] + 1)) * patch[axis];
  }
  const unsigned first = lowest_of(edit.access.active);
  append_words(edit, edit.image->dimensions, [&](unsigned axis, unsigned n) -> std::int64_t {
    if (axis == 2) return edit.words[from + 2 * warp_size + first];
    return corner[axis] + (axis == 0 ? n % patch_width : n / patch_width);
  });
}

Rewrite rearranging(Address base, std::function<std::uint64_t(std::uint64_t)> place) {
  return [base, place = std::move(place)](const AccessEdit& edit) {
    LaneAddresses lanes = lanes_of(edit);
    for_each_bit(edit.access.active, [&](unsigned n) { lanes[n] = base + place(lanes[n] - base); });
    set_lanes(edit, lanes);
  };
}

Rewrite transposing(std::uint64_t stride) {
  return [stride](const AccessEdit& edit) {
    LaneAddresses lanes = lanes_of(edit);
    const unsigned width = element_bytes(edit), first = lowest_of(edit.access.active);
    // Where the site's lanes are neighbours already, turning the array would part them.
    if (const LaneMask pairs = edit.access.active & edit.access.active >> 1;
        pairs != 0 && lanes[lowest_of(pairs) + 1] - lanes[lowest_of(pairs)] == width)
      return;
    const Region array = array_of(edit, lanes[first]);
    const std::uint64_t rows = (array.bytes / stride + warp_size - 1) / warp_size * warp_size;
    const auto moved = [&](Address address) {
      const std::uint64_t offset = address - array.base;
      return array.base + (offset % stride / width * rows + offset / stride) * width;
    };
    if (edit.access.form == Access::Form::strided &&
        std::int64_t{edit.access.stride} == static_cast<std::int64_t>(stride)) {
      return set_strided(edit, moved(lanes[first]) - first * width, width);
    }
    for_each_bit(edit.access.active, [&](unsigned n) { lanes[n] = moved(lanes[n]); });
    set_lanes(edit, lanes);
  };
}

CapturedAccess rewritten(CapturedAccess captured, const Rewrite& rewrite) {
  rewrite({captured.access, captured.words, captured.instruction.width, captured.image ? &*captured.image : nullptr});
  return captured;
}

}  // namespace warpcast
