// Lab 5. `next` is to get the sum of each cell's two neighbours. This also updates `cells`, which other threads are
// reading through the read-only path. Mend it, and then load each cell about once.
#include "lab.cuh"

__global__ void smooth(float* cells, float* next) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  next[i] = cells[i + 1] = __ldg(cells + i) + __ldg(cells + i + 2);
}

int main() {
  constexpr int n = 1 << 20;
  float *cells = numbers(n + 2), *before = numbers(n + 2), *next = numbers(n);
  return try_out([&] { smooth<<<n / 256, 256>>>(cells, next); }, next, n,
                 [&](int i) { return before[i] + before[i + 2]; });
}
