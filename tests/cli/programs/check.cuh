// These programs check themselves, so they pass on a real GPU too.
#pragma once

#include <cstdio>
#include <vector>

inline int failures = 0;

#define SAME(got, wanted) same(static_cast<double>(got), static_cast<double>(wanted), #got, __LINE__)
#define OK(call) SAME(call, cudaSuccess)
// The error is also the thread's last one, until it is read.
#define FAILS(call, error) (SAME(call, error), SAME(cudaGetLastError(), error))

inline void same(double got, double wanted, const char* what, int line) {
  if (got == wanted) return;
  printf("line %d: %s is %.17g, not %.17g\n", line, what, got, wanted);
  ++failures;
}

template <class T>
T* upload(const std::vector<T>& values) {
  T* on_device = nullptr;
  OK(cudaMalloc(&on_device, values.size() * sizeof(T)));
  OK(cudaMemcpy(on_device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return on_device;
}

template <class T>
T fetch(const T* on_device) {
  T value{};
  OK(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDefault));
  return value;
}

inline int verdict() {
  OK(cudaDeviceSynchronize());
  OK(cudaGetLastError());
  printf("%d failures\n", failures);
  return failures != 0;
}
