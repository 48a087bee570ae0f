// Meshes, lattices and iterated maps.
#include "../common.cuh"

// Density, three momenta and energy.
struct Gas {
  float u[5];
};

__device__ inline Gas load_gas(const float* state, int cell, int cells) {
  Gas gas;
  for (int k = 0; k < 5; ++k) gas.u[k] = state[k * cells + cell];
  return gas;
}

// Adds half of the flux through a face, and returns the speed of the fastest wave times the face's area.
__device__ inline float add_half_flux(Gas& sum, const Gas& gas, float3 normal, float area) {
  const float* u = gas.u;
  const float inverse = 1 / u[0], flow = (u[1] * normal.x + u[2] * normal.y + u[3] * normal.z) * inverse;
  const float pressure = 0.4f * (u[4] - 0.5f * inverse * (u[1] * u[1] + u[2] * u[2] + u[3] * u[3]));
  const float push[5] = {0, normal.x, normal.y, normal.z, flow};
  for (int k = 0; k < 5; ++k) sum.u[k] += 0.5f * (u[k] * flow + pressure * push[k]);
  return fabsf(flow) + area * sqrtf(1.4f * pressure * inverse);
}

extern "C" {
// Rusanov's flux for the Euler equations on tetrahedra. A face without a neighbour lets the gas flow out.
__global__ void euler_flux(float* residuals, const float* state, const int* neighbours, const float* normals,
                           int cells) {
  const int cell = thread_id();
  if (cell >= cells) return;
  const Gas mine = load_gas(state, cell, cells);
  Gas sum = {};
  for (int face = 0; face < 4; ++face) {
    const int neighbour = neighbours[face * cells + cell];
    const float* n = normals + face * 3 * cells + cell;
    const float3 normal = {n[0], n[cells], n[2 * cells]};
    const float area = sqrtf(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z);
    const Gas other = neighbour >= 0 ? load_gas(state, neighbour, cells) : mine;
    const float speed = fmaxf(add_half_flux(sum, mine, normal, area), add_half_flux(sum, other, normal, area));
    for (int k = 0; k < 5; ++k) sum.u[k] -= 0.5f * speed * (other.u[k] - mine.u[k]);
  }
  for (int k = 0; k < 5; ++k) residuals[k * cells + cell] = sum.u[k];
}

// A Metropolis update of the black spins of a periodic chequerboard. Each colour has an array of its own.
__global__ void ising_sweep(signed char* out, const signed char* __restrict__ black,
                            const signed char* __restrict__ white, int width, int height, float beta, unsigned seed) {
  const int x = grid_x(), y = grid_y(), i = y * width + x;
  if (x >= width || y >= height) return;
  const int up = y == 0 ? height - 1 : y - 1, down = y == height - 1 ? 0 : y + 1;
  const int side = y % 2 ? (x == width - 1 ? 0 : x + 1) : (x == 0 ? width - 1 : x - 1);
  const int field = white[up * width + x] + white[i] + white[down * width + x] + white[y * width + side];
  const int spin = black[i];
  const float chance = scramble(scramble(i) ^ seed) * 0x1p-32f;
  out[i] = chance < expf(-2 * beta * field * spin) ? -spin : spin;
}

// The Poisson operator on spectral elements of 8x8x8 points. A block of 8x8 goes through one element layer by layer.
__global__ void __launch_bounds__(64)
    spectral_stiffness(double* __restrict__ out, const double* __restrict__ in, const double* __restrict__ metrics,
                       const double* __restrict__ derivative) {
  __shared__ double d[8][9], layer[8][9], along_r[8][9], along_s[8][9];
  const int i = threadIdx.x, j = threadIdx.y, point = j * 8 + i, start = blockIdx.x * 512 + point;
  double column[8], result[8] = {};
  d[j][i] = derivative[point];
  for (int k = 0; k < 8; ++k) column[k] = in[start + 64 * k];
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    double g[6], r = 0, s = 0, t = 0;
    for (int m = 0; m < 6; ++m) g[m] = metrics[(blockIdx.x * 6 + m) * 512 + 64 * k + point];
    layer[j][i] = column[k];
    __syncthreads();
    for (int m = 0; m < 8; ++m) {
      r += d[i][m] * layer[j][m];
      s += d[j][m] * layer[m][i];
      t += d[k][m] * column[m];
    }
    along_r[j][i] = g[0] * r + g[1] * s + g[2] * t;
    along_s[j][i] = g[1] * r + g[3] * s + g[4] * t;
    const double along_t = g[2] * r + g[4] * s + g[5] * t;
    __syncthreads();
    for (int m = 0; m < 8; ++m) {
      result[k] += d[m][i] * along_r[j][m] + d[m][j] * along_s[m][i];
      result[m] += d[k][m] * along_t;
    }
  }
  for (int k = 0; k < 8; ++k) out[start + 64 * k] = result[k];
}

// The steps until each point escapes, with a fraction that smooths the bands.
__global__ void mandelbrot(float* out, int width, int height, float left, float top, float pixel, int limit) {
  if (grid_x() >= width || grid_y() >= height) return;
  const float cx = left + grid_x() * pixel, cy = top + grid_y() * pixel;
  float x = 0, y = 0;
  int steps = 0;
  for (; steps < limit && x * x + y * y < 16; ++steps) {
    const float next = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = next;
  }
  out[grid_y() * width + grid_x()] = steps == limit ? 0.0f : steps + 2 - log2f(log2f(x * x + y * y));
}
}
