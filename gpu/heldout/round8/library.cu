// CUB's block and warp primitives.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_run_length_decode.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_scan.cuh>

#include "../common.cuh"

struct LineSums {
  double x, y, xx, xy;

  __device__ LineSums operator+(const LineSums& other) const {
    return {x + other.x, y + other.y, xx + other.xx, xy + other.xy};
  }
};

extern "C" {
// A block expands 256 runs into its own `capacity` values, 512 at a time.
__global__ void __launch_bounds__(128)
    cub_expand_runs(int* out, const int* values, const unsigned char* lengths, int capacity) {
  using Decode = cub::BlockRunLengthDecode<int, 128, 2, 4>;
  using Store = cub::BlockStore<int, 128, 4, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ Decode::TempStorage decoding;
  __shared__ Store::TempStorage storing;
  int my_values[2];
  unsigned my_lengths[2], total = 0;
  cub::LoadDirectBlocked(threadIdx.x, values + blockIdx.x * 256, my_values);
  cub::LoadDirectBlocked(threadIdx.x, lengths + blockIdx.x * 256, my_lengths);
  Decode decode(decoding, my_values, my_lengths, total);
  for (unsigned base = 0; base < total; base += 512) {
    int items[4];
    decode.RunLengthDecode(items, base);
    Store(storing).Store(out + blockIdx.x * capacity + base, items, total - base);
    __syncthreads();
  }
}

// The tone curves of adaptive equalisation: the clipped histogram of each tile of 64x64, summed up.
__global__ void __launch_bounds__(256)
    cub_equalise_tiles(unsigned char* curves, const unsigned char* image, int width, int limit) {
  using Histogram = cub::BlockHistogram<unsigned char, 256, 16, 256, cub::BLOCK_HISTO_SORT>;
  using Scan = cub::BlockScan<int, 256>;
  __shared__ Histogram::TempStorage counting;
  __shared__ Scan::TempStorage scanning;
  __shared__ int counts[256];
  alignas(16) unsigned char pixels[16];
  const int y = blockIdx.y * 64 + threadIdx.x / 4, x = blockIdx.x * 64 + threadIdx.x % 4 * 16;
  *(uint4*)pixels = *(const uint4*)(image + y * width + x);
  Histogram(counting).Histogram(pixels, counts);
  __syncthreads();
  int below, kept;
  Scan(scanning).InclusiveSum(min(counts[threadIdx.x], limit), below, kept);
  below += (4096 - kept) * (threadIdx.x + 1) / 256;  // what was clipped is spread evenly
  curves[(blockIdx.y * gridDim.x + blockIdx.x) * 256 + threadIdx.x] = below * 255 / 4096;
}

// A block fits a straight line to one series by least squares.
__global__ void __launch_bounds__(128) cub_line_fit(double2* lines, const float2* points, int count) {
  using Reduce = cub::BlockReduce<LineSums, 128, cub::BLOCK_REDUCE_RAKING>;
  __shared__ Reduce::TempStorage storage;
  LineSums mine = {};
  for (int i = threadIdx.x; i < count; i += 128) {
    const float2 point = points[blockIdx.x * count + i];
    const double x = point.x, y = point.y;
    mine = mine + LineSums{x, y, x * x, x * y};
  }
  const LineSums all = Reduce(storage).Sum(mine);
  if (threadIdx.x != 0) return;
  const double slope = (count * all.xy - all.x * all.y) / (count * all.xx - all.x * all.x);
  lines[blockIdx.x] = make_double2(slope, (all.y - slope * all.x) / count);
}

// How deep each character of a JSON record lies in brackets, leaving out those in strings. A warp per record.
__global__ void __launch_bounds__(256) cub_bracket_depths(signed char* depths, const char* text, const int* starts) {
  using Scan = cub::WarpScan<int>;
  __shared__ Scan::TempStorage storage[8];
  const int end = starts[warp_in_grid() + 1];
  int quotes_before = 0, depth_before = 0;
  for (int base = starts[warp_in_grid()]; base < end; base += 32) {
    const int i = base + lane_id();
    const char c = i < end ? text[i] : ' ';
    int quotes, all_quotes, depth, change;
    Scan(storage[warp_in_block()]).InclusiveSum(c == '"', quotes, all_quotes);
    const int step = (quotes_before + quotes) % 2 ? 0 : (c == '{' || c == '[') - (c == '}' || c == ']');
    __syncwarp();
    Scan(storage[warp_in_block()]).InclusiveSum(step, depth, change);
    if (i < end) depths[i] = depth_before + depth;
    quotes_before += all_quotes;
    depth_before += change;
    __syncwarp();
  }
}
}
