// The small parts that every unit is made of.
#include <gtest/gtest.h>

#include <list>
#include <map>
#include <random>
#include <set>

#include "models/catalog.hpp"
#include "sim/memory/sieve.hpp"
#include "sim/memory/tag_array.hpp"

namespace warpcast {
namespace {

Arena arena;

bool access(TagArray& tags, std::uint64_t line) {
  TagArray::Place place = tags.find(LineId{line});
  if (place.found()) {
    TagArray::touch(place);
    return true;
  }
  tags.choose_victim(place);
  TagArray::install(place, LineId{line});
  return false;
}

TEST(TagArray, AgreesWithAListForEachSet) {
  for (const unsigned ways : {1U, 4U, 11U, 16U}) {
    TagArray tags(std::uint64_t{7} * ways, ways, ways, arena);
    ASSERT_EQ(tags.capacity(), 7 * ways);
    std::map<std::uint64_t, std::list<std::uint64_t>> sets;
    std::mt19937 random(ways);
    for (int i = 0; i < 20000; ++i) {
      const std::uint64_t line = random() % (14 * ways);
      std::list<std::uint64_t>& set = sets[line % 7];
      const bool held = set.remove(line) != 0;
      set.push_front(line);
      if (set.size() > ways) set.pop_back();
      ASSERT_EQ(access(tags, line), held) << ways << " ways, access " << i;
    }
  }
}

TEST(TagArray, HoldsAnyPowerOfTwoStride) {
  for (std::uint64_t stride = 1; stride <= 1 << 16; stride *= 2) {
    TagArray tags(1792, 16, 16, arena);
    for (std::uint64_t i = 0; i < 1700; ++i) access(tags, i * stride);
    for (std::uint64_t i = 0; i < 1700; ++i) ASSERT_TRUE(access(tags, i * stride)) << stride;
  }
}

TEST(TagArray, ADoomedLineGoesFirst) {
  TagArray tags(4, 4, 4, arena);
  for (const std::uint64_t line : {1, 2, 3, 4}) access(tags, line);
  TagArray::doom(tags.find(LineId{4}));
  access(tags, 5);
  EXPECT_TRUE(tags.find(LineId{1}).found());
  EXPECT_FALSE(tags.find(LineId{4}).found());
}

TEST(Sectors, MasksConvertBothWays) {
  for (unsigned mask = 0; mask < 16; ++mask) {
    EXPECT_EQ(Sectors::filled_by(Sectors(mask).words()).mask(), mask);
    EXPECT_EQ(Sectors(mask).count(), std::popcount(mask));
  }
  EXPECT_EQ(Sectors(0b0101).words(), 0x00FF00FFU);
  EXPECT_EQ(Sectors::filled_by(0xFF7FFF01).mask(), 0b1010U);
  EXPECT_EQ(Sectors(0b0110).in_pairs().mask(), 0b1111U);
  EXPECT_EQ(Sectors(0b1000).in_pairs().mask(), 0b1100U);
}

TEST(Shift, TakesAWordToAnyOther) {
  for (std::uint64_t from = 1024; from < 1300; from += 4) {
    for (std::uint64_t to = 800; to < 1600; to += 4) {
      const Shift shift(from, to);
      ASSERT_EQ(shift.of(line_at(from)), line_at(to));
      ASSERT_EQ(shift.of(Sectors(1U << from / 32 % 4)).mask(), 1U << to / 32 % 4);
      ASSERT_EQ(shift.of_words(1U << from / 4 % 32), 1U << to / 4 % 32);
    }
  }
}

TEST(Port, ServesOneRequestAtATime) {
  Port port;
  EXPECT_EQ(port.reserve(ticks(100), ticks(30)), ticks(130));
  EXPECT_EQ(port.queue(ticks(110), ticks(30)), ticks(20));
  EXPECT_EQ(port.reserve(ticks(500), ticks(30)), ticks(530));
  EXPECT_EQ(port.busy(), ticks(90));
}

TEST(Sieve, PassesItsShareOfAnyStrideAndClosesTheGaps) {
  const Sieve sieve(load_model("h100"));
  ASSERT_EQ(sieve.one_in(), 4U);
  for (std::uint64_t stride = 1; stride <= 4096; stride *= 2) {
    std::set<LineId> packed;
    for (std::uint64_t i = 0; i < 16000; ++i)
      if (sieve.passes(LineId{i * stride})) packed.insert(sieve.packed(LineId{i * stride}));
    EXPECT_NEAR(static_cast<double>(packed.size()), 4000, 200) << stride;
    EXPECT_TRUE(stride != 1 || *packed.rbegin() == LineId{3999});
  }
  EXPECT_EQ(Sieve(load_model("8800gtx")).one_in(), 1U);
}

}  // namespace
}  // namespace warpcast
