// Operators of vision and language models.
#include <cuda_fp16.h>

#include "../common.cuh"

extern "C" {
// A block per group: the statistics in one pass, then SiLU of the normalised values in another.
__global__ void group_norm_silu(float4* out, const float4* in, int quads) {
  const int start = blockIdx.x * quads;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < quads; i += blockDim.x) {
    const float4 x = in[start + i];
    sum += x.x + x.y + x.z + x.w;
    squares += dot(x, x);
  }
  const float mean = block_sum(sum) / (4.0f * quads);
  const float scale = rsqrtf(block_sum(squares) / (4.0f * quads) - mean * mean + 1e-5f);
  const auto activate = [&](float x) {
    const float normal = (x - mean) * scale;
    return __fdividef(normal, 1.0f + __expf(-normal));
  };
  for (int i = threadIdx.x; i < quads; i += blockDim.x) {
    const float4 x = in[start + i];
    out[start + i] = make_float4(activate(x.x), activate(x.y), activate(x.z), activate(x.w));
  }
}

// A warp per row of 4-bit weights, with a scale for each 128. Nibbles k and k + 4 of a word are neighbours.
__global__ void int4_gemv(float* y, const unsigned* weights, const __half* scales, const uint4* x, int words) {
  const __half2 zero_point = __float2half2_rn(1032.0f);
  float sum = 0;
  for (int i = lane_id(); i < words; i += 32) {
    const unsigned packed = weights[warp_in_grid() * words + i];
    const uint4 inputs = x[i];
    __half2 partial = __float2half2_rn(0.0f);
    for (int k = 0; k < 4; ++k) {
      const unsigned pair = (packed >> 4 * k & 0x000f000f) | 0x64006400;  // 1024 + nibble, as halves
      const __half2 weight = __hsub2(reinterpret_cast<const __half2&>(pair), zero_point);
      partial = __hfma2(weight, reinterpret_cast<const __half2*>(&inputs)[k], partial);
    }
    sum += __half2float(scales[(warp_in_grid() * words + i) / 16]) * (__low2float(partial) + __high2float(partial));
  }
  sum = warp_sum(sum);
  if (lane_id() == 0) y[warp_in_grid()] = sum;
}

// Lays out the 3x3 patches of each plane as rows for a matrix product.
__global__ void im2col(float* columns, const float* in, int size) {
  const int x = thread_id() % size, y = thread_id() / size % size, plane = thread_id() / (size * size);
#pragma unroll
  for (int tap = 0; tap < 9; ++tap) {
    const int from_x = x + tap % 3 - 1, from_y = y + tap / 3 - 1;
    const bool inside = from_x >= 0 && from_y >= 0 && from_x < size && from_y < size;
    columns[((plane * 9 + tap) * size + y) * size + x] = inside ? in[(plane * size + from_y) * size + from_x] : 0.0f;
  }
}

// A thread averages one small plane.
__global__ void global_average_pool(float* out, const float* in, int pixels) {
  float sum = 0;
  for (int i = 0; i < pixels; ++i) sum += in[thread_id() * pixels + i];
  out[thread_id()] = sum / pixels;
}
}
