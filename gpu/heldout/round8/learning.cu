// Operators of training and of inference.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../common.cuh"

__device__ inline float log_sum_exp(float a, float b, float c) {
  const float peak = fmaxf(a, fmaxf(b, c));
  return peak + logf(expf(a - peak) + expf(b - peak) + expf(c - peak));
}

extern "C" {
// Channels first, with a block per plane. The gradient of a channel's slope is summed over the batch.
__global__ void prelu_backward(float* out, float* slope_gradients, const float* gradients, const float* in,
                               const float* slopes, int pixels) {
  const int start = (blockIdx.y * gridDim.x + blockIdx.x) * pixels;
  const float slope = slopes[blockIdx.x];
  float sum = 0;
  for (int i = threadIdx.x; i < pixels; i += blockDim.x) {
    const float x = in[start + i], g = gradients[start + i];
    out[start + i] = x > 0 ? g : slope * g;
    sum += x > 0 ? 0.0f : x * g;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(&slope_gradients[blockIdx.x], sum);
}

// Doubles the size with 4x4 filters at a stride of 2, padded by 1. A thread per output.
__global__ void transposed_convolution(float* out, const float* in, const float* filters, int size, int inputs,
                                       int outputs) {
  const int x = grid_x(), y = grid_y(), image = blockIdx.z / outputs, output = blockIdx.z % outputs;
  float sum = 0;
  for (int c = 0; c < inputs; ++c)
    for (int j = 0; j < 2; ++j)
      for (int i = 0; i < 2; ++i) {
        const int from_y = (y + 1) / 2 - j, from_x = (x + 1) / 2 - i;
        if (from_y < 0 || from_y >= size || from_x < 0 || from_x >= size) continue;
        sum += in[((image * inputs + c) * size + from_y) * size + from_x] *
               filters[(c * outputs + output) * 16 + ((y + 1) % 2 + 2 * j) * 4 + (x + 1) % 2 + 2 * i];
      }
  out[(blockIdx.z * 2 * size + y) * 2 * size + x] = sum;
}

// Each of a query's 8 heads of 32 weighs 4 bilinear samples from each level of a pyramid. A thread per output.
__global__ void deformable_attention(float* out, const float* values, const int2* levels, const float2* places,
                                     const float* weights, int level_count) {
  int sample = thread_id() / 32 * level_count * 4;
  float sum = 0;
  for (int level = 0; level < level_count; ++level) {
    const int start = levels[level].x, size = levels[level].y;
    const auto at = [&](int x, int y) {
      return x >= 0 && x < size && y >= 0 && y < size ? values[(start + y * size + x) * 256 + thread_id() % 256] : 0.0f;
    };
    for (int point = 0; point < 4; ++point, ++sample) {
      const float x = places[sample].x * size - 0.5f, y = places[sample].y * size - 0.5f;
      const int left = floorf(x), top = floorf(y);
      const float fx = x - left, fy = y - top;
      sum += weights[sample] * ((1 - fy) * ((1 - fx) * at(left, top) + fx * at(left + 1, top)) +
                                fy * ((1 - fx) * at(left, top + 1) + fx * at(left + 1, top + 1)));
    }
  }
  out[thread_id()] = sum;
}

// The forward variables of the CTC loss: a block per utterance, a thread per label or blank between labels.
__global__ void ctc_forward(float* alphas, const float* log_probabilities, const int* labels, const int* lengths,
                            int frames, int classes) {
  __shared__ float previous[2][130];
  constexpr float never = -1e30f;
  const int s = threadIdx.x, *mine = labels + blockIdx.x * 64;
  const bool used = s <= 2 * lengths[blockIdx.x];
  const int label = used && s % 2 ? mine[s / 2] : 0;
  const bool may_skip = used && s % 2 && s > 1 && mine[s / 2 - 1] != label;
  if (s < 2) previous[0][s] = previous[1][s] = never;
  previous[0][s + 2] = s == 0 ? 0.0f : never;
  for (int t = 0; t < frames; ++t) {
    __syncthreads();
    if (!used) continue;
    const float* before = &previous[t % 2][s];
    const float alpha = log_sum_exp(before[2], before[1], may_skip ? before[0] : never) +
                        log_probabilities[(t * gridDim.x + blockIdx.x) * classes + label];
    previous[1 - t % 2][s + 2] = alphas[(blockIdx.x * frames + t) * 128 + s] = alpha;
  }
}

// Writes new keys into a paged cache as bytes: a block per token, a warp per head of 128, 16 tokens a page.
__global__ void append_quantised_keys(char4* cache, float* scales, const __nv_bfloat162* __restrict__ keys,
                                      const int* __restrict__ pages) {
  const float2 a = __bfloat1622float2(keys[2 * thread_id()]), b = __bfloat1622float2(keys[2 * thread_id() + 1]);
  const float largest = warp_max(fmaxf(fmaxf(fabsf(a.x), fabsf(a.y)), fmaxf(fabsf(b.x), fabsf(b.y))));
  const float gain = 127 / fmaxf(largest, 1e-6f);
  const int row = (pages[blockIdx.x / 16] * (blockDim.x / 32) + warp_in_block()) * 16 + blockIdx.x % 16;
  cache[row * 32 + lane_id()] = make_char4(__float2int_rn(a.x * gain), __float2int_rn(a.y * gain),
                                           __float2int_rn(b.x * gain), __float2int_rn(b.y * gain));
  if (lane_id() == 0) scales[row] = largest / 127;
}

// Nesterov's momentum for many tensors in one launch: a row of blocks per tensor, in chunks of 16384.
__global__ void multi_tensor_sgd(float* const* weights, float* const* velocities, const float* const* gradients,
                                 const int* sizes, float rate, float momentum, float decay) {
  float *w = weights[blockIdx.y], *v = velocities[blockIdx.y];
  const float* g = gradients[blockIdx.y];
  const int first = blockIdx.x * 16384, end = min(first + 16384, sizes[blockIdx.y]);
  for (int base = first + threadIdx.x; base < end; base += 4 * blockDim.x) {
    float my_w[4] = {}, my_v[4] = {}, my_g[4] = {};
    for (int k = 0; k < 4; ++k)
      if (const int i = base + k * blockDim.x; i < end) {
        my_w[k] = w[i];
        my_v[k] = v[i];
        my_g[k] = g[i];
      }
    for (int k = 0; k < 4; ++k)
      if (const int i = base + k * blockDim.x; i < end) {
        const float gradient = my_g[k] + decay * my_w[k], velocity = momentum * my_v[k] + gradient;
        v[i] = velocity;
        w[i] = my_w[k] - rate * (gradient + momentum * velocity);
      }
  }
}

// A neural field's embedding: two features from each level of hashed grids, of 2^19 entries each.
__global__ void hash_grid_encoding(__half2* __restrict__ out, const __half2* __restrict__ tables,
                                   const float3* __restrict__ points, int count, float log_growth) {
  if (thread_id() >= count) return;
  const int level = blockIdx.y;
  const float3 point = points[thread_id()];
  const float scale = 16 * exp2f(level * log_growth), x = point.x * scale, y = point.y * scale, z = point.z * scale;
  const unsigned cx = x, cy = y, cz = z;
  float2 sum = {};
#pragma unroll
  for (int corner = 0; corner < 8; ++corner) {
    const unsigned i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
    const unsigned hash = (cx + i) ^ (cy + j) * 2654435761u ^ (cz + k) * 805459861u;
    const float weight = (i ? x - cx : 1 - (x - cx)) * (j ? y - cy : 1 - (y - cy)) * (k ? z - cz : 1 - (z - cz));
    const float2 features = __half22float2(tables[(level << 19) + hash % (1 << 19)]);
    sum.x += weight * features.x;
    sum.y += weight * features.y;
  }
  out[level * count + thread_id()] = __float22half2_rn(sum);
}

// Channels last, with 64 channels: a block of 32x32 normalises one small image, two channels a lane.
__global__ void instance_norm(__half2* out, const __half2* in, const float2* gains, const float2* biases, int pixels) {
  __shared__ float4 partial[32][32];
  const int x = threadIdx.x, y = threadIdx.y, start = blockIdx.x * pixels * 32 + x;
  float4 sums = {};
  for (int pixel = y; pixel < pixels; pixel += 32) {
    const float2 v = __half22float2(in[start + pixel * 32]);
    add_scaled(sums, 1, make_float4(v.x, v.y, v.x * v.x, v.y * v.y));
  }
  partial[y][x] = sums;
  __syncthreads();
  for (int step = 16; step > 0; step /= 2) {
    if (y < step) add_scaled(partial[y][x], 1, partial[y + step][x]);
    __syncthreads();
  }
  float4 means = {};
  add_scaled(means, 1.0f / pixels, partial[0][x]);
  const float2 bias = biases[x], gain = {gains[x].x * rsqrtf(means.z - means.x * means.x + 1e-5f),
                                         gains[x].y * rsqrtf(means.w - means.y * means.y + 1e-5f)};
  for (int pixel = y; pixel < pixels; pixel += 32) {
    const float2 v = __half22float2(in[start + pixel * 32]);
    out[start + pixel * 32] = __floats2half2_rn((v.x - means.x) * gain.x + bias.x, (v.y - means.y) * gain.y + bias.y);
  }
}

// PointNet++'s pooling: each channel of a centre takes its largest value among the centre's neighbours.
__global__ void neighbour_max_pool(float* out, int* winners, const float* features, const int* neighbours, int count) {
  const int channels = blockDim.x;
  float best = -INFINITY;
  int winner = 0;
  for (int k = 0; k < count; ++k) {
    const int point = neighbours[blockIdx.x * count + k];
    const float value = features[point * channels + threadIdx.x];
    if (value > best) {
      best = value;
      winner = point;
    }
  }
  out[thread_id()] = best;
  winners[thread_id()] = winner;
}
}
