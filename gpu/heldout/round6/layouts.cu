// Changes of layout.
#include <cuda_fp16.h>

#include "../common.cuh"

extern "C" {
// Interleaved RGB bytes become normalised patches of 3x16x16 for a vision transformer; a block per patch.
__global__ void image_to_patches(__half* out, const unsigned char* images) {
  const int width = gridDim.x * 16, pixel = (blockIdx.z * gridDim.y * 16 + grid_y()) * width + grid_x();
  const int patch = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  for (int channel = 0; channel < 3; ++channel)
    out[(patch * 3 + channel) * 256 + threadIdx.y * 16 + threadIdx.x] =
        __float2half(images[pixel * 3 + channel] * (1 / 127.5f) - 1.0f);
}

// Gathers particles into the order that a sort has found.
__global__ void reorder_particles(float4* new_positions, float4* new_velocities, const float4* positions,
                                  const float4* velocities, const int* order, int count) {
  const int i = thread_id();
  if (i >= count) return;
  const int from = order[i];
  new_positions[i] = positions[from];
  new_velocities[i] = velocities[from];
}
}
