// What the timing thread reads: a warp's trace after coalescing, as 64-bit words.
//
// A segment is the address of its first Stage. Each memory stage then has a Request and its lines, and more of those
// while `continued` is set. A barrier stage has one word: its number, and above that its thread count.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <memory_resource>
#include <vector>

#include "sim/rules/route.hpp"
#include "traces/record/trace.hpp"

namespace warpcast {

using Word = std::uint64_t;

// In place of a segment.
inline constexpr Word chunk_ends = 0, warp_ends = 1;
inline constexpr Word barrier_not_taken = ~Word{0};

struct Request {
  enum Kind : std::uint8_t { none, shared, shared_atomic, constant, load, store, atomic, float_atomic };

  Word kind : 3;
  Word continued : 1, signals : 1;
  Word waits : 1;  // two words follow: the writer's block and its site; its warp and the signal
  Word cache : 2, keep : 2, texture_unit : 1, l2 : 1, local : 1;
  Word lines : 14, data_passes : 11;
  Word tag_passes : 6;  // for a shared atomic, the turns of its compare-and-swap loop
  Word array : 1, site : 19;
};
static_assert(sizeof(Request) == sizeof(Word));

inline constexpr std::uint32_t most_sites = 1U << 19;

// A line word: the line's number, a flag, and four sector bits. After a flagged one comes the mask of words written.
inline constexpr unsigned line_shift = 5;
inline constexpr Word partly_written = 16;
[[nodiscard]] constexpr std::uint64_t line_of(Word word) { return word >> line_shift; }
[[nodiscard]] constexpr unsigned sectors_of(Word word) { return word & 15; }

// One pull from a BlockStream.
struct Chunk {
  enum class Sequel : std::uint8_t { waiting, queued, running, ready };

  explicit Chunk(std::pmr::memory_resource* memory) : words(memory) {}

  std::pmr::vector<Word> words;
  std::vector<std::uint32_t> starts;  // of each warp in `words`
  std::uint32_t slot_count = 0, site_count = 0;
  std::uint64_t block = 0;
  std::exception_ptr failure;

  std::unique_ptr<BlockStream> rest;
  std::atomic<Sequel> sequel = Sequel::waiting;
  Chunk* next = nullptr;

  std::uint32_t unfinished = 0;  // warps that go on in the next chunk

  // The timing thread's: how many warps have yet to leave the chunk, and whether any has entered.
  std::uint32_t readers = 0;
  bool entered = false;
};

}  // namespace warpcast
