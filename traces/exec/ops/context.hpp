// What a micro-op sees: the running warp's registers, its lanes, its block and its launch.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "traces/exec/ops/micro_op.hpp"
#include "traces/exec/ops/own_writes.hpp"
#include "traces/exec/ops/patterns.hpp"
#include "traces/exec/ops/targets.hpp"
#include "traces/kernel/outline.hpp"
#include "traces/support/limits.hpp"

namespace warpcast {
struct Texture;
}

namespace warpcast::exec {

class Audit;
struct Checks;
struct ClusterState;

// The last signal made on each word that a spin-wait may read.
struct Writer {
  Wait signal;
  std::uint64_t order = 0;
};
struct Writers {
  std::unordered_map<Address, Writer> by_word;
  std::uint64_t count = 0;
};

// The signals of those who came to an mbarrier in its current phase, and in the one before.
struct Arrivals {
  // A warp's own; one that follows its cp.async; the bytes of a bulk copy.
  enum class Kind : std::uint8_t { plain, after_copies, landing };
  struct Arrival {
    Wait signal;
    Kind kind = Kind::plain;
  };
  std::vector<Arrival> current, passed;

  void add(const Arrival& arrival, bool completes_phase);
};

struct LaunchState {
  Place place;       // of the launch
  std::string name;  // of its kernel, for messages
  const kernel::Outline* outline = nullptr;
  const LaunchInfo* info = nullptr;
  const std::vector<Texture>* textures = nullptr;
  const Checks* checks = nullptr;
  Memory* memory = nullptr;
  Audit* audit = nullptr;
  std::function<void(std::string_view)> print;  // empty unless every value is computed
  Limits limits;
  std::array<Word, 5> area_bytes{};  // by Area
  Word own_shared_bytes = 0;         // static and dynamic
  std::vector<std::byte> parameters, constants;
  Address grid_workspace = 0;
  Writers writers;
  alignas(64) std::atomic<std::uint64_t> instructions = 0;

  [[nodiscard]] Word reserved_shared_offset() const { return (own_shared_bytes + 15) / 16 * 16; }
};

struct BlockState {
  std::uint64_t number = 0;
  std::array<Word, 3> index{};
  Word rank = 0;
  ClusterState* cluster = nullptr;
  // Empty unless a live access needs them. Frames lie thread after thread.
  std::vector<std::byte> shared, local;
  std::vector<bool> shared_written, local_written;  // for an Audit
  Writers writers;
  std::unordered_map<Word, Arrivals> mbarriers;  // by offset
};

// Without clusters, each block is one of its own.
struct ClusterState {
  std::vector<BlockState> blocks;  // by rank
  bool isolated = false;           // its global writes go to `own_writes`
  OwnWrites own_writes;
  // Its barrier. A warp that has ended is not waited for.
  Word phase = 0, arrived_warps = 0, unfinished_warps = 0;
};

struct WarpState {
  Word number = 0, signals = 0;
  std::uint64_t instructions = 0;
};

// What the polls of a spin-wait's current turn saw.
struct Poll {
  bool global = false, acquired = false, own_write = false;
  std::uint32_t statement = 0;
  Word mbarrier = none;  // its offset
};

// The checked addresses of the current memory instruction, for the micro-ops that move its data.
struct Located {
  enum class Shape : std::uint8_t { strided, offsets, scattered };

  alignas(64) Lanes<std::int32_t> offsets;
  Word verdict;
  LaneMask active, changed;
  Shape shape;
  Area area;
  std::int32_t stride;
  Address base;
  Allocation* allocation;
  LaneAddresses scattered;  // generic; a shared one has the XOR of its rank and the block's own

  // Within `area`, unless the shape is scattered.
  [[nodiscard]] Address address(unsigned lane) const {
    return base + static_cast<Address>(shape == Shape::strided ? std::int64_t{stride} * lane : offsets[lane]);
  }
  [[nodiscard]] Address generic(unsigned lane) const {
    return shape == Shape::scattered ? scattered[lane] : address(lane) + window_of(area);
  }
};

// Indexed by whether the lanes are wide.
struct LaneLoops {
  std::array<LaneLoop, 2> spread, blend;
  LaneLoop offsets;  // from lane 0, of a Pattern times a 32-bit stride
  LaneLoop product;  // multiply_matrices, given the Context and the MicroOp
};

[[nodiscard]] LaneLoop tile_product(Isa isa);
[[nodiscard]] LaneLoops lane_loops(Isa isa);

struct Context {
  std::array<std::byte*, 8> banks;
  std::array<LaneMask, 8> keep{};  // by bank: the lanes whose old contents a write must leave
  LaneMask active = all_lanes;     // on this path
  LaneMask mask = all_lanes;       // those of them that the guard lets through
  LaneMask parked = 0;             // alive on other paths
  WarpTrace* trace = nullptr;
  WarpState* warp = nullptr;
  BlockState* block = nullptr;
  LaunchState* launch = nullptr;
  Patterns* patterns = nullptr;
  LaneLoops loops;
  std::array<Word, 5> area_start{};  // by Area: the address of the block's own first byte
  // Offsets that the running warp has put in its trace, for later accesses to share.
  struct Recorded {
    Wide pattern_and_stride, era;
    Word first_word;
  };
  std::array<Recorded, 16> recorded{};
  Wide era = 1;  // changes whenever those become invalid
  Poll poll;
  const MicroOp* offer = nullptr;  // of the exchange that ends the running block, if its data is live
  Located located;

