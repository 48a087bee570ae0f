// Filtering, coding and reconstruction through textures and surfaces.
#include <cuda_fp16.h>

#include "../common.cuh"

extern "C" {
// Averages the pixels of a 7x7 window by how much their 3x3 patches resemble the centre's.
__global__ void non_local_means(unsigned char* out, cudaTextureObject_t in, int width, int height, float sharpness) {
  if (grid_x() >= width || grid_y() >= height) return;
  const float x = grid_x() + 0.5f, y = grid_y() + 0.5f;
  float patch[9], sum = 0, total = 0;
  for (int k = 0; k < 9; ++k) patch[k] = tex2D<float>(in, x + (k % 3 - 1), y + (k / 3 - 1));
  for (int dy = -3; dy <= 3; ++dy)
    for (int dx = -3; dx <= 3; ++dx) {
      float distance = 0, centre = 0;
      for (int k = 0; k < 9; ++k) {
        const float value = tex2D<float>(in, x + (dx + k % 3 - 1), y + (dy + k / 3 - 1));
        distance += (value - patch[k]) * (value - patch[k]);
        if (k == 4) centre = value;
      }
      const float weight = __expf(-sharpness * distance);
      sum += weight * centre;
      total += weight;
    }
  out[grid_y() * width + grid_x()] = __float2int_rn(255 * sum / total);
}

// JPEG's cosine transform and quantisation. A block of 32x8 takes four tiles of 8x8, a thread per coefficient.
__global__ void block_dct(short* out, cudaTextureObject_t in, const float* __restrict__ basis,
                          const float* __restrict__ inverse_steps) {
  __shared__ float cosines[8][9], pixels[8][32], columns[8][32];
  const int x = threadIdx.x, y = threadIdx.y, u = x % 8;
  if (x < 8) cosines[y][x] = basis[y * 8 + x];
  pixels[y][x] = tex2D<unsigned char>(in, grid_x() + 0.5f, grid_y() + 0.5f) - 128.0f;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += cosines[y][k] * pixels[k][x];
  columns[y][x] = sum;
  __syncthreads();
  sum = 0;
  for (int k = 0; k < 8; ++k) sum += cosines[u][k] * columns[y][x - u + k];
  const int tile = (blockIdx.y * gridDim.x + blockIdx.x) * 4 + x / 8;
  out[tile * 64 + y * 8 + u] = __float2int_rn(sum * inverse_steps[y * 8 + u]);
}

// Blends a 640x480 depth image into a volume of truncated distances and weights. A thread walks along z.
__global__ void fuse_depth(cudaSurfaceObject_t volume, cudaTextureObject_t depths, int size, float voxel, float band) {
  const int x = grid_x(), y = grid_y();
  const float right = (x - size / 2) * voxel, down = (y - size / 2) * voxel;
  for (int z = 0; z < size; ++z) {
    const float ahead = 0.5f + z * voxel, zoom = __fdividef(525, ahead), u = 320 + right * zoom, v = 240 + down * zoom;
    if (u < 0 || u >= 640 || v < 0 || v >= 480) continue;
    const float depth = 0.001f * tex2D<unsigned short>(depths, u, v), distance = depth - ahead;
    if (depth == 0 || distance < -band) continue;
    const float2 old = surf3Dread<float2>(volume, x * 8, y, z);
    const float blended = __fdividef(old.x * old.y + fminf(distance / band, 1.0f), old.y + 1);
    surf3Dwrite(make_float2(blended, fminf(old.y + 1, 64.0f)), volume, x * 8, y, z);
  }
}

// Blends a frame with its reprojected history, clamped to the colours of the 3x3 neighbourhood.
__global__ void temporal_antialias(cudaSurfaceObject_t out, cudaTextureObject_t frame, cudaTextureObject_t history,
                                   cudaTextureObject_t motion, int width, int height) {
  if (grid_x() >= width || grid_y() >= height) return;
  const float x = grid_x() + 0.5f, y = grid_y() + 0.5f;
  const float4 now = tex2D<float4>(frame, x, y);
  float4 low = now, high = now;
  for (int k = 0; k < 9; ++k) {
    if (k == 4) continue;
    const float4 c = tex2D<float4>(frame, x + (k % 3 - 1), y + (k / 3 - 1));
    low = make_float4(fminf(low.x, c.x), fminf(low.y, c.y), fminf(low.z, c.z), 1);
    high = make_float4(fmaxf(high.x, c.x), fmaxf(high.y, c.y), fmaxf(high.z, c.z), 1);
  }
  const float2 shift = tex2D<float2>(motion, x, y);
  const float4 old = tex2D<float4>(history, x - shift.x, y - shift.y);
  const auto blend = [](float fresh, float past, float least, float most) {
    return __half_as_ushort(__float2half(0.1f * fresh + 0.9f * fminf(fmaxf(past, least), most)));
  };
  const ushort4 texel = {blend(now.x, old.x, low.x, high.x), blend(now.y, old.y, low.y, high.y),
                         blend(now.z, old.z, low.z, high.z), __half_as_ushort(__float2half(1.0f))};
  surf2Dwrite(texel, out, grid_x() * 8, grid_y());
}
}
