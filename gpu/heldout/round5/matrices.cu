// Matrix products.
#include <cuda_fp16.h>
#include <mma.h>

#include "../common.cuh"

namespace wmma = nvcuda::wmma;

extern "C" {
// A block of 24x8 threads multiplies one pair of 24x24 matrices.
__global__ void batched_small_gemm(float* c, const float* a, const float* b) {
  __shared__ float left[24][25], right[24][25];
  const int start = blockIdx.x * 576, x = threadIdx.x;
  for (int y = threadIdx.y; y < 24; y += 8) {
    left[y][x] = a[start + y * 24 + x];
    right[y][x] = b[start + y * 24 + x];
  }
  __syncthreads();
  float sums[3] = {};
  for (int k = 0; k < 24; ++k)
    for (int i = 0; i < 3; ++i) sums[i] += left[threadIdx.y + 8 * i][k] * right[k][x];
  for (int i = 0; i < 3; ++i) c[start + (threadIdx.y + 8 * i) * 24 + x] = sums[i];
}

// C = A B in 64x64 tiles with one padded buffer; each of 4 warps has 32x32.
__global__ void __launch_bounds__(128) wmma_gemm(float* c, const __half* a, const __half* b, int n, int depth) {
  __shared__ __align__(32) __half left[64][40], right[32][72];
  const int top = blockIdx.y * 64, first = blockIdx.x * 64;
  const int row = warp_in_block() / 2 * 32, column = warp_in_block() % 2 * 32;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[2][2];
  for (int i = 0; i < 4; ++i) wmma::fill_fragment(sums[i / 2][i % 2], 0.0f);
  for (int base = 0; base < depth; base += 32) {
    for (int i = threadIdx.x; i < 256; i += 128) {
      *(uint4*)&left[i / 4][i % 4 * 8] = *(const uint4*)&a[(top + i / 4) * depth + base + i % 4 * 8];
      *(uint4*)&right[i / 8][i % 8 * 8] = *(const uint4*)&b[(base + i / 8) * n + first + i % 8 * 8];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> from_a[2];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> from_b[2];
      for (int i = 0; i < 2; ++i) {
        wmma::load_matrix_sync(from_a[i], &left[row + 16 * i][k], 40);
        wmma::load_matrix_sync(from_b[i], &right[k][column + 16 * i], 72);
      }
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 2; ++j) wmma::mma_sync(sums[i][j], from_a[i], from_b[j], sums[i][j]);
    }
    __syncthreads();
  }
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j)
      wmma::store_matrix_sync(c + (top + row + 16 * i) * n + first + column + 16 * j, sums[i][j], n,
                              wmma::mem_row_major);
}
}
