// CUB's block and warp primitives.
#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_load.cuh>
#include <cub/warp/warp_merge_sort.cuh>

#include "../common.cuh"

extern "C" {
// Draws a token: a block scans its row of probabilities, 2048 at a time, until the sum passes its random number.
__global__ void __launch_bounds__(512)
    cub_sample_token(int* tokens, const float* probabilities, const float* draws, int vocabulary) {
  using Load = cub::BlockLoad<float, 512, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<float, 512, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Load::TempStorage loading;
  __shared__ Scan::TempStorage scanning;
  __shared__ int token;
  if (threadIdx.x == 0) token = vocabulary - 1;
  float left = draws[blockIdx.x];
  for (int base = 0; base < vocabulary && left >= 0; base += 2048) {
    float sums[4], total;
    Load(loading).Load(probabilities + blockIdx.x * vocabulary + base, sums, vocabulary - base, 0.0f);
    Scan(scanning).InclusiveSum(sums, sums, total);
    for (int k = 0; k < 4; ++k)
      if (sums[k] > left) {
        atomicMin(&token, base + threadIdx.x * 4 + k);
        break;
      }
    left -= total;
    __syncthreads();
  }
  if (threadIdx.x == 0) tokens[blockIdx.x] = token;
}

// Turns each tile of 1024 timestamps into the zigzag codes of their steps, and finds the bits that they need.
__global__ void __launch_bounds__(128) cub_delta_encode(unsigned* deltas, int* widths, const long long* times) {
  using Load = cub::BlockLoad<long long, 128, 8, cub::BLOCK_LOAD_TRANSPOSE>;
  using Difference = cub::BlockAdjacentDifference<long long, 128>;
  using Reduce = cub::BlockReduce<unsigned, 128>;
  using Store = cub::BlockStore<unsigned, 128, 8, cub::BLOCK_STORE_VECTORIZE>;
  __shared__ Load::TempStorage loading;
  __shared__ Difference::TempStorage subtracting;
  __shared__ Reduce::TempStorage reducing;
  const int start = blockIdx.x * 1024;
  long long mine[8], steps[8];
  unsigned codes[8];
  Load(loading).Load(times + start, mine);
  const auto minus = [](long long a, long long b) { return a - b; };
  Difference(subtracting).SubtractLeft(mine, steps, minus, times[start]);
  for (int k = 0; k < 8; ++k) codes[k] = 2 * steps[k] ^ steps[k] >> 63;
  Store().Store(deltas + start, codes);
  const unsigned used = Reduce(reducing).Reduce(codes, [](unsigned a, unsigned b) { return a | b; });
  if (threadIdx.x == 0) widths[blockIdx.x] = 32 - __clz(used);
}

// A warp sorts a series of 256 samples for its quartiles.
__global__ void __launch_bounds__(128) cub_quartiles(float* quartiles, const float* samples) {
  using Load = cub::WarpLoad<float, 8, cub::WARP_LOAD_STRIPED>;
  using Sort = cub::WarpMergeSort<float, 8>;
  __shared__ Load::TempStorage loading[4];
  __shared__ Sort::TempStorage sorting[4];
  float mine[8];
  Load(loading[warp_in_block()]).Load(samples + warp_in_grid() * 256, mine);
  Sort(sorting[warp_in_block()]).Sort(mine, [](float a, float b) { return a < b; });
  if (lane_id() > 0 && lane_id() % 8 == 0) quartiles[warp_in_grid() * 3 + lane_id() / 8 - 1] = mine[0];
}
}
