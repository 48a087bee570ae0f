// What the exercises' programs share.
#pragma once

#include <cmath>
#include <cstdio>

// Managed memory that holds small whole numbers, so that sums of them are exact.
inline float* numbers(int count) {
  float* values = nullptr;
  cudaMallocManaged(&values, count * sizeof(float));
  for (int i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7u % 61);
  return values;
}

// Times launch(), and compares each out[i] with expected(i). Returns the program's exit status.
template <class Launch, class Expected>
int try_out(Launch launch, const float* out, int count, Expected expected) {
  cudaEvent_t start, end;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  launch();  // brings the managed memory to the GPU
  cudaEventRecord(start);
  launch();
  cudaEventRecord(end);
  if (const cudaError_t error = cudaDeviceSynchronize(); error != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorString(error));
    return 2;
  }
  float milliseconds = 0;
  cudaEventElapsedTime(&milliseconds, start, end);
  int wrong = 0;
  for (int i = 0; i < count; ++i) wrong += std::fabs(out[i] - expected(i)) > 1e-3f;
  std::printf("%.1f us; %d of %d values are wrong\n", 1000 * milliseconds, wrong, count);
  return wrong != 0;
}
