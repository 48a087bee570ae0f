// Reconstruction and filtering through textures and surfaces.
#include "../common.cuh"

__constant__ float falloff[3] = {1.0f, 0.8f, 0.41f};

extern "C" {
// Parallel-beam tomography: a row of the sinogram for each angle.
__global__ void back_projection(float* image, cudaTextureObject_t sinogram, const float2* __restrict__ directions,
                                int size, int angles) {
  const float x = grid_x() - 0.5f * size, y = grid_y() - 0.5f * size;
  float sum = 0;
  for (int angle = 0; angle < angles; ++angle)
    sum += tex2D<float>(sinogram, x * directions[angle].x + y * directions[angle].y + size, angle + 0.5f);
  image[grid_y() * size + grid_x()] = sum;
}

__global__ void bilateral_5x5(cudaSurfaceObject_t out, cudaTextureObject_t in, float sharpness) {
  const float x = grid_x() + 0.5f, y = grid_y() + 0.5f;
  const float4 centre = tex2D<float4>(in, x, y);
  float4 sum = {}, result = {};
#pragma unroll
  for (int dy = -2; dy <= 2; ++dy)
#pragma unroll
    for (int dx = -2; dx <= 2; ++dx) {
      const float4 other = tex2D<float4>(in, x + dx, y + dy);
      const float gap = fabsf(other.x - centre.x) + fabsf(other.y - centre.y) + fabsf(other.z - centre.z);
      const float weight = falloff[abs(dx)] * falloff[abs(dy)] * __expf(-sharpness * gap * gap);
      add_scaled(sum, weight, make_float4(other.x, other.y, other.z, 1.0f));
    }
  add_scaled(result, 1.0f / sum.w, sum);
  surf2Dwrite(to_pixel(result), out, grid_x() * 4, grid_y());
}

// Semi-Lagrangian transport of smoke: each cell looks back along its velocity.
__global__ void advect_3d(float* out, cudaTextureObject_t smoke, const float4* velocities, int size, float dt) {
  const int i = (blockIdx.z * size + grid_y()) * size + grid_x();
  const float4 v = velocities[i];
  out[i] = tex3D<float>(smoke, grid_x() + 0.5f - dt * v.x, grid_y() + 0.5f - dt * v.y, blockIdx.z + 0.5f - dt * v.z);
}
}
