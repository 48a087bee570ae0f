// L2 and DRAM. Sizes are in elements; `mask` is one less than a power of two, and wraps an index.
__device__ inline unsigned thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline unsigned folded(unsigned v) { return v; }
__device__ inline unsigned folded(uint4 v) { return v.x ^ v.y ^ v.z ^ v.w; }

// Neighbouring threads take `run` consecutive elements, and the runs lie `gap` apart.
__device__ inline unsigned spaced(unsigned i, int run_bits, unsigned gap, unsigned mask) {
  return ((i >> run_bits) * gap + (i & ((1u << run_bits) - 1))) & mask;
}

template <int InFlight, class T>
__device__ void read(unsigned* out, const T* in, int run_bits, unsigned gap, unsigned mask, int rounds) {
  const unsigned threads = gridDim.x * blockDim.x;
  unsigned sum = 0;
#pragma unroll 1
  for (unsigned r = 0, i = thread_id(); r < rounds; ++r) {
    T v[InFlight];
    for (int k = 0; k < InFlight; ++k, i += threads) v[k] = __ldcg(in + spaced(i, run_bits, gap, mask));
    for (int k = 0; k < InFlight; ++k) sum ^= folded(v[k]);
  }
  if (sum != 0) *out = sum;
}

template <class T>
__device__ void write(T* out, int run_bits, unsigned gap, unsigned mask, int rounds) {
#pragma unroll 1
  for (unsigned r = 0, i = thread_id(); r < rounds; ++r, i += gridDim.x * blockDim.x) out[spaced(i, run_bits, gap, mask)] = T{};
}

template <class T>
__device__ void copy(T* out, const T* in, int rounds) {
#pragma unroll 1
  for (unsigned r = 0, i = thread_id(); r < rounds; ++r, i += gridDim.x * blockDim.x) out[i] = __ldcg(in + i);
}

template <class T>
__device__ void add(T* out, int run_bits, unsigned gap, unsigned mask, int rounds) {
#pragma unroll 1
  for (unsigned r = 0, i = thread_id(); r < rounds; ++r, i += gridDim.x * blockDim.x)
    atomicAdd(out + spaced(i, run_bits, gap, mask), T(r));
}

extern "C" {
__global__ void read_4b(unsigned* out, const unsigned* in, int run_bits, unsigned gap, unsigned mask, int rounds) { read<1>(out, in, run_bits, gap, mask, rounds); }
__global__ void read_4b_x4(unsigned* out, const unsigned* in, int run_bits, unsigned gap, unsigned mask, int rounds) { read<4>(out, in, run_bits, gap, mask, rounds); }
__global__ void read_16b(unsigned* out, const uint4* in, int run_bits, unsigned gap, unsigned mask, int rounds) { read<1>(out, in, run_bits, gap, mask, rounds); }
__global__ void read_16b_x4(unsigned* out, const uint4* in, int run_bits, unsigned gap, unsigned mask, int rounds) { read<4>(out, in, run_bits, gap, mask, rounds); }
__global__ void write_4b(unsigned* out, int run_bits, unsigned gap, unsigned mask, int rounds) { write(out, run_bits, gap, mask, rounds); }
__global__ void write_16b(uint4* out, int run_bits, unsigned gap, unsigned mask, int rounds) { write(out, run_bits, gap, mask, rounds); }
__global__ void copy_4b(unsigned* out, const unsigned* in, int rounds) { copy(out, in, rounds); }
__global__ void copy_16b(uint4* out, const uint4* in, int rounds) { copy(out, in, rounds); }
__global__ void add_integer(unsigned* out, int run_bits, unsigned gap, unsigned mask, int rounds) { add(out, run_bits, gap, mask, rounds); }
__global__ void add_float(float* out, int run_bits, unsigned gap, unsigned mask, int rounds) { add(out, run_bits, gap, mask, rounds); }

// One load after another, by the last block alone. The blocks before it only decide which SM that is.
__global__ void far_chase(unsigned* out, const unsigned* zeros, unsigned stride, unsigned mask, int steps) {
  if (blockIdx.x + 1 != gridDim.x) return;
  unsigned at = 0;
#pragma unroll 1
  for (int s = 0; s < steps; ++s) at = (at + stride + __ldcg(zeros + at)) & mask;
  *out = at;
}

__global__ void atomic_chase(unsigned* zeros, unsigned stride, unsigned mask, int steps) {
  unsigned at = 0;
#pragma unroll 1
  for (int s = 0; s < steps; ++s) at = (at + stride + atomicOr(zeros + at, at >> 31)) & mask;
}
}
