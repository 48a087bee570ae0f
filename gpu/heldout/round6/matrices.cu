// Matrix products.
#include "../common.cuh"
#include "../tensor.cuh"

__device__ inline void mma_s8(int (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

extern "C" {
// C = A B for doubles in 32x32 tiles; each of 16x16 threads keeps 2x2 sums.
__global__ void dgemm_2x2(double* c, const double* a, const double* b, int n, int depth) {
  __shared__ double left[32][17], right[16][32];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  double sums[2][2] = {};
  for (int base = 0; base < depth; base += 16) {
    for (int i = 0; i < 32; i += 16) {
      left[y + i][x] = a[(row + i) * depth + base + x];
      right[y][x + i] = b[(base + y) * n + column + i];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k)
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 2; ++j) sums[i][j] += left[y + 16 * i][k] * right[k][x + 16 * j];
    __syncthreads();
  }
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j) c[(row + 16 * i) * n + column + 16 * j] = sums[i][j];
}

// C = scale A B' for bytes in 128x64 tiles, double-buffered; each of 4 warps has 32x64.
__global__ void __launch_bounds__(128)
    mma_int8_gemm(float2* c, const signed char* a, const signed char* b, int n, int depth, float scale) {
  __shared__ __align__(16) signed char left[2][128][80], right[2][64][80];
  const int top = blockIdx.y * 128, first = blockIdx.x * 64, row = warp_in_block() * 32, lane = lane_id();
  const auto fetch = [&](int step) {
    const int y = threadIdx.x / 4, x = threadIdx.x % 4 * 16, k = step * 64 + x;
    for (int i = 0; i < 128; i += 32) copy_16_async(&left[step % 2][y + i][x], a + (top + y + i) * depth + k);
    for (int i = 0; i < 64; i += 32) copy_16_async(&right[step % 2][y + i][x], b + (first + y + i) * depth + k);
    commit_copies();
  };
  int sums[2][8][4] = {};
  fetch(0);
  for (int step = 0; step < depth / 64; ++step) {
    wait_for_copies<0>();
    __syncthreads();
    if (step + 1 < depth / 64) fetch(step + 1);
#pragma unroll
    for (int k = 0; k < 64; k += 32) {
      unsigned from_a[2][4], from_b[4];
      for (int i = 0; i < 2; ++i)
        load_fragments(from_a[i], &left[step % 2][row + 16 * i + lane % 16][k + lane / 16 * 16]);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        load_fragments(from_b, &right[step % 2][16 * j + lane % 16][k + lane / 16 * 16]);
        for (int i = 0; i < 2; ++i) {
          mma_s8(sums[i][2 * j], from_a[i], from_b[0], from_b[2]);
          mma_s8(sums[i][2 * j + 1], from_a[i], from_b[1], from_b[3]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const int* pair = &sums[i / 2][j][i % 2 * 2];
      c[((top + row + 8 * i + lane / 4) * n + first + 8 * j) / 2 + lane % 4] =
          make_float2(scale * pair[0], scale * pair[1]);
    }
}
}
