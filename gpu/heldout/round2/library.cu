// CUB's block and warp primitives.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/warp/warp_reduce.cuh>

extern "C" {
__global__ void __launch_bounds__(256) cub_histogram(unsigned* bins, const unsigned char* in, int tiles) {
  using Histogram = cub::BlockHistogram<unsigned char, 256, 16, 256, cub::BLOCK_HISTO_ATOMIC>;
  __shared__ Histogram::TempStorage storage;
  __shared__ unsigned counts[256];
  Histogram histogram(storage);
  histogram.InitHistogram(counts);
  __syncthreads();
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    unsigned char items[16];
    cub::LoadDirectStriped<256>(threadIdx.x, in + tile * 4096, items);
    histogram.Composite(items, counts);
  }
  __syncthreads();
  atomicAdd(bins + threadIdx.x, counts[threadIdx.x]);
}

// A zero in `marks` starts a segment, as does each warp.
__global__ void __launch_bounds__(256) cub_segmented_sum(double* out, const double* in, const unsigned char* marks) {
  using Reduce = cub::WarpReduce<double>;
  __shared__ Reduce::TempStorage storage[8];
  const int i = blockIdx.x * 256 + threadIdx.x;
  const bool head = marks[i] == 0 || threadIdx.x % 32 == 0;
  const double sum = Reduce(storage[threadIdx.x / 32]).HeadSegmentedSum(in[i], head);
  if (head) out[i] = sum;
}
}
