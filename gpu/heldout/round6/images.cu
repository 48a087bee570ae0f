// Projection and filtering through textures and surfaces.
#include "../common.cuh"

extern "C" {
// A pinhole view of an equirectangular panorama, tilted by `pitch`.
__global__ void panorama_view(cudaSurfaceObject_t out, cudaTextureObject_t panorama, int width, int height,
                              float pitch) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  const float right = (2.0f * x - width) / width, up = (2.0f * y - height) / width;
  const float sine = __sinf(pitch), cosine = __cosf(pitch), rise = up * cosine + sine, ahead = cosine - up * sine;
  const float longitude = atan2f(right, ahead), latitude = asinf(rise * rsqrtf(right * right + up * up + 1));
  const float4 colour = tex2D<float4>(panorama, 0.5f + 0.15915494f * longitude, 0.5f + 0.31830989f * latitude);
  surf2Dwrite(to_pixel(colour), out, x * 4, y);
}

// Harris's corner response over 5x5. A block of 16x16 stages the gradients of its tile and halo.
__global__ void harris_corners(float* out, cudaTextureObject_t in, int width) {
  __shared__ float2 gradients[20][20];
  for (int i = threadIdx.y * 16 + threadIdx.x; i < 400; i += 256) {
    const float x = blockIdx.x * 16 + i % 20 - 1.5f, y = blockIdx.y * 16 + i / 20 - 1.5f;
    gradients[i / 20][i % 20] = make_float2(tex2D<float>(in, x + 1, y) - tex2D<float>(in, x - 1, y),
                                            tex2D<float>(in, x, y + 1) - tex2D<float>(in, x, y - 1));
  }
  __syncthreads();
  float xx = 0, xy = 0, yy = 0;
  for (int dy = 0; dy < 5; ++dy)
    for (int dx = 0; dx < 5; ++dx) {
      const float2 g = gradients[threadIdx.y + dy][threadIdx.x + dx];
      xx += g.x * g.x;
      xy += g.x * g.y;
      yy += g.y * g.y;
    }
  out[grid_y() * width + grid_x()] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
}
}
