// Changes of layout.
#include <cuda_fp16.h>

#include "../common.cuh"

// A view of a tensor, with the fastest dimension first. Strides count elements.
struct View {
  int rank, sizes[6], strides[6];
};

__device__ inline int reflect(int i, int size) { return i < 0 ? -i : i >= size ? 2 * size - 2 - i : i; }

extern "C" {
// Makes any strided view contiguous, four elements a thread.
__global__ void strided_copy(__half* out, const __half* in, View view, int count) {
  for (int k = 0; k < 4; ++k) {
    const int i = (blockIdx.x * 4 + k) * blockDim.x + threadIdx.x;
    if (i >= count) return;
    unsigned rest = i, offset = 0;
#pragma unroll
    for (int d = 0; d < 6; ++d) {
      if (d == view.rank) break;
      offset += rest % view.sizes[d] * view.strides[d];
      rest /= view.sizes[d];
    }
    out[i] = in[offset];
  }
}

// Mirrors the edges of square planes; a row of blocks per plane.
__global__ void reflection_pad(float* out, const float* in, int size, int margin) {
  const int padded = size + 2 * margin, i = thread_id();
  if (i >= padded * padded) return;
  const int y = reflect(i / padded - margin, size), x = reflect(i % padded - margin, size);
  out[blockIdx.y * padded * padded + i] = in[(blockIdx.y * size + y) * size + x];
}

// Splits 1024 words into 32 planes of bits, which compress better. Blocks are 32x32.
__global__ void bit_planes(unsigned* out, const unsigned* in) {
  __shared__ unsigned planes[32][33];
  const int x = threadIdx.x, y = threadIdx.y, i = blockIdx.x * 1024 + y * 32 + x;
  const unsigned word = in[i];
  unsigned mine = 0;
#pragma unroll
  for (int bit = 0; bit < 32; ++bit) {
    const unsigned plane = __ballot_sync(all_lanes, word >> bit & 1);
    if (x == bit) mine = plane;
  }
  planes[x][y] = mine;
  __syncthreads();
  out[i] = planes[y][x];
}
}
