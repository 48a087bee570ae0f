// A warp's registers, and the decoded operations that work on them.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "traces/exec/ops/numbers.hpp"
#include "traces/record/trace.hpp"

namespace warpcast::exec {

inline constexpr std::uint32_t none = 0xFFFFFFFF;
inline constexpr unsigned widest_access = 32;  // bytes a lane

template <class T>
using Lanes = std::array<T, warp_size>;

// Visits the lanes of a mask from the lowest.
template <class Visit>
void for_lanes(LaneMask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

// Lane n holds base + stride * (step n of the pattern), wrapping at the register's width. See Patterns.
struct Line {
  Wide base = 0, stride = 0;
  Word pattern = 0, span = warp_size - 1;
};

// One register of a warp. Its 32 lanes follow it in memory; a predicate has none, and keeps its mask in `line.base`.
// The bits of a lane beyond the type that an instruction wrote mean nothing.
struct alignas(64) Value {
  static constexpr Word line_only = 0, both = 1, lanes_only = 2;

  Line line;
  Word form = line_only;

  [[nodiscard]] bool uniform() const { return (form & lanes_only) == 0 && line.stride == 0; }
  template <class T = void>
  [[nodiscard]] T* lanes() {
    return reinterpret_cast<T*>(this + 1);
  }
};

// Where a value is kept. The first three hold what is computed once: their numbers are the bits of what it varies with.
enum Bank : std::uint8_t { launch_bank, thread_bank, block_bank, warp_bank, scratch_bank, bank_count };
enum class Width : std::uint8_t { word, wide, predicate };

[[nodiscard]] constexpr Width width_of(Type type) {
  return type == Type::pred ? Width::predicate : bits_of(type) == 64 ? Width::wide : Width::word;
}

[[nodiscard]] constexpr Word bytes_for(Width width) {
  return sizeof(Value) + (width == Width::predicate ? 0
                          : width == Width::wide    ? sizeof(Lanes<Wide>)
                                                    : sizeof(Lanes<Word>));
}

// A Value's offset in its bank, with the bank and the width in the bits that alignment leaves free.
class Slot {
 public:
  Slot() = default;
  Slot(Bank bank, Width width, Word offset) : bits_(offset | static_cast<Word>(width) << 3 | bank) {}
  // Takes a result that nothing reads.
  static Slot sink(Width width) { return {scratch_bank, width, sink_bit}; }

  [[nodiscard]] Word bank() const { return bits_ & 7; }
  [[nodiscard]] Width width() const { return static_cast<Width>(bits_ >> 3 & 3); }
  [[nodiscard]] bool wide() const { return (bits_ & 8) != 0; }
  [[nodiscard]] bool is_sink() const { return (bits_ & sink_bit) != 0; }
  [[nodiscard]] Word offset() const { return bits_ & ~Word{63}; }
  bool operator==(const Slot&) const = default;

 private:
  static constexpr Word sink_bit = 32;
  Word bits_ = sink_bit | scratch_bank;
};

// A state space at run time. All but global memory appear in the generic space as a window above any buffer.
enum class Area : std::uint8_t { global, shared, local, constant, parameter, generic };

[[nodiscard]] constexpr Address window_of(Area area) {
  return area == Area::generic ? 0 : static_cast<Address>(area) << 56;
}
[[nodiscard]] constexpr Area area_of(Address generic) {
  const auto area = static_cast<Area>(generic >> 56);
  return area < Area::generic && generic >> 32 == window_of(area) >> 32 ? area : Area::global;
}

// A shared address has the rank of its block in the cluster above the offset.
inline constexpr unsigned rank_shift = 24;
inline constexpr Word rank_offset_mask = (Word{1} << rank_shift) - 1;

struct Context;
struct MicroOp;
class Allocation;

using Handler = void (*)(const MicroOp&, Context&);
// A loop over all 32 lanes, compiled for each instruction set.
using LaneLoop = void (*)(void* out, const void* a, const void* b, const void* c);
// One lane of an operation too rare to deserve such a loop.
using Inputs = std::array<Wide, 4>;
using LaneFunction = Wide (*)(const Inputs&, const Mode&);

struct MicroOp {
  Handler run = nullptr;
  Slot out;
  std::array<Slot, 3> in;
  LaneLoop loop = nullptr;
  Wide immediate = 0;

  // Memory accesses.
  mutable Allocation* likely = nullptr;  // the buffer that it touched last; only a hint, shared between threads
  SiteId site = none;
  LaneMask lanes = all_lanes;  // those that give an address
  std::uint8_t bytes = 0, checked_bytes = 0, flags = 0;
  Area area = Area::global;
  bool traced = false, writes = false, moves_data = false;
  bool only_traces = false;  // for all 32 lanes, and moves no data
  bool in_cluster = false;   // of a shared access: it heeds the rank in its address, as a generic one does

  bool tests_loop = false;  // a comparison that may end the loop whose number is `site`
  bool guarded = false;
  std::uint8_t outputs = 0, inputs = 0;
  Slot guard;
  LaneMask guard_flip = 0;
  std::uint32_t statement = 0;
  Mode mode;
  LaneFunction function = nullptr;
  const Slot* slots = nullptr;  // every output, then every input

  [[nodiscard]] Slot output(unsigned n) const { return slots[n]; }
  [[nodiscard]] Slot input(unsigned n) const { return slots[outputs + n]; }
};

}  // namespace warpcast::exec
