// A fully associative LRU cache that also remembers everything it has held: the yardstick for classing misses.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "sim/analysis/cache_report.hpp"

namespace warpcast {

class ShadowCache {
 public:
  using MissClass = std::uint64_t MissClasses::*;

  // Uses these sectors of the line, and returns the class that a miss on them has.
  MissClass use(std::uint64_t number, std::uint8_t sectors, std::uint64_t capacity_lines) {
    Line& line = lines_[number];
    const MissClass result = (sectors & ~line.seen) != 0   ? &MissClasses::compulsory
                             : (sectors & ~line.held) != 0 ? &MissClasses::capacity
                                                           : &MissClasses::conflict;
    if (line.held != 0) unlink(line);
    line.seen |= sectors;
    line.held |= sectors;
    link_as_newest(line);
    while (held_ > capacity_lines) {
      oldest_->held = 0;
      unlink(*oldest_);
    }
    return result;
  }

  [[nodiscard]] std::size_t lines_seen() const { return lines_.size(); }

 private:
  struct Line {
    Line *older = nullptr, *newer = nullptr;
    std::uint8_t seen = 0, held = 0;
  };

  void unlink(Line& line) {
    (line.older != nullptr ? line.older->newer : oldest_) = line.newer;
    (line.newer != nullptr ? line.newer->older : newest_) = line.older;
    --held_;
  }

  void link_as_newest(Line& line) {
    line.older = newest_;
    line.newer = nullptr;
    (newest_ != nullptr ? newest_->newer : oldest_) = &line;
    newest_ = &line;
    ++held_;
  }

  std::unordered_map<std::uint64_t, Line> lines_;
  Line *oldest_ = nullptr, *newest_ = nullptr;
  std::uint64_t held_ = 0;
};

}  // namespace warpcast
