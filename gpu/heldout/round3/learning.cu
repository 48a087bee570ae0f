// Operators of training and of inference.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.cuh"

extern "C" {
// A warp per row: one pass for the maximum and the sum together, one to write.
__global__ void online_softmax(float* out, const float* in, int width) {
  const int start = warp_in_grid() * width;
  float largest = -1e30f, sum = 0;
  for (int i = lane_id(); i < width; i += 32) {
    const float x = in[start + i], raised = fmaxf(largest, x);
    sum = sum * __expf(largest - raised) + __expf(x - raised);
    largest = raised;
  }
  const float row_largest = warp_max(largest), scale = 1.0f / warp_sum(sum * __expf(largest - row_largest));
  for (int i = lane_id(); i < width; i += 32) out[start + i] = __expf(in[start + i] - row_largest) * scale;
}

// 3x3, channels last: a block per pixel, a thread per pair of channels.
__global__ void depthwise_convolution(__half2* out, const __half2* __restrict__ in,
                                      const __half2* __restrict__ filters) {
  const int size = gridDim.x, pairs = blockDim.x, image = blockIdx.z * size;
  __half2 sum = __float2half2_rn(0.0f);
#pragma unroll
  for (int tap = 0; tap < 9; ++tap) {
    const int x = blockIdx.x + tap % 3 - 1, y = blockIdx.y + tap / 3 - 1;
    if (x >= 0 && y >= 0 && x < size && y < size)
      sum = __hfma2(in[((image + y) * size + x) * pairs + threadIdx.x], filters[tap * pairs + threadIdx.x], sum);
  }
  out[((image + blockIdx.y) * size + blockIdx.x) * pairs + threadIdx.x] = sum;
}

// Mixed precision: the moments and master weights are floats, gradients and working weights bfloat16.
__global__ void adam_step(__nv_bfloat16* working, float2* new_moments, const float2* moments, const float* weights,
                          const __nv_bfloat16* gradients, int count) {
  for (int i = thread_id(); i < count; i += thread_count()) {
    const float gradient = __bfloat162float(gradients[i]);
    const float2 old = moments[i];
    const float mean = 0.9f * old.x + 0.1f * gradient, variance = 0.999f * old.y + 0.001f * gradient * gradient;
    new_moments[i] = make_float2(mean, variance);
    working[i] = __float2bfloat16(weights[i] - 1e-3f * mean / (sqrtf(variance) + 1e-8f));
  }
}

// One query a block against a cache in pages of 16 tokens, with heads of 128. 8 warps; 4 shared bytes a token.
__global__ void paged_attention(float* out, const float4* queries, const float4* keys, const float* values,
                                const int* pages, int tokens) {
  extern __shared__ float scores[];
  const auto slot = [&](int token) { return pages[blockIdx.x * (tokens / 16) + token / 16] * 16 + token % 16; };
  const float4 query = queries[blockIdx.x * 32 + lane_id()];
  for (int token = warp_in_block(); token < tokens; token += 8) {
    const float score = warp_sum(dot(query, keys[slot(token) * 32 + lane_id()]));
    if (lane_id() == 0) scores[token] = 0.0884f * score;
  }
  __syncthreads();
  if (threadIdx.x >= 128) return;
  float largest = -INFINITY, total = 0, sum = 0;
  for (int token = lane_id(); token < tokens; token += 32) largest = fmaxf(largest, scores[token]);
  largest = warp_max(largest);
  for (int token = 0; token < tokens; ++token) {
    const float weight = __expf(scores[token] - largest);
    total += weight;
    sum += weight * values[slot(token) * 128 + threadIdx.x];
  }
  out[blockIdx.x * 128 + threadIdx.x] = sum / total;
}
}
