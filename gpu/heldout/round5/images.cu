// Filtering and conversion through textures and surfaces.
#include "../common.cuh"

extern "C" {
__global__ void sobel_edges(cudaSurfaceObject_t out, cudaTextureObject_t in, int width, int height) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  const auto at = [&](int dx, int dy) -> int { return tex2D<unsigned char>(in, x + dx, y + dy); };
  const int nw = at(-1, -1), ne = at(1, -1), sw = at(-1, 1), se = at(1, 1);
  const int across = ne + 2 * at(1, 0) + se - nw - 2 * at(-1, 0) - sw;
  const int down = sw + 2 * at(0, 1) + se - nw - 2 * at(0, -1) - ne;
  surf2Dwrite<unsigned char>(min(abs(across) + abs(down), 255), out, x, y);
}

// Scales a decoded NV12 frame and writes three planes of RGB for a detector.
__global__ void nv12_to_planes(float* out, cudaTextureObject_t luma, cudaTextureObject_t chroma, int width, int height,
                               float scale) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  const float u = (x + 0.5f) * scale, v = (y + 0.5f) * scale;
  const float light = 1.164f * (tex2D<float>(luma, u, v) - 0.0625f);
  const float2 colour = tex2D<float2>(chroma, 0.5f * u, 0.5f * v);
  const float blue = colour.x - 0.5f, red = colour.y - 0.5f;
  const int i = y * width + x, plane = width * height;
  out[i] = __saturatef(light + 1.793f * red);
  out[plane + i] = __saturatef(light - 0.213f * blue - 0.533f * red);
  out[2 * plane + i] = __saturatef(light + 2.112f * blue);
}
}
