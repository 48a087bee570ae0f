// Waves, random walks, transforms and differential equations.
#include "../common.cuh"

__constant__ float laplacian[5] = {-8.5417f, 1.6f, -0.2f, 0.025397f, -0.001786f};

constexpr int sites = 24;

__device__ inline void lorenz_slopes(double (&slope)[sites], const double (&x)[sites]) {
#pragma unroll
  for (int i = 0; i < sites; ++i)
    slope[i] = (x[(i + 1) % sites] - x[(i + sites - 2) % sites]) * x[(i + sites - 1) % sites] - x[i] + 8.0;
}

extern "C" {
// An eighth-order acoustic step. Blocks of 32x8 march along z; arrays have a border of 4 on every side.
__global__ void wave_3d(float* next, const float* now, const float* before, int size, int planes) {
  __shared__ float tile[16][40];
  const int x = threadIdx.x + 4, y = threadIdx.y + 4, plane = size * size;
  int i = (grid_y() + 4) * size + grid_x() + 4;
  float queue[9];
  for (int k = 1; k < 9; ++k) queue[k] = now[i + (k - 1) * plane];
  i += 4 * plane;
  for (int z = 0; z < planes; ++z, i += plane) {
    for (int k = 0; k < 8; ++k) queue[k] = queue[k + 1];
    queue[8] = now[i + 4 * plane];
    __syncthreads();
    tile[y][x] = queue[4];
    if (threadIdx.y < 4) {
      tile[y - 4][x] = now[i - 4 * size];
      tile[y + 8][x] = now[i + 8 * size];
    }
    if (threadIdx.x < 4) {
      tile[y][x - 4] = now[i - 4];
      tile[y][x + 32] = now[i + 32];
    }
    __syncthreads();
    float sum = laplacian[0] * queue[4];
    for (int k = 1; k <= 4; ++k)
      sum += laplacian[k] *
             (queue[4 - k] + queue[4 + k] + tile[y - k][x] + tile[y + k][x] + tile[y][x - k] + tile[y][x + k]);
    next[i] = 2.0f * queue[4] - before[i] + 0.1f * sum;
  }
}

// A path a thread for an Asian call option.
__global__ void asian_option(float* payoffs, int steps, float drift, float volatility) {
  unsigned state = scramble(thread_id() + 1);
  const auto uniform = [&] {
    state = state * 1664525u + 1013904223u;
    return ((state >> 8) + 1) / 16777216.0f;
  };
  float price = 100.0f, total = 0;
  for (int step = 0; step < steps; ++step) {
    const float radius = sqrtf(-2.0f * __logf(uniform()));
    price *= __expf(drift + volatility * radius * __cosf(6.2831853f * uniform()));
    total += price;
  }
  const float payoff = block_sum(fmaxf(total / steps - 100.0f, 0.0f));
  if (threadIdx.x == 0) payoffs[blockIdx.x] = payoff;
}

// 256 threads transform 512 points in place, from bit-reversed order.
__global__ void fft_radix_2(float2* out, const float2* in) {
  __shared__ float2 points[512];
  for (int i = threadIdx.x; i < 512; i += 256) points[__brev(i) >> 23] = in[blockIdx.x * 512 + i];
#pragma unroll
  for (unsigned span = 1; span < 512; span *= 2) {
    __syncthreads();
    const unsigned k = threadIdx.x % span, low = 2 * threadIdx.x - k;
    float sine, cosine;
    __sincosf(-3.14159265f / span * k, &sine, &cosine);
    const float2 a = points[low], b = points[low + span];
    const float2 turned = make_float2(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
    points[low] = make_float2(a.x + turned.x, a.y + turned.y);
    points[low + span] = make_float2(a.x - turned.x, a.y - turned.y);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 512; i += 256) out[blockIdx.x * 512 + i] = points[i];
}

// Runge-Kutta steps of an ensemble of Lorenz-96 systems. The bound of 128 registers makes it spill.
__global__ void __launch_bounds__(128, 4) lorenz_ensemble(double* out, const double* in, int steps, double dt) {
  double x[sites];
  for (int i = 0; i < sites; ++i) x[i] = in[i * thread_count() + thread_id()];
  for (int step = 0; step < steps; ++step) {
    double probe[sites], slope[sites], total[sites] = {};
    for (int i = 0; i < sites; ++i) probe[i] = x[i];
#pragma unroll
    for (int stage = 0; stage < 4; ++stage) {
      lorenz_slopes(slope, probe);
      for (int i = 0; i < sites; ++i) {
        total[i] += (stage == 0 || stage == 3 ? 1.0 : 2.0) * slope[i];
        probe[i] = x[i] + (stage < 2 ? 0.5 * dt : dt) * slope[i];
      }
    }
    for (int i = 0; i < sites; ++i) x[i] += dt / 6.0 * total[i];
  }
  for (int i = 0; i < sites; ++i) out[i * thread_count() + thread_id()] = x[i];
}
}
