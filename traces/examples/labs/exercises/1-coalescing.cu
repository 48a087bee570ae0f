// Lab 1. Each thread scales 16 floats, and picks them badly. Give each warp neighbouring ones.
#include "lab.cuh"

__global__ void scale(const float* in, float* out, int n) {
  const int first = (blockIdx.x * 256 + threadIdx.x) * 16;
  for (int i = first; i < first + 16 && i < n; ++i) out[i] = 2 * in[i] + 1;
}

int main() {
  constexpr int n = 1 << 20;
  float *in = numbers(n), *out = numbers(n);
  return try_out([&] { scale<<<n / 4096, 256>>>(in, out, n); }, out, n, [&](int i) { return 2 * in[i] + 1; });
}
