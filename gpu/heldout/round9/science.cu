// Finance, neurons, finite elements, relaxation, number theory, radio and cloth.
#include "../common.cuh"

__constant__ float prototype[16][8];

// The product of two numbers in Montgomery's form.
__device__ inline unsigned long long multiply_modulo(unsigned long long a, unsigned long long b,
                                                     unsigned long long prime, unsigned long long inverse) {
  const unsigned long long high = __umul64hi(a, b), excess = __umul64hi(a * b * inverse, prime);
  return high < excess ? high - excess + prime : high - excess;
}

extern "C" {
// Black-Scholes prices and sensitivities.
__global__ void option_greeks(double* __restrict__ out, const double* __restrict__ spots,
                              const double* __restrict__ strikes, const double* __restrict__ years, double rate,
                              double volatility) {
  const int i = thread_id(), count = thread_count();
  const double spot = spots[i], root = sqrt(years[i]), spread = volatility * root;
  const double upper = (log(spot / strikes[i]) + rate * years[i]) / spread + spread / 2;
  const double delta = normcdf(upper), density = 0.3989422804014327 * exp(-upper * upper / 2);
  out[i] = spot * delta - strikes[i] * exp(-rate * years[i]) * normcdf(upper - spread);
  out[count + i] = delta;
  out[2 * count + i] = density / (spot * spread);
  out[3 * count + i] = spot * density * root;
}

// Euler steps of a neuron's voltage and three gates.
__global__ void hodgkin_huxley(float4* out, const float* __restrict__ currents, int steps, float dt) {
  const float current = currents[thread_id()];
  float v = -65, m = 0.05f, h = 0.6f, n = 0.32f;
  for (int step = 0; step < steps; ++step) {
    m += dt * (0.1f * (v + 40) / (1 - expf(-0.1f * (v + 40))) * (1 - m) - 4 * expf(-0.0556f * (v + 65)) * m);
    h += dt * (0.07f * expf(-0.05f * (v + 65)) * (1 - h) - h / (1 + expf(-0.1f * (v + 35))));
    n += dt * (0.01f * (v + 55) / (1 - expf(-0.1f * (v + 55))) * (1 - n) - 0.125f * expf(-0.0125f * (v + 65)) * n);
    v += dt * (current - 120 * m * m * m * h * (v - 50) - 36 * n * n * n * n * (v + 77) - 0.3f * (v + 54.4f));
  }
  out[thread_id()] = {v, m, h, n};
}

// The 8x8 diffusion matrix of a hexahedron, by eight Gauss points. The launch bounds make it spill.
__global__ void __launch_bounds__(128, 5)
    hexahedron_matrix(double* __restrict__ out, const double* __restrict__ nodes, const int* __restrict__ elements) {
  const int element = thread_id(), count = thread_count();
  double place[8][3], sums[36] = {};
  for (int a = 0; a < 8; ++a)
    for (int d = 0; d < 3; ++d) place[a][d] = nodes[3 * elements[a * count + element] + d];
#pragma unroll 1
  for (int point = 0; point < 8; ++point) {
    double slope[8][3], jacobian[3][3] = {}, cofactor[3][3];
    for (int a = 0; a < 8; ++a)
      for (int d = 0; d < 3; ++d) {
        const auto shape = [&](int axis) { return (a ^ point) >> axis % 3 & 1 ? 0.2113248654 : 0.7886751346; };
        slope[a][d] = (a >> d & 1 ? 0.5 : -0.5) * shape(d + 1) * shape(d + 2);
        for (int e = 0; e < 3; ++e) jacobian[d][e] += slope[a][d] * place[a][e];
      }
    for (int d = 0; d < 3; ++d)
      for (int e = 0; e < 3; ++e)
        cofactor[d][e] = jacobian[(d + 1) % 3][(e + 1) % 3] * jacobian[(d + 2) % 3][(e + 2) % 3] -
                         jacobian[(d + 1) % 3][(e + 2) % 3] * jacobian[(d + 2) % 3][(e + 1) % 3];
    const double weight =
        1 / (jacobian[0][0] * cofactor[0][0] + jacobian[0][1] * cofactor[0][1] + jacobian[0][2] * cofactor[0][2]);
    double gradient[8][3];
    for (int a = 0; a < 8; ++a)
      for (int e = 0; e < 3; ++e)
        gradient[a][e] = cofactor[0][e] * slope[a][0] + cofactor[1][e] * slope[a][1] + cofactor[2][e] * slope[a][2];
#pragma unroll
    for (int a = 0; a < 8; ++a)
#pragma unroll
      for (int b = 0; b <= a; ++b)
        sums[a * (a + 1) / 2 + b] += weight * (gradient[a][0] * gradient[b][0] + gradient[a][1] * gradient[b][1] +
                                               gradient[a][2] * gradient[b][2]);
  }
  for (int k = 0; k < 36; ++k) out[k * count + element] = sums[k];
}

// Over-relaxes the cells of one colour of a chessboard, in place.
__global__ void red_black_relax(double* field, const double* __restrict__ source, int side, int colour, double omega) {
  const int y = grid_y(), x = 2 * grid_x() + (y + colour) % 2, i = y * side + x;
  if (x == 0 || y == 0 || x >= side - 1 || y >= side - 1) return;
  field[i] += omega * ((field[i - 1] + field[i + 1] + field[i - side] + field[i + side] - source[i]) / 4 - field[i]);
}

// The number-theoretic transform of 1024 coefficients, as in homomorphic encryption.
__global__ void modular_transform(unsigned long long* out, const unsigned long long* __restrict__ in,
                                  const unsigned long long* __restrict__ roots, unsigned long long prime,
                                  unsigned long long inverse) {
  __shared__ unsigned long long values[1024];
  for (int i = threadIdx.x; i < 1024; i += 512) values[i] = in[blockIdx.x * 1024 + i];
  for (int shift = 9; shift >= 0; --shift) {
    __syncthreads();
    const int gap = 1 << shift, group = threadIdx.x >> shift, low = threadIdx.x + group * gap;
    const unsigned long long a = values[low];
    const unsigned long long b = multiply_modulo(values[low + gap], roots[(512 >> shift) + group], prime, inverse);
    values[low] = a + b >= prime ? a + b - prime : a + b;
    values[low + gap] = a < b ? a - b + prime : a - b;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += 512) out[blockIdx.x * 1024 + i] = values[i];
}

// Filters complex 16-bit samples with 128 taps and keeps every eighth. The tile is stored by phase.
__global__ void polyphase_decimate(float2* out, const short2* __restrict__ in) {
  __shared__ float2 phases[8][128 + 17];
  for (int i = threadIdx.x; i < 8 * (128 + 15); i += 128) {
    const short2 sample = in[blockIdx.x * 1024 + i];
    phases[i % 8][i / 8] = {float(sample.x), float(sample.y)};
  }
  __syncthreads();
  float2 sum = {};
  for (int phase = 0; phase < 8; ++phase)
    for (int tap = 0; tap < 16; ++tap) {
      sum.x += prototype[tap][phase] * phases[phase][threadIdx.x + tap].x;
      sum.y += prototype[tap][phase] * phases[phase][threadIdx.x + tap].y;
    }
  out[thread_id()] = sum;
}

// Position-based dynamics: each spring adds its correction to both of its particles.
__global__ void cloth_springs(float* moves, const float4* __restrict__ particles, const int2* __restrict__ springs,
                              const float* __restrict__ lengths, float stiffness) {
  const int2 ends = springs[thread_id()];
  const float4 a = particles[ends.x], b = particles[ends.y];  // w is the inverse mass
  const float apart[3] = {b.x - a.x, b.y - a.y, b.z - a.z};
  const float length = sqrtf(apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2]);
  const float pull = stiffness * (length - lengths[thread_id()]) / (length * (a.w + b.w));
  for (int d = 0; d < 3; ++d) {
    atomicAdd(&moves[3 * ends.x + d], pull * a.w * apart[d]);
    atomicAdd(&moves[3 * ends.y + d], -pull * b.w * apart[d]);
  }
}
}
