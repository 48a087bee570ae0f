// Lab 6: an answer in CUDA.
__global__ void sum_columns(const float* in, float* out, int rows) {
  const int column = blockIdx.x * 128 + threadIdx.x, columns = gridDim.x * 128;
  float sum = 0;
  for (int first = 0; first < rows; first += 32) {
    float batch[32];
    for (int k = 0; k < 32; ++k) batch[k] = in[min(first + k, rows - 1) * columns + column];
    for (int k = 0; k < 32; ++k) sum += first + k < rows ? batch[k] : 0;
  }
  out[column] = sum;
}
