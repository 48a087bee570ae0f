// Operators of state-space models, adapters, detectors, optical flow and point clouds.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.cuh"

extern "C" {
// Mamba's recurrence. A thread keeps the 16 states of one channel through the whole sequence.
__global__ void selective_scan(float* __restrict__ out, const float* __restrict__ in, const float* __restrict__ steps,
                               const float* __restrict__ decays, const float* __restrict__ gates, int length) {
  constexpr int states = 16;
  const int channel = thread_id(), channels = thread_count();
  float decay[states], state[states] = {};
  for (int s = 0; s < states; ++s) decay[s] = decays[s * channels + channel];
  for (int t = blockIdx.y * length; t < (blockIdx.y + 1) * length; ++t) {
    const float x = in[t * channels + channel], step = log1pf(__expf(steps[t * channels + channel]));
    const float* gate = gates + t * 2 * states;
    float y = 0;
    for (int s = 0; s < states; ++s) {
      state[s] = exp2f(step * decay[s]) * state[s] + step * x * gate[s];
      y += state[s] * gate[states + s];
    }
    out[t * channels + channel] = y;
  }
}

// Each token adds the product of its 16 low-rank values with the matrix of its own adapter.
__global__ void adapter_expand(__nv_bfloat16* __restrict__ out, const float* __restrict__ low,
                               const uint4* __restrict__ weights, const int* __restrict__ adapters, int width,
                               float scale) {
  const int token = blockIdx.x, adapter = adapters[token];
  if (adapter < 0) return;
  float x[16];
  for (int r = 0; r < 16; ++r) x[r] = low[token * 16 + r];
  for (int column = threadIdx.x; column < width; column += blockDim.x) {
    float sum = 0;
    for (int part = 0; part < 2; ++part) {
      const uint4 packed = weights[(adapter * width + column) * 2 + part];
      const auto* pairs = reinterpret_cast<const __nv_bfloat162*>(&packed);
      for (int k = 0; k < 4; ++k) {
        const float2 w = __bfloat1622float2(pairs[k]);
        sum += w.x * x[part * 8 + 2 * k] + w.y * x[part * 8 + 2 * k + 1];
      }
    }
    out[token * width + column] = __bfloat162float(out[token * width + column]) + scale * sum;
  }
}

// A thread spreads one gradient of the large image over four pixels of the small one.
__global__ void upsample_backward(float* small, const float* __restrict__ large, int side, int large_side, int count) {
  const float ratio = float(side - 1) / (large_side - 1);
  for (int i = thread_id(); i < count; i += thread_count()) {
    const float x = i % large_side * ratio, y = i / large_side % large_side * ratio, gradient = large[i];
    const int left = x, top = y, right = left < side - 1, down = top < side - 1 ? side : 0;
    const float u = x - left, v = y - top;
    float* corner = small + (i / (large_side * large_side) * side + top) * side + left;
    atomicAdd(corner, (1 - u) * (1 - v) * gradient);
    atomicAdd(corner + right, u * (1 - v) * gradient);
    atomicAdd(corner + down, (1 - u) * v * gradient);
    atomicAdd(corner + down + right, u * v * gradient);
  }
}

// Non-maximum suppression's first pass: a bit for each later box that overlaps this one too much.
__global__ void box_overlaps(unsigned long long* masks, const float4* __restrict__ boxes, float threshold) {
  __shared__ float4 others[64];
  if (blockIdx.x < blockIdx.y) return;
  others[threadIdx.x] = boxes[blockIdx.x * 64 + threadIdx.x];
  __syncthreads();
  const float4 own = boxes[blockIdx.y * 64 + threadIdx.x];  // corner and size
  unsigned long long mask = 0;
  for (int k = blockIdx.x == blockIdx.y ? threadIdx.x + 1 : 0; k < 64; ++k) {
    const float4 other = others[k];
    const float width = fmaxf(fminf(own.x + own.z, other.x + other.z) - fmaxf(own.x, other.x), 0);
    const float height = fmaxf(fminf(own.y + own.w, other.y + other.w) - fmaxf(own.y, other.y), 0);
    const float both = width * height;
    if (both > threshold * (own.z * own.w + other.z * other.w - both)) mask |= 1ull << k;
  }
  masks[(blockIdx.y * 64 + threadIdx.x) * gridDim.x + blockIdx.x] = mask;
}

// Drops the tokens far less likely than the best, and gives the probabilities of the rest. A block takes a row.
__global__ void min_p_filter(float2* out, const half2* __restrict__ logits, int pairs, float margin) {
  __shared__ float largest[32];
  logits += blockIdx.x * pairs;
  half2 top = __float2half2_rn(-60000.0f);
  for (int i = threadIdx.x; i < pairs; i += blockDim.x) top = __hmax2(top, logits[i]);
  float best = warp_max(fmaxf(__low2float(top), __high2float(top)));
  if (lane_id() == 0) largest[warp_in_block()] = best;
  __syncthreads();
  best = warp_max(largest[lane_id() % (blockDim.x / 32)]);
  const auto weight = [&](float logit) { return logit < best - margin ? 0 : __expf(logit - best); };
  float sum = 0;
  for (int i = threadIdx.x; i < pairs; i += blockDim.x)
    sum += weight(__low2float(logits[i])) + weight(__high2float(logits[i]));
  const float scale = 1 / block_sum(sum);
  for (int i = threadIdx.x; i < pairs; i += blockDim.x)
    out[blockIdx.x * pairs + i] = {scale * weight(__low2float(logits[i])), scale * weight(__high2float(logits[i]))};
}

// Optical flow's cost volume: each pixel's features against those of 9x9 pixels of the next frame.
__global__ void cost_volume(float* __restrict__ out, const float* __restrict__ first, const float* __restrict__ second,
                            int channels, int width, int height) {
  const int x = grid_x(), y = grid_y(), other_y = y + int(blockIdx.z) - 4, plane = width * height;
  float sums[9] = {};
  for (int c = 0; c < channels && other_y >= 0 && other_y < height; ++c) {
    const float own = first[c * plane + y * width + x];
    for (int d = 0; d < 9; ++d)
      if (x + d >= 4 && x + d - 4 < width) sums[d] += own * second[c * plane + other_y * width + x + d - 4];
  }
  for (int d = 0; d < 9; ++d) out[(blockIdx.z * 9 + d) * plane + y * width + x] = sums[d] / channels;
}

// PointNet++: the first 16 points of a cloud that lie near each centre.
__global__ void ball_query(int* found, const float* __restrict__ centres, const float* __restrict__ points, int count,
                           float radius) {
  const int centre = blockIdx.y * thread_count() + thread_id();
  const float x = centres[3 * centre], y = centres[3 * centre + 1], z = centres[3 * centre + 2];
  points += 3 * count * blockIdx.y;
  for (int k = 0, kept = 0; k < count && kept < 16; ++k) {
    const float dx = points[3 * k] - x, dy = points[3 * k + 1] - y, dz = points[3 * k + 2] - z;
    if (dx * dx + dy * dy + dz * dz < radius * radius) found[centre * 16 + kept++] = k;
  }
}
}
