// Copies that change a layout.
#include "../common.cuh"

extern "C" {
// From [batch, token, 3, head, 64] to three tensors of [batch, head, token, 64], 16 bytes a thread.
__global__ void split_heads(uint4* __restrict__ out, const uint4* __restrict__ in, int batches, int tokens, int heads) {
  const int i = thread_id(), head = i / 8 % heads, kind = i / 8 / heads % 3;
  const int token = i / 24 / heads % tokens, batch = i / 24 / heads / tokens;
  out[(((kind * batches + batch) * heads + head) * tokens + token) * 8 + i % 8] = in[i];
}

// Unpacks a triangle into a symmetric matrix. The upper half reads down the packed rows.
__global__ void unpack_symmetric(float* __restrict__ out, const float* __restrict__ packed, int size) {
  const int row = max(grid_x(), grid_y()), column = min(grid_x(), grid_y());
  if (row < size) out[grid_y() * size + grid_x()] = packed[row * (row + 1) / 2 + column];
}
}
