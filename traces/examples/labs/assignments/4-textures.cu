// Lab 4: an answer in CUDA.
__global__ void halve(cudaTextureObject_t image, float* out, int n) {
  const int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  out[y * n + x] = tex2D<float>(image, 2 * x + 1, 2 * y + 1);
}
