// A pipelined tensor-core product.
#include <cuda_fp16.h>

#include "../common.cuh"
#include "../tensor.cuh"

extern "C" {
// C = A B in 64x64 tiles with three stages; each of 4 warps has 32x32.
__global__ void hgemm_three_stages(float2* c, const __half* a, const __half* b, int n, int depth) {
  __shared__ __align__(16) __half tile_a[3][64][40], tile_b[3][32][72];
  const int lane = lane_id(), top = warp_in_block() / 2 * 32, left = warp_in_block() % 2 * 32, steps = depth / 32;
  const auto fetch = [&](int step) {
    for (int i = threadIdx.x; step < steps && i < 256; i += 128) {
      copy_16_async(&tile_a[step % 3][i / 4][i % 4 * 8], a + (blockIdx.y * 64 + i / 4) * depth + step * 32 + i % 4 * 8);
      copy_16_async(&tile_b[step % 3][i / 8][i % 8 * 8], b + (step * 32 + i / 8) * n + blockIdx.x * 64 + i % 8 * 8);
    }
    commit_copies();
  };
  fetch(0);
  fetch(1);
  float sums[2][4][4] = {};
  for (int step = 0; step < steps; ++step) {
    wait_for_copies<1>();
    __syncthreads();
    fetch(step + 2);
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      unsigned from_a[2][4], from_b[2][4];
      for (int i = 0; i < 2; ++i) {
        load_fragments(from_a[i], &tile_a[step % 3][top + 16 * i + lane % 16][k + lane / 16 * 8]);
        load_fragments_transposed(from_b[i], &tile_b[step % 3][k + lane % 16][left + 16 * i + lane / 16 * 8]);
      }
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 4; ++j)
          mma_f16(sums[i][j], from_a[i], from_b[j / 2][j % 2 * 2], from_b[j / 2][j % 2 * 2 + 1]);
    }
  }
  c += ((blockIdx.y * 64 + top + lane / 4) * n + blockIdx.x * 64 + left) / 2 + lane % 4;
#pragma unroll
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
      c[i * 4 * n + j * 4] = make_float2(sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
}
}
