// Lab 1: an answer in CUDA.
__global__ void scale(const float* in, float* out, int n) {
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256) out[i] = 2 * in[i] + 1;
}
