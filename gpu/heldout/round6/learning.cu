// Operators of training and of inference.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.cuh"

__constant__ float nf4_levels[16] = {-1.0f,   -0.6962f, -0.5251f, -0.3949f, -0.2844f, -0.1848f, -0.0911f, 0.0f,
                                     0.0796f, 0.1609f,  0.2461f,  0.3379f,  0.4407f,  0.5626f,  0.7230f,  1.0f};

extern "C" {
// The gradient of the input: a block per row, which it reads twice.
__global__ void layer_norm_backward(float* out, const float* gradients, const float* in, const float* weights,
                                    const float2* statistics, int width) {
  const int start = blockIdx.x * width;
  const float mean = statistics[blockIdx.x].x, inverse = statistics[blockIdx.x].y;
  float sum = 0, weighted = 0;
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    const float g = gradients[start + i] * weights[i];
    sum += g;
    weighted += g * (in[start + i] - mean) * inverse;
  }
  sum = block_sum(sum) / width;
  weighted = block_sum(weighted) / width;
  for (int i = threadIdx.x; i < width; i += blockDim.x)
    out[start + i] = inverse * (gradients[start + i] * weights[i] - sum - (in[start + i] - mean) * inverse * weighted);
}

// Adds the shortcut, and keeps a bit for each element for the backward pass.
__global__ void add_relu_mask(__half* out, unsigned* mask, const __half* in, const __half* shortcut, int count) {
  for (int i = thread_id(); i < count; i += thread_count()) {
    const float x = __half2float(in[i]) + __half2float(shortcut[i]);
    const unsigned positive = __ballot_sync(all_lanes, x > 0);
    out[i] = __float2half(fmaxf(x, 0.0f));
    if (lane_id() == 0) mask[i / 32] = positive;
  }
}

// Joins the parts of attention that was split along the keys: a warp per head of 128.
__global__ void merge_attention(__nv_bfloat162* out, const float4* __restrict__ parts,
                                const float* __restrict__ log_sums, int splits) {
  const int head = warp_in_grid();
  const float mine = lane_id() < splits ? log_sums[head * splits + lane_id()] : -INFINITY;
  const float weight = __expf(mine - warp_max(mine)), share = weight / warp_sum(weight);
  float4 sum = {};
  for (int split = 0; split < splits; ++split)
    add_scaled(sum, __shfl_sync(all_lanes, share, split), parts[(head * splits + split) * 32 + lane_id()]);
  out[2 * thread_id()] = __floats2bfloat162_rn(sum.x, sum.y);
  out[2 * thread_id() + 1] = __floats2bfloat162_rn(sum.z, sum.w);
}

// Pools each box (left, top, width, height) to 7x7, with 2x2 bilinear samples a bin. A thread per output.
__global__ void roi_align(float* out, const float* features, const float4* boxes, int count, int channels, int size) {
  const int i = thread_id();
  if (i >= count * channels * 49) return;
  const float4 box = boxes[i / 49 / channels];
  const float* plane = features + i / 49 % channels * size * size;
  float sum = 0;
  for (int sy = 0; sy < 2; ++sy)
    for (int sx = 0; sx < 2; ++sx) {
      const float x = box.x + (i % 7 + 0.25f + 0.5f * sx) * box.z * (1.0f / 7);
      const float y = box.y + (i / 7 % 7 + 0.25f + 0.5f * sy) * box.w * (1.0f / 7);
      const int left = clamp_index(x, size - 1), top = clamp_index(y, size - 1);
      const float fx = x - left, fy = y - top, *p = plane + top * size + left;
      sum += (1 - fy) * ((1 - fx) * p[0] + fx * p[1]) + fy * ((1 - fx) * p[size] + fx * p[size + 1]);
    }
  out[i] = 0.25f * sum;
}

// A thread expands 8 codes of 4 bits; 64 weights share a scale.
__global__ void dequantise_nf4(uint4* out, const unsigned* codes, const float* scales) {
  __shared__ float levels[16];
  if (threadIdx.x < 16) levels[threadIdx.x] = nf4_levels[threadIdx.x];
  __syncthreads();
  const unsigned packed = codes[thread_id()];
  const float scale = scales[thread_id() / 8];
  alignas(16) __nv_bfloat16 weights[8];
#pragma unroll
  for (int k = 0; k < 8; ++k) weights[k] = __float2bfloat16(scale * levels[packed >> 4 * k & 15]);
  out[thread_id()] = *(const uint4*)weights;
}
}
