// The one record that joins every front end to the simulator: a Program, and a stream for each warp.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "traces/record/image.hpp"
#include "traces/record/program.hpp"

namespace warpcast {

inline constexpr unsigned warp_size = 32;
using LaneMask = std::uint32_t;
inline constexpr LaneMask all_lanes = 0xFFFFFFFF;

// Global addresses are virtual and below 2^48. Shared and constant ones are offsets in their space, local ones
// offsets in the thread's own frame.
using Address = std::uint64_t;
using LaneAddresses = std::array<Address, warp_size>;

struct Dim3 {
  std::uint32_t x = 1, y = 1, z = 1;

  [[nodiscard]] std::uint64_t count() const { return std::uint64_t{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

// What one memory or barrier instruction did. With no active lane (predicated off) the other fields mean nothing.
// A barrier keeps its number in `base` and its thread count in `stride` (0: the whole block).
//
// A bulk copy is a chain of continued Accesses with a `run`: its rows in global memory, a lane for each, and then one
// lane for its place in shared memory, whose `stride` is the span of its swizzle. A prefetch has only the rows, and a
// copy between two blocks only the place that it writes.
struct Access {
  enum class Form : std::uint8_t {
    strided,  // lane n: base + n * stride
    offsets,  // lane n: base + words[first_word + n], the word read as signed
    listed,   // lane n: words[first_word + n] | words[first_word + 32 + n] << 32
    texels,   // image number `base`; x, then y, then z or layer: 32 signed words for each of the image's dimensions
  };
  enum Flag : std::uint8_t {
    continued = 1,  // the next Access belongs to the same instruction: cp.async, or generic lanes in two spaces
    signals = 2,    // a write that some warp may wait for; a warp's signals are numbered from 0
    waits = 4,      // the last turn of a spin-wait; takes the next entry of WarpTrace::waits. A wait for several warps,
                    // as at an mbarrier, is led by a continued Access with no lanes for each
    gathers = 8,    // tld4: reads the 2 by 2 footprint even of an unfiltered image
  };

  Address base = 0;
  std::int32_t stride = 0;
  LaneMask active = 0;
  SiteId site = 0;
  std::uint32_t first_word = 0;
  Form form = Form::strided;
  std::uint8_t flags = 0;
  std::uint16_t ranks = 0;  // a bit for each block of the cluster whose shared memory it reaches; 0 for its own alone
  std::uint32_t run = 0;    // of a bulk copy: the bytes from each lane's address on, in place of Instruction::width
};

// A spin-wait is one event: it ends when that warp has made that signal.
struct Wait {
  std::uint64_t block = 0;
  std::uint32_t warp = 0, signal = 0;
  SiteId writer = 0;
};

// A stretch of one warp's life: whole segments, and the accesses of their instructions in the same order.
struct WarpTrace {
  std::vector<SegmentId> segments;
  std::vector<Access> accesses;
  std::vector<std::uint32_t> words;
  std::vector<Wait> waits;
  bool finished = false;  // the warp has nothing after this

  void clear() {
    segments.clear();
    accesses.clear();
    words.clear();
    waits.clear();
    finished = false;
  }
};

// The addresses of all lanes, for any form but `texels`. Those of idle lanes mean nothing.
inline void expand(const Access& access, const std::uint32_t* words, LaneAddresses& lanes) {
  if (access.form == Access::Form::strided) {
    for (unsigned n = 0; n < warp_size; ++n)
      lanes[n] = access.base + static_cast<Address>(std::int64_t{access.stride} * n);
    return;
  }
  const std::uint32_t* own = words + access.first_word;
  if (access.form == Access::Form::offsets) {
    for (unsigned n = 0; n < warp_size; ++n)
      lanes[n] = access.base + static_cast<Address>(static_cast<std::int32_t>(own[n]));
  } else {
    for (unsigned n = 0; n < warp_size; ++n) lanes[n] = own[n] | Address{own[warp_size + n]} << 32;
  }
}

// A named array, for reports.
struct Region {
  std::string name;
  Space space = Space::global;
  Address base = 0;
  std::uint64_t bytes = 0;
};

struct LaunchInfo {
  std::string kernel;
  Dim3 grid, block;
  std::uint32_t registers = 32;
  bool registers_estimated = false;  // ptxas or the trace did not say
  std::uint32_t static_shared_bytes = 0, dynamic_shared_bytes = 0;
  std::uint32_t local_bytes = 0;  // a thread's frame
  std::uint32_t barriers = 0;     // the highest barrier number in use, plus one
  std::optional<std::uint32_t> carveout_percent;
  bool cooperative = false;
  std::vector<Image> images;
  std::vector<Region> regions;
  Dim3 cluster;  // in blocks; it divides the grid

  [[nodiscard]] std::uint32_t warps_per_block() const {
    return static_cast<std::uint32_t>((block.count() + warp_size - 1) / warp_size);
  }
  [[nodiscard]] std::uint32_t cluster_size() const { return static_cast<std::uint32_t>(cluster.count()); }

  // Blocks are numbered cluster after cluster, and by their rank within one. Both count x first.
  [[nodiscard]] std::array<std::uint32_t, 3> block_index(std::uint64_t number) const {
    const std::uint64_t rank = number % cluster.count(), whole = number / cluster.count();
    const std::uint64_t across = grid.x / cluster.x, down = grid.y / cluster.y;
    return {static_cast<std::uint32_t>(whole % across * cluster.x + rank % cluster.x),
            static_cast<std::uint32_t>(whole / across % down * cluster.y + rank / cluster.x % cluster.y),
            static_cast<std::uint32_t>(whole / across / down * cluster.z + rank / cluster.x / cluster.y)};
  }
  [[nodiscard]] std::uint64_t block_number(std::uint64_t x, std::uint64_t y, std::uint64_t z) const {
    const std::uint64_t whole =
        (z / cluster.z * (grid.y / cluster.y) + y / cluster.y) * (grid.x / cluster.x) + x / cluster.x;
    return whole * cluster.count() + (z % cluster.z * cluster.y + y % cluster.y) * cluster.x + x % cluster.x;
  }
};

inline constexpr std::uint32_t most_cluster_blocks = 16;

// One block's warps, pulled in chunks so that a long kernel is never held whole.
class BlockStream {
 public:
  virtual ~BlockStream() = default;
  // Clears `warps`, which has one entry a warp, and fills it with what comes next: at most about `chunk_events`
  // segments and accesses a warp, fewer for a warp that waits. Returns false once every warp has finished.
  virtual bool next(std::vector<WarpTrace>& warps) = 0;
};

inline constexpr std::size_t chunk_events = 128;

// One launch. What a block yields never depends on when, or in what order, open blocks are pulled.
class KernelTrace {
 public:
  virtual ~KernelTrace() = default;
  [[nodiscard]] virtual const LaunchInfo& info() const = 0;
  // Holds every segment and site that the chunks pulled so far name.
  [[nodiscard]] virtual std::shared_ptr<const Program> program() const = 0;
  // Whether the program is complete, and open() and different blocks' next() may run on different threads at once.
  [[nodiscard]] virtual bool concurrent() const = 0;
  // Whether leaving blocks out saves their cost. A recorded trace says no, and is replayed whole.
  [[nodiscard]] virtual bool worth_sampling() const { return concurrent(); }
  // See LaunchInfo::block_index(). Unless concurrent(), they are opened in rising order. Sampling leaves gaps: the
  // source still does whatever later blocks or launches need of those. A block that the source lacks finishes at once.
  [[nodiscard]] virtual std::unique_ptr<BlockStream> open(std::uint64_t block) = 0;
  // Call once, after the last stream is destroyed. Returns what was assumed or approximated, for the report.
  virtual std::vector<std::string> finish() = 0;
};

// A copy between launches. With no source it is an upload from the host, which takes no GPU time.
struct Transfer {
  std::optional<Address> from;
  Address to = 0;
  std::uint64_t bytes = 0;
};

using Step = std::variant<std::unique_ptr<KernelTrace>, Transfer>;

// One case: launches and copies that share memory. Only the latest step may be in use.
class Workload {
 public:
  virtual ~Workload() = default;
  [[nodiscard]] virtual std::string name() const = 0;
  // Names the GPU's compute capability, such as "9.0", before the first step. Source code is compiled for it.
  virtual void target(const std::string& /*compute_capability*/) {}
  [[nodiscard]] virtual std::optional<Step> next() = 0;
  // Back to the first step, with memory as it was then.
  virtual void rewind() = 0;
  // A recorded program's launches are results of their own; a case's add up to one.
  [[nodiscard]] virtual bool reports_each_launch() const { return false; }
};

}  // namespace warpcast
