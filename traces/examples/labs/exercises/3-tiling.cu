// Lab 3. A block of 16 by 16 threads makes 32 by 32 results, each from loads of its own. Tile it, and let each value
// that a thread loads serve two of its results.
#include "lab.cuh"

__global__ void product(const float* a, const float* b, float* c, int n) {
  for (int row = blockIdx.y * 32 + threadIdx.y; row < blockIdx.y * 32 + 32; row += 16) {
    for (int column = blockIdx.x * 32 + threadIdx.x; column < blockIdx.x * 32 + 32; column += 16) {
      float sum = 0;
      for (int k = 0; k < n; ++k) sum += a[row * n + k] * b[k * n + column];
      c[row * n + column] = sum;
    }
  }
}

int main() {
  constexpr int n = 256;
  float *a = numbers(n * n), *b = numbers(n * n), *c = numbers(n * n);
  const auto expected = [&](int i) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += a[i / n * n + k] * b[k * n + i % n];
    return sum;
  };
  return try_out([&] { product<<<dim3(n / 32, n / 32), dim3(16, 16)>>>(a, b, c, n); }, c, n * n, expected);
}
