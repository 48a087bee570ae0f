// Products and factorisations, on tensor cores and off them.
#include <cuda_fp16.h>

#include "../common.cuh"
#include "../tensor.cuh"

extern "C" {
// A matrix of sparse 64x32 blocks times a dense one. Four warps make 64x64 outputs, through two stages.
__global__ void __launch_bounds__(128) mma_block_sparse(float* out, const half* blocks, const int* block_columns,
                                                        const half* dense, int per_row, int width) {
  __shared__ alignas(16) half left[2][64][40], right[2][32][72];
  const auto fetch = [&](int n) {
    const int block = blockIdx.y * per_row + n, top = block_columns[block] * 32;
    for (int i = threadIdx.x; i < 256; i += 128) {
      copy_16_async(&left[n % 2][i / 4][i % 4 * 8], blocks + block * 2048 + i * 8);
      copy_16_async(&right[n % 2][i / 8][i % 8 * 8], dense + (top + i / 8) * width + blockIdx.x * 64 + i % 8 * 8);
    }
  };
  const int lane = lane_id(), row = warp_in_block() / 2 * 32, column = warp_in_block() % 2 * 32;
  float sums[2][4][4] = {};
  fetch(0);
  commit_copies();
  for (int n = 0; n < per_row; ++n) {
    if (n + 1 < per_row) fetch(n + 1);
    commit_copies();
    wait_for_copies<1>();
    __syncthreads();
    for (int k = 0; k < 32; k += 16) {
      unsigned a[2][4], b[2][4];
      for (int i = 0; i < 2; ++i) {
        load_fragments(a[i], &left[n % 2][row + i * 16 + lane % 16][k + lane / 16 * 8]);
        load_fragments_transposed(b[i], &right[n % 2][k + lane % 16][column + i * 16 + lane / 16 * 8]);
      }
      for (int i = 0; i < 2; ++i)
        for (int j = 0; j < 4; ++j) mma_f16(sums[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
    }
    __syncthreads();
  }
  out += (blockIdx.y * 64 + row + lane / 4) * width + blockIdx.x * 64 + column + lane % 4 * 2;
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j)
      *reinterpret_cast<float2*>(out + i * 8 * width + j * 8) = {sums[i / 2][j][i % 2 * 2],
                                                                 sums[i / 2][j][i % 2 * 2 + 1]};
}

// Shortest paths by repeated squaring: a product with min for the sum and plus for the product.
__global__ void min_plus_square(int* out, const int* __restrict__ in, int size) {
  __shared__ int from[32][33], to[32][64];
  const int x = threadIdx.x, y = threadIdx.y, top = blockIdx.y * 32, left = blockIdx.x * 64;
  int best[4][2];
  for (auto& row : best) row[0] = row[1] = 1 << 29;
  for (int base = 0; base < size; base += 32) {
    for (int i = y; i < 32; i += 8) {
      from[i][x] = in[(top + i) * size + base + x];
      for (int j = x; j < 64; j += 32) to[i][j] = in[(base + i) * size + left + j];
    }
    __syncthreads();
    for (int k = 0; k < 32; ++k)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 2; ++j) best[i][j] = min(best[i][j], from[y * 4 + i][k] + to[k][x + 32 * j]);
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 2; ++j) out[(top + y * 4 + i) * size + left + x + 32 * j] = best[i][j];
}

// Gauss-Jordan without pivoting, as in a block-Jacobi preconditioner. Eight lanes hold a row each.
__global__ void invert_blocks(double* __restrict__ out, const double* __restrict__ in) {
  const int own = threadIdx.x % 8, first = thread_id() / 8 * 64;
  double row[8];
  for (int j = 0; j < 8; ++j) row[j] = in[first + j * 8 + own];
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    const double inverse = 1 / __shfl_sync(all_lanes, row[k], k, 8), factor = -row[k] * inverse;
    for (int j = 0; j < 8; ++j) {
      const double pivot = __shfl_sync(all_lanes, row[j], k, 8);
      row[j] = own == k ? pivot * inverse : row[j] + factor * pivot;
    }
    row[k] = own == k ? inverse : factor;
  }
  for (int j = 0; j < 8; ++j) out[first + j * 8 + own] = row[j];
}

// One step of QR: a block reflects a column, which it reads twice.
__global__ void householder_update(float* matrix, const float* __restrict__ normal, int rows, float factor) {
  float* column = matrix + blockIdx.x * rows;
  float sum = 0;
  for (int i = threadIdx.x; i < rows; i += blockDim.x) sum += normal[i] * column[i];
  sum = factor * block_sum(sum);
  for (int i = threadIdx.x; i < rows; i += blockDim.x) column[i] -= sum * normal[i];
}
}
