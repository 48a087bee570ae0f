#include "sim/rules/banks.hpp"

#include <algorithm>

#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

constexpr unsigned most_banks = 64;

// A lane's access as a power of two.
unsigned size_shift(unsigned width) { return lowest_of(std::bit_ceil(std::clamp(width, 1U, 32U))); }

unsigned distinct_bytes(const LaneAddresses& lanes, LaneMask active, unsigned width) {
  return count_of(first_lanes(keys_of(lanes, active, size_shift(width)).data(), warp_size)) * width;
}

// The banks as an access of one width sees them: `columns` elements side by side in a row.
struct Columns {
  unsigned shift = 0, count = 0;

  Columns(unsigned width, unsigned row_bytes)
      : shift(std::max(size_shift(width), 2U)), count(std::max(row_bytes >> shift, 1U)) {}
};

// The most of these lanes in one column.
unsigned fullest_column(const LaneKeys& keys, LaneMask lanes, unsigned columns) {
  std::array<std::uint8_t, most_banks> counts{};
  std::uint8_t most = 0;
  for_each_bit(lanes, [&](unsigned n) { most = std::max(most, ++counts[keys[n] & (columns - 1)]); });
  return most;
}

unsigned passes_of(const LaneKeys& keys, LaneMask served, unsigned group, unsigned columns) {
  unsigned passes = 0;
  for_each_group(served, group, [&](LaneMask lanes) { passes += fullest_column(keys, lanes, columns); });
  return passes;
}

// Every active lane has the address of its partner, or an idle partner.
template <unsigned Distance>
bool pairs_up(const LaneKeys& keys) {
  std::uint32_t apart = 0;
  for (unsigned n = 0; n < warp_size; ++n) {
    const std::uint32_t own = keys[n], other = keys[n ^ Distance];
    apart |= own != other && own != idle_key && other != idle_key ? 1 : 0;
  }
  return apart == 0;
}

unsigned group_size(const LaneKeys& keys, const Columns& columns, bool may_pair) {
  if (columns.count >= warp_size) return warp_size;
  return may_pair && columns.shift > 2 && (pairs_up<1>(keys) || pairs_up<2>(keys)) ? 2 * columns.count : columns.count;
}

BankCost one_broadcast_cost(const LaneAddresses& lanes, LaneMask active, unsigned width, Op op, unsigned banks) {
  // A wide element is read a word at a time, and each of its words meets the same conflicts.
  const unsigned parts = (width + word_bytes - 1) / word_bytes;
  BankCost cost{0, 0, distinct_bytes(lanes, active, width)};
  for_each_group(active, half_warp, [&](LaneMask half) {
    for (; half != 0; cost.wavefronts += parts) half &= ~one_broadcast_pass(lanes, half, op, banks);
    cost.ideal_wavefronts += parts;
  });
  return cost;
}

// A bank gives the 8 bytes that it has of one row. With 4-byte words those are two words, `count` words apart.
BankCost double_wide_cost(const LaneAddresses& lanes, LaneMask active, unsigned width, const BankSpec& banks) {
  const unsigned row_bytes = 2 * word_bytes * banks.count;
  const unsigned shift = std::max(size_shift(width), lowest_of(banks.word));
  const unsigned columns = std::max(static_cast<unsigned>(banks.count * banks.word) >> shift, 1U);
  const unsigned group = std::min(row_bytes >> size_shift(width), warp_size);
  LaneKeys keys = keys_of(lanes, active, shift);
  if (banks.word == word_bytes) for_each_bit(active, [&](unsigned n) { keys[n] &= ~columns; });
  return {passes_of(keys, first_lanes(keys.data(), group), group, columns), warp_size / group,
          distinct_bytes(lanes, active, width)};
}

BankCost multicast_cost(const LaneAddresses& lanes, LaneMask active, unsigned width, bool may_pair,
                        const BankSpec& banks) {
  const Columns columns(width, banks.count * word_bytes);
  const LaneKeys keys = keys_of(lanes, active, columns.shift);
  const unsigned group = group_size(keys, columns, may_pair && banks.rule == Banking::paired);
  const LaneMask distinct = first_lanes(keys.data(), warp_size);
  const LaneMask served = group == warp_size || distinct == active ? distinct : first_lanes(keys.data(), group);
  const unsigned bytes = width < word_bytes ? distinct_bytes(lanes, active, width) : count_of(distinct) * width;
  if (banks.rule == Banking::multicast && width >= 16) {
    // The access as a whole conflicts one way more than its worst quarter-warp, and takes two passes for each way;
    // but no fewer than its quarters need.
    unsigned worst = 0;
    for_each_group(served, group,
                   [&](LaneMask part) { worst = std::max(worst, fullest_column(keys, part, columns.count)); });
    return {std::max(2 * (worst + 1), passes_of(keys, served, group, columns.count)), 4, bytes};
  }
  return {passes_of(keys, served, group, columns.count), std::max(warp_size >> lowest_of(columns.count), 1U), bytes};
}

