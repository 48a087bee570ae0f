// A register-tiled product and tensor-core attention.
#include <cuda_fp16.h>

#include "../common.cuh"
#include "../tensor.cuh"

using HeadTile = __half[64][72];  // 64 columns, padded against bank conflicts

__device__ inline void fetch_tile(HeadTile& tile, const __half* from) {
  for (int i = threadIdx.x; i < 512; i += 128) copy_16_async(&tile[i / 8][i % 8 * 8], from + i * 8);
  commit_copies();
}

// Two neighbouring scores become a pair of weights, which is how the next product wants them.
__device__ inline unsigned weights_of(float first, float second, float& total) {
  const float2 weights = make_float2(__expf(0.125f * first), __expf(0.125f * second));
  total += weights.x + weights.y;
  const __half2 pair = __float22half2_rn(weights);
  return reinterpret_cast<const unsigned&>(pair);
}

// A warp's 16 queries against 16 keys, from `first` on.
__device__ inline void attend(float (&sums)[8][4], float (&totals)[2], const unsigned (&query)[4][4],
                              const HeadTile& keys, const HeadTile& values, int first) {
  const int lane = lane_id();
  float scores[2][4] = {};
  unsigned fragment[4], weights[4];
  for (int k = 0; k < 4; ++k) {
    load_fragments(fragment, &keys[first + lane % 8 + lane / 16 * 8][16 * k + lane / 8 % 2 * 8]);
    mma_f16(scores[0], query[k], fragment[0], fragment[1]);
    mma_f16(scores[1], query[k], fragment[2], fragment[3]);
  }
  for (int i = 0; i < 4; ++i)
    weights[i] = weights_of(scores[i / 2][i % 2 * 2], scores[i / 2][i % 2 * 2 + 1], totals[i % 2]);
  for (int j = 0; j < 4; ++j) {
    load_fragments_transposed(fragment, &values[first + lane % 16][16 * j + lane / 16 * 8]);
    mma_f16(sums[2 * j], weights, fragment[0], fragment[1]);
    mma_f16(sums[2 * j + 1], weights, fragment[2], fragment[3]);
  }
}

extern "C" {
// 4 warps attend for 64 queries of a head of 64. Queries and keys are bounded, so no running maximum is needed.
__global__ void mma_attention(__half2* out, const __half* queries, const __half* keys, const __half* values,
                              int tokens) {
  __shared__ __align__(16) HeadTile key_tile, value_tile;
  const int lane = lane_id(), head = blockIdx.y * tokens, top = warp_in_block() * 16;
  fetch_tile(key_tile, queries + (head + blockIdx.x * 64) * 64);
  wait_for_copies<0>();
  __syncthreads();
  unsigned query[4][4];
  for (int k = 0; k < 4; ++k) load_fragments(query[k], &key_tile[top + lane % 16][16 * k + lane / 16 * 8]);
  float sums[8][4] = {}, totals[2] = {};
  for (int base = 0; base < tokens; base += 64) {
    __syncthreads();
    fetch_tile(key_tile, keys + (head + base) * 64);
    fetch_tile(value_tile, values + (head + base) * 64);
    wait_for_copies<0>();
    __syncthreads();
#pragma unroll
    for (int first = 0; first < 64; first += 16) attend(sums, totals, query, key_tile, value_tile, first);
  }
  out += (head + blockIdx.x * 64 + top + lane / 4) * 32 + lane % 4;
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    for (int step = 1; step <= 2; step *= 2) totals[i] += __shfl_xor_sync(all_lanes, totals[i], step);
    const float scale = 1.0f / totals[i];
    for (int j = 0; j < 8; ++j)
      out[i * 256 + j * 4] = __floats2half2_rn(sums[j][2 * i] * scale, sums[j][2 * i + 1] * scale);
  }
}

// C = A' B for square C in 128x128 tiles; each of 256 threads keeps 8x8 sums and fetches one step ahead.
__global__ void __launch_bounds__(256) sgemm_8x8(float4* c, const float4* a, const float4* b, int quads, int depth) {
  __shared__ float4 tile_a[8][32], tile_b[8][32];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  a += warp_in_block() * quads + blockIdx.y * 32 + lane_id();
  b += warp_in_block() * quads + blockIdx.x * 32 + lane_id();
  float4 sums[8][2] = {}, next_a = *a, next_b = *b;
  for (int base = 8; base <= depth; base += 8) {
    tile_a[warp_in_block()][lane_id()] = next_a;
    tile_b[warp_in_block()][lane_id()] = next_b;
    __syncthreads();
    if (base < depth) {
      next_a = a[base * quads];
      next_b = b[base * quads];
    }
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      const float4 upper = tile_a[k][y], lower = tile_a[k][y + 16], right[2] = {tile_b[k][x], tile_b[k][x + 16]};
      const float left[8] = {upper.x, upper.y, upper.z, upper.w, lower.x, lower.y, lower.z, lower.w};
      for (int i = 0; i < 8; ++i)
        for (int j = 0; j < 2; ++j) add_scaled(sums[i][j], left[i], right[j]);
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 8; ++i)
    for (int j = 0; j < 2; ++j)
      c[(blockIdx.y * 128 + i / 4 * 64 + y * 4 + i % 4) * quads + blockIdx.x * 32 + j * 16 + x] = sums[i][j];
}
}
