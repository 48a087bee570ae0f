// Operators of training and of inference.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "../common.cuh"

struct alignas(16) Half8 {
  __half2 pairs[4];
};

__device__ inline float gelu(float x) { return 0.5f * x * (1.0f + erff(0.70710678f * x)); }

extern "C" {
// Channels first: a block finds the mean and inverse deviation of one channel over the batch.
__global__ void batch_norm_statistics(float2* statistics, const float* in, int batch, int pixels) {
  float sum = 0, squares = 0;
  for (int image = 0; image < batch; ++image) {
    const float* plane = in + (image * gridDim.x + blockIdx.x) * pixels;
    for (int i = threadIdx.x; i < pixels; i += blockDim.x) {
      const float x = plane[i];
      sum += x;
      squares += x * x;
    }
  }
  const float mean = block_sum(sum) / (batch * pixels), mean_square = block_sum(squares) / (batch * pixels);
  if (threadIdx.x == 0) statistics[blockIdx.x] = make_float2(mean, rsqrtf(mean_square - mean * mean + 1e-5f));
}

// A block per token, whose row holds the gates and then the values.
__global__ void geglu(Half8* __restrict__ out, const Half8* __restrict__ in, int vectors) {
  const Half8* row = in + blockIdx.x * 2 * vectors;
  for (int i = threadIdx.x; i < vectors; i += blockDim.x) {
    const Half8 gates = row[i], values = row[vectors + i];
    Half8 result;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const float2 gate = __half22float2(gates.pairs[k]);
      result.pairs[k] = __hmul2(__floats2half2_rn(gelu(gate.x), gelu(gate.y)), values.pairs[k]);
    }
    out[blockIdx.x * vectors + i] = result;
  }
}

// A warp keeps a row of 512 scores in registers, and reads none past the diagonal.
__global__ void causal_softmax(__half* out, const __half* scores, float scale) {
  const int start = warp_in_grid() * 512, query = warp_in_grid() % 512;
  float x[16], largest = -INFINITY, sum = 0;
#pragma unroll
  for (int k = 0; k < 16; ++k) {
    const int key = 32 * k + lane_id();
    x[k] = key <= query ? scale * __half2float(scores[start + key]) : -INFINITY;
    largest = fmaxf(largest, x[k]);
  }
  largest = warp_max(largest);
#pragma unroll
  for (int k = 0; k < 16; ++k) {
    x[k] = __expf(x[k] - largest);
    sum += x[k];
  }
  const float inverse = 1.0f / warp_sum(sum);
#pragma unroll
  for (int k = 0; k < 16; ++k) out[start + 32 * k + lane_id()] = __float2half(x[k] * inverse);
}

// A thread per element adds the embeddings of the token and of its position.
__global__ void token_embedding(__nv_bfloat16* out, const int* tokens, const __nv_bfloat16* words,
                                const __nv_bfloat16* positions, int count, int length, int width) {
  const int i = thread_id();
  if (i >= count * width) return;
  const int token = i / width, channel = i % width;
  out[i] = __hadd(words[tokens[token] * width + channel], positions[token % length * width + channel]);
}

// A warp turns a group of 128 values into e4m3 with one scale.
__global__ void quantise_fp8(__nv_fp8x4_e4m3* out, float* scales, const __nv_bfloat162* in) {
  const float2 a = __bfloat1622float2(in[2 * thread_id()]), b = __bfloat1622float2(in[2 * thread_id() + 1]);
  const float largest = warp_max(fmaxf(fmaxf(fabsf(a.x), fabsf(a.y)), fmaxf(fabsf(b.x), fabsf(b.y))));
  const float scale = fmaxf(largest, 1e-10f) / 448.0f, inverse = 1.0f / scale;
  out[thread_id()] = __nv_fp8x4_e4m3(make_float4(a.x * inverse, a.y * inverse, b.x * inverse, b.y * inverse));
  if (lane_id() == 0) scales[warp_in_grid()] = scale;
}
}
