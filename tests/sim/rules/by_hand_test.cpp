// The rules on patterns whose cost is documented, or was counted on an H100.
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <set>

#include <algorithm>

#include "models/catalog.hpp"
#include "sim/rules/banks.hpp"
#include "sim/rules/coalescer.hpp"
#include "sim/rules/image_layout.hpp"
#include "sim/rules/sampler.hpp"
#include "sim/rules/texels.hpp"

namespace warpcast {
namespace {

using Pattern = std::function<std::int64_t(int lane)>;

LaneAddresses lanes_at(const Pattern& address) {
  LaneAddresses lanes;
  for (int n = 0; n < 32; ++n) lanes[n] = static_cast<Address>(address(n));
  return lanes;
}

Footprint global(Coalescing rule, unsigned width, const Pattern& address, LaneMask active = all_lanes,
                 Op op = Op::load) {
  Footprint out;
  coalesce(lanes_at(address), active, width, op, {Route::Cache::l1}, {rule}, out);
  return out;
}

std::pair<unsigned, unsigned> moved(const Footprint& footprint) {
  return {footprint.transactions, footprint.bytes_moved};
}

TEST(Coalescer, HalfWarpsOfTheFirstGenerations) {
  using Cost = std::pair<unsigned, unsigned>;
  const std::tuple<unsigned, Pattern, Cost, Cost> rows[] = {
      {1, [](int n) { return n; }, {16, 512}, {1, 32}},
      {1, [](int n) { return 4 * n; }, {16, 512}, {2, 64}},
      {4, [](int n) { return 4 * n; }, {1, 64}, {1, 64}},
      {4, [](int n) { return 60 - 4 * n; }, {16, 512}, {1, 64}},
      {4, [](int n) { return 4 * (n + 1); }, {16, 512}, {1, 128}},
      {4, [](int n) { return 4 * (n + 17); }, {16, 512}, {2, 96}},
      {4, [](int) { return 0; }, {16, 512}, {1, 32}},
      {16, [](int n) { return 16 * n; }, {2, 256}, {2, 256}},
  };
  for (const auto& [width, address, strict, shrinking] : rows) {
    EXPECT_EQ(moved(global(Coalescing::strict_half_warps, width, address, 0xFFFF)), strict);
    EXPECT_EQ(moved(global(Coalescing::shrinking_segments, width, address, 0xFFFF)), shrinking);
  }
  EXPECT_EQ(global(Coalescing::strict_half_warps, 4, [](int) { return 0; }).lines.size(), 32U) << "each goes to DRAM";
}

TEST(Coalescer, TagAndDataPassesOfStridedFloats) {
  const std::array<unsigned, 3> rows[] = {{1, 1, 1},  {2, 1, 2},   {8, 2, 8},  {16, 4, 16},
                                          {17, 5, 1}, {32, 8, 32}, {33, 8, 1}, {1024, 8, 32}};
  for (const auto& row : rows) {
    const Footprint footprint = global(Coalescing::sectors, 4, [&](int n) { return 4 * n * row[0]; });
    EXPECT_EQ(footprint.tag_passes, row[1]) << row[0];
    EXPECT_EQ(footprint.data_passes, row[2]) << row[0];
  }
}

TEST(Coalescer, AtomicsOnOneAddressTakeTurns) {
  const Footprint same = global(
      Coalescing::sectors, 4, [](int) { return 64; }, all_lanes, Op::atomic);
  EXPECT_EQ(same.transactions, 32U);
  EXPECT_EQ(same.lines.size(), 32U);
  EXPECT_EQ(same.bytes_used, 4U);
  std::mt19937 random(3);
  double sectors = 0;
  for (int i = 0; i < 2000; ++i)
    sectors += global(
                   Coalescing::sectors, 4, [&](int) { return random() % 256 * 4; }, all_lanes, Op::atomic)
                   .transactions;
  EXPECT_NEAR(sectors / 2000, 22.62, 0.15) << "the H100's count for a histogram of 256 bins";
}

TEST(Coalescer, AtomicsWaitBehindOtherLinesOfTheirTagBank) {
  constexpr std::array words = {32, 126, 135, 203, 145, 42,  38, 87,  136, 211, 42, 64, 144, 134, 120, 107,
                                50, 141, 245, 24,  154, 104, 38, 161, 173, 151, 68, 18, 226, 186, 19,  14};
  const Pattern address = [&](int n) { return 4 * words.at(n); };
  EXPECT_EQ(global(Coalescing::sectors, 4, address, all_lanes, Op::atomic).transactions, 24U) << "as an H200 counts";
}

TEST(Coalescer, LocalMemoryIsInterleaved) {
  Footprint out;
  coalesce_local(lanes_at([](int) { return 16; }), all_lanes, 16, Op::store, {}, {}, out);
  EXPECT_EQ(moved(out), std::pair(16U, 512U));
  EXPECT_EQ(out.requests, 4U) << "one for each word, as the H100 counts";
  EXPECT_EQ(out.lines.front().line, 4U);
  EXPECT_EQ(out.lines.back().line, 7U);
  coalesce_local(lanes_at([](int n) { return 4 * n; }), all_lanes, 4, Op::load, {}, {}, out);
  EXPECT_EQ(out.transactions, 32U);
}

unsigned passes(const BankSpec& banks, Instruction instruction, const Pattern& element, Op op = Op::load,
                LaneMask active = all_lanes) {
  return shared_passes(lanes_at([&](int n) { return element(n) * instruction.width; }), active, instruction, op, banks)
      .wavefronts;
}

TEST(Banks, DocumentedPatterns) {
  const Pattern consecutive = [](int n) { return n; }, second = [](int n) { return 2 * n; };
  const BankSpec sixteen{Banking::one_broadcast, 16};
  EXPECT_EQ(passes(sixteen, {.width = 1}, consecutive), 8U);
  EXPECT_EQ(passes(sixteen, {.width = 8}, consecutive), 8U);
  EXPECT_EQ(passes({Banking::multicast}, {.width = 8}, consecutive), 2U);
  EXPECT_EQ(passes({Banking::double_wide, 32, 8}, {.width = 8}, consecutive), 1U);
  EXPECT_EQ(passes({Banking::double_wide, 32, 4}, {.width = 4}, second), 1U);
  EXPECT_EQ(passes({}, {.width = 4}, second), 2U);
  EXPECT_EQ(passes({}, {.width = 16}, [](int n) { return 4 * (n / 16) + n % 16 / 8 + 8 * (n % 8 / 4); }), 4U);
  EXPECT_EQ(passes({}, {.width = 8}, [](int n) { return n < 16 ? n / 2 : 8 + n % 2 + n % 16 / 4 * 2; }), 2U);
  EXPECT_EQ(passes(
                {}, {.width = 8}, [](int n) { return n / 2; }, Op::store),
            2U);
}

TEST(Banks, MatrixLoadsTakeAPassAMatrixAndNeverPair) {
  EXPECT_EQ(passes({}, {.width = 16, .matrix = true}, [](int n) { return n / 2; }), 4U);
  EXPECT_EQ(passes(
                {}, {.width = 16, .matrix = true}, [](int n) { return 8 * n; }, Op::load, 0xFF),
            8U);
}

TEST(Banks, AtomicsByKind) {
  const Pattern same = [](int) { return 5; }, consecutive = [](int n) { return n; };
  EXPECT_EQ(passes({}, {.width = 4, .atomic = AtomicKind::increment}, same, Op::atomic), 1U);
  EXPECT_EQ(passes({}, {.width = 4, .atomic = AtomicKind::integer}, same, Op::atomic), 32U);
  EXPECT_EQ(passes({}, {.width = 4, .atomic = AtomicKind::floating}, same, Op::atomic), 64U);
  EXPECT_EQ(passes({}, {.width = 4, .atomic = AtomicKind::floating}, consecutive, Op::atomic), 2U);
}

TEST(Route, EachGenerationsPaths) {
  // Plain, .ca, .cg and .nc loads, local loads and textures: by no cache, L1, or a texture cache.
  const std::pair<std::string, std::string> rows[] = {
      {"gtx280", "-----t"}, {"gtx580", "11-11t"},        {"k40", "-1-t1t"}, {"gtx745", "---1-1"},
      {"gtx980", "-1-1-1"}, {"titanx-pascal", "-1-111"}, {"h100", "11-111"}};
  for (const auto& row : rows) {
    const GpuModel gpu = load_model(row.first);
    const auto letter = [&](Space space, CacheHint hint) {
      return "-1t"[static_cast<int>(route_of(space, Op::load, {.hint = hint}, gpu).cache)];
    };
    std::string paths;
    for (const CacheHint hint : {CacheHint::none, CacheHint::all_levels, CacheHint::l2_only, CacheHint::read_only})
      paths += letter(Space::global, hint);
    EXPECT_EQ(paths + letter(Space::local, CacheHint::none) + letter(Space::texture, CacheHint::none), row.second)
        << row.first;
    EXPECT_EQ(route_of(Space::global, Op::load, {}, gpu).l2, row.first != "gtx280");
    EXPECT_EQ(route_of(Space::global, Op::atomic, {}, gpu).cache, Route::Cache::none);
  }
}

Footprint fetch(const Image& image, const Pattern& x, const Pattern& y, const TextureLayoutSpec& layout = {},
                Space space = Space::texture, Op op = Op::load, std::uint8_t flags = 0) {
  std::array<std::uint32_t, 96> words{};
  for (int n = 0; n < 32; ++n)
    words[n] = static_cast<std::uint32_t>(x(n)), words[32 + n] = static_cast<std::uint32_t>(y(n));
  Footprint out;
  fetch_texels({.active = all_lanes, .form = Access::Form::texels, .flags = flags}, words.data(), image, {}, space, op,
               layout, out);
  return out;
}

const Pattern lane = [](int n) { return n; }, zero = [](int) { return 0; };
constexpr Image floats{.width = 512, .height = 512};

TEST(Texels, RequestsSectorsAndWavefrontsCountedOnTheH100) {
  using Counts = std::array<unsigned, 3>;
  const auto counts = [](const Footprint& one) { return Counts{one.requests, one.transactions, one.data_passes}; };
  const Image pitched{.memory = ImageMemory::pitched, .width = 512, .height = 512, .pitch = 2048};
  const Image linear{.memory = ImageMemory::linear, .dimensions = 1, .width = 512};
  EXPECT_EQ(counts(fetch(floats, lane, zero)), (Counts{8, 8, 8}));
  EXPECT_EQ(counts(fetch(floats, zero, lane)), (Counts{8, 16, 8}));
  EXPECT_EQ(counts(fetch(pitched, zero, lane)), (Counts{8, 32, 8}));
  EXPECT_EQ(counts(fetch(
                floats, [](int n) { return 4 * n; }, zero)),
            (Counts{8, 32, 16}));
  EXPECT_EQ(counts(fetch(
                floats, [](int n) { return 8 * n; }, zero)),
            (Counts{8, 32, 32}));
  EXPECT_EQ(counts(fetch({.texel_bytes = 16, .width = 512, .height = 512}, lane, zero)), (Counts{8, 32, 16}));
  EXPECT_EQ(counts(fetch(linear, lane, zero)), (Counts{4, 4, 4}));
  EXPECT_EQ(
      counts(fetch({.memory = ImageMemory::linear, .dimensions = 1, .texel_bytes = 16, .width = 512}, lane, zero)),
      (Counts{8, 16, 8}));
  EXPECT_EQ(counts(fetch(
                linear, [](int n) { return 8 * n; }, zero)),
            (Counts{4, 32, 8}));
  EXPECT_EQ(counts(fetch(floats, zero, lane, {}, Space::surface)), (Counts{4, 16, 4}));
  EXPECT_EQ(fetch(floats, lane, zero, {}, Space::surface, Op::store).partial_sectors, 8U);
}

TEST(Texels, AFilterReadsItsNeighboursUnlessTheirWeightIsZero) {
  Image image = floats;
  image.filtered = true;
  const Pattern odd_row = [](int) { return 1; };
  EXPECT_EQ(fetch(image, lane, odd_row).transactions, 32U);
  EXPECT_EQ(fetch(image, lane, odd_row).bytes_used, 33U * 2 * 4);
  EXPECT_EQ(fetch(image, lane, odd_row, {}, Space::texture, Op::load, centred_on_axis).transactions, 16U);
}

TEST(Texels, AddressModes) {
  Image image{.width = 24, .height = 8};
  const auto texels = [&](AddressMode mode) {
    image.mode = mode;
    return fetch(
               image, [](int n) { return n - 20; }, zero)
               .bytes_used /
           4;
  };
  EXPECT_EQ(texels(AddressMode::clamp), 12U);
  EXPECT_EQ(texels(AddressMode::wrap), 24U);
  EXPECT_EQ(texels(AddressMode::mirror), 20U);
  EXPECT_EQ(fetch(
                image, [](int) { return -1; }, zero)
                .transactions,
            8U);
  EXPECT_EQ(texels(AddressMode::border), 12U);
  EXPECT_TRUE(fetch(
                  image, [](int) { return -1; }, zero)
                  .lines.empty());
}

TEST(Texels, UnderTheTextbookModelAMissBringsTheWholeBlock) {
  const Footprint row = fetch(floats, lane, zero, {.block_side = 8});
  EXPECT_EQ(row.lines.size(), 4U * 256 / 128);
  EXPECT_EQ(moved(row), std::pair(8U, 8U * 256));
}

// A fetch may be served from what an earlier one of the same shape cost.
TEST(Texels, LinesAreThoseUnderTheTexelsWhereverAPatternLies) {
  std::mt19937 random(4);
  for (int index = 0; index < 3000; ++index) {
    const bool pitched = index % 3 == 0;
    const Image image{.memory = pitched ? ImageMemory::pitched : ImageMemory::array,
                      .texel_bytes = static_cast<std::uint8_t>(1 << random() % 5),
                      .filtered = index % 4 == 0,
                      .width = 100,
                      .height = 90,
                      .pitch = 1632,
                      .base = 512 * (random() % 2)};
    const TextureLayoutSpec spec{static_cast<Tiling>(random() % 4)};
    const int left = static_cast<int>(random() % 90) - 2, top = static_cast<int>(random() % 80) - 2,
              wide = 2 << random() % 4;
    const Footprint footprint = fetch(
        image, [&](int n) { return left + n % wide; }, [&](int n) { return top + n / wide; }, spec);
    const ImageLayout layout(image, spec);
    const int halves = image.filtered && image.texel_bytes == 16 ? 2 : 1;
    std::set<Address> sectors, texels, listed;
    std::set<std::pair<int, Address>> by_quad;
    for (int i = 0; i < 32 * (image.filtered ? 4 : 1); ++i) {
      const int n = i % 32, x = std::clamp(left + n % wide + i / 32 % 2, 0, 99),
                y = std::clamp(top + n / wide + i / 64, 0, 89);
      const Address address = layout.address_of({static_cast<std::uint32_t>(x), static_cast<std::uint32_t>(y)});
      texels.insert(address);
      sectors.insert(address / 32);
      by_quad.emplace(n / (4 / halves), address / 32);
    }
    for (const LineRequest& line : footprint.lines)
      for_each_bit(line.sectors, [&](unsigned s) { listed.insert(line.line * 4 + s); });
    ASSERT_EQ(listed, sectors) << index;
    ASSERT_EQ(footprint.transactions, halves * by_quad.size()) << index;
    ASSERT_EQ(footprint.bytes_used, texels.size() * image.texel_bytes) << index;
  }
}

TEST(ImageLayout, SectorsOfAGobLieAsMesaLaysThemOut) {
  const auto sectors = [](Tiling tiling, std::uint8_t texel_bytes) {
    const ImageLayout layout({.texel_bytes = texel_bytes, .width = 64, .height = 64}, {tiling});
    std::string order;
    for (std::uint32_t y = 0; y < 8; y += layout.cell_height()) {
      for (std::uint32_t x = 0; x < 64U / texel_bytes; x += layout.cell_width())
        order += "0123456789abcdef"[layout.address_of({x, y}) / 32];
    }
    return order;
  };
  EXPECT_EQ(sectors(Tiling::rotated_sectors, 4), "129a038b56de47cf");
  EXPECT_EQ(sectors(Tiling::stacked_sectors, 4), "028a139b46ce57df");
  EXPECT_EQ(sectors(Tiling::tall_byte_sectors, 2), "018923ab45cd67ef");
  EXPECT_EQ(sectors(Tiling::tall_byte_sectors, 1), "02468ace13579bdf");
  EXPECT_EQ(ImageLayout(floats, {}).address_of({17, 130}), 512U * (16 * (32 + 1)) + 32 + 4);
}

TEST(ImageLayout, EveryTexelHasItsOwnPlaceInsideTheSpan) {
  const TextureLayoutSpec specs[] = {
      {Tiling::rows}, {Tiling::rotated_sectors}, {Tiling::tall_byte_sectors}, {.block_side = 8}};
  std::mt19937 random(5);
  for (int index = 0; index < 4000; ++index) {
    const auto upto = [&](std::uint32_t count) { return static_cast<std::uint32_t>(random() % count); };
    const Image image{.dimensions = 3,
                      .texel_bytes = static_cast<std::uint8_t>(1 << upto(5)),
                      .layered = upto(2) == 0,
                      .width = 1 + upto(700),
                      .height = 1 + upto(700),
                      .depth = 1 + upto(40),
                      .base = 4096};
    const ImageLayout layout(image, specs[index % 4]);
    const Texel texel{upto(image.width), upto(image.height), upto(image.depth)};
    ASSERT_LT(layout.address_of(texel) - image.base, array_span(image)) << index;
    ASSERT_EQ(layout.texel_at(layout.address_of(texel)), texel) << index;
  }
}

}  // namespace
}  // namespace warpcast
