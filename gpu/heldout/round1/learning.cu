// Operators of neural networks.
#include <cuda_fp16.h>

#include "../common.cuh"

__device__ inline float gelu(float x) { return 0.5f * x * (1.0f + tanhf(0.7978846f * (x + 0.044715f * x * x * x))); }

extern "C" {
// A block per row, four values a thread.
__global__ void layer_norm(float4* out, const float4* in, const float4* gamma, const float4* beta) {
  const float width = 4.0f * blockDim.x;
  float4 x = in[thread_id()];
  const float mean = block_sum(x.x + x.y + x.z + x.w) / width;
  x = make_float4(x.x - mean, x.y - mean, x.z - mean, x.w - mean);
  const float scale = rsqrtf(block_sum(dot(x, x)) / width + 1e-5f);
  const float4 g = gamma[threadIdx.x];
  float4 result = beta[threadIdx.x];
  add_scaled(result, scale, make_float4(x.x * g.x, x.y * g.y, x.z * g.z, x.w * g.w));
  out[thread_id()] = result;
}

__global__ void bias_gelu(__half2* out, const __half2* in, const __half2* bias, int pairs_per_row) {
  const int i = blockIdx.y * pairs_per_row + grid_x();
  const float2 x = __half22float2(__hadd2(in[i], bias[grid_x()]));
  out[i] = __floats2half2_rn(gelu(x.x), gelu(x.y));
}

// A warp sums the rows of one bag; a row has 128 values.
__global__ void embedding_bag(float4* out, const float4* __restrict__ table, const int* __restrict__ rows, int bag) {
  float4 sum = {};
  for (int i = 0; i < bag; ++i) add_scaled(sum, 1.0f / bag, table[rows[warp_in_grid() * bag + i] * 32 + lane_id()]);
  out[thread_id()] = sum;
}

// A 3x3 window at a stride of 2 over square planes.
__global__ void max_pool(float* out, const float* in, int size) {
  const int half = size / 2, x = grid_x(), y = grid_y();
  if (x >= half || y >= half) return;
  const float* plane = in + blockIdx.z * size * size;
  float largest = -INFINITY;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx)
      if (2 * y + dy >= 0 && 2 * x + dx >= 0) largest = fmaxf(largest, plane[(2 * y + dy) * size + 2 * x + dx]);
  out[(blockIdx.z * half + y) * half + x] = largest;
}
}
