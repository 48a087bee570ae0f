// What each level of the memory system knows of the one behind it: Link, then Network, LastLevel and Backing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sim/core/site_use.hpp"
#include "sim/core/time.hpp"
#include "sim/core/units.hpp"

namespace warpcast {

struct Reply {
  Tick done;   // when the SM has the data or the acknowledgement
  Tick queue;  // the part of that spent waiting, which holds up later stores
};

// The counts of a site's use of an array that depend on timing.
struct Account {
  SiteUse use;
  Bytes missed, l2;                       // in the first level; between there and L2
  Bytes crossed, fetched;                 // read from the other side of L2; from DRAM
  Bytes dirtied, partly;                  // in L2, and so to be written back; of those, what was written only in part
  std::uint64_t lines = 0, recalled = 0;  // to tell which hints to the host pay

  // Of a sampled launch: the requests that came to the sieve and that passed it, and how long the latest took.
  std::uint64_t offered = 0, passed = 0;
  std::optional<Reply> latest;
  const Brought* brought = nullptr;
};

// Who asks, and when. `now` is the simulation's clock, which `at` may be a little ahead of.
struct Caller {
  Tick now, at;
  std::uint32_t sm = 0;
  bool past_l2 = false;  // the GPU's L2, if any, does not take this kind of access
  Account* account = nullptr;
  // In a gang, where each of the other blocks makes the same request.
  std::span<const Shift> followers;

  [[nodiscard]] unsigned blocks() const { return 1 + static_cast<unsigned>(followers.size()); }
};

struct Read {
  LineId line{};
  Sectors sectors;
  bool merged = false;  // with an earlier read of the line's other sectors
};

struct Write {
  LineId line{};
  std::uint32_t words = 0;  // a bit for each 4 bytes
  Sectors sectors, sent;    // those that are not sent travel with an earlier write
  bool merged = false;      // with an earlier write
  bool completes = false;   // that write, which so leaves with whole sectors after all
};

// What decides an atomic's time in its slice's unit.
struct AtomicWork {
  bool floating = false;
  bool partial = false;     // it leaves some of its sectors' words alone
  bool repeats = false;     // it follows another of its SM's to one of its sectors
  std::uint8_t halves = 0;  // of doubles, which are added 16 bytes at a time: how many such pieces it touches
};

struct Update {
  LineId line{};
  Sectors sectors;
  AtomicWork work;
};

// When a read's data arrives. Queues drain side by side, and so do they while a request is in the first stage's.
[[nodiscard]] inline Tick arrival_of(const Reply& reply, const Caller& caller, Tick held) {
  return reply.done + std::max(no_time, held - reply.queue - (caller.at - caller.now));
}

inline constexpr unsigned unmerged = 1U << 16;

// An SM's way out, as its caches see it.
class Link {
 public:
  virtual ~Link() = default;
  // Returns when the data arrives.
  virtual Tick fetch(const Caller& caller, LineId line, Sectors sectors) = 0;
  // It may join an earlier store to its line that has not left yet. The SM stores `spacing` lines from one request of
  // this warp to its next; or that is `unmerged`.
  virtual Reply store(const Caller& caller, LineId line, Sectors sectors, std::uint32_t words, unsigned spacing) = 0;
  virtual Reply update(const Caller& caller, const Update& update) = 0;
  // When all that the SM has written so far has left it.
  [[nodiscard]] virtual Tick drained_at(std::uint32_t sm) const = 0;
};

// What lies between the SMs and L2.
class Network {
 public:
  virtual ~Network() = default;
  // The reply leaves out `held`, the wait at the SM's own ports, which others that join the read also feel.
  virtual Reply read(const Caller& caller, Read read, Tick held) = 0;
  virtual Reply write(const Caller& caller, const Write& write) = 0;
  virtual Reply update(const Caller& caller, const Update& update) = 0;
};

// `side` is the partition that the SM is wired to.
class LastLevel {
 public:
  virtual ~LastLevel() = default;
  virtual Reply read(const Caller& caller, std::uint32_t side, Read read) = 0;
  virtual Reply write(const Caller& caller, std::uint32_t side, const Write& write) = 0;
  virtual Reply update(const Caller& caller, std::uint32_t side, const Update& update) = 0;
};

// What lies behind L2.
class Backing {
 public:
  struct Delay {
    Tick queue;    // behind the channel's other work
    Tick service;  // then in its banks
  };

  virtual ~Backing() = default;
  virtual Delay read(Tick now, LineId line, Bytes bytes) = 0;
  // A write-back, after a read of the `filled` bytes. Its service is the time beyond that of a steady stream.
  virtual Delay write(Tick now, LineId line, Bytes bytes, Bytes filled, unsigned row_turn) = 0;
  // How many lines of this one's row were written just before it. They will be written back together.
  virtual unsigned note_written(Tick now, LineId line) = 0;
};

}  // namespace warpcast
