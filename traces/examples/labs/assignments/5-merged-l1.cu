// Lab 5: an answer in CUDA.
__global__ void smooth(float* cells, float* next) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  const float own = __ldg(cells + i), further = __shfl_down_sync(~0u, own, 2);
  next[i] = own + (threadIdx.x % 32 < 30 ? further : __ldg(cells + i + 2));
}
