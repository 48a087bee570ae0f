#include "traces/exec/ops/patterns.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

namespace warpcast::exec {
namespace {

constexpr std::int64_t widest_span = std::int64_t{1} << 30;

struct KnownSum {
  std::uint64_t table = 0;
  Wide first_stride = 0, second_stride = 0;
  Word first = 0, second = 0;
  std::optional<Line> sum;
};

// A thread searches for at most one sum in this many, in the long run, as strides that keep changing gain nothing.
constexpr int search_cost = 64, most_credit = 1024 * search_cost;

struct Memo {
  std::array<KnownSum, 256> sums;
  std::uint64_t table = 0;
  int credit = 0;
};

}  // namespace

// Mapped, so that the part that is never used costs nothing.
Patterns::Patterns() : table_(nullptr, [](Pattern* table) { munmap(table, capacity * sizeof(Pattern)); }) {
  static std::atomic<std::uint64_t> tables = 0;
  serial_ = ++tables;
  void* memory = mmap(nullptr, capacity * sizeof(Pattern), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  table_.reset(static_cast<Pattern*>(memory));
  for (unsigned n = 0; n < warp_size; ++n) table_[0].steps[n] = n;
}

std::optional<Line> Patterns::line_through(const Lanes<std::int64_t>& values) {
  const auto distance = [&](unsigned n, std::int64_t from) {
    return static_cast<Wide>(values[n]) - static_cast<Wide>(from);
  };
  bool straight = true;
  for (unsigned n = 2; n < warp_size; ++n) straight &= distance(n, values[n - 1]) == distance(1, values[0]);
  if (straight) return Line{static_cast<Wide>(values[0]), distance(1, values[0])};

  const std::int64_t least = *std::ranges::min_element(values);
  Wide used = 0;
  for (unsigned n = 0; n < warp_size; ++n) used |= distance(n, least);
  const int shift = std::countr_zero(used);
  if (used >> shift >= widest_span) return std::nullopt;
  Pattern pattern{};
  for (unsigned n = 0; n < warp_size; ++n) {
    pattern.steps[n] = static_cast<Word>(distance(n, least) >> shift);
    pattern.span = std::max(pattern.span, pattern.steps[n]);
    pattern.hash = (std::rotl(pattern.hash, 5) + pattern.steps[n]) * 0x9E3779B1;
  }
  const auto line = [&](Word number) { return Line{static_cast<Wide>(least), Wide{1} << shift, number, pattern.span}; };
  const std::lock_guard lock(mutex_);
  for (auto [same, end] = by_hash_.equal_range(pattern.hash); same != end; ++same)
    if (table_[same->second].steps == pattern.steps) return line(same->second);
  const auto number = static_cast<Word>(by_hash_.size() + 1);
  if (number == capacity) return std::nullopt;
  table_[number] = pattern;
  by_hash_.emplace(pattern.hash, number);
  return line(number);
}

bool Patterns::add(Line& sum, const Line& other) {
  thread_local Memo memo;
  const Wide hash =
      (sum.stride * 0x9E3779B97F4A7C15 + other.stride + (Wide{sum.pattern} << 32) + (Wide{other.pattern} << 44)) *
      0xC2B2AE3D27D4EB4F;
  KnownSum& known = memo.sums[hash >> 56];
  if (std::exchange(memo.table, serial_) != serial_) memo.credit = most_credit;
  memo.credit = std::min(memo.credit + 1, most_credit);
  if (known.table != serial_ || known.first != sum.pattern || known.second != other.pattern ||
      known.first_stride != sum.stride || known.second_stride != other.stride) {
    if (memo.credit < search_cost) return false;
    memo.credit -= search_cost;
    Lanes<std::int64_t> values;
    for (unsigned n = 0; n < warp_size; ++n)
      values[n] = static_cast<std::int64_t>(sum.stride * (*this)[sum.pattern].steps[n] +
                                            other.stride * (*this)[other.pattern].steps[n]);
    known = {serial_, sum.stride, other.stride, sum.pattern, other.pattern, line_through(values)};
  }
  if (!known.sum) return false;
  sum = {sum.base + known.sum->base, known.sum->stride, known.sum->pattern, known.sum->span};
  return true;
}

}  // namespace warpcast::exec
