// Compiles one plain loop for each instruction set, to be chosen at run time.
#pragma once

#include "traces/exec/ops/micro_op.hpp"

#define WARPCAST_INLINE [[gnu::always_inline]] inline

namespace warpcast::exec {

enum class Isa : std::uint8_t { portable, avx2, avx512 };

[[nodiscard]] Isa best_isa();

inline constexpr Lanes<Word> lane_bits = [] {
  Lanes<Word> bits{};
  for (unsigned n = 0; n < warp_size; ++n) bits[n] = Word{1} << n;
  return bits;
}();

// All ones in the lanes of the mask. Selecting by arithmetic is what every compiler turns into vector code.
template <class T>
WARPCAST_INLINE T lane_fill(LaneMask mask, unsigned lane) {
  return (T{mask} & T{lane_bits[lane]}) != 0 ? ~T{0} : T{0};
}

template <class Loop>
struct Compiled {
  static void portable(void* out, const void* a, const void* b, const void* c) { Loop::run(out, a, b, c); }
#if defined(__x86_64__)
  [[gnu::target("avx2,fma")]] static void avx2(void* out, const void* a, const void* b, const void* c) {
    Loop::run(out, a, b, c);
  }
  [[gnu::target("avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")]] static void avx512(void* out, const void* a,
                                                                                    const void* b, const void* c) {
    Loop::run(out, a, b, c);
  }
#endif
};

template <class Loop>
[[nodiscard]] LaneLoop compiled_for([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx512) return Compiled<Loop>::avx512;
  if (isa == Isa::avx2) return Compiled<Loop>::avx2;
#endif
  return Compiled<Loop>::portable;
}

}  // namespace warpcast::exec
