// Data that a whole grid shares, as a slice of the GPU should see it.
//
// A slice has only its share of L2 and DRAM, yet its blocks may touch all of a shared array. So each array gets a
// budget of lines, the slice's share of what the whole grid touches. Lines met after that are folded onto earlier ones.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/core/hashing.hpp"
#include "sim/core/sectors.hpp"
#include "sim/core/time.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

class Folding {
 public:
  static constexpr unsigned most_runs = 6;

  // Who touches a line.
  struct Visitor {
    std::uint32_t run = 0, ordinal = 0;  // of the block, in the plan
  };

  // What is known of one line of the kernel's.
  struct Use {
    std::int32_t shift : 29;          // to the line that stands in for it
    std::uint32_t twist : 2;          // lines folded onto one take its sectors in different orders
    std::uint32_t runs : most_runs;   // a bit for each run of the block plan that has touched it
    std::uint32_t first_group : 10;   // of the blocks, the one that touched it first
    std::uint32_t coarse_ready : 16;  // when the whole GPU would first have it, to 32 cycles

    [[nodiscard]] bool shared() const { return (runs & (runs - 1)) != 0; }
    [[nodiscard]] Tick ready() const { return Tick{coarse_ready} << ready_shift; }
    [[nodiscard]] std::uint64_t line(std::uint64_t own) const { return own + static_cast<std::uint64_t>(shift); }
    [[nodiscard]] std::uint32_t words(std::uint32_t own) const {
      if ((twist & 1) != 0) own = (own & 0x00FF00FF) << 8 | (own >> 8 & 0x00FF00FF);
      return (twist & 2) != 0 ? own << 16 | own >> 16 : own;
    }
    [[nodiscard]] unsigned sectors(unsigned own) const {
      return twist == 0 ? own : whole_sectors(words(words_of(own)));
    }
  };

  // What the sample showed of one array, in lines.
  struct Census {
    double size = 0, touched = 0, kept = 0;
    double coalesced = 0;  // first met by a request for several of its sectors
    double awaited = 0;    // folded, and yet taken to come from DRAM
    double in_one_run = 0, in_two_runs = 0;
  };

  // `machines` is how many slices make the whole GPU.
  Folding(const std::vector<Region>& regions, double machines, std::uint32_t whole_sms);

  // `due` is when a line that nobody has fetched would arrive. It holds for a folded line too, if it is met early and
  // whole: then the other slices are only now asking for it.
  Use touch(std::uint64_t line, unsigned sectors, Visitor visitor, Tick due) {
    Array* array = array_of(line);
    if (array == nullptr) return {};
    const std::uint64_t offset = line - array->first;
    std::unique_ptr<Page>& page = array->pages[offset / page_lines];
    if (!page && !add_page(page)) return {};
    Use& use = (*page)[offset % page_lines];
    if (use.runs == 0) {
      place(*array, offset, use, sectors, due);
      use.first_group = visitor.ordinal / group_blocks % groups;
    }
    use.runs |= 1U << visitor.run;
    return use;
  }

  // Neighbouring blocks meet on one of a slice's few SMs far more often than on the whole GPU. So L1 knows a line by
  // a name that only some blocks share, until so many have used the line that every SM would have it.
  [[nodiscard]] std::uint64_t alias(std::uint64_t line, Visitor visitor) const {
    return line + ((std::uint64_t{scale_to(scramble(visitor.ordinal), aliases_)} + 1) << 34);
  }
  [[nodiscard]] bool widely_used(std::uint64_t line, Visitor visitor);

  [[nodiscard]] std::vector<Census> census() const;
  // Forgets every line, and takes for each array of census() the lines that the whole grid is thought to touch.
  void restart(const std::vector<double>& footprints);

 private:
  static constexpr std::uint64_t page_lines = 512;
  static constexpr std::uint32_t group_blocks = 32, groups = 1024, ready_shift = 13;
  using Page = std::array<Use, page_lines>;

  struct Array {
    std::uint64_t first = 0, lines = 0, budget = 0, folded = 0, coalesced = 0, awaited = 0;
    std::vector<std::uint32_t> kept;
    std::vector<std::unique_ptr<Page>> pages;
  };

  Array* array_of(std::uint64_t line) {
    for (Array& array : arrays_)
      if (line - array.first < array.lines) return &array;
    return nullptr;
  }
  bool add_page(std::unique_ptr<Page>& page);
  static void place(Array& array, std::uint64_t offset, Use& use, unsigned sectors, Tick due);
  [[nodiscard]] std::uint64_t budget_for(double footprint) const;

  std::vector<Array> arrays_;
  double machines_;
  std::uint32_t aliases_, wide_groups_;
  std::size_t pages_ = 0;
};

}  // namespace warpcast
