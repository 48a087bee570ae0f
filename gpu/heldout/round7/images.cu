// Camera and rendering passes through textures and surfaces.
#include "../common.cuh"

extern "C" {
// Malvar, He and Cutler's interpolation of an RGGB mosaic, a thread per pixel.
__global__ void demosaic(cudaSurfaceObject_t out, cudaTextureObject_t raw, int width, int height) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  const auto at = [&](int dx, int dy) { return tex2D<float>(raw, x + dx + 0.5f, y + dy + 0.5f); };
  const float centre = at(0, 0), corners = at(-1, -1) + at(1, -1) + at(-1, 1) + at(1, 1);
  const float near_x = at(-1, 0) + at(1, 0), near_y = at(0, -1) + at(0, 1);
  const float far_x = at(-2, 0) + at(2, 0), far_y = at(0, -2) + at(0, 2);
  float4 colour;
  if (x % 2 == y % 2) {
    const float green = (4 * centre + 2 * (near_x + near_y) - far_x - far_y) / 8;
    const float opposite = (6 * centre + 2 * corners - 1.5f * (far_x + far_y)) / 8;
    colour = y % 2 ? make_float4(opposite, green, centre, 1) : make_float4(centre, green, opposite, 1);
  } else {
    const float in_row = (5 * centre + 4 * near_x - corners - far_x + 0.5f * far_y) / 8;
    const float in_column = (5 * centre + 4 * near_y - corners - far_y + 0.5f * far_x) / 8;
    colour = y % 2 ? make_float4(in_column, centre, in_row, 1) : make_float4(in_row, centre, in_column, 1);
  }
  surf2Dwrite(to_pixel(colour), out, x * 4, y);
}

// Screen-space occlusion from depths along a spiral, which turns from pixel to pixel and shrinks with distance.
__global__ void ambient_occlusion(unsigned char* out, cudaTextureObject_t depths, int width, int height, float reach,
                                  int samples) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  const float depth = tex2D<float>(depths, x + 0.5f, y + 0.5f), radius = reach / depth;
  const float turn = scramble(y % 4 * 4 + x % 4) * (6.2831853f * 0x1p-32f);
  float hidden = 0;
  for (int k = 0; k < samples; ++k) {
    float sine, cosine;
    __sincosf(turn + 2.3999632f * k, &sine, &cosine);
    const float distance = radius * (k + 0.5f) / samples;
    const float gap = depth - tex2D<float>(depths, x + 0.5f + distance * cosine, y + 0.5f + distance * sine);
    if (gap > 0.02f) hidden += __saturatef(1 - gap * gap);
  }
  out[y * width + x] = 255 * (1 - hidden / samples);
}

// One pass of jump flooding: a pixel takes the nearest seed known to nine pixels `step` apart. -1 means none.
__global__ void jump_flood(cudaSurfaceObject_t out, cudaSurfaceObject_t in, int size, int step) {
  const int x = grid_x(), y = grid_y();
  short2 best = {-1, -1};
  int least = INT_MAX;
  for (int dy = -step; dy <= step; dy += step)
    for (int dx = -step; dx <= step; dx += step) {
      if (x + dx < 0 || x + dx >= size || y + dy < 0 || y + dy >= size) continue;
      const short2 seed = surf2Dread<short2>(in, (x + dx) * 4, y + dy);
      const int square = (seed.x - x) * (seed.x - x) + (seed.y - y) * (seed.y - y);
      if (seed.x >= 0 && square < least) {
        least = square;
        best = seed;
      }
    }
  surf2Dwrite(best, out, x * 4, y);
}
}
