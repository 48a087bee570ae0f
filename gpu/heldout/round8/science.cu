// Stencils, lattices, particles and solvers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuComplex.h>
#include <curand_kernel.h>

#include "../common.cuh"

namespace cg = cooperative_groups;

__device__ inline double square(double x) { return x * x; }

// Jiang and Shu's value at the face between c and d.
__device__ inline double weno_face(double a, double b, double c, double d, double e) {
  const double w0 = 0.1 / square(1e-6 + 13.0 / 12 * square(a - 2 * b + c) + 0.25 * square(a - 4 * b + 3 * c));
  const double w1 = 0.6 / square(1e-6 + 13.0 / 12 * square(b - 2 * c + d) + 0.25 * square(b - d));
  const double w2 = 0.3 / square(1e-6 + 13.0 / 12 * square(c - 2 * d + e) + 0.25 * square(3 * c - 4 * d + e));
  return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
}

__device__ inline float4 cross(float4 a, float4 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x, 0};
}

extern "C" {
// Fifth-order upwind fluxes through the east and north faces of each cell. The field has a border of 3.
__global__ void weno_fluxes(double2* __restrict__ fluxes, const double* __restrict__ field,
                            const double2* __restrict__ winds, int size) {
  const int x = grid_x(), y = grid_y(), pitch = size + 6;
  if (x >= size || y >= size) return;
  const double* p = field + (y + 3) * pitch + x + 3;
  const auto flux = [&](double wind, int s) {
    return wind * (wind > 0 ? weno_face(p[-2 * s], p[-s], p[0], p[s], p[2 * s])
                            : weno_face(p[3 * s], p[2 * s], p[s], p[0], p[-s]));
  };
  const double2 wind = winds[y * size + x];
  fluxes[y * size + x] = make_double2(flux(wind.x, 1), flux(wind.y, pitch));
}

// Boris's push, in fields interpolated from a periodic grid of 64 nodes a side. Particles are sorted by cell.
__global__ void boris_push(float4* new_positions, float4* new_velocities, const float4* __restrict__ positions,
                           const float4* __restrict__ velocities, const float4* __restrict__ electric,
                           const float4* __restrict__ magnetic, float dt) {
  float4 p = positions[thread_id()], v = velocities[thread_id()], kick = {}, turn = {};
  const int x = p.x, y = p.y, z = p.z;
  const float wx[2] = {x + 1 - p.x, p.x - x}, wy[2] = {y + 1 - p.y, p.y - y}, wz[2] = {z + 1 - p.z, p.z - z};
#pragma unroll
  for (int corner = 0; corner < 8; ++corner) {
    const int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
    const int node = ((z + k) & 63) << 12 | ((y + j) & 63) << 6 | ((x + i) & 63);
    add_scaled(kick, 0.5f * dt * wx[i] * wy[j] * wz[k], electric[node]);
    add_scaled(turn, 0.5f * dt * wx[i] * wy[j] * wz[k], magnetic[node]);
  }
  kick.w = turn.w = 0;
  add_scaled(v, 1, kick);
  float4 half_way = v;
  add_scaled(half_way, 1, cross(v, turn));
  add_scaled(v, 2 / (1 + dot(turn, turn)), cross(half_way, turn));
  add_scaled(v, 1, kick);
  new_velocities[thread_id()] = v;
  new_positions[thread_id()] = make_float4(p.x + dt * v.x, p.y + dt * v.y, p.z + dt * v.z, p.w);
}

// Neutrons scatter through a slab until they leave it or are absorbed; 64 layers count the absorptions.
__global__ void neutron_slab(unsigned* absorbed, float thickness, float albedo, int histories,
                             unsigned long long seed) {
  __shared__ unsigned layers[64];
  if (threadIdx.x < 64) layers[threadIdx.x] = 0;
  __syncthreads();
  curandStatePhilox4_32_10_t state;
  curand_init(seed, thread_id(), 0, &state);
  for (int history = 0; history < histories; ++history) {
    float depth = 0, cosine = 1;
    while (true) {
      const float4 draws = curand_uniform4(&state);
      depth -= cosine * logf(draws.x);
      if (depth < 0 || depth >= thickness) break;
      if (draws.y > albedo) {
        atomicAdd(&layers[min(int(depth / thickness * 64), 63)], 1);
        break;
      }
      cosine = 2 * draws.z - 1;
    }
  }
  __syncthreads();
  if (threadIdx.x < 64) atomicAdd(&absorbed[threadIdx.x], layers[threadIdx.x]);
}

// The hopping term of staggered quarks on a periodic 4D lattice, with the phases folded into the 3x3 links.
__global__ void __launch_bounds__(128) staggered_dslash(cuComplex* __restrict__ out, const cuComplex* __restrict__ in,
                                                        const cuComplex* __restrict__ links, int size) {
  const int site = thread_id(), sites = size * size * size * size;
  if (site >= sites) return;
  cuComplex sums[3] = {};
  int stride = 1;
#pragma unroll
  for (int axis = 0; axis < 4; ++axis, stride *= size) {
    const int place = site / stride % size;
    const int ahead = site + (place == size - 1 ? 1 - size : 1) * stride;
    const int behind = site + (place == 0 ? size - 1 : -1) * stride;
    const cuComplex* link = links + axis * 9 * sites;
    for (int j = 0; j < 3; ++j) {
      const cuComplex forward = in[j * sites + ahead], backward = in[j * sites + behind];
      for (int i = 0; i < 3; ++i) {
        sums[i] = cuCfmaf(link[(i * 3 + j) * sites + site], forward, sums[i]);
        sums[i] = cuCsubf(sums[i], cuCmulf(cuConjf(link[(j * 3 + i) * sites + behind]), backward));
      }
    }
  }
  for (int i = 0; i < 3; ++i) out[i * sites + site] = sums[i];
}

// The vector updates of conjugate gradients, fused with the new residual's squared norm.
__global__ void conjugate_gradient_step(double* x, double* r, double* norm, const double* p, const double* ap,
                                        const double* products, int count) {
  const double alpha = products[0] / products[1];
  double sum = 0;
  for (int i = thread_id(); i < count; i += thread_count()) {
    x[i] += alpha * p[i];
    r[i] -= alpha * ap[i];
    sum += square(r[i]);
  }
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  sum = cg::reduce(warp, sum, cg::plus<double>());
  if (warp.thread_rank() == 0) atomicAdd(norm, sum);
}
}
