// Resampling, morphology, video coding and rendering.
#include "../common.cuh"

__device__ inline float lanczos(float x) {
  return fabsf(x) < 1e-4f ? 1 : 2 * __sinf(3.14159265f * x) * __sinf(1.57079633f * x) / (9.8696044f * x * x);
}

extern "C" {
// Resamples a colour image through a window of 4x4 texels.
__global__ void lanczos_resize(uchar4* out, cudaTextureObject_t in, int width, float ratio) {
  const float x = (grid_x() + 0.5f) * ratio, y = (grid_y() + 0.5f) * ratio;
  const float left = floorf(x - 1.5f) + 0.5f, top = floorf(y - 1.5f) + 0.5f;
  float4 sum = {};
  float total = 0;
  for (int j = 0; j < 4; ++j)
    for (int i = 0; i < 4; ++i) {
      const float weight = lanczos(left + i - x) * lanczos(top + j - y);
      add_scaled(sum, weight, tex2D<float4>(in, left + i, top + j));
      total += weight;
    }
  out[grid_y() * width + grid_x()] = to_pixel({sum.x / total, sum.y / total, sum.z / total, sum.w / total});
}

// The minimum over 7 rows and 3 columns, four pixels at a time. The input has a border.
__global__ void erode_bytes(unsigned* __restrict__ out, const unsigned* __restrict__ in, int words) {
  unsigned least[3] = {~0u, ~0u, ~0u};
  for (int dy = 0; dy < 7; ++dy)
    for (int dx = 0; dx < 3; ++dx) least[dx] = __vminu4(least[dx], in[(grid_y() + dy) * (words + 2) + grid_x() + dx]);
  out[grid_y() * words + grid_x()] =
      __vminu4(least[1], __vminu4(__byte_perm(least[0], least[1], 0x6543), __byte_perm(least[1], least[2], 0x4321)));
}

// A block finds where a 16x16 patch best matches the frame before, and a thread tries one of 16x16 shifts.
__global__ void motion_search(unsigned* best, const unsigned* __restrict__ frame, const unsigned* __restrict__ before) {
  __shared__ unsigned patch[16][4], window[32][9];
  const int t = threadIdx.x, words = gridDim.x * 4, dx = t % 16, dy = t / 16;
  if (t < 64) patch[t / 4][t % 4] = frame[(blockIdx.y * 16 + t / 4) * words + blockIdx.x * 4 + t % 4];
  window[t / 8][t % 8] = before[(blockIdx.y * 16 + t / 8) * (words + 4) + blockIdx.x * 4 + t % 8];
  __syncthreads();
  unsigned cost = 0;
  for (int y = 0; y < 16; ++y)
    for (int x = 0; x < 4; ++x) {
      const unsigned* pair = &window[y + dy][x + dx / 4];
      cost += __vsadu4(patch[y][x], __funnelshift_r(pair[0], pair[1], dx % 4 * 8));
    }
  unsigned key = cost << 8 | t;
  for (int step = 16; step > 0; step /= 2) key = min(key, __shfl_xor_sync(all_lanes, key, step));
  if (lane_id() == 0) atomicMin(&best[blockIdx.y * gridDim.x + blockIdx.x], key);
}

// Blends a tile's sorted Gaussians front to back, until its pixels are opaque.
__global__ void blend_gaussians(float4* image, const float2* __restrict__ offsets, const float4* __restrict__ conics,
                                const float4* __restrict__ colours, const int* __restrict__ lists,
                                const int* __restrict__ counts) {
  __shared__ float2 centre[256];
  __shared__ float4 conic[256], colour[256];
  const int tile = blockIdx.y * gridDim.x + blockIdx.x, t = threadIdx.y * 16 + threadIdx.x, count = counts[tile];
  if (t < count) {
    const int gaussian = lists[tile * 256 + t];
    centre[t] = offsets[gaussian];
    conic[t] = conics[gaussian];
    colour[t] = colours[gaussian];
  }
  __syncthreads();
  float4 sum = {};
  float clear = 1;
  for (int k = 0; k < count && clear > 0.01f; ++k) {
    const float dx = centre[k].x - threadIdx.x, dy = centre[k].y - threadIdx.y;
    const float power = -0.5f * (conic[k].x * dx * dx + conic[k].z * dy * dy) - conic[k].y * dx * dy;
    const float alpha = fminf(0.99f, conic[k].w * __expf(power));
    if (alpha < 1.0f / 255) continue;
    add_scaled(sum, alpha * clear, colour[k]);
    clear *= 1 - alpha;
  }
  image[grid_y() * thread_count() + grid_x()] = sum;
}

// JPEG 2000's reversible wavelet down the columns. A thread lifts 16 pairs of rows.
__global__ void lifting_wavelet(cudaSurfaceObject_t out, cudaTextureObject_t in, int height) {
  const int x = grid_x(), top = blockIdx.y * 16;
  const auto at = [&](int y) -> int { return tex2D<short>(in, x + 0.5f, y + 0.5f); };
  int even = at(2 * top), detail = at(2 * top - 1) - (at(2 * top - 2) + even >> 1);
  for (int y = top; y < top + 16; ++y) {
    const int next = at(2 * y + 2), next_detail = at(2 * y + 1) - (even + next >> 1);
    surf2Dwrite(short(even + (detail + next_detail + 2 >> 2)), out, 2 * x, y);
    surf2Dwrite(short(next_detail), out, 2 * x, height / 2 + y);
    even = next;
    detail = next_detail;
  }
}
}
