// Operators of training and of inference.
#include <cuda_fp16.h>

#include "../common.cuh"

__device__ inline float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

// One dimension of the input transform of Winograd's F(4x4, 3x3).
__device__ inline void winograd_6(float& a, float& b, float& c, float& d, float& e, float& f) {
  const float p = e - 4 * c, q = d - 4 * b, r = e - c, s = 2 * (d - b);
  a = 4 * a - 5 * c + e;
  f = 4 * b - 5 * d + f;
  b = p + q;
  c = p - q;
  d = r + s;
  e = r - s;
}

extern "C" {
// What follows the two matrix products of an LSTM step. A row holds the four gates one after another.
__global__ void lstm_cell(__half* hidden, float* new_cells, const __half* from_input, const __half* from_hidden,
                          const float* bias, const float* cells, int count, int width) {
  const int i = thread_id();
  if (i >= count) return;
  const int unit = i % width, start = i / width * 4 * width;
  float gates[4];
  for (int g = 0; g < 4; ++g) {
    const int k = g * width + unit;
    gates[g] = __half2float(from_input[start + k]) + __half2float(from_hidden[start + k]) + bias[k];
  }
  const float cell = sigmoid(gates[1]) * cells[i] + sigmoid(gates[0]) * tanhf(gates[2]);
  new_cells[i] = cell;
  hidden[i] = __float2half(sigmoid(gates[3]) * tanhf(cell));
}

// A thread per pixel slides a window of 5 along the channels.
__global__ void local_response_norm(float* out, const float* in, int count, int channels, int pixels, float alpha,
                                    float beta) {
  if (thread_id() >= count) return;
  const int start = thread_id() / pixels * channels * pixels + thread_id() % pixels;
  const auto square = [&](int c) { return in[start + c * pixels] * in[start + c * pixels]; };
  float window = square(0) + square(1);
  for (int c = 0; c < channels; ++c) {
    if (c + 2 < channels) window += square(c + 2);
    if (c >= 3) window -= square(c - 3);
    out[start + c * pixels] = in[start + c * pixels] * powf(1 + alpha * window, -beta);
  }
}

// Channels last: a block per tile of 6x6, a thread per channel. Each of the 36 results goes to its own matrix.
__global__ void winograd_input(float* __restrict__ out, const float* __restrict__ in, int size) {
  const int channels = blockDim.x, tiles = gridDim.x * gridDim.y * gridDim.z;
  const int tile = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  float t[6][6];
#pragma unroll
  for (int k = 0; k < 36; ++k) {
    const int y = blockIdx.y * 4 + k / 6 - 1, x = blockIdx.x * 4 + k % 6 - 1;
    const bool inside = y >= 0 && y < size && x >= 0 && x < size;
    t[k / 6][k % 6] = inside ? in[((blockIdx.z * size + y) * size + x) * channels + threadIdx.x] : 0.0f;
  }
  for (int i = 0; i < 6; ++i) winograd_6(t[0][i], t[1][i], t[2][i], t[3][i], t[4][i], t[5][i]);
  for (int i = 0; i < 6; ++i) winograd_6(t[i][0], t[i][1], t[i][2], t[i][3], t[i][4], t[i][5]);
#pragma unroll
  for (int k = 0; k < 36; ++k) out[(k * tiles + tile) * channels + threadIdx.x] = t[k / 6][k % 6];
}

// For 3x3 windows at a stride of 2, padded by 1. Each input asks the windows over it, which avoids atomics.
__global__ void max_pool_backward(float* out, const float* gradients, const int* winners, int size, int pooled) {
  const int pixel = thread_id(), start = blockIdx.y * pooled * pooled;
  if (pixel >= size * size) return;
  const int y = pixel / size, x = pixel % size;
  float sum = 0;
  for (int py = y / 2; py <= min((y + 1) / 2, pooled - 1); ++py)
    for (int px = x / 2; px <= min((x + 1) / 2, pooled - 1); ++px)
      if (winners[start + py * pooled + px] == pixel) sum += gradients[start + py * pooled + px];
  out[blockIdx.y * size * size + pixel] = sum;
}

// Adagrad with one accumulator for each embedding of 128. A warp per touched row; no row is listed twice.
__global__ void rowwise_adagrad(float4* table, float* accumulators, const float4* __restrict__ gradients,
                                const int* __restrict__ rows, float rate) {
  const int row = rows[warp_in_grid()];
  const float4 gradient = gradients[thread_id()];
  const float mean_square = warp_sum(dot(gradient, gradient)) / 128;
  float step = 0;
  if (lane_id() == 0) {
    accumulators[row] += mean_square;
    step = rate / (sqrtf(accumulators[row]) + 1e-8f);
  }
  float4 weights = table[row * 32 + lane_id()];
  add_scaled(weights, -__shfl_sync(all_lanes, step, 0), gradient);
  table[row * 32 + lane_id()] = weights;
}

// Swin's attention: a block per window of 49 tokens and head of 32, a thread per query.
__global__ void __launch_bounds__(64) window_attention(__half* out, const __half* qkv, const float* bias) {
  __shared__ float keys[49][32], values[49][32];
  const int width = gridDim.y * 32, me = threadIdx.x;
  const __half* window = qkv + blockIdx.x * 49 * 3 * width + blockIdx.y * 32;
  for (int token = warp_in_block(); token < 49; token += 2) {
    keys[token][lane_id()] = __half2float(window[(token * 3 + 1) * width + lane_id()]);
    values[token][lane_id()] = __half2float(window[(token * 3 + 2) * width + lane_id()]);
  }
  __syncthreads();
  if (me >= 49) return;
  float query[32], sums[32] = {}, peak = -INFINITY, total = 0;
  for (int d = 0; d < 32; ++d) query[d] = 0.17678f * __half2float(window[me * 3 * width + d]);
  for (int token = 0; token < 49; ++token) {
    float score = bias[(blockIdx.y * 49 + token) * 49 + me];
    for (int d = 0; d < 32; ++d) score += query[d] * keys[token][d];
    const float higher = fmaxf(peak, score), fade = __expf(peak - higher), weight = __expf(score - higher);
    for (int d = 0; d < 32; ++d) sums[d] = sums[d] * fade + weight * values[token][d];
    total = total * fade + weight;
    peak = higher;
  }
  __half2* row = (__half2*)(out + (blockIdx.x * 49 + me) * width + blockIdx.y * 32);
  const float inverse = 1 / total;
  for (int d = 0; d < 16; ++d) row[d] = __floats2half2_rn(sums[2 * d] * inverse, sums[2 * d + 1] * inverse);
}
}
