// y = a * x + y over every `stride`-th element. A stride above 1 wastes part of each sector.
extern "C" __global__ void saxpy(float* y, const float* x, float a, int n, int stride) {
  const int i = (blockIdx.x * blockDim.x + threadIdx.x) * stride;
  if (i < n) y[i] += a * x[i];
}
