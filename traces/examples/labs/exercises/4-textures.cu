// Lab 4. Halves an image of 2n by 2n texels. Its warps go down columns, and it makes four fetches where the texture
// unit can blend them in one. Mend both.
#include "lab.cuh"

__global__ void halve(cudaTextureObject_t image, float* out, int n) {
  const int y = blockIdx.y * 16 + threadIdx.x, x = blockIdx.x * 16 + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < 4; ++k) sum += tex2D<float>(image, 2 * x + k % 2 + 0.5f, 2 * y + k / 2 + 0.5f);
  out[y * n + x] = sum / 4;
}

int main() {
  constexpr int n = 512, side = 2 * n, row_bytes = side * sizeof(float);
  float *texels = numbers(side * side), *out = numbers(n * n);
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource = {cudaResourceTypeArray};
  cudaMallocArray(&resource.res.array.array, &format, side, side);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, row_bytes, row_bytes, side, cudaMemcpyDefault);
  cudaTextureDesc sampling = {};
  sampling.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t image = 0;
  cudaCreateTextureObject(&image, &resource, &sampling, nullptr);
  const auto expected = [&](int i) {
    const float* corner = texels + i / n * 2 * side + i % n * 2;
    return (corner[0] + corner[1] + corner[side] + corner[side + 1]) / 4;
  };
  return try_out([&] { halve<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(image, out, n); }, out, n * n, expected);
}
