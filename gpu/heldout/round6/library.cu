// CUB's block and warp primitives.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "../common.cuh"

struct Box {
  float3 low, high;
};

struct Enclose {
  __device__ Box operator()(const Box& a, const Box& b) const {
    return {{fminf(a.low.x, b.low.x), fminf(a.low.y, b.low.y), fminf(a.low.z, b.low.z)},
            {fmaxf(a.high.x, b.high.x), fmaxf(a.high.y, b.high.y), fmaxf(a.high.z, b.high.z)}};
  }
};

extern "C" {
// Orders each tile of 1024 entries by a key of 12 bits, and carries their values along.
__global__ void __launch_bounds__(256)
    cub_sort_pairs(unsigned short* sorted_keys, float* sorted_values, const unsigned short* keys, const float* values) {
  using Sort = cub::BlockRadixSort<unsigned short, 256, 4, float>;
  __shared__ Sort::TempStorage storage;
  const int start = blockIdx.x * 1024;
  unsigned short my_keys[4];
  float my_values[4];
  cub::LoadDirectBlocked(threadIdx.x, keys + start, my_keys);
  cub::LoadDirectBlocked(threadIdx.x, values + start, my_values);
  Sort(storage).SortBlockedToStriped(my_keys, my_values, 0, 12);
  cub::StoreDirectStriped<256>(threadIdx.x, sorted_keys + start, my_keys);
  cub::StoreDirectStriped<256>(threadIdx.x, sorted_values + start, my_values);
}

// A warp bounds a meshlet of 64 indexed vertices.
__global__ void __launch_bounds__(256) cub_bounding_boxes(Box* boxes, const float3* vertices, const int* indices) {
  using Reduce = cub::WarpReduce<Box>;
  __shared__ Reduce::TempStorage storage[8];
  const int* mine = indices + warp_in_grid() * 64 + lane_id();
  const float3 a = vertices[mine[0]], b = vertices[mine[32]];
  const Box box = Reduce(storage[warp_in_block()]).Reduce(Enclose{}({a, a}, {b, b}), Enclose{});
  if (lane_id() == 0) boxes[warp_in_grid()] = box;
}
}
