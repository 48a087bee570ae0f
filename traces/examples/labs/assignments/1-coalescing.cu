// Lab 1: an answer in CUDA. It loads first, so that the loads overlap.
__global__ void scale(const float* in, float* out, int n) {
  const int first = blockIdx.x * 4096 + threadIdx.x;
  float own[16];
  for (int k = 0; k < 16; ++k) own[k] = first + k * 256 < n ? in[first + k * 256] : 0;
  for (int k = 0; k < 16; ++k)
    if (first + k * 256 < n) out[first + k * 256] = 2 * own[k] + 1;
}
