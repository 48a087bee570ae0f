// Two kernels as an autotuner varies them.

// Sums a radio telescope's channels along the delay of each trial dispersion. A thread takes TX times of TY trials.
template <int BX, int BY, int TX, int TY, int UNROLL>
__global__ void __launch_bounds__(BX* BY)
    dedisperse(float* __restrict__ out, const unsigned char* __restrict__ in, const float* __restrict__ delays) {
  constexpr int channels = 128, times = 4096, recorded = 4608;
  const int time = blockIdx.x * BX * TX + threadIdx.x, trial = (blockIdx.y * BY + threadIdx.y) * TY;
  float sums[TY][TX] = {};
#pragma unroll UNROLL
  for (int channel = 0; channel < channels; ++channel)
    for (int y = 0; y < TY; ++y) {
      const int shift = (trial + y) * delays[channel];
      for (int x = 0; x < TX; ++x) sums[y][x] += in[channel * recorded + time + x * BX + shift];
    }
  for (int y = 0; y < TY; ++y)
    for (int x = 0; x < TX; ++x) out[(trial + y) * times + time + x * BX] = sums[y][x];
}

// Manhattan distances between two sets of vectors. A thread takes TM x TN pairs, and BLOCKS limits its registers.
template <int BX, int BY, int TM, int TN, int DEPTH, int BLOCKS>
__global__ void __launch_bounds__(BX* BY, BLOCKS)
    manhattan(float* __restrict__ out, const float* __restrict__ queries, const float* __restrict__ points) {
  constexpr int features = 64, count = 2048, rows = BY * TM, columns = BX * TN;
  __shared__ float query[DEPTH][rows + 1], point[DEPTH][columns + 1];
  const int t = threadIdx.y * BX + threadIdx.x, top = blockIdx.y * rows, left = blockIdx.x * columns;
  float sums[TM][TN] = {};
#pragma unroll 1
  for (int base = 0; base < features; base += DEPTH) {
    for (int i = t; i < rows * DEPTH; i += BX * BY)
      query[i % DEPTH][i / DEPTH] = queries[(top + i / DEPTH) * features + base + i % DEPTH];
    for (int i = t; i < columns * DEPTH; i += BX * BY)
      point[i % DEPTH][i / DEPTH] = points[(left + i / DEPTH) * features + base + i % DEPTH];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; ++k)
#pragma unroll
      for (int m = 0; m < TM; ++m)
#pragma unroll
        for (int n = 0; n < TN; ++n)
          sums[m][n] += fabsf(query[k][threadIdx.y + m * BY] - point[k][threadIdx.x + n * BX]);
    __syncthreads();
  }
#pragma unroll
  for (int m = 0; m < TM; ++m)
#pragma unroll
    for (int n = 0; n < TN; ++n) out[(top + threadIdx.y + m * BY) * count + left + threadIdx.x + n * BX] = sums[m][n];
}
