// Stencils, particles and small dense algebra.
#include "../common.cuh"

extern "C" {
// One explicit step of the heat equation on a cube.
__global__ void heat_3d(double* out, const double* in, int n, double rate) {
  const int x = grid_x(), y = grid_y(), z = blockIdx.z, i = (z * n + y) * n + x;
  if (x == 0 || y == 0 || z == 0 || x >= n - 1 || y >= n - 1 || z >= n - 1) return;
  const double around = in[i - 1] + in[i + 1] + in[i - n] + in[i + n] + in[i - n * n] + in[i + n * n];
  out[i] = in[i] + rate * (around - 6.0 * in[i]);
}

// All pairs, through a shared tile of 128 bodies.
__global__ void gravity(float4* accelerations, const float4* bodies, int count) {
  __shared__ float4 tile[128];
  const float4 self = bodies[thread_id()];
  float4 sum = {};
  for (int base = 0; base < count; base += 128) {
    tile[threadIdx.x] = bodies[base + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < 128; ++j) {
      const float4 other = tile[j], apart = make_float4(other.x - self.x, other.y - self.y, other.z - self.z, 0.0f);
      const float inverse = rsqrtf(apart.x * apart.x + apart.y * apart.y + apart.z * apart.z + 1e-4f);
      add_scaled(sum, other.w * inverse * inverse * inverse, apart);
    }
    __syncthreads();
  }
  accelerations[thread_id()] = sum;
}

// F P F' for a 6x6 filter in each thread. The bound of 64 registers makes it spill.
__global__ void __launch_bounds__(256, 4)
    kalman_predict(double* out, const double* transition, const double* covariance) {
  const int count = thread_count();
  double f[36], p[36];
#pragma unroll
  for (int i = 0; i < 36; ++i) {
    f[i] = transition[i * count + thread_id()];
    p[i] = covariance[i * count + thread_id()];
  }
#pragma unroll
  for (int row = 0; row < 6; ++row) {
    double product[6] = {};
    for (int k = 0; k < 6; ++k)
      for (int j = 0; j < 6; ++j) product[j] += f[row * 6 + k] * p[k * 6 + j];
    for (int j = 0; j < 6; ++j) {
      double sum = 0;
      for (int k = 0; k < 6; ++k) sum += product[k] * f[j * 6 + k];
      out[(row * 6 + j) * count + thread_id()] = sum;
    }
  }
}
}
