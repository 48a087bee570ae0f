// Image filters over textures, surfaces and constant memory.
#include "../common.cuh"

__constant__ float gaussian[9] = {0.1330f, 0.1258f, 0.1065f, 0.0807f, 0.0547f, 0.0332f, 0.0180f, 0.0087f, 0.0038f};

extern "C" {
__global__ void resize_bilinear(cudaSurfaceObject_t out, cudaTextureObject_t in, float scale) {
  const float4 colour = tex2D<float4>(in, (grid_x() + 0.5f) * scale, (grid_y() + 0.5f) * scale);
  surf2Dwrite(to_pixel(colour), out, grid_x() * 4, grid_y());
}

// The vertical half of a separable blur of radius 8.
__global__ void blur_columns(float* out, cudaTextureObject_t in, int width) {
  const float x = grid_x() + 0.5f, y = grid_y() + 0.5f;
  float sum = 0;
#pragma unroll
  for (int tap = -8; tap <= 8; ++tap) sum += gaussian[abs(tap)] * tex2D<float>(in, x, y + tap);
  out[grid_y() * width + grid_x()] = sum;
}

// An oblique slab of a volume, shown by its brightest sample.
__global__ void slab_projection(float* out, cudaTextureObject_t volume, int width, int samples) {
  const float u = grid_x() * 0.4f, v = grid_y() * 0.4f;
  float brightest = 0;
  for (int step = 0; step < samples; ++step) {
    const float w = step * 2.0f;
    const float x = 8.0f + 0.9f * u + 0.3f * w, y = 8.0f + 0.95f * v + 0.2f * w, z = 110.0f - 0.3f * u - 0.2f * v + w;
    brightest = fmaxf(brightest, tex3D<float>(volume, x, y, z));
  }
  out[grid_y() * width + grid_x()] = brightest;
}
}
