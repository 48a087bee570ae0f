// Lab 6. Four warps an SM sum the columns of a matrix, each waiting for one load at a time. Keep more in flight.
#include "lab.cuh"

__global__ void sum_columns(const float* in, float* out, int rows) {
  const int column = blockIdx.x * 128 + threadIdx.x, columns = gridDim.x * 128;
  float sum = 0;
#pragma unroll 1
  for (int row = 0; row < rows; ++row) sum += in[row * columns + column];
  out[column] = sum;
}

int main() {
  constexpr int rows = 64, columns = 132 * 128;
  float *in = numbers(rows * columns), *out = numbers(columns);
  const auto expected = [&](int column) {
    float sum = 0;
    for (int row = 0; row < rows; ++row) sum += in[row * columns + column];
    return sum;
  };
  return try_out([&] { sum_columns<<<132, 128>>>(in, out, rows); }, out, columns, expected);
}
