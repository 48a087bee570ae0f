// Stencils and particles.
#include "../common.cuh"

extern "C" {
// The 27-point Laplacian, a thread per cell.
__global__ void laplacian_27(double* __restrict__ out, const double* __restrict__ in, int size) {
  const int x = grid_x(), y = grid_y(), z = blockIdx.z * blockDim.z + threadIdx.z;
  if (min(x, min(y, z)) < 1 || max(x, max(y, z)) >= size - 1) return;
  const int i = (z * size + y) * size + x;
  double sum = 0;
  for (int dz = -1; dz <= 1; ++dz)
    for (int dy = -1; dy <= 1; ++dy)
      for (int dx = -1; dx <= 1; ++dx) sum += in[i + (dz * size + dy) * size + dx];
  out[i] = 27 * in[i] - sum;
}

// Reaction and diffusion on a torus. A thread walks down 16 rows, with a window of three in registers.
__global__ void gray_scott(float2* __restrict__ out, const float2* __restrict__ in, int size, float feed, float kill) {
  const int x = grid_x(), top = blockIdx.y * 16;
  const int west = x == 0 ? size - 1 : x - 1, east = x == size - 1 ? 0 : x + 1;
  float2 above = in[(top == 0 ? size - 1 : top - 1) * size + x], here = in[top * size + x];
  for (int y = top; y < top + 16; ++y) {
    const float2 below = in[(y == size - 1 ? 0 : y + 1) * size + x], w = in[y * size + west], e = in[y * size + east];
    const float reaction = here.x * here.y * here.y;
    const float du = 0.16f * (above.x + below.x + w.x + e.x - 4 * here.x) - reaction + feed * (1 - here.x);
    const float dv = 0.08f * (above.y + below.y + w.y + e.y - 4 * here.y) + reaction - (feed + kill) * here.y;
    out[y * size + x] = make_float2(here.x + du, here.y + dv);
    above = here;
    here = below;
  }
}

// Smoothed-particle density over the 27 cells around a particle. Particles are sorted by cell, and cells have side 1.
__global__ void sph_density(float* densities, const float4* __restrict__ particles, const int* __restrict__ starts,
                            int count, int cells) {
  if (thread_id() >= count) return;
  const float4 me = particles[thread_id()];
  const int cx = me.x, cy = me.y, cz = me.z;
  float density = 0;
  for (int z = max(cz - 1, 0); z <= min(cz + 1, cells - 1); ++z)
    for (int y = max(cy - 1, 0); y <= min(cy + 1, cells - 1); ++y) {
      const int* row = starts + (z * cells + y) * cells;
      for (int j = row[max(cx - 1, 0)]; j < row[min(cx + 2, cells)]; ++j) {
        const float4 other = particles[j];
        const float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
        const float near = 1 - (dx * dx + dy * dy + dz * dz);
        if (near > 0) density += other.w * near * near * near;
      }
    }
  densities[thread_id()] = 1.5667f * density;
}
}
