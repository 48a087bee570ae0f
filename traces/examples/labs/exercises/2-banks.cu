// Lab 2. This transpose is right, and reads a whole column of its tile from one bank. End the conflict.
#include "lab.cuh"

__global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][32];
  const int x = threadIdx.x, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int y = threadIdx.y; y < 32; y += 8) tile[y][x] = in[(top + y) * n + left + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8) out[(left + y) * n + top + x] = tile[x][y];
}

int main() {
  constexpr int n = 1024;
  float *in = numbers(n * n), *out = numbers(n * n);
  return try_out([&] { transpose<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(in, out, n); }, out, n * n,
                 [&](int i) { return in[i % n * n + i / n]; });
}
