// What holds up a warp scheduler: its registers, pipes that share hardware, and the queues to memory.
constexpr int kUnrolled = 16;

struct Values {
  float real[16], factor;
  unsigned whole[8], multiplier;
  unsigned long long wide[4];
};

// Eight chains of each kind, so that no step waits for another.
template <class Step>
__device__ void mix(unsigned* out, int rounds, Step step) {
  const unsigned seed = out[threadIdx.x];
  Values v;
  v.factor = __uint_as_float(v.multiplier = out[threadIdx.x + 1]);
  for (int i = 0; i < 16; ++i) v.real[i] = __uint_as_float(v.wide[i % 4] = v.whole[i % 8] = seed * (i + 3));
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < 2 * kUnrolled; ++i) step(v, i % 8);
  }
  unsigned sum = 0;
  for (int i = 0; i < 16; ++i) sum ^= __float_as_uint(v.real[i]);
  for (int i = 0; i < 8; ++i) sum ^= v.whole[i] + (v.wide[i % 4] >> 8 * i);
  out[threadIdx.x] = sum;
}

__device__ inline void scale(float& x, float factor) { x = fmaf(x, factor, x); }

__device__ inline volatile unsigned* own_word(int stride) {
  __shared__ unsigned words[2048];
  return words + threadIdx.x % 32 * stride;
}

extern "C" {
// No assignment of registers to banks keeps all of these sources apart.
__global__ void three_sources(unsigned* out, int rounds) {
  mix(out, rounds, [](Values& v, int i) { v.real[i] = fmaf(v.real[i + 8], v.real[(i + 3) % 8 + 8], v.real[i]); });
}

__global__ void multiply_beside_fma(unsigned* out, int rounds) {
  mix(out, rounds, [](Values& v, int i) {
    scale(v.real[i], v.factor);
    v.whole[i] += v.whole[i] * v.multiplier;
    scale(v.real[i + 8], v.factor);
  });
}

__global__ void high_multiply(unsigned* out, int rounds) {
  mix(out, rounds, [](Values& v, int i) { v.whole[i] = __umulhi(v.whole[i], v.multiplier); });
}

__global__ void wide_beside_others(unsigned* out, int rounds) {
  mix(out, rounds, [](Values& v, int i) {
    unsigned long long& wide = v.wide[i % 4];
    wide = static_cast<unsigned long long>(static_cast<unsigned>(wide)) * static_cast<unsigned>(wide >> 32);
    v.whole[i] = __funnelshift_l(v.whole[i], v.multiplier, 7);
    scale(v.real[i], v.factor);
    scale(v.real[i + 8], v.factor);
  });
}

// The register may change at any time, so each turn reads it again.
__global__ void special_register_chain(unsigned* out, int rounds) {
  unsigned sum = threadIdx.x;
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
    unsigned sm;
    asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
    sum ^= sm;
  }
  out[threadIdx.x] = sum;
}

// The same in every lane, so it runs on the scalar path.
__global__ void uniform_chain(unsigned* out, unsigned x, int rounds) {
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < kUnrolled; ++i) x = x * x + r;
  }
  out[threadIdx.x + x % 2] = 0;
}

// Every fourth warp stores, and those share a scheduler.
__global__ void one_scheduler_stores(int rounds) {
  if (threadIdx.x / 32 % 4 != 0) return;
  volatile unsigned* word = own_word(1);
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < kUnrolled; ++i) word[i * 32] = r;
  }
}

// Slow stores, and then arithmetic, which overlaps as many of them as can wait in the queue.
__global__ void stores_then_chain(float* out, int turns, int rounds) {
  volatile unsigned* word = own_word(32);
  float x = out[threadIdx.x];
  const unsigned stored = __float_as_uint(x);
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < 2 * kUnrolled; ++i) word[i * 32] = stored;
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
#pragma unroll
      for (int i = 0; i < kUnrolled; ++i) x = fmaf(x, x, 1.0f);
    }
  }
  out[threadIdx.x] = x;
}

// Lanes could part at the inner loop and meet again after it, but none does.
__global__ void inner_loop(unsigned* out, unsigned lanes, int rounds) {
  unsigned x = out[threadIdx.x];
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < lanes; i += 1024) x = x * x + i;
  }
  out[threadIdx.x] = x;
}
}
