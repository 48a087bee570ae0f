// Kernels made of CUB's warp and block primitives.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_merge_sort.cuh>

#include "../common.cuh"

extern "C" {
// The mean of 128 values without their lowest and highest 16. A warp sorts a row.
__global__ void __launch_bounds__(128) cub_trimmed_mean(float* out, const float4* __restrict__ in) {
  using Sort = cub::WarpMergeSort<float, 4>;
  __shared__ Sort::TempStorage storage[4];
  const float4 own = in[thread_id()];
  float values[4] = {own.x, own.y, own.z, own.w};
  Sort(storage[warp_in_block()]).Sort(values, [](float a, float b) { return a < b; });
  const bool kept = lane_id() >= 4 && lane_id() < 28;
  const float sum = warp_sum(kept ? values[0] + values[1] + values[2] + values[3] : 0);
  if (lane_id() == 0) out[warp_in_grid()] = sum / 96;
}

// Replaces each missing reading of a series of 3072 with the last one before it.
__global__ void __launch_bounds__(256) cub_forward_fill(int* out, const int* __restrict__ in) {
  using Load = cub::BlockLoad<int, 256, 12, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 256, cub::BLOCK_SCAN_RAKING_MEMOIZE>;
  using Store = cub::BlockStore<int, 256, 12, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  int values[12];
  Load(storage.load).Load(in + blockIdx.x * 3072, values);
  __syncthreads();
  Scan(storage.scan).InclusiveScan(values, values, [](int earlier, int later) { return later < 0 ? earlier : later; });
  __syncthreads();
  Store(storage.store).Store(out + blockIdx.x * 3072, values);
}
}
