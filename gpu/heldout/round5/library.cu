// CUB's block primitives.
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

struct Differs {
  __device__ bool operator()(int a, int b) const { return a != b; }
};

struct Moments {
  float count, mean, squares;
};

struct MergeMoments {
  __device__ Moments operator()(Moments a, Moments b) const {
    const float count = a.count + b.count, gap = b.mean - a.mean, share = __fdividef(b.count, count);
    return {count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share};
  }
};

extern "C" {
// Writes the value and start of each run in a tile of 2048.
__global__ void __launch_bounds__(256) cub_run_lengths(int2* runs, int* counts, const int* in) {
  using Load = cub::BlockLoad<int, 256, 8, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Heads = cub::BlockDiscontinuity<int, 256>;
  using Scan = cub::BlockScan<int, 256>;
  __shared__ union {
    Load::TempStorage load;
    Heads::TempStorage heads;
    Scan::TempStorage scan;
  } storage;
  int items[8], heads[8], places[8], total;
  Load(storage.load).Load(in + blockIdx.x * 2048, items);
  __syncthreads();
  Heads(storage.heads).FlagHeads(heads, items, Differs{});
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(heads, places, total);
  for (int k = 0; k < 8; ++k)
    if (heads[k]) runs[blockIdx.x * 2048 + places[k]] = make_int2(items[k], threadIdx.x * 8 + k);
  if (threadIdx.x == 0) counts[blockIdx.x] = total;
}

// The mean and variance of a row, by Welford's method.
__global__ void __launch_bounds__(128) cub_row_moments(float2* out, const float* in, int width) {
  using Reduce = cub::BlockReduce<Moments, 128>;
  __shared__ Reduce::TempStorage storage;
  Moments mine = {};
  for (int i = threadIdx.x; i < width; i += 128) mine = MergeMoments{}(mine, {1, in[blockIdx.x * width + i], 0});
  const Moments row = Reduce(storage).Reduce(mine, MergeMoments{});
  if (threadIdx.x == 0) out[blockIdx.x] = make_float2(row.mean, row.squares / row.count);
}
}
