// A whole program for `warpcast run`: a histogram of a dark image, counted in two ways.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int bins = 256;

__global__ void count_in_global(unsigned* counts, const unsigned char* pixels, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&counts[pixels[i]], 1);
}

__global__ void count_in_shared(unsigned* counts, const unsigned char* pixels, int n) {
  __shared__ unsigned own[bins];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(&own[pixels[i]], 1);
  __syncthreads();
  atomicAdd(&counts[threadIdx.x], own[threadIdx.x]);
}

int main(int count, char** words) {
  const int n = count > 1 ? atoi(words[1]) : 1 << 19;
  std::vector<unsigned char> image(n);
  std::vector<unsigned> wanted(bins), found(bins);
  for (unsigned char& pixel : image) ++wanted[pixel = rand() % bins * (rand() % bins) / bins];

  unsigned char* pixels;
  unsigned* counts;
  cudaEvent_t start, end;
  cudaMalloc(&pixels, n);
  cudaMalloc(&counts, bins * sizeof *counts);
  cudaMemcpy(pixels, image.data(), n, cudaMemcpyHostToDevice);
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  for (const auto kernel : {count_in_global, count_in_shared}) {
    cudaMemset(counts, 0, bins * sizeof *counts);
    cudaEventRecord(start);
    kernel<<<264, bins>>>(counts, pixels, n);
    cudaEventRecord(end);
    cudaMemcpy(found.data(), counts, bins * sizeof *counts, cudaMemcpyDeviceToHost);
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, end);
    printf("%s in %.1f us\n", found == wanted ? "right" : "WRONG", 1e3 * milliseconds);
    if (found != wanted) return 1;
  }
}
