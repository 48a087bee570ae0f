#include "sim/analysis/explain_bulk.hpp"

#include <algorithm>

#include "sim/analysis/accesses.hpp"
#include "sim/rules/lanes.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t lines_a_swizzle = 8;

std::string swizzle_in_words(std::uint32_t span) {
  if (span == 0)
    return "The copy engine writes or reads a line of 128 bytes a pass, and keeps the bytes in their order.";
  return text_of(
      "The copy engine writes or reads a line of 128 bytes a pass. With a swizzle of {} bytes, piece p of 16 bytes in "
      "line n lies at place p xor (n mod {}), so that one column of eight rows is spread over all the banks.",
      span, span / Explanation::piece_bytes);
}

void explain_box(const CapturedAccess& captured, Explanation& out) {
  const Access& box = captured.access;
  const Address first = box.base - box.base % line_bytes, end = box.base + box.run;
  out.kind = Explanation::Kind::box;
  out.swizzle = static_cast<std::uint32_t>(std::clamp<std::int32_t>(box.stride, 0, line_bytes));
  const std::uint32_t period = std::max(out.swizzle / Explanation::piece_bytes, 1U);
  for (Address line = first; line < end && out.box.size() < lines_a_swizzle; line += line_bytes) {
    Explanation::BoxLine& drawn =
        out.box.emplace_back(Explanation::BoxLine{static_cast<std::int64_t>(line - captured.array_base)});
    for (std::size_t place = 0; place < drawn.pieces.size(); ++place) {
      const Address unswizzled = line + (place ^ line / line_bytes % period) * Explanation::piece_bytes;
      if (unswizzled >= box.base && unswizzled < end)
        drawn.pieces[place] = static_cast<std::uint32_t>(unswizzled - box.base);
    }
  }
  out.unit = "wavefronts";
  out.actual = out.ideal = (box.run + line_bytes - 1) / line_bytes;
  out.bytes_used = box.run;
  out.rule = swizzle_in_words(out.swizzle);
  if (box.ranks != 0) out.path = text_of("To the shared memory of {} of the cluster's blocks.", count_of(box.ranks));
  out.verdict = text_of("{} bytes, with no bank conflict.", box.run);
}

// Of the row from `start` to `end`: the sectors in one line, which are one request.
Explanation::Transaction request_for(Address line, Address start, Address end) {
  start = std::max(start, line);
  end = std::min(end, line + line_bytes);
  const Address first = start - start % sector_bytes;
  const auto bytes = static_cast<std::uint32_t>((end - first + sector_bytes - 1) / sector_bytes * sector_bytes);
  Explanation::Transaction request{.address = first,
                                   .bytes = bytes,
                                   .bytes_used = static_cast<std::uint32_t>(end - start),
                                   .used = std::vector<bool>(bytes)};
  std::fill_n(request.used.begin() + static_cast<std::ptrdiff_t>(start - first), request.bytes_used, true);
  return request;
}

void explain_rows(const CapturedAccess& captured, Explanation& out) {
  const LaneAddresses starts = lanes_of(captured);
  const std::uint32_t run = captured.access.run;
  for_each_bit(captured.access.active, [&](unsigned n) {
    out.lanes[n] = {.active = true,
                    .address = starts[n],
                    .offset = static_cast<std::int64_t>(starts[n] - captured.array_base),
                    .part = out.actual};
    for (Address line = starts[n] - starts[n] % line_bytes; line < starts[n] + run; line += line_bytes, ++out.actual) {
      Explanation::Transaction request = request_for(line, starts[n], starts[n] + run);
      request.offset = static_cast<std::int64_t>(request.address - captured.array_base);
      request.lanes = 1U << n;
      out.bytes_used += request.bytes_used;
      out.bytes_moved += request.bytes;
      if (out.transactions.size() < warp_size) out.transactions.push_back(std::move(request));
    }
  });
  out.unit = "requests";
  out.ideal = (out.bytes_used + line_bytes - 1) / line_bytes;
  out.bytes_wasted = out.bytes_moved - out.bytes_used;
  out.rule =
      "The copy engine makes one request for each 128-byte line that a row touches. The first 32 rows stand here as "
      "lanes.";
  out.path = "Between shared memory and L2, past L1.";
  out.verdict =
      text_of("Rows of {} bytes; {} of the {} bytes moved are wasted.", run, out.bytes_wasted, out.bytes_moved);
}

}  // namespace

Explanation explain_bulk_copy(const CapturedAccess& captured, const GpuModel& gpu) {
  Explanation out{.gpu = gpu.name, .width = captured.instruction.width};
  (captured.site.space == Space::shared ? explain_box : explain_rows)(captured, out);
  return out;
}

}  // namespace warpcast
