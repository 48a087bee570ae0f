// Rendering and filtering through textures and surfaces.
#include "../common.cuh"

__constant__ float4 palette[4] = {
    {0, 0, 0.2f, 0.002f}, {0.1f, 0.6f, 0.3f, 0.01f}, {0.9f, 0.5f, 0.1f, 0.05f}, {1, 1, 1, 0.2f}};

extern "C" {
// Front-to-back compositing along diverging rays, which stop once they are opaque.
__global__ void ray_march(uchar4* out, cudaTextureObject_t volume, int size, int steps) {
  const float u = float(grid_x()) / size - 0.5f, v = float(grid_y()) / size - 0.5f;
  float4 colour = {};
  for (int step = 0; step < steps && colour.w < 0.95f; ++step) {
    const float depth = float(step) / steps, spread = 0.6f + 0.4f * depth;
    const float density = tex3D<float>(volume, 0.5f + u * spread, 0.5f + v * spread, depth);
    const float4 material = palette[min(int(density * 4.0f), 3)];
    add_scaled(colour, (1.0f - colour.w) * material.w, make_float4(material.x, material.y, material.z, 1.0f));
  }
  out[grid_y() * size + grid_x()] = to_pixel(colour);
}

// Sorts the window by insertion, so lanes diverge on the data.
__global__ void median_3x3(cudaSurfaceObject_t out, cudaTextureObject_t in) {
  float window[9];
  for (int count = 0; count < 9; ++count) {
    const float value = tex2D<float>(in, grid_x() + count % 3 - 0.5f, grid_y() + count / 3 - 0.5f);
    int place = count;
    for (; place > 0 && window[place - 1] > value; --place) window[place] = window[place - 1];
    window[place] = value;
  }
  surf2Dwrite(window[4], out, grid_x() * 4, grid_y());
}

// Undoes barrel distortion.
__global__ void undistort(uchar4* out, cudaTextureObject_t in, int width, int height, float strength) {
  const float u = __fdividef(grid_x(), width) - 0.5f, v = __fdividef(grid_y(), height) - 0.5f;
  const float scale = 1.0f + strength * (u * u + v * v);
  out[grid_y() * width + grid_x()] = to_pixel(tex2D<float4>(in, 0.5f + u * scale, 0.5f + v * scale));
}
}
