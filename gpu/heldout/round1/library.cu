// CUB's block primitives.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

extern "C" {
__global__ void __launch_bounds__(256) cub_scan_tiles(int* out, const int* in) {
  using Load = cub::BlockLoad<int, 256, 8, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, 256>;
  using Store = cub::BlockStore<int, 256, 8, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  int items[8];
  Load(storage.load).Load(in + blockIdx.x * 2048, items);
  __syncthreads();
  Scan(storage.scan).ExclusiveSum(items, items);
  __syncthreads();
  Store(storage.store).Store(out + blockIdx.x * 2048, items);
}

__global__ void __launch_bounds__(128) cub_radix_sort(unsigned* out, const unsigned* in) {
  using Sort = cub::BlockRadixSort<unsigned, 128, 8>;
  __shared__ Sort::TempStorage storage;
  unsigned keys[8];
  cub::LoadDirectStriped<128>(threadIdx.x, in + blockIdx.x * 1024, keys);
  Sort(storage).SortBlockedToStriped(keys);
  cub::StoreDirectStriped<128>(threadIdx.x, out + blockIdx.x * 1024, keys);
}
}
