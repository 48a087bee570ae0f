// Dense matrix products.
#include <cuda_fp16.h>

#include "../common.cuh"
#include "../tensor.cuh"

using HalfTile = __half[128][40];  // 32 columns, padded against bank conflicts

__device__ inline void fetch_tile(HalfTile& tile, const __half* from, int depth) {
  for (int row = threadIdx.x / 4; row < 128; row += 64)
    copy_16_async(&tile[row][threadIdx.x % 4 * 8], from + row * depth + threadIdx.x % 4 * 8);
}

__device__ inline void multiply_tiles(float (&sums)[4][4][4], const HalfTile& a, const HalfTile& b, int top, int left) {
  const int lane = lane_id();
#pragma unroll
  for (int k = 0; k < 32; k += 16) {
    unsigned from_a[4][4], from_b[2][4];
    for (int i = 0; i < 4; ++i) load_fragments(from_a[i], &a[top + 16 * i + lane % 16][k + lane / 16 * 8]);
    for (int j = 0; j < 2; ++j)
      load_fragments(from_b[j], &b[left + 16 * j + lane % 8 + lane / 16 * 8][k + lane / 8 % 2 * 8]);
    for (int i = 0; i < 4; ++i)
      for (int j = 0; j < 4; ++j)
        mma_f16(sums[i][j], from_a[i], from_b[j / 2][j % 2 * 2], from_b[j / 2][j % 2 * 2 + 1]);
  }
}

extern "C" {
// C = A B in 64x64 tiles; each of 256 threads keeps 4x4 sums.
__global__ void sgemm_4x4(float4* c, const float* a, const float* b, int n, int depth) {
  __shared__ float4 tile_a[16][17], tile_b[16][16];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  float4 sums[4] = {};
  for (int base = 0; base < depth; base += 16) {
    for (int row = y; row < 64; row += 16)
      reinterpret_cast<float*>(tile_a[x])[row] = a[(blockIdx.y * 64 + row) * depth + base + x];
    tile_b[y][x] = reinterpret_cast<const float4*>(b + (base + y) * n + blockIdx.x * 64)[x];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      const float4 left = tile_a[k][y], right = tile_b[k][x];
      add_scaled(sums[0], left.x, right);
      add_scaled(sums[1], left.y, right);
      add_scaled(sums[2], left.z, right);
      add_scaled(sums[3], left.w, right);
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) c[(blockIdx.y * 64 + y * 4 + i) * (n / 4) + blockIdx.x * 16 + x] = sums[i];
}

// C = A B' in 128x128 tiles, double-buffered; each of 8 warps has 64x32.
__global__ void hgemm_two_stages(__half2* c, const __half* a, const __half* b, int n, int depth) {
  __shared__ __align__(16) HalfTile tile_a[2], tile_b[2];
  const int top = warp_in_block() / 4 * 64, left = warp_in_block() % 4 * 32, steps = depth / 32;
  a += blockIdx.y * 128 * depth;
  b += blockIdx.x * 128 * depth;
  float sums[4][4][4] = {};
  for (int step = 0; step <= steps; ++step) {
    if (step < steps) {
      fetch_tile(tile_a[step % 2], a + step * 32, depth);
      fetch_tile(tile_b[step % 2], b + step * 32, depth);
    }
    commit_copies();
    if (step == 0) continue;
    wait_for_copies<1>();
    __syncthreads();
    multiply_tiles(sums, tile_a[(step - 1) % 2], tile_b[(step - 1) % 2], top, left);
    __syncthreads();
  }
  c += ((blockIdx.y * 128 + top + lane_id() / 4) * n + blockIdx.x * 128 + left) / 2 + lane_id() % 4;
#pragma unroll
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 4; ++j)
      c[i * 4 * n + j * 4] = __floats2half2_rn(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
}
}
