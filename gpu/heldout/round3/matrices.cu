// Low-precision matrix products.
#include <cuda_bf16.h>

#include "../common.cuh"
#include "../tensor.cuh"

// A row has 8 chunks of 16 bytes; the XOR spreads a column of chunks over the banks.
__device__ inline uint4* swizzled(uint4* tile, int row, int chunk) { return tile + row * 8 + (chunk ^ row % 8); }

extern "C" {
// C = A B' on bytes packed four to a word, in 64x64 tiles; each of 16x16 threads keeps 4x4 sums.
__global__ void int8_gemm(int* c, const int* a, const int* b, int n, int words) {
  __shared__ int tile_a[64][17], tile_b[64][17];
  const int x = threadIdx.x, y = threadIdx.y;
  int sums[4][4] = {};
  for (int base = 0; base < words; base += 16) {
    for (int row = y; row < 64; row += 16) {
      tile_a[row][x] = a[(blockIdx.y * 64 + row) * words + base + x];
      tile_b[row][x] = b[(blockIdx.x * 64 + row) * words + base + x];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      int left[4], right[4];
      for (int i = 0; i < 4; ++i) {
        left[i] = tile_a[y + 16 * i][k];
        right[i] = tile_b[x + 16 * i][k];
      }
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) sums[i][j] = __dp4a(left[i], right[j], sums[i][j]);
    }
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j) c[(blockIdx.y * 64 + y + 16 * i) * n + blockIdx.x * 64 + x + 16 * j] = sums[i][j];
}

// A linear layer for a batch of 16, in four stages; each of 4 warps has 16 outputs. Rows hold `chunks` times 8 values.
__global__ void skinny_gemm(__nv_bfloat162* out, const uint4* batch, const uint4* weights, int n, int chunks) {
  __shared__ uint4 tile_a[4][16 * 8], tile_b[4][64 * 8];
  const int lane = lane_id(), left = warp_in_block() * 16, steps = chunks / 8;
  const auto fetch = [&](int step) {
    const int row = threadIdx.x / 8, chunk = threadIdx.x % 8, column = step * 8 + chunk;
    if (step < steps) {
      copy_16_async(swizzled(tile_a[step % 4], row, chunk), batch + row * chunks + column);
      for (int i = 0; i < 64; i += 16)
        copy_16_async(swizzled(tile_b[step % 4], row + i, chunk),
                      weights + (blockIdx.x * 64 + row + i) * chunks + column);
    }
    commit_copies();
  };
  for (int step = 0; step < 3; ++step) fetch(step);
  float sums[2][4] = {};
  for (int step = 0; step < steps; ++step) {
    wait_for_copies<2>();
    __syncthreads();
    fetch(step + 3);
#pragma unroll
    for (int chunk = 0; chunk < 8; chunk += 2) {
      unsigned from_a[4], from_b[4];
      load_fragments(from_a, swizzled(tile_a[step % 4], lane % 16, chunk + lane / 16));
      load_fragments(from_b, swizzled(tile_b[step % 4], left + lane % 8 + lane / 16 * 8, chunk + lane / 8 % 2));
      mma_bf16(sums[0], from_a, from_b[0], from_b[1]);
      mma_bf16(sums[1], from_a, from_b[2], from_b[3]);
    }
  }
  out += (lane / 4 * n + blockIdx.x * 64 + left) / 2 + lane % 4;
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 2; ++j) out[i * 4 * n + j * 4] = __floats2bfloat162_rn(sums[j][2 * i], sums[j][2 * i + 1]);
}
}
