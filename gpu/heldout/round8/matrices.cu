// Matrix products and solves.
#include <cuda_fp16.h>
#include <mma.h>

#include "../common.cuh"
#include "../tensor.cuh"

namespace wmma = nvcuda::wmma;

__device__ inline unsigned to_tf32(float x) {
  unsigned bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
  return bits;
}

__device__ inline void mma_tf32(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

extern "C" {
// The lower 64x64 tiles of C = A A' in tf32, double-buffered; each of 4 warps has 32x32.
__global__ void __launch_bounds__(128) mma_tf32_gram(float2* c, const float* a, int n, int depth) {
  if (blockIdx.x > blockIdx.y) return;
  __shared__ __align__(16) float left[2][64][36], right[2][64][36];
  const int top = blockIdx.y * 64, first = blockIdx.x * 64, group = lane_id() / 4, member = lane_id() % 4;
  const int row = warp_in_block() / 2 * 32, column = warp_in_block() % 2 * 32;
  const auto fetch = [&](int step) {
    const int y = threadIdx.x / 8, x = threadIdx.x % 8 * 4;
    for (int i = 0; i < 64; i += 16) {
      copy_16_async(&left[step % 2][y + i][x], a + (top + y + i) * depth + step * 32 + x);
      copy_16_async(&right[step % 2][y + i][x], a + (first + y + i) * depth + step * 32 + x);
    }
    commit_copies();
  };
  float sums[2][4][4] = {};
  fetch(0);
  for (int step = 0; step < depth / 32; ++step) {
    wait_for_copies<0>();
    __syncthreads();
    if (step + 1 < depth / 32) fetch(step + 1);
#pragma unroll
    for (int k = 0; k < 32; k += 8) {
      unsigned from_a[2][4];
      for (int i = 0; i < 2; ++i)
        for (int r = 0; r < 4; ++r)
          from_a[i][r] = to_tf32(left[step % 2][row + 16 * i + r % 2 * 8 + group][k + r / 2 * 4 + member]);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const float* b = &right[step % 2][column + 8 * j + group][k + member];
        const unsigned b0 = to_tf32(b[0]), b1 = to_tf32(b[4]);
        for (int i = 0; i < 2; ++i) mma_tf32(sums[i][j], from_a[i], b0, b1);
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
#pragma unroll
    for (int j = 0; j < 4; ++j)
      c[((top + row + 8 * i + group) * n + first + column + 8 * j) / 2 + member] =
          make_float2(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
}

// Layers of 64 with ReLU for 128 samples, which stay in shared memory. Each of 4 warps has 16 neurons.
__global__ void __launch_bounds__(128) wmma_fused_mlp(uint4* out, const uint4* in, const __half* weights, int layers) {
  __shared__ __align__(32) __half samples[128][72];
  const int neuron = warp_in_block() * 16;
  for (int i = threadIdx.x; i < 1024; i += 128) *(uint4*)&samples[i / 8][i % 8 * 8] = in[blockIdx.x * 1024 + i];
  for (int layer = 0; layer < layers; ++layer) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> inputs;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> mine[4];
    wmma::fragment<wmma::accumulator, 16, 16, 16, __half> sums[8];
#pragma unroll
    for (int k = 0; k < 4; ++k) wmma::load_matrix_sync(mine[k], weights + (layer * 64 + neuron) * 64 + 16 * k, 64);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      wmma::fill_fragment(sums[i], __half(0.0f));
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        wmma::load_matrix_sync(inputs, &samples[16 * i][16 * k], 72);
        wmma::mma_sync(sums[i], inputs, mine[k], sums[i]);
      }
      for (int e = 0; e < sums[i].num_elements; ++e) sums[i].x[e] = __hmax(sums[i].x[e], __half(0.0f));
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 8; ++i) wmma::store_matrix_sync(&samples[16 * i][neuron], sums[i], 72, wmma::mem_row_major);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += 128) out[blockIdx.x * 1024 + i] = *(const uint4*)&samples[i / 8][i % 8 * 8];
}

// C = A B' for signs packed 32 to a word, in 64x64 tiles; each of 16x16 threads keeps 4x4 counts.
__global__ void binary_gemm(int* c, const unsigned* a, const unsigned* b, int n, int words) {
  __shared__ unsigned left[64][17], right[64][17];
  const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 64, first = blockIdx.x * 64;
  int differing[4][4] = {};
  for (int base = 0; base < words; base += 16) {
    for (int i = 0; i < 64; i += 16) {
      left[y + i][x] = a[(top + y + i) * words + base + x];
      right[y + i][x] = b[(first + y + i) * words + base + x];
    }
    __syncthreads();
    for (int k = 0; k < 16; ++k)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) differing[i][j] += __popc(left[y + 16 * i][k] ^ right[x + 16 * j][k]);
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j) c[(top + y + 16 * i) * n + first + x + 16 * j] = 32 * words - 2 * differing[i][j];
}

// Forward substitution for a batch of 32x32 systems stored by columns: a warp per system, a lane per row.
__global__ void triangular_solve(double* x, const double* __restrict__ matrices, const double* __restrict__ b) {
  const double* row = matrices + warp_in_grid() * 1024 + lane_id();
  const double inverse = 1 / row[lane_id() * 32];
  double rest = b[thread_id()];
  for (int k = 0; k < 31; ++k) {
    const double known = __shfl_sync(all_lanes, rest * inverse, k);
    if (lane_id() > k) rest -= row[k * 32] * known;
  }
  x[thread_id()] = rest * inverse;
}
}
