// CUB's block primitives.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

struct Ascending {
  __device__ bool operator()(float a, float b) const { return a < b; }
};

extern "C" {
// Packs the values above a threshold at the start of each tile.
__global__ void __launch_bounds__(128) cub_compact(float* out, int* counts, const float* in, float threshold) {
  using Scan = cub::BlockScan<int, 128, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  float items[8];
  cub::LoadDirectBlocked(threadIdx.x, in + blockIdx.x * 1024, items);
  int kept = 0, place, total;
  for (const float item : items) kept += item > threshold;
  Scan(storage).ExclusiveSum(kept, place, total);
  for (const float item : items)
    if (item > threshold) out[blockIdx.x * 1024 + place++] = item;
  if (threadIdx.x == 0) counts[blockIdx.x] = total;
}

__global__ void __launch_bounds__(256) cub_merge_sort(float* out, const float* in) {
  using Sort = cub::BlockMergeSort<float, 256, 7>;
  __shared__ Sort::TempStorage storage;
  float keys[7];
  cub::LoadDirectStriped<256>(threadIdx.x, in + blockIdx.x * 1792, keys);
  Sort(storage).Sort(keys, Ascending{});
  cub::StoreDirectBlocked(threadIdx.x, out + blockIdx.x * 1792, keys);
}
}
