// Stencils and finance.
#include "../common.cuh"

extern "C" {
// Two steps of a chip's temperature in one launch: a tile of 32x16 shrinks to 28x12.
__global__ void chip_temperature(float* out, const float* in, const float* power, int size, float rate) {
  __shared__ float tile[2][16][32];
  const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 28 + tx - 2, y = blockIdx.y * 12 + ty - 2;
  const int i = clamp_index(y, size) * size + clamp_index(x, size);
  const float heat = power[i];
  float value = in[i];
  bool valid = true;
  for (int step = 0; step < 2; ++step) {
    auto& t = tile[step];
    t[ty][tx] = value;
    __syncthreads();
    valid = tx > step && tx < 31 - step && ty > step && ty < 15 - step;
    if (valid) value += heat + rate * (t[ty][tx - 1] + t[ty][tx + 1] + t[ty - 1][tx] + t[ty + 1][tx] - 4 * value);
  }
  if (valid && x < size && y < size) out[i] = value;
}

// A Lax-Friedrichs step. A cell holds its depth and two momenta.
__global__ void shallow_water(float3* out, const float3* in, int size, float courant) {
  const int x = grid_x(), y = grid_y(), i = y * size + x;
  if (x < 1 || y < 1 || x >= size - 1 || y >= size - 1) return;
  const float3 w = in[i - 1], e = in[i + 1], s = in[i - size], n = in[i + size];
  const auto along = [](float depth, float momentum) { return momentum * momentum / depth + 4.905f * depth * depth; };
  const auto across = [](float3 cell) { return cell.y * cell.z / cell.x; };
  out[i] = make_float3(
      0.25f * (w.x + e.x + s.x + n.x) - courant * (e.y - w.y + n.z - s.z),
      0.25f * (w.y + e.y + s.y + n.y) - courant * (along(e.x, e.y) - along(w.x, w.y) + across(n) - across(s)),
      0.25f * (w.z + e.z + s.z + n.z) - courant * (across(e) - across(w) + along(n.x, n.z) - along(s.x, s.z)));
}

// An American put on a tree of 255 steps: a block per option, a thread per node.
__global__ void binomial_option(float* prices, const float* spots, const float* strikes, float rate, float volatility) {
  constexpr int steps = 255;
  __shared__ float values[2][steps + 1];
  const int node = threadIdx.x;
  const float dt = 1.0f / steps, jump = volatility * sqrtf(dt), up = expf(jump), discount = expf(-rate * dt);
  const float rise = (1 / discount - 1 / up) / (up - 1 / up), strike = strikes[blockIdx.x];
  float spot = spots[blockIdx.x] * expf(jump * (2 * node - steps));
  values[steps % 2][node] = fmaxf(strike - spot, 0.0f);
  for (int level = steps - 1; level >= 0; --level) {
    __syncthreads();
    if (node > level) continue;
    const float* later = values[(level + 1) % 2];
    spot *= up;
    values[level % 2][node] = fmaxf(strike - spot, discount * (rise * later[node + 1] + (1 - rise) * later[node]));
  }
  if (node == 0) prices[blockIdx.x] = values[0][0];
}
}