// Without an atomic unit in the banks, each turn of a loop loads, then stores for one lane in each bank.
BankCost retried_atomic_cost(const LaneAddresses& lanes, LaneMask active, unsigned width, unsigned group,
                             unsigned banks) {
  const Columns columns(width, banks * word_bytes);
  const LaneKeys keys = keys_of(lanes, active, columns.shift);
  const LaneMask distinct = first_lanes(keys.data(), group);
  BankCost cost{0, 0, distinct_bytes(lanes, active, width)};
  for_each_group(active, group, [&](LaneMask part) {
    const unsigned turns = fullest_column(keys, part, columns.count);
    const unsigned load = fullest_column(keys, part & distinct, columns.count);
    for (unsigned left = turns; left != 0; --left) cost.wavefronts += std::min(load, left) + 1;
    cost.ideal_wavefronts += 2;
  });
  return cost;
}

BankCost atomic_cost(const LaneAddresses& lanes, LaneMask active, const Instruction& instruction,
                     const BankSpec& banks) {
  const unsigned width = instruction.width;
  const Columns columns(width, banks.count * word_bytes);
  const unsigned group = std::min(columns.count, warp_size);
  const AtomicKind kind = instruction.atomic;
  const bool arithmetic = kind == AtomicKind::integer || kind == AtomicKind::increment;
  if (banks.rule != Banking::paired || kind == AtomicKind::floating || (arithmetic && width > word_bytes)) {
    return retried_atomic_cost(lanes, active, width, group, banks.count);
  }
  // Lanes that add 1 to the same word are counted and added at once; any others take turns.
  if (kind == AtomicKind::increment) return multicast_cost(lanes, active, width, false, banks);
  return {passes_of(keys_of(lanes, active, columns.shift), active, group, columns.count), warp_size / group,
          distinct_bytes(lanes, active, width)};
}

BankCost bank_cost(const LaneAddresses& lanes, LaneMask active, const Instruction& instruction, Op op,
                   const BankSpec& banks) {
  if (op == Op::atomic) return atomic_cost(lanes, active, instruction, banks);
  const unsigned width = instruction.matrix ? 16 : instruction.width;
  if (banks.rule == Banking::one_broadcast) return one_broadcast_cost(lanes, active, width, op, banks.count);
  if (banks.rule == Banking::double_wide) return double_wide_cost(lanes, active, width, banks);
  BankCost cost = multicast_cost(lanes, active, width, op == Op::load && !instruction.matrix, banks);
  if (instruction.matrix) cost.ideal_wavefronts = (count_of(active) + 7) / 8;
  return cost;
}

}  // namespace

// The hardware's choices are unspecified; these are the lowest waiting lane's word, and the lowest lane of each bank.
LaneMask one_broadcast_pass(const LaneAddresses& lanes, LaneMask waiting, Op op, unsigned banks) {
  const Address broadcast = lanes[lowest_of(waiting)] / word_bytes;
  std::array<Address, most_banks> serving{};
  std::uint64_t busy = 0;
  LaneMask served = 0;
  for_each_bit(waiting, [&](unsigned n) {
    const Address word = lanes[n] / word_bytes, bank = word & (banks - 1);
    const bool free = (busy >> bank & 1) == 0;
    if (free) serving[bank] = word;
    busy |= std::uint64_t{1} << bank;
    // Of stores to one word only one takes effect, so they need no turns.
    if (free || word == (op == Op::load ? broadcast : serving[bank])) served |= 1U << n;
  });
  return served;
}

BankCost shared_passes(const LaneAddresses& lanes, LaneMask active, const Instruction& instruction, Op op,
                       const BankSpec& banks) {
  BankCost cost = bank_cost(lanes, active, instruction, op, banks);
  cost.ideal_wavefronts = std::min(cost.ideal_wavefronts, cost.wavefronts);
  return cost;
}

BankCost constant_passes(const LaneAddresses& lanes, LaneMask active, unsigned width, const BankSpec& banks) {
  const LaneKeys keys = keys_of(lanes, active, size_shift(width));
  const unsigned distinct = count_of(first_lanes(keys.data(), warp_size));
  // One instruction reads at most 8 bytes.
  const unsigned parts = (width + 7) / 8;
  if (banks.rule != Banking::one_broadcast) return {distinct * parts, parts, distinct * width};
  return {count_of(first_lanes(keys.data(), half_warp)), count_groups(active, half_warp), distinct * width};
}

unsigned bank_group_size(const LaneAddresses& lanes, LaneMask active, const Instruction& instruction, Op op,
                         const BankSpec& banks) {
  const unsigned width = instruction.matrix ? 16 : instruction.width;
  if (banks.rule == Banking::one_broadcast) return half_warp;
  if (banks.rule == Banking::double_wide && op != Op::atomic) {
    return std::min(2 * word_bytes * banks.count >> size_shift(width), warp_size);
  }
  const Columns columns(width, banks.count * word_bytes);
  const bool may_pair = banks.rule == Banking::paired && op == Op::load && !instruction.matrix;
  return group_size(keys_of(lanes, active, columns.shift), columns, may_pair);
}

std::uint32_t data_bank_passes(const LaneAddresses& lanes, LaneMask active, unsigned width) {
  const Columns columns(width, warp_size * word_bytes);
  const LaneKeys keys = keys_of(lanes, active, columns.shift);
  const unsigned group = group_size(keys, columns, false);
  return passes_of(keys, first_lanes(keys.data(), group), group, columns.count);
}

}  // namespace warpcast
