#include "sim/rules/texels.hpp"

#include <algorithm>
#include <span>

#include "sim/rules/image_layout.hpp"
#include "sim/rules/sampler.hpp"
#include "sim/rules/texel_banks.hpp"
#include "sim/rules/texel_memo.hpp"
#include "sim/rules/touched_lines.hpp"

namespace warpcast {
namespace {

constexpr unsigned most_texels = most_corners * warp_size;

unsigned texel_bytes_of(const Image& image) { return std::clamp<unsigned>(image.texel_bytes, 1, 16); }

unsigned distinct_texels(const Sampler& sampler, const Image& image) {
  const auto number = [&](const Sampler::Corner& corner, unsigned n) {
    return (corner.z[n] * image.height + corner.y[n]) * image.width + corner.x[n];
  };
  if (sampler.corner_count() == 1) {
    const Sampler::Corner corner = sampler.corner(0);
    LaneKeys keys;
    for (unsigned n = 0; n < warp_size; ++n) keys[n] = number(corner, n);
    mark_idle(keys, corner.inside);
    return count_of(first_lanes(keys.data(), warp_size));
  }
  SlotTable<most_texels> texels;
  for (unsigned c = 0; c < sampler.corner_count(); ++c) {
    const Sampler::Corner corner = sampler.corner(c);
    for_each_bit(corner.inside, [&](unsigned n) { texels.slot_of(number(corner, n)); });
  }
  return texels.size();
}

// Lists the cells that each request needs, once a request, and returns how many.
unsigned list_cells(const Sampler& sampler, const ImageLayout& layout, unsigned group, std::uint32_t* listed) {
  const unsigned corners = sampler.corner_count();
  std::array<std::uint32_t, most_texels> by_request;
  for (unsigned c = 0; c < corners; ++c) {
    const Sampler::Corner corner = sampler.corner(c);
    LaneKeys cells;
    layout.cells_of(corner.x, corner.y, corner.z, cells);
    mark_idle(cells, corner.inside);
    for (unsigned n = 0; n < warp_size; ++n) by_request[n * corners + c] = cells[n];
  }
  unsigned count = 0;
  for (unsigned c = 0; c < corners; ++c) {
    const std::uint32_t* keys = &by_request[c * warp_size];
    for_each_bit(first_lanes(keys, std::min(group * corners, warp_size)),
                 [&](unsigned n) { listed[count++] = keys[n]; });
  }
  return count;
}

template <unsigned Capacity>
void list_lines(const std::uint32_t* cells, unsigned count, const ImageLayout& layout,
                std::vector<LineRequest>& lines) {
  SlotTable<Capacity> slots;
  const unsigned bytes = layout.cell_bytes();
  const std::uint32_t sectors = lane_run(0, std::clamp(bytes / sector_bytes, 1U, sectors_per_line));
  std::array<std::uint32_t, Capacity> touched{};
  for (unsigned i = 0; i < count; ++i) {
    const Address address = layout.address_of_cell(cells[i]);
    const unsigned slot = slots.slot_of(address / line_bytes);
    touched[slot] |= sectors << address % line_bytes / sector_bytes;
  }
  // A block of several lines comes whole, and in one piece.
  const unsigned block_lines = std::max(bytes / line_bytes, 1U);
  lines.resize(std::size_t{slots.size()} * block_lines);
  LineRequest* next = lines.data();
  for (unsigned slot = 0; slot < slots.size(); ++slot) {
    for (unsigned i = 0; i < block_lines; ++i)
      *next++ = {slots.key(slot) + i, 0, static_cast<std::uint8_t>(touched[slot] & 0xF)};
  }
}

void list_written(const Sampler::Corner& corner, const ImageLayout& layout, unsigned width, Op op, Footprint& out) {
  LaneKeys cells;
  layout.cells_of(corner.x, corner.y, corner.z, cells);
  LaneAddresses lanes;
  for (unsigned n = 0; n < warp_size; ++n) {
    lanes[n] = layout.address_of_cell(cells[n]) + layout.byte_in_cell(corner.x[n], corner.y[n]);
  }
  const TouchedLines touched(lanes, corner.inside, width, op == Op::atomic ? &unbanked_tags : nullptr);
  out.lines.resize(touched.size());
  for (unsigned slot = 0; slot < touched.size(); ++slot) {
    const LineBytes bytes = touched.bytes(slot);
    out.lines[slot] = {touched.line(slot), bytes.finished_words(), bytes.sectors()};
    if (op == Op::store) out.partial_sectors += bytes.partial_sectors();
  }
}

// All but the lines. Returns how many cells it listed in `cells`.
unsigned count_fetch(const Sampler& sampler, LaneMask active, const Image& image, unsigned group,
                     const ImageLayout& memory, std::uint32_t* cells, Footprint& out) {
  const unsigned texel_bytes = texel_bytes_of(image);
  // Texels of 16 bytes are blended in two halves, each looked up for half as many lanes.
  const unsigned halves = sampler.corner_count() > 1 && texel_bytes > 8 ? 2 : 1;
  // A volume's eight texels a lane are looked up for two lanes at a time.
  const unsigned together = (sampler.corner_count() == most_corners ? 2 : group) / halves;
  const unsigned listed = list_cells(sampler, memory, together, cells);
  out.transactions = listed * halves;
  out.partial_sectors = 0;
  out.requests = count_groups(active, group);
  out.bytes_used = distinct_texels(sampler, image) * texel_bytes;
  out.bytes_moved = out.transactions * memory.cell_bytes();
  const unsigned packed = (out.bytes_used + memory.cell_bytes() - 1) >> lowest_of(memory.cell_bytes());
  out.ideal_transactions = std::min(std::max(out.requests, packed), out.transactions);
  out.tag_passes = out.requests;
  // A pass blends four texels of up to 4 bytes for each lane; a volume, or wider texels, take more.
  const unsigned blends = sampler.corner_count() == 1 ? 1 : (sampler.corner_count() + 3) / 4 * ((texel_bytes + 3) / 4);
  out.data_passes = std::max(texel_passes(sampler, active, group, image), out.requests * blends);
  return listed;
}

void remember(const PlacedShape& placed, std::span<const std::uint32_t> cells, const Footprint& fetch,
              const ImageLayout& layout, TexelMemo::Entry& entry) {
  SlotTable<most_texels> distinct;
  for (const std::uint32_t cell : cells) distinct.slot_of(cell);
  if (distinct.size() > warp_size) return;
  for (unsigned i = 0; i < distinct.size(); ++i) {
    const auto texel = layout.texel_at(layout.address_of_cell(static_cast<std::uint32_t>(distinct.key(i))));
    if (!texel) return;
    entry.x[i] = texel->x - placed.x;
    entry.y[i] = texel->y - placed.y;
  }
  entry.cell_count = distinct.size();
  entry.counts = fetch;
  entry.known = true;
}

void recall(const PlacedShape& placed, const TexelMemo::Entry& entry, const ImageLayout& layout, Footprint& out) {
  static constexpr LaneKeys z{};
  LaneKeys x, y, cells;
  for (unsigned n = 0; n < warp_size; ++n) {
    x[n] = placed.x + entry.x[n];
    y[n] = placed.y + entry.y[n];
  }
  layout.cells_of(x, y, z, cells, entry.cell_count);
  static_cast<FootprintCounts&>(out) = entry.counts;
  if (entry.cell_count <= 8) return list_lines<8>(cells.data(), entry.cell_count, layout, out.lines);
  list_lines<warp_size>(cells.data(), entry.cell_count, layout, out.lines);
}

}  // namespace

void fetch_texels(const Access& access, const std::uint32_t* words, const Image& image,
                  const Instruction& /*instruction*/, Space space, Op op, const TextureLayoutSpec& layout,
                  Footprint& out) {
  thread_local TexelMemo memo;
  const ImageLayout memory(image, layout);
  const auto placed = op == Op::load ? shape_of(access, words, image, space, memory) : std::nullopt;
  TexelMemo::Entry* entry = placed ? memo.find(placed->shape) : nullptr;
  if (entry != nullptr && entry->known) return recall(*placed, *entry, memory, out);

  const Sampler sampler(access, words, image);
  std::array<std::uint32_t, most_texels> cells;
  const unsigned listed =
      count_fetch(sampler, access.active, image, texel_group_size(image, space), memory, cells.data(), out);
  if (op != Op::load) {
    list_written(sampler.corner(0), memory, texel_bytes_of(image), op, out);
  } else if (listed <= warp_size) {
    list_lines<warp_size>(cells.data(), listed, memory, out.lines);
  } else {
    list_lines<most_texels>(cells.data(), listed, memory, out.lines);
  }
  if (entry != nullptr) remember(*placed, {cells.data(), listed}, out, memory, *entry);
}

}  // namespace warpcast