  [[nodiscard]] Value& at(Slot slot) const { return *reinterpret_cast<Value*>(banks[slot.bank()] + slot.offset()); }
  [[nodiscard]] LaneMask predicate(Slot slot) const { return static_cast<LaneMask>(at(slot).line.base); }
  [[nodiscard]] LaneMask passing(const MicroOp& op) const {
    return op.guarded ? mask & (predicate(op.guard) ^ op.guard_flip) : mask;
  }

  void set_mask(LaneMask lanes) {
    mask = lanes;
    keep[scratch_bank] = active & ~lanes;
    keep[warp_bank] = parked | (active & ~lanes);
  }

  template <class T = void>
  [[nodiscard]] const T* lanes(Slot slot) const {
    Value& value = at(slot);
    if (value.form == Value::line_only) {
      loops.spread[slot.wide()](value.lanes(), &value.line, &(*patterns)[value.line.pattern], nullptr);
      value.form = Value::both;
    }
    return value.lanes<T>();
  }

  // The line must be cut to the slot's width.
  WARPCAST_INLINE void write(Slot slot, const Line& line) {
    if (keep[slot.bank()] != 0) [[unlikely]]
      return blend(slot, line.base, line.stride, line.pattern);
    // Field by field: a wider load of what narrower stores just wrote would stall.
    Value& value = at(slot);
    value.line.base = line.base;
    value.line.stride = line.stride;
    value.line.pattern = line.pattern;
    value.line.span = line.span;
    value.form = Value::line_only;
  }
  void write_predicate(Slot slot, LaneMask bits) {
    const LaneMask kept = keep[slot.bank()];
    at(slot).line.base = (predicate(slot) & kept) | (bits & ~kept);
  }
  void write_lanes(Slot slot, const void* lanes);
  // For loops that do not read the slot: where to put the lanes before calling wrote_lanes().
  [[nodiscard]] void* room_for(Slot slot, void* spare) const {
    return keep[slot.bank()] == 0 ? at(slot).lanes() : spare;
  }
  void wrote_lanes(Slot slot, const void* room) {
    if (keep[slot.bank()] != 0) return write_lanes(slot, room);
    at(slot).form = Value::lanes_only;
  }
  void blend(Slot slot, Wide base, Wide stride, Word pattern);
  [[nodiscard]] Wide lane_of(const Line& line, unsigned lane) const {
    return line.base + line.stride * (*patterns)[line.pattern].steps[lane];
  }

  // For slots of any width, at some cost.
  [[nodiscard]] Wide read(Slot slot, unsigned lane) const {
    if (slot.width() == Width::predicate) return predicate(slot) >> lane & 1;
    Value& value = at(slot);
    if ((value.form & Value::lanes_only) != 0)
      return slot.wide() ? value.lanes<Wide>()[lane] : value.lanes<Word>()[lane];
    const Wide result = value.line.stride == 0 ? value.line.base : lane_of(value.line, lane);
    return slot.wide() ? result : static_cast<Word>(result);
  }
  [[nodiscard]] Lanes<Wide> read(Slot slot) const;
  void write_any(Slot slot, const Lanes<Wide>& lanes);
  void write_uniform(Slot slot, Wide value);

  // These take an address as Located has it.
  [[nodiscard]] BlockState& holder_of(Address shared) const {
    return block->cluster->blocks[(static_cast<Word>(shared) >> rank_shift) ^ block->rank];
  }
  [[nodiscard]] bool holds(Address generic, Wide bytes) const;
  // "byte 64 of buffer 'a', which has 32 bytes".
  [[nodiscard]] std::string describe(Address generic) const;
  // Valid to the next multiple of widest_access.
  [[nodiscard]] std::byte* edit(Allocation& to, Wide offset) const {
    ClusterState& cluster = *block->cluster;
    return cluster.isolated ? cluster.own_writes.edit(*launch->memory, to, offset) : launch->memory->edit(to, offset);
  }

  [[nodiscard]] std::array<Word, 3> thread_index(unsigned lane) const;
  // Throws an InputError at the statement's source line: "thread (1,0,0) of block (2,0,0) <did>".
  [[noreturn]] void fault(std::uint32_t statement, unsigned lane, const std::string& did,
                          const std::string& remedy) const;
};

// Narrows the lanes to those that pass the op's guard, if it has one.
void set_guard(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
