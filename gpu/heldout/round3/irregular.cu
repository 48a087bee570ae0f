// Graphs, filters, partitioning and grouping.
#include "../common.cuh"

extern "C" {
// A thread per edge intersects two sorted adjacency lists.
__global__ void count_triangles(unsigned* total, const int* neighbours, int degree) {
  int i = thread_id() / degree * degree, j = neighbours[thread_id()] * degree;
  const int i_end = i + degree, j_end = j + degree;
  unsigned common = 0;
  while (i < i_end && j < j_end) {
    const int left = neighbours[i], right = neighbours[j];
    common += left == right;
    i += left <= right;
    j += right <= left;
  }
  common = __reduce_add_sync(all_lanes, common);
  if (lane_id() == 0 && common > 0) atomicAdd(total, common);
}

__global__ void bloom_insert(unsigned* filter, const unsigned* keys, unsigned bit_mask) {
  const unsigned first = scramble(keys[thread_id()]), step = scramble(first) | 1;
  for (unsigned k = 0; k < 4; ++k) {
    const unsigned bit = (first + k * step) & bit_mask;
    atomicOr(filter + bit / 32, 1u << bit % 32);
  }
}

// A stable pass of a radix sort on 4 bits. Each warp spreads its run of keys over 16 buckets as long as the run.
__global__ void radix_partition(unsigned* buckets, const unsigned* keys, int run, int shift) {
  __shared__ int filled[8][16];
  int* mine = filled[warp_in_block()];
  if (lane_id() < 16) mine[lane_id()] = 0;
  for (int i = lane_id(); i < run; i += 32) {
    const unsigned key = keys[warp_in_grid() * run + i], digit = key >> shift & 15;
    const unsigned peers = __match_any_sync(all_lanes, digit), rank = __popc(peers & ((1u << lane_id()) - 1));
    __syncwarp();
    const int start = mine[digit];
    __syncwarp();
    if (rank == 0) mine[digit] = start + __popc(peers);
    buckets[(warp_in_grid() * 16 + digit) * run + start + rank] = key;
  }
}

// SELECT SUM(price * quantity) WHERE day < limit GROUP BY store, for 1024 stores.
__global__ void group_by_sum(float* totals, const int* stores, const short* days, const float2* sales, int rows,
                             int limit) {
  __shared__ float sums[1024];
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) sums[i] = 0;
  __syncthreads();
  for (int i = thread_id(); i < rows; i += thread_count())
    if (days[i] < limit) atomicAdd(sums + stores[i], sales[i].x * sales[i].y);
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) atomicAdd(totals + i, sums[i]);
}
}
