// Matrix products.
#include <cuComplex.h>
#include <cuda_bf16.h>

#include "../common.cuh"
#include "../tensor.cuh"

extern "C" {
// C = A B for complex floats in 32x32 tiles; each of 32x8 threads keeps a column of 4 sums.
__global__ void complex_gemm(cuComplex* c, const cuComplex* a, const cuComplex* b, int n, int depth) {
  __shared__ cuComplex left[32][32], right[32][32];
  const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 32, column = blockIdx.x * 32 + x;
  cuComplex sums[4] = {};
  for (int base = 0; base < depth; base += 32) {
    for (int i = 0; i < 32; i += 8) {
      left[y + i][x] = a[(top + y + i) * depth + base + x];
      right[y + i][x] = b[(base + y + i) * n + column];
    }
    __syncthreads();
#pragma unroll 8
    for (int k = 0; k < 32; ++k)
      for (int i = 0; i < 4; ++i) sums[i] = cuCfmaf(left[y + 8 * i][k], right[k][x], sums[i]);
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) c[(top + y + 8 * i) * n + column] = sums[i];
}

// y += A' x: a thread per column, and a row of blocks for each 128 rows of A.
__global__ void transposed_gemv(float* y, const float* a, const float* x, int rows, int columns) {
  __shared__ float staged[128];
  const int top = blockIdx.y * 128, count = min(128, rows - top), column = thread_id();
  if (threadIdx.x < count) staged[threadIdx.x] = x[top + threadIdx.x];
  __syncthreads();
  if (column >= columns) return;
  float sum = 0;
  for (int i = 0; i < count; ++i) sum += a[(top + i) * columns + column] * staged[i];
  atomicAdd(&y[column], sum);
}

// A 3x3 convolution and ReLU as a matrix product, channels last, without laying out the patches. A block makes 64
// channels of 128 pixels, 32 input channels of one tap at a time. The input has a border of 1.
__global__ void __launch_bounds__(128) mma_implicit_convolution(__nv_bfloat162* out, const __nv_bfloat16* in,
                                                                const __nv_bfloat16* filters, int size, int channels) {
  __shared__ __align__(16) __nv_bfloat16 left[2][128][40], right[2][64][40];
  const int top = blockIdx.y * 128, first = blockIdx.x * 64, row = warp_in_block() * 32, lane = lane_id();
  const int y = threadIdx.x / 4, x = threadIdx.x % 4 * 8, pitch = size + 2, slices = channels / 32;
  int corners[4];
  for (int i = 0; i < 4; ++i) {
    const int pixel = top + y + 32 * i;
    corners[i] = (pixel / (size * size) * pitch + pixel / size % size) * pitch + pixel % size;
  }
  const auto fetch = [&](int step) {
    const int tap = step / slices, shift = tap / 3 * pitch + tap % 3, channel = step % slices * 32 + x;
    for (int i = 0; i < 4; ++i)
      copy_16_async(&left[step % 2][y + 32 * i][x], in + (corners[i] + shift) * channels + channel);
    for (int i = 0; i < 64; i += 32)
      copy_16_async(&right[step % 2][y + i][x], filters + ((first + y + i) * 9 + tap) * channels + channel);
    commit_copies();
  };
  float sums[2][8][4] = {};
  fetch(0);
  for (int step = 0; step < 9 * slices; ++step) {
    wait_for_copies<0>();
    __syncthreads();
    if (step + 1 < 9 * slices) fetch(step + 1);
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      unsigned from_a[2][4], from_b[4];
      for (int i = 0; i < 2; ++i)
        load_fragments(from_a[i], &left[step % 2][row + 16 * i + lane % 16][k + lane / 16 * 8]);
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        load_fragments(from_b, &right[step % 2][16 * j + lane % 16][k + lane / 16 * 8]);
        for (int i = 0; i < 2; ++i) {
          mma_bf16(sums[i][2 * j], from_a[i], from_b[0], from_b[2]);
          mma_bf16(sums[i][2 * j + 1], from_a[i], from_b[1], from_b[3]);
        }
      }
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const float* pair = &sums[i / 2][j][i % 2 * 2];
      out[((top + row + 8 * i + lane / 4) * gridDim.x * 64 + first + 8 * j) / 2 + lane % 4] =
          __floats2bfloat162_rn(fmaxf(pair[0], 0.0f), fmaxf(pair[1], 0.0f));
    }
}
}
