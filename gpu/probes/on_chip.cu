// The memories inside an SM: shared, constant, L1 and texture. Buffers hold zeros, which hide addresses from the compiler.
constexpr int kUnrolled = 16;
constexpr int kSharedWords = 2048;

__constant__ unsigned table[16384];

__device__ inline unsigned cached(const unsigned* p) {
  unsigned v;
  asm volatile("ld.global.ca.u32 %0, [%1];" : "=r"(v) : "l"(p));
  return v;
}

// Each step's result feeds the next step.
template <class Step>
__device__ void chase(unsigned* out, int rounds, Step step) {
  unsigned at = out[threadIdx.x];
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < kUnrolled; ++i) at = step(at);
  }
  out[threadIdx.x] = at;
}

// Steps that do not depend on each other.
template <class Step>
__device__ void flood(unsigned* out, int rounds, Step step) {
  unsigned sum = 0;
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < kUnrolled; ++i) sum ^= step(r, i);
  }
  out[threadIdx.x] = sum;
}

__device__ inline unsigned* zeroed_shared() {
  __shared__ unsigned words[kSharedWords];
  for (int i = threadIdx.x; i < kSharedWords; i += blockDim.x) words[i] = 0;
  __syncthreads();
  return words;
}

extern "C" {
__global__ void shared_chase(unsigned* out, int rounds) {
  const volatile unsigned* words = zeroed_shared();
  chase(out, rounds, [=](unsigned at) { return words[at]; });
}

__global__ void l1_chase(unsigned* out, const unsigned* zeros, int rounds) {
  chase(out, rounds, [=](unsigned at) { return cached(zeros + at); });
}

__global__ void constant_chase(unsigned* out, unsigned stride, unsigned mask, int rounds) {
  chase(out, rounds, [=](unsigned at) { return (at + table[at] + stride) & mask; });
}

__global__ void texture_chase_1d(unsigned* out, cudaTextureObject_t zeros, int rounds) {
  chase(out, rounds, [=](unsigned at) { return tex1Dfetch<unsigned>(zeros, at); });
}

__global__ void texture_chase_2d(unsigned* out, cudaTextureObject_t zeros, int rounds) {
  chase(out, rounds, [=](unsigned at) { return __float_as_uint(tex2D<float>(zeros, __uint_as_float(at), 0.5f)); });
}

// The first warp hits in L1 while the others miss: does a hit wait behind them?
__global__ void hit_among_misses(unsigned* out, const unsigned* zeros, int rounds) {
  const unsigned stride = threadIdx.x < 32 ? 0 : 1024, own = threadIdx.x / 32 * 32;
  chase(out, threadIdx.x < 32 ? rounds : rounds / 16, [=](unsigned at) { return at + cached(zeros + own + at) + stride; });
}

__global__ void texture_hit_among_misses(unsigned* out, cudaTextureObject_t zeros, int rounds) {
  const unsigned stride = threadIdx.x < 32 ? 0 : 1024, own = threadIdx.x / 32 * 32;
  chase(out, threadIdx.x < 32 ? rounds : rounds / 8, [=](unsigned at) { return at + tex1Dfetch<unsigned>(zeros, own + at) + stride; });
}

__global__ void l1_rate(unsigned* out, const unsigned* zeros, int stride, int rounds) {
  flood(out, rounds, [=](int r, int i) { return cached(zeros + threadIdx.x % 32 * stride + (r & 1) * 32 + i * 64); });
}

__global__ void l1_rate_16b(unsigned* out, const uint4* zeros, int stride, int rounds) {
  flood(out, rounds, [=](int r, int i) {
    const uint4 v = __ldca(zeros + threadIdx.x % 32 * stride + (r & 1) * 32 + i * 64);
    return v.x ^ v.y ^ v.z ^ v.w;
  });
}

__global__ void shared_rate(unsigned* out, int stride, int rounds) {
  const volatile unsigned* words = zeroed_shared() + threadIdx.x % 32 * stride;
  flood(out, rounds, [=](int, int i) { return words[i * 32]; });
}

__global__ void shared_add_rate(unsigned* out, int stride, int rounds) {
  unsigned* words = zeroed_shared() + threadIdx.x % 32 * stride;
  flood(out, rounds, [=](int r, int i) { return atomicAdd(words + i * 32, r + threadIdx.x); });
}

__global__ void shared_float_add_rate(unsigned* out, int stride, int rounds) {
  float* words = reinterpret_cast<float*>(zeroed_shared()) + (threadIdx.x * stride) % 1024;
  flood(out, rounds, [=](int, int i) { return __float_as_uint(atomicAdd(words + i * 32, 1.0f)); });
}

__global__ void constant_rate(unsigned* out, int stride, int mask, int rounds) {
  flood(out, rounds, [=](int r, int i) { return table[((threadIdx.x % 32 * stride + r * 256) & mask) + i * 16]; });
}

__global__ void texture_rate(unsigned* out, cudaTextureObject_t zeros, int rounds) {
  flood(out, rounds, [=](int r, int i) { return __float_as_uint(tex2D<float>(zeros, threadIdx.x % 32 + 0.25f, i + (r & 1) + 0.25f)); });
}

__global__ void texture_rate_4(unsigned* out, cudaTextureObject_t zeros, int rounds) {
  flood(out, rounds, [=](int r, int i) {
    const float4 v = tex2D<float4>(zeros, threadIdx.x % 32 + 0.25f, i + (r & 1) + 0.25f);
    return __float_as_uint(v.x + v.y + v.z + v.w);
  });
}

// One warp walks `lines` lines again and again, in a fixed order.
__global__ void l1_walk(unsigned* out, const unsigned* zeros, unsigned lines, int rounds) {
  unsigned line = 0;
  chase(out, rounds, [&](unsigned at) {
    line = line + 8 == lines ? 0 : line + 8;
    return cached(zeros + at + (line + threadIdx.x / 4) * 32 + threadIdx.x % 4 * 8);
  });
}
}
