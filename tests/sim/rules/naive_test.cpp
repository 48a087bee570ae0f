// The rules against a plain restatement of each, on seeded random warps.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "sim/rules/banks.hpp"
#include "sim/rules/coalescer.hpp"

namespace warpcast {
namespace {

constexpr int warps_a_rule = 250;

struct Warp {
  LaneAddresses at{};
  LaneMask active = 0;
  unsigned width = 4;
  Op op = Op::load;

  [[nodiscard]] std::vector<std::vector<unsigned>> groups(unsigned size) const {
    std::vector<std::vector<unsigned>> all(warp_size / size);
    for (unsigned n = 0; n < warp_size; ++n) {
      if ((active >> n & 1) != 0) all[n / size].push_back(n);
    }
    std::erase_if(all, [](const auto& group) { return group.empty(); });
    return all;
  }

  [[nodiscard]] std::set<Address> units(const std::vector<unsigned>& lanes, unsigned unit) const {
    std::set<Address> touched;
    for (const unsigned n : lanes) {
      for (Address i = at[n] / unit; i <= (at[n] + width - 1) / unit; ++i) touched.insert(i);
    }
    return touched;
  }
};

Warp random_warp(std::mt19937& random, Address base) {
  Warp warp{.width = 1U << random() % 5, .op = random() % 3 == 0 ? Op::store : Op::load};
  warp.active =
      random() % 2 == 0 ? all_lanes : static_cast<LaneMask>(random() & (random() | random())) | 1U << random() % 32;
  const unsigned shape = random() % 6, stride = random() % 2 == 0 ? 1 : random() % 35;
  const unsigned start = random() % 2 == 0 ? 0 : random() % 40, partner = 1 + random() % 2;
  const unsigned range = shape == 5 ? 1 << 14 : 4U << random() % 9;
  for (unsigned n = 0; n < warp_size; ++n) {
    const Address element = shape < 2 ? start + n * stride : shape == 2 ? start + (n ^ stride % 32) : random() % range;
    warp.at[n] = shape == 4 && (n & partner) != 0 ? warp.at[n ^ partner] : base + element * warp.width;
  }
  for (unsigned n = 0; n < warp_size; ++n) {
    if ((warp.active >> n & 1) == 0) warp.at[n] = random();
  }
  return warp;
}

using Sizes = std::vector<unsigned>;

Sizes strict(const Warp& warp, const std::vector<unsigned>& half) {
  std::set<Address> bases;
  for (const unsigned n : half) bases.insert(warp.at[n] - n % 16 * warp.width);
  if (warp.width < 4 || bases.size() != 1 || *bases.begin() % (16 * warp.width) != 0) return Sizes(half.size(), 32);
  return warp.width == 16 ? Sizes{128, 128} : Sizes{16 * warp.width};
}

Sizes shrinking(const Warp& warp, std::vector<unsigned> waiting) {
  const unsigned segment = warp.width == 1 ? 32 : warp.width == 2 ? 64 : 128;
  Sizes sizes;
  while (!waiting.empty()) {
    const Address chosen = warp.at[waiting.front()] / segment;
    std::vector<unsigned> served, rest;
    for (const unsigned n : waiting) (warp.at[n] / segment == chosen ? served : rest).push_back(n);
    unsigned size = segment;
    while (size > 32 && warp.units(served, size / 2).size() == 1) size /= 2;
    sizes.push_back(size);
    waiting = rest;
  }
  return sizes;
}

Sizes naive_transactions(const Warp& warp, Coalescing rule, bool cached) {
  const bool halves = rule == Coalescing::strict_half_warps || rule == Coalescing::shrinking_segments;
  const unsigned words = std::max(warp.width / 4, 1U);
  const unsigned size = halves                        ? 16
                        : rule == Coalescing::sectors ? 32
                                                      : (rule == Coalescing::lane_groups ? 8 : 32) / words;
  const bool lines = (rule == Coalescing::lines || rule == Coalescing::segments) && cached && warp.op == Op::load;
  Sizes all;
  for (const auto& group : warp.groups(size)) {
    const Sizes own = rule == Coalescing::strict_half_warps ? strict(warp, group)
                      : halves                              ? shrinking(warp, group)
                               : Sizes(warp.units(group, lines ? 128 : 32).size(), lines ? 128 : 32);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

void expect_lines_match(const Warp& warp, const Footprint& footprint) {
  const std::set<Address> bytes = warp.units(warp.groups(32)[0], 1);
  std::map<Address, LineRequest> lines;
  std::map<Address, unsigned> in_sector;
  for (const Address byte : bytes) {
    lines[byte / 128].sectors |= 1 << byte % 128 / 32;
    if (warp.op == Op::store && byte % 4 == 3) lines[byte / 128].words |= 1U << byte % 128 / 4;
    ++in_sector[byte / 32];
  }
  ASSERT_EQ(footprint.lines.size(), lines.size());
  for (const LineRequest& line : footprint.lines) {
    EXPECT_EQ(line.sectors, lines[line.line].sectors);
    EXPECT_EQ(line.words, lines[line.line].words);
  }
  const auto partial = std::ranges::count_if(in_sector, [](const auto& sector) { return sector.second < 32; });
  EXPECT_EQ(footprint.partial_sectors, warp.op == Op::store ? partial : 0);
}

TEST(Naive, EveryCoalescerAgrees) {
  std::mt19937 random(1);
  Footprint footprint;
  for (int index = 0; index < 6 * warps_a_rule; ++index) {
    SCOPED_TRACE(index);
    const auto rule = static_cast<Coalescing>(index % 6);
    Warp warp = random_warp(random, Address{0x7F12} << 32);
    // A trace from elsewhere may hold addresses that are not aligned.
    for (Address& address : warp.at) address += rule == Coalescing::sectors && index % 5 == 0 ? 3 : 0;
    const bool cached = random() % 2 == 0;
    coalesce(warp.at, warp.active, warp.width, warp.op, {cached ? Route::Cache::l1 : Route::Cache::none}, {rule},
             footprint);
    const Sizes sizes = naive_transactions(warp, rule, cached);
    ASSERT_EQ(footprint.transactions, sizes.size());
    ASSERT_EQ(footprint.bytes_moved, std::accumulate(sizes.begin(), sizes.end(), 0U));
    ASSERT_EQ(footprint.bytes_used, warp.units(warp.groups(32)[0], 1).size());
    ASSERT_LE(footprint.ideal_transactions, footprint.transactions);
    if (rule == Coalescing::sectors || rule == Coalescing::lane_groups) expect_lines_match(warp, footprint);
  }
}

// The most rows that any one bank must give.
unsigned conflict_degree(const Warp& warp, const std::vector<unsigned>& lanes, unsigned word, unsigned row_bytes) {
  std::map<Address, std::set<Address>> rows;
  for (const Address unit : warp.units(lanes, word)) rows[unit % 32].insert(unit * word / row_bytes);
  std::size_t most = 0;
  for (const auto& bank : rows) most = std::max(most, bank.second.size());
  return static_cast<unsigned>(most);
}

bool pairs(const Warp& warp, unsigned distance) {
  return std::ranges::all_of(warp.groups(32)[0], [&](unsigned n) {
    return (warp.active >> (n ^ distance) & 1) == 0 || warp.at[n] == warp.at[n ^ distance];
  });
}

unsigned sixteen_bank_passes(const Warp& warp, std::vector<unsigned> waiting, unsigned part) {
  const auto word = [&](unsigned n) { return warp.at[n] / 4 + part; };
  unsigned passes = 0;
  for (; !waiting.empty(); ++passes) {
    const Address broadcast = word(waiting.front());
    std::map<Address, Address> given;
    std::vector<unsigned> rest;
    for (const unsigned n : waiting) {
      const bool first = given.emplace(word(n) % 16, word(n)).second;
      if (!first && word(n) != (warp.op == Op::load ? broadcast : given[word(n) % 16])) rest.push_back(n);
    }
    waiting = rest;
  }
  return passes;
}

unsigned naive_passes(const Warp& warp, const BankSpec& banks) {
  const unsigned words = std::max(warp.width / 4, 1U);
  unsigned total = 0, worst = 0;
  if (banks.rule == Banking::one_broadcast) {
    for (const auto& half : warp.groups(16)) {
      for (unsigned part = 0; part < words; ++part) total += sixteen_bank_passes(warp, half, part);
    }
    return total;
  }
  const bool wide = banks.rule == Banking::double_wide;
  const bool doubled =
      wide || (banks.rule == Banking::paired && warp.op == Op::load && (pairs(warp, 1) || pairs(warp, 2)));
  for (const auto& group : warp.groups(std::min((doubled ? 64 : 32) / words, 32U))) {
    const unsigned degree = conflict_degree(warp, group, static_cast<unsigned>(banks.word), wide ? 256 : 128);
    total += degree;
    worst = std::max(worst, degree);
  }
  return banks.rule == Banking::multicast && warp.width == 16 ? std::max(2 * (worst + 1), total) : total;
}

TEST(Naive, EveryBankRuleAgrees) {
  const BankSpec specs[] = {{Banking::one_broadcast, 16},
                            {Banking::multicast},
                            {Banking::double_wide, 32, 4},
                            {Banking::double_wide, 32, 8},
                            {Banking::paired}};
  std::mt19937 random(2);
  for (int index = 0; index < 5 * warps_a_rule; ++index) {
    SCOPED_TRACE(index);
    const BankSpec& banks = specs[index % 5];
    const Warp warp = random_warp(random, 1024);
    const BankCost cost =
        shared_passes(warp.at, warp.active, {.width = static_cast<std::uint8_t>(warp.width)}, warp.op, banks);
    ASSERT_EQ(cost.wavefronts, naive_passes(warp, banks));
    ASSERT_EQ(cost.bytes_used, warp.units(warp.groups(32)[0], 1).size());
    ASSERT_LE(cost.ideal_wavefronts, cost.wavefronts);

    std::size_t addresses = 0;
    for (const auto& group : warp.groups(banks.rule == Banking::one_broadcast ? 16 : 32))
      addresses += warp.units(group, warp.width).size();
    const std::size_t parts = banks.rule != Banking::one_broadcast && warp.width == 16 ? 2 : 1;
    ASSERT_EQ(constant_passes(warp.at, warp.active, warp.width, banks).wavefronts, addresses * parts);
    // Unlike shared memory, L1 does not pair lanes that load 8 or 16 bytes.
    if (banks.rule == Banking::paired && (warp.width < 8 || warp.op != Op::load)) {
      Footprint footprint;
      coalesce(warp.at, warp.active, warp.width, warp.op, {}, {}, footprint);
      ASSERT_EQ(footprint.data_passes, cost.wavefronts) << "L1 has the same banks";
    }
  }
}

}  // namespace
}  // namespace warpcast
