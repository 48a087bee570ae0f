// Lab 3: an answer in CUDA.
__global__ void product(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[32][16], b_tile[16][32];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sums[4] = {};
  for (int start = 0; start < n; start += 16) {
    for (int i = 0; i < 32; i += 16) {
      a_tile[y + i][x] = a[(row + i) * n + start + x];
      b_tile[y][x + i] = b[(start + y) * n + column + i];
    }
    __syncthreads();
    for (int k = 0; k < 16; ++k)
      for (int i = 0; i < 4; ++i) sums[i] += a_tile[y + i / 2 * 16][k] * b_tile[k][x + i % 2 * 16];
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i) c[(row + i / 2 * 16) * n + column + i % 2 * 16] = sums[i];
}
