// Fields, potentials and transforms.
#include "../common.cuh"

constexpr int charge_count = 384;

// Charges of alternating sign on a skewed lattice.
constexpr Table<float4, charge_count> lattice_charges() {
  Table<float4, charge_count> table = {};
  for (int i = 0; i < charge_count; ++i)
    table.at[i] = {i * 37 % 101 * 0.25f, i * 53 % 103 * 0.25f, 1.0f + i % 17, i % 2 == 0 ? 1.0f : -1.0f};
  return table;
}

__constant__ Table<float4, charge_count> charges = lattice_charges();

// The unnormalised Walsh-Hadamard transform of 64 values.
__device__ inline void butterflies(float (&x)[64]) {
#pragma unroll
  for (int stage = 0; stage < 6; ++stage)
#pragma unroll
    for (int i = 0; i < 64; ++i) {
      const int span = 1 << stage;
      if (i & span) continue;
      const float low = x[i], high = x[i | span];
      x[i] = low + high;
      x[i | span] = low - high;
    }
}

extern "C" {
// The electric half-step of a 2D Yee scheme in a lossy medium.
__global__ void fdtd_electric(double* next, const double* ez, const double* hx, const double* hy,
                              const unsigned char* medium, const double2* __restrict__ coefficients, int size) {
  const int x = grid_x(), y = grid_y(), i = y * size + x;
  if (x == 0 || y == 0 || x >= size || y >= size) return;
  const double2 c = coefficients[medium[i]];
  next[i] = c.x * ez[i] + c.y * (hy[i] - hy[i - 1] - hx[i] + hx[i - size]);
}

// Multigrid's full weighting: 27 fine points for each coarse one. The fine cube has 2 n + 1 points a side.
__global__ void restrict_3d(float* coarse, const float* __restrict__ fine, int n) {
  const int side = 2 * n + 1, centre = ((2 * blockIdx.z + 1) * side + 2 * grid_y() + 1) * side + 2 * grid_x() + 1;
  float sum = 0;
#pragma unroll
  for (int tap = 0; tap < 27; ++tap) {
    const int dx = tap % 3 - 1, dy = tap / 3 % 3 - 1, dz = tap / 9 - 1;
    sum += fine[centre + (dz * side + dy) * side + dx] / (8 << (dx * dx + dy * dy + dz * dz));
  }
  coarse[(blockIdx.z * n + grid_y()) * n + grid_x()] = sum;
}

// Direct Coulomb summation over a plane.
__global__ void coulomb_potential(float* out, int width, float spacing) {
  const float x = grid_x() * spacing, y = grid_y() * spacing;
  float sum = 0;
#pragma unroll 4
  for (const float4& charge : charges.at) {
    const float dx = x - charge.x, dy = y - charge.y;
    sum += charge.w * rsqrtf(dx * dx + dy * dy + charge.z * charge.z);
  }
  out[grid_y() * width + grid_x()] = sum;
}

// Denoises 64 samples a thread by thresholding their spectrum. The bound of 48 registers makes it spill.
__global__ void __launch_bounds__(128, 10) hadamard_denoise(float* out, const float* in, float threshold) {
  float x[64];
#pragma unroll
  for (int i = 0; i < 64; ++i) x[i] = in[(blockIdx.x * 64 + i) * 128 + threadIdx.x];
  butterflies(x);
#pragma unroll
  for (int i = 0; i < 64; ++i) x[i] = fabsf(x[i]) < threshold ? 0.0f : x[i] / 64.0f;
  butterflies(x);
#pragma unroll
  for (int i = 0; i < 64; ++i) out[(blockIdx.x * 64 + i) * 128 + threadIdx.x] = x[i];
}
}
