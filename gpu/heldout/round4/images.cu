// Video and stereo processing through textures and surfaces.
#include "../common.cuh"

extern "C" {
// Each pixel looks up its new colour in a cube of 33 points a side.
__global__ void colour_grade(cudaSurfaceObject_t out, cudaSurfaceObject_t in, cudaTextureObject_t cube) {
  const uchar4 pixel = surf2Dread<uchar4>(in, grid_x() * 4, grid_y());
  const auto place = [](unsigned char channel) { return 0.5f + channel * (32.0f / 255.0f); };
  surf2Dwrite(to_pixel(tex3D<float4>(cube, place(pixel.x), place(pixel.y), place(pixel.z))), out, grid_x() * 4,
              grid_y());
}

// The disparity with the least sum of absolute differences over 3x3.
__global__ void stereo_match(unsigned char* out, cudaTextureObject_t left, cudaTextureObject_t right, int width,
                             int range) {
  const float x = grid_x() - 0.5f, y = grid_y() - 0.5f;
  unsigned window[9], least = ~0u, best = 0;
  for (int tap = 0; tap < 9; ++tap) window[tap] = tex2D<unsigned char>(left, x + tap % 3, y + tap / 3);
  for (int disparity = 0; disparity < range; ++disparity) {
    unsigned cost = 0;
    for (int tap = 0; tap < 9; ++tap)
      cost = __usad(window[tap], tex2D<unsigned char>(right, x + tap % 3 - disparity, y + tap / 3), cost);
    if (cost < least) best = disparity;
    least = min(least, cost);
  }
  out[grid_y() * width + grid_x()] = best;
}

// The frame half-way between two others, along the optical flow.
__global__ void interpolate_frame(float4* out, cudaTextureObject_t before, cudaTextureObject_t after,
                                  const float2* flow, int width) {
  const int i = grid_y() * width + grid_x();
  const float2 motion = flow[i];
  const float x = grid_x() + 0.5f, y = grid_y() + 0.5f;
  float4 blend = {};
  add_scaled(blend, 0.5f, tex2D<float4>(before, x - 0.5f * motion.x, y - 0.5f * motion.y));
  add_scaled(blend, 0.5f, tex2D<float4>(after, x + 0.5f * motion.x, y + 0.5f * motion.y));
  out[i] = blend;
}
}
