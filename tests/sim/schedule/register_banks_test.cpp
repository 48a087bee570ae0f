#include "sim/schedule/register_banks.hpp"

#include <gtest/gtest.h>

#include <sstream>

namespace warpcast {
namespace {

// The cycles of each instruction of a loop. A word is an instruction, with `e` or `o` for an even or odd source.
double cycles_each(const std::string& loop) {
  std::istringstream words(loop);
  std::vector<Encoding> code;
  std::uint8_t fresh = 0;
  for (std::string word; words >> word;) {
    Encoding& encoding = code.emplace_back(Encoding{.stall = 1});
    for (std::size_t slot = 0; slot < word.size() && word != "-"; ++slot)
      encoding.sources[slot] = static_cast<std::uint8_t>((fresh += 2) + (word[slot] == 'o' ? 1 : 0));
  }
  constexpr unsigned instructions = 1200;
  RegisterBanks banks(2);
  unsigned bubbles = 0;
  for (unsigned i = 0; i < instructions; ++i) bubbles += banks.bubbles(code[i % code.size()], 1);
  return 1 + static_cast<double>(bubbles) / instructions;
}

// Each figure is that of such a loop of FFMA on an H200.
TEST(RegisterBanks, CostWhatTheyDoOnTheGpu) {
  const std::pair<std::string, double> loops[] = {
      {"eo", 1},      {"ee", 2},      {"eee", 3},           {"eeo ooe", 1.5},    {"ee oo", 1},
      {"eee - -", 1}, {"eee -", 1.5}, {"ee ee oo oo", 1.5}, {"ee ee - -", 1.25}, {"ee e o o", 1}};
  for (const auto& [loop, cycles] : loops) EXPECT_NEAR(cycles_each(loop), cycles, 0.01) << loop;
}

TEST(RegisterBanks, DoNotReadWhatIsKeptOrNamedTwice) {
  const auto bubbles = [](const Encoding& encoding) {
    RegisterBanks banks(2);
    unsigned sum = 0;
    for (int i = 0; i < 100; ++i) sum += banks.bubbles(encoding, 1);
    return sum;
  };
  EXPECT_GT(bubbles({.stall = 1, .sources = {2, 4, 1}}), 90U);
  EXPECT_EQ(bubbles({.stall = 1, .sources = {2, 2, 1}}), 0U);
  EXPECT_EQ(bubbles({.stall = 1, .sources = {2, 4, 1}, .reuse = 1}), 0U);
  EXPECT_GT(bubbles({.stall = 1, .yields = true, .sources = {2, 4, 1}, .reuse = 1}), 90U);
}

}  // namespace
}  // namespace warpcast
