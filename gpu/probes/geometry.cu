// Walks whose cost has a step at the size of a cache, of a sector or of the banks. Buffers hold zeros, and each
// address depends on the last load, so only one is in flight.
constexpr int kUnrolled = 16;
constexpr int kSharedWords = 4096;

__device__ inline unsigned cached(const unsigned* p) {
  unsigned v;
  asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(v) : "l"(p));
  return v;
}

template <class Load>
__device__ void flood_banks(unsigned* out, int rounds, Load load) {
  __shared__ __align__(16) unsigned words[kSharedWords];
  for (int i = threadIdx.x; i < kSharedWords; i += blockDim.x) words[i] = 0;
  __syncthreads();
  unsigned sum = 0;
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < kUnrolled; ++i) sum ^= load(words + i * 128);
  }
  out[threadIdx.x] = sum;
}

extern "C" {
// One warp reads a KiB a step, first through L1 and then through a texture.
__global__ void cache_walk(unsigned* out, const unsigned* zeros, cudaTextureObject_t texture, int global_kib,
                           int texture_kib, int rounds) {
  unsigned at = threadIdx.x * 8;
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll 1
    for (int k = 0; k < global_kib; ++k) at += cached(zeros + at + k * 256);
#pragma unroll 1
    for (int k = 0; k < texture_kib; ++k) at += tex1Dfetch<unsigned>(texture, at + k * 256);
  }
  out[threadIdx.x] = at;
}

// Loads that ask for no cache in particular.
__global__ void plain_steps(unsigned* out, const unsigned* zeros, unsigned stride, int steps) {
  unsigned at = 0;
#pragma unroll 1
  for (int s = 0; s < steps; ++s) at += stride + zeros[at];
  *out = at;
}

__global__ void cached_steps(unsigned* out, const unsigned* zeros, unsigned stride, int steps) {
  unsigned at = 0;
#pragma unroll 1
  for (int s = 0; s < steps; ++s) at += stride + cached(zeros + at);
  *out = at;
}

__global__ void texture_steps(unsigned* out, cudaTextureObject_t zeros, unsigned dx, unsigned dy, int steps) {
  unsigned x = 0, y = 0;
#pragma unroll 1
  for (int s = 0; s < steps; ++s, y += dy) x += dx + tex2D<unsigned>(zeros, x, y);
  *out = x;
}

// Atomics bring each line into its home partition alone, so half the loads that follow cross to the other one.
// The blocks before the last only decide which SM runs it.
__global__ void home_chase(unsigned* zeros, unsigned stride, int lines, int steps) {
  if (blockIdx.x + 1 != gridDim.x) return;
  unsigned at = 0;
#pragma unroll 1
  for (int line = threadIdx.x; line < lines; line += blockDim.x) at |= atomicOr(zeros + line * stride, at);
  if (__syncthreads_or(at) || threadIdx.x != 0) return;
#pragma unroll 1
  for (int s = 0; s < steps; ++s) at += stride + __ldcg(zeros + at);
  zeros[1] = at >> 31;
}

__global__ void bank_rate(unsigned* out, int stride, int rounds) {
  flood_banks(out, rounds, [=](const volatile unsigned* row) { return row[threadIdx.x % 32 * stride]; });
}

// With a shift of 1, lanes read the same 16 bytes in pairs.
__global__ void wide_bank_rate(unsigned* out, int shift, int rounds) {
  flood_banks(out, rounds, [=](const unsigned* row) {
    uint4 v;
    asm volatile("ld.volatile.shared.v4.u32 {%0,%1,%2,%3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row + (threadIdx.x % 32 >> shift) * 4))));
    return v.x ^ v.y ^ v.z ^ v.w;
  });
}
}
