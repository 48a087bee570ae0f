// Operators of language and vision models.
#include <cuda_fp16.h>

#include "../common.cuh"

struct alignas(16) EightHalves {
  __half2 pairs[4];
};

__device__ inline float dot(const EightHalves& a, const EightHalves& b) {
  float sum = 0;
  for (int i = 0; i < 4; ++i) {
    const float2 left = __half22float2(a.pairs[i]), right = __half22float2(b.pairs[i]);
    sum += left.x * right.x + left.y * right.y;
  }
  return sum;
}

extern "C" {
// A block per row, eight values a thread.
__global__ void rms_norm(EightHalves* out, const EightHalves* in, const EightHalves* weights) {
  EightHalves x = in[thread_id()];
  const __half2 scale = __float2half2_rn(rsqrtf(block_sum(dot(x, x)) / (8.0f * blockDim.x) + 1e-6f));
  const EightHalves weight = weights[threadIdx.x];
  for (int i = 0; i < 4; ++i) x.pairs[i] = __hmul2(__hmul2(x.pairs[i], scale), weight.pairs[i]);
  out[thread_id()] = x;
}

// A block per token; heads have 128 values, of which i and i + 64 turn together.
__global__ void rotary_embedding(float* out, const float* in, int heads) {
  float sine, cosine;
  __sincosf(blockIdx.x * exp2f(-13.2877f * threadIdx.x / 64.0f), &sine, &cosine);
  for (int head = threadIdx.y; head < heads; head += blockDim.y) {
    const int i = (blockIdx.x * heads + head) * 128 + threadIdx.x;
    const float first = in[i], second = in[i + 64];
    out[i] = first * cosine - second * sine;
    out[i + 64] = second * cosine + first * sine;
  }
}

// A warp per row.
__global__ void half_gemv(__half* y, const EightHalves* matrix, const EightHalves* x, int vectors_per_row) {
  float sum = 0;
  for (int i = lane_id(); i < vectors_per_row; i += 32) {
    const EightHalves weights = matrix[warp_in_grid() * vectors_per_row + i], values = x[i];
    sum += dot(weights, values);
  }
  sum = warp_sum(sum);
  if (lane_id() == 0) y[warp_in_grid()] = __float2half(sum);
}

// Symmetric 8-bit quantisation with a scale for each row, which a warp reads twice.
__global__ void quantise_rows(char4* out, float* scales, const float4* in, int quads) {
  const int start = warp_in_grid() * quads;
  float largest = 1e-8f;
  for (int i = lane_id(); i < quads; i += 32) {
    const float4 x = in[start + i];
    largest = fmaxf(largest, fmaxf(fmaxf(fabsf(x.x), fabsf(x.y)), fmaxf(fabsf(x.z), fabsf(x.w))));
  }
  const float gain = 127.0f / warp_max(largest);
  if (lane_id() == 0) scales[warp_in_grid()] = 1.0f / gain;
  for (int i = lane_id(); i < quads; i += 32) {
    const float4 x = in[start + i];
    out[start + i] = make_char4(__float2int_rn(x.x * gain), __float2int_rn(x.y * gain), __float2int_rn(x.z * gain),
                                __float2int_rn(x.w * gain));
  }
}

// A 3x3 convolution and ReLU; a 16x16 block makes 8 output channels from a shared patch of each input channel.
__global__ void convolution_3x3(float* out, const float* in, const float* filters, int size, int channels) {
  __shared__ float patch[18][18], taps[9][8];
  const int thread = threadIdx.y * 16 + threadIdx.x;
  float sums[8] = {};
  for (int channel = 0; channel < channels; ++channel) {
    for (int i = thread; i < 18 * 18; i += 256) {
      const int x = blockIdx.x * 16 + i % 18 - 1, y = blockIdx.y * 16 + i / 18 - 1;
      patch[i / 18][i % 18] = x >= 0 && y >= 0 && x < size && y < size ? in[(channel * size + y) * size + x] : 0.0f;
    }
    if (thread < 72)
      taps[thread % 9][thread / 9] = filters[((blockIdx.z * 8 + thread / 9) * channels + channel) * 9 + thread % 9];
    __syncthreads();
#pragma unroll
    for (int tap = 0; tap < 9; ++tap)
      for (int k = 0; k < 8; ++k) sums[k] += taps[tap][k] * patch[threadIdx.y + tap / 3][threadIdx.x + tap % 3];
    __syncthreads();
  }
  for (int k = 0; k < 8; ++k) out[((blockIdx.z * 8 + k) * size + grid_y()) * size + grid_x()] = fmaxf(sums[k], 0.0f);
}
}
