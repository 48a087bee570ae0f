// Fluids, molecules and batched solvers.
#include "../common.cuh"

__constant__ int2 velocities[9] = {{0, 0}, {1, 0}, {0, 1}, {-1, 0}, {0, -1}, {1, 1}, {-1, 1}, {-1, -1}, {1, -1}};
__constant__ double shares[9] = {4. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 9, 1. / 36, 1. / 36, 1. / 36, 1. / 36};

extern "C" {
// Streaming and collision on a periodic D2Q9 lattice whose size is a power of two.
__global__ void lattice_boltzmann(double* out, const double* in, int size, double omega) {
  double f[9], density = 0, ux = 0, uy = 0;
#pragma unroll
  for (int q = 0; q < 9; ++q) {
    f[q] = in[(q * size + ((grid_y() - velocities[q].y) & (size - 1))) * size +
              ((grid_x() - velocities[q].x) & (size - 1))];
    density += f[q];
    ux += velocities[q].x * f[q];
    uy += velocities[q].y * f[q];
  }
  ux /= density;
  uy /= density;
#pragma unroll
  for (int q = 0; q < 9; ++q) {
    const double along = 3.0 * (velocities[q].x * ux + velocities[q].y * uy);
    const double settled = shares[q] * density * (1.0 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy));
    out[(q * size + grid_y()) * size + grid_x()] = f[q] + omega * (settled - f[q]);
  }
}

// Forces from a neighbour list, within a cut-off.
__global__ void lennard_jones(float4* forces, const float4* __restrict__ atoms, const int* neighbours, int count,
                              float reach) {
  const float4 self = atoms[thread_id()];
  float4 force = {};
  for (int k = 0; k < count; ++k) {
    const float4 other = atoms[neighbours[k * thread_count() + thread_id()]];
    const float4 apart = make_float4(self.x - other.x, self.y - other.y, self.z - other.z, 0.0f);
    const float square = apart.x * apart.x + apart.y * apart.y + apart.z * apart.z;
    if (square > reach * reach) continue;
    const float inverse = 1.0f / (square + 0.5f), sixth = inverse * inverse * inverse;
    add_scaled(force, 24.0f * inverse * sixth * (2.0f * sixth - 1.0f), apart);
  }
  forces[thread_id()] = force;
}

// The Thomas algorithm for up to 128 unknowns a thread, with -1 beside the diagonal. Its sweep lives in local memory.
__global__ void tridiagonal_solve(float* x, const float* diagonal, const float* right, int unknowns) {
  float upper[128], reduced[128], last_upper = 0, last = 0;
  for (int i = 0; i < unknowns; ++i) {
    const float pivot = 1.0f / (diagonal[i * thread_count() + thread_id()] + last_upper);
    upper[i] = last_upper = -pivot;
    reduced[i] = last = (right[i * thread_count() + thread_id()] + last) * pivot;
  }
  last = 0;
  for (int i = unknowns - 1; i >= 0; --i) x[i * thread_count() + thread_id()] = last = reduced[i] - upper[i] * last;
}

// Factors a packed 12x12 matrix, plus a ridge, in each thread. The bound of 40 registers makes it spill.
__global__ void __launch_bounds__(256, 6) small_cholesky(float* out, const float* in, float ridge) {
  constexpr int n = 12, entries = n * (n + 1) / 2;
  float a[entries];
#pragma unroll
  for (int i = 0; i < entries; ++i) a[i] = in[i * thread_count() + thread_id()];
  const auto at = [&](int row, int column) -> float& { return a[row * (row + 1) / 2 + column]; };
#pragma unroll
  for (int k = 0; k < n; ++k) {
    at(k, k) += ridge;
    const float scale = rsqrtf(at(k, k));
#pragma unroll
    for (int row = 0; row < n; ++row) {
      if (row < k) continue;
      at(row, k) *= scale;
#pragma unroll
      for (int column = 0; column < n; ++column)
        if (column > k && column <= row) at(row, column) -= at(row, k) * at(column, k);
    }
  }
#pragma unroll
  for (int i = 0; i < entries; ++i) out[i * thread_count() + thread_id()] = a[i];
}
}
