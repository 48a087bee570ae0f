#include "sim/rules/coalescer.hpp"

#include <algorithm>

#include "sim/rules/banks.hpp"
#include "sim/rules/tag_banks.hpp"
#include "sim/rules/touched_lines.hpp"
#include "sim/rules/transactions.hpp"

namespace warpcast {
namespace {

constexpr unsigned words_per_line = line_bytes / word_bytes;

unsigned tag_passes(const std::vector<LineRequest>& lines, const CoalescerSpec& rules) {
  TagPasses passes(rules);
  for (const LineRequest& request : lines) passes.add(request.line);
  return passes.count();
}

bool whole_aligned_words(const LaneAddresses& lanes, LaneMask active, unsigned width) {
  if (width < word_bytes || !std::has_single_bit(width)) return false;
  std::uint32_t bits = 0;
  for (unsigned n = 0; n < warp_size; ++n)
    bits |= static_cast<std::uint32_t>(lanes[n]) & ((active & lane_bits[n]) != 0 ? idle_key : 0);
  return (bits & (width - 1)) == 0;
}

// The same as list_words(), if each lane of a whole warp has a line to itself. Now and then it misses that they have.
bool list_lone_words(const LaneAddresses& lanes, unsigned width, Op op, Footprint& out) {
  constexpr unsigned hash_bits = 13;
  if ((lanes[0] ^ lanes[1]) < line_bytes || width > sector_bytes) return false;
  std::array<std::uint64_t, (1U << hash_bits) / 64> seen{};
  std::array<std::uint32_t, words_per_line> in_bank{};
  std::uint64_t repeated = 0;
  out.lines.resize(warp_size);
  const std::uint32_t element = op == Op::load ? 0 : lane_run(0, width / word_bytes);
  for (unsigned n = 0; n < warp_size; ++n) {
    const std::uint64_t line = lanes[n] / line_bytes, hash = line * 0x9E3779B97F4A7C15 >> (64 - hash_bits);
    const auto bank = static_cast<unsigned>(lanes[n] / word_bytes % words_per_line);
    repeated |= seen[hash / 64] & std::uint64_t{1} << hash % 64;
    seen[hash / 64] |= std::uint64_t{1} << hash % 64;
    ++in_bank[bank];
    out.lines[n] = {line, element << bank, static_cast<std::uint8_t>(1U << bank * word_bytes / sector_bytes)};
  }
  out.transactions = warp_size;
  out.bytes_used = warp_size * width;
  out.partial_sectors = op == Op::store && width < sector_bytes ? warp_size : 0;
  out.data_passes = std::ranges::max(in_bank);
  return repeated == 0;
}

// The usual access, which a mask of words for each line describes. It also gives the data passes of 4-byte accesses.
void list_words(const LaneAddresses& lanes, LaneMask active, unsigned width, Op op, Footprint& out) {
  SlotTable<warp_size> slots;
  std::array<std::uint32_t, warp_size> words{};
  std::array<std::uint16_t, words_per_line> in_bank{};
  const std::uint32_t element = lane_run(0, width / word_bytes);
  std::uint64_t line = ~std::uint64_t{0};
  std::uint32_t touched = 0;
  unsigned slot = 0;
  for_each_bit(active, [&](unsigned n) {
    if (lanes[n] / line_bytes != line) {
      line = lanes[n] / line_bytes;
      slot = slots.slot_of(line);
      touched = words[slot];
    }
    const auto bank = static_cast<unsigned>(lanes[n] / word_bytes % words_per_line);
    in_bank[bank] += ~touched >> bank & 1;
    touched |= element << bank;
    words[slot] = touched;
  });

  out.lines.resize(slots.size());
  unsigned sectors = 0, used = 0, partial = 0;
  for (unsigned i = 0; i < slots.size(); ++i) {
    const std::uint8_t moved = sectors_of_words(words[i]);
    out.lines[i] = {slots.key(i), op == Op::load ? 0 : words[i], moved};
    sectors += count_of(moved);
    used += count_of(words[i]);
    if (op == Op::store) partial += count_of(moved & sectors_of_words(~words[i]));
  }
  std::uint16_t fullest = 0;
  for (const std::uint16_t count : in_bank) fullest = std::max(fullest, count);
  out.transactions = sectors;
  out.bytes_used = used * word_bytes;
  out.partial_sectors = partial;
  out.data_passes = fullest;
}

void list_bytes(const LaneAddresses& lanes, LaneMask active, unsigned width, Op op, const CoalescerSpec& rules,
                Footprint& out) {
  const TouchedLines touched(lanes, active, width, op == Op::atomic ? &rules : nullptr);
  out.lines.resize(touched.size());
  out.transactions = out.partial_sectors = 0;
  for (unsigned slot = 0; slot < touched.size(); ++slot) {
    const LineBytes bytes = touched.bytes(slot);
    out.lines[slot] = {touched.line(slot), op == Op::load ? 0 : bytes.finished_words(), bytes.sectors()};
    out.transactions += count_of(bytes.sectors());
    if (op == Op::store) out.partial_sectors += bytes.partial_sectors();
  }
  out.bytes_used = op == Op::atomic ? TouchedLines(lanes, active, width).byte_count() : touched.byte_count();
}

// With no cache to merge them, each transaction of a half-warp goes to memory by itself.
void list_uncached(const Transactions& transactions, const std::vector<LineRequest>& merged,
                   std::vector<LineRequest>& lines) {
  for (const Transaction& transaction : transactions) {
    const std::uint64_t line = transaction.address / line_bytes;
    const auto first = static_cast<unsigned>(transaction.address % line_bytes);
    const std::uint32_t covered = lane_run(first / word_bytes, transaction.bytes / word_bytes);
    const auto whole =
        std::find_if(merged.begin(), merged.end(), [&](const LineRequest& one) { return one.line == line; });
    lines.push_back({line, whole == merged.end() ? 0 : whole->words & covered, sectors_of_words(covered)});
  }
}

// `out` holds the warp's distinct sectors; a GPU that splits warps counts each part's transactions instead.
void recount_by_groups(const LaneAddresses& lanes, LaneMask active, unsigned width, Op op, const Route& route,
                       Coalescing rule, Footprint& out) {
  thread_local std::vector<LineRequest> merged;
  if (works_by_half_warps(rule)) {
    merged.swap(out.lines);
    out.lines.clear();
  }
  unsigned groups = 0;
  out.transactions = out.ideal_transactions = out.bytes_moved = 0;
  for_each_group(active, coalescing_group_size(rule, width), [&](LaneMask group) {
    const Transactions transactions = transactions_of(lanes, group, width, op, route, rule);
    ++groups;
    out.transactions += transactions.count;
    out.ideal_transactions += transactions.ideal;
    for (const Transaction& transaction : transactions) out.bytes_moved += transaction.bytes;
    if (works_by_half_warps(rule)) list_uncached(transactions, merged, out.lines);
  });
  if (moves_whole_lines(op, route, rule)) {
    for (LineRequest& request : out.lines) request.sectors = lane_run(0, sectors_per_line);
  }
  // These GPUs look up one line a pass, and replay the instruction for the others.
  out.tag_passes = std::max(groups, static_cast<unsigned>(out.lines.size()));
  out.data_passes = groups;
  if (route.texture_unit && rule != Coalescing::lane_groups) {
    out.data_passes = count_groups(active, 4) * ((width + word_bytes - 1) / word_bytes);
  }
}

void add_costs(const Footprint& part, Footprint& total) {
  total.lines.insert(total.lines.end(), part.lines.begin(), part.lines.end());
  total.requests += part.requests;
  total.transactions += part.transactions;
  total.ideal_transactions += part.ideal_transactions;
  total.bytes_moved += part.bytes_moved;
  total.bytes_used += part.bytes_used;
  total.tag_passes += part.tag_passes;
  total.data_passes += part.data_passes;
  total.partial_sectors += part.partial_sectors;
}

}  // namespace

unsigned coalescing_group_size(Coalescing rule, unsigned width) {
  if (rule == Coalescing::sectors) return warp_size;
  if (works_by_half_warps(rule)) return warp_size / 2;
  const unsigned covered = rule == Coalescing::lane_groups ? sector_bytes : line_bytes;
  return std::max(covered >> lowest_of(std::bit_ceil(std::max(width, word_bytes))), 1U);
}

void coalesce(const LaneAddresses& lanes, LaneMask active, unsigned width, Op op, const Route& route,
              const CoalescerSpec& rules, Footprint& out) {
  width = std::clamp(width, 1U, widest_access);
  const bool by_words = op != Op::atomic && whole_aligned_words(lanes, active, width);
  if (by_words) {
    if (active != all_lanes || !list_lone_words(lanes, width, op, out)) list_words(lanes, active, width, op, out);
  } else {
    list_bytes(lanes, active, width, op, rules, out);
  }
  out.requests = 1;
  if (rules.rule != Coalescing::sectors) {
    recount_by_groups(lanes, active, width, op, route, rules.rule, out);
    return;
  }
  out.bytes_moved = out.transactions * sector_bytes;
  out.ideal_transactions = (out.bytes_used + sector_bytes - 1) / sector_bytes;
  out.tag_passes = tag_passes(out.lines, rules);
  if (!by_words || width != word_bytes) out.data_passes = data_bank_passes(lanes, active, width);
}

void coalesce_local(const LaneAddresses& offsets, LaneMask active, unsigned width, Op op, const Route& route,
                    const CoalescerSpec& rules, Footprint& out) {
  LaneAddresses lanes;
  for (unsigned n = 0; n < warp_size; ++n) lanes[n] = interleaved(offsets[n], n);
  coalesce(lanes, active, std::min(width, word_bytes), op, route, rules, out);
  // Each further word of a wide element is in the next line.
  thread_local Footprint part;
  for (unsigned done = word_bytes; done < width; done += word_bytes) {
    for (Address& address : lanes) address += line_bytes;
    coalesce(lanes, active, word_bytes, op, route, rules, part);
    add_costs(part, out);
  }
}

}  // namespace warpcast
