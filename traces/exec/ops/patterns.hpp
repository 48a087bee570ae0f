// The ways in which values vary across a warp, other than by the lane number: a 2D block's rows, a swizzle.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

// The least step is 0, and some step is odd.
struct alignas(64) Pattern {
  Lanes<Word> steps;
  Word span, hash;  // `span` is the largest step
};

// Each pattern is kept once and never changes, so all threads and launches share them. Number 0 is the lane number.
class Patterns {
 public:
  Patterns();

  // Any number is safe: the idle lanes of a register may hold what some other kernel left there.
  [[nodiscard]] const Pattern& operator[](Word number) const { return table_[number % capacity]; }

  // The line through these values, unless they lie too far apart or the table is full.
  [[nodiscard]] std::optional<Line> line_through(const Lanes<std::int64_t>& values);
  // Adds what varies in `other` to `sum`. Their strides are signed. False if it is not worth the search.
  bool add(Line& sum, const Line& other);

 private:
  static constexpr Word capacity = 4096;

  std::unique_ptr<Pattern[], void (*)(Pattern*)> table_;
  std::uint64_t serial_;
  std::mutex mutex_;
  std::unordered_multimap<Word, Word> by_hash_;
};

}  // namespace warpcast::exec
