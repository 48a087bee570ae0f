#include "sim/rules/transactions.hpp"

#include "sim/rules/touched_lines.hpp"

namespace warpcast {
namespace {

void add(Transactions& out, Address address, unsigned bytes) { out.list[out.count++] = {address, bytes}; }

bool in_order_and_aligned(const LaneAddresses& lanes, LaneMask group, unsigned width, Address base) {
  bool fits = (width == 4 || width == 8 || width == 16) && base % (half_warp * width) == 0;
  for_each_bit(group, [&](unsigned n) { fits = fits && lanes[n] == base + n % half_warp * width; });
  return fits;
}

void strict_half_warp(const LaneAddresses& lanes, LaneMask group, unsigned width, Transactions& out) {
  const unsigned first = lowest_of(group), span = half_warp * width;
  const Address base = lanes[first] - first % half_warp * width;
  if (in_order_and_aligned(lanes, group, width, base)) {
    for (unsigned done = 0; done < span; done += line_bytes) add(out, base + done, std::min(span, line_bytes));
  } else {
    for_each_bit(group, [&](unsigned n) { add(out, lanes[n] / sector_bytes * sector_bytes, sector_bytes); });
  }
  out.ideal = std::min(out.count, (span + line_bytes - 1) / line_bytes);
}

// Within one segment of `size` sectors, halves that nobody touches are dropped.
void add_shrunk(Transactions& out, std::uint64_t line, unsigned sectors, unsigned first, unsigned size) {
  if ((sectors & lane_run(first, size)) == 0) return;
  for (; size > 1; size /= 2) {
    const bool lower = (sectors & lane_run(first, size / 2)) != 0;
    if (lower && (sectors & lane_run(first + size / 2, size / 2)) != 0) break;
    if (!lower) first += size / 2;
  }
  add(out, line * line_bytes + first * sector_bytes, size * sector_bytes);
}

}  // namespace

Transactions transactions_of(const LaneAddresses& lanes, LaneMask group, unsigned width, Op op, const Route& route,
                             Coalescing rule) {
  Transactions out;
  if (rule == Coalescing::strict_half_warps) {
    strict_half_warp(lanes, group, width, out);
    return out;
  }
  const bool whole_lines = moves_whole_lines(op, route, rule);
  const unsigned segment =
      rule == Coalescing::shrinking_segments ? std::bit_floor(std::min(width, sectors_per_line)) : 1;
  const TouchedLines touched(lanes, group, width, op == Op::atomic ? &unbanked_tags : nullptr);
  for (unsigned slot = 0; slot < touched.size(); ++slot) {
    if (whole_lines) {
      add(out, touched.line(slot) * line_bytes, line_bytes);
      continue;
    }
    for (unsigned first = 0; first < sectors_per_line; first += segment) {
      add_shrunk(out, touched.line(slot), touched.bytes(slot).sectors(), first, segment);
    }
  }
  const unsigned unit = whole_lines ? line_bytes : segment * sector_bytes;
  out.ideal = (touched.byte_count() + unit - 1) >> lowest_of(unit);
  return out;
}

}  // namespace warpcast
