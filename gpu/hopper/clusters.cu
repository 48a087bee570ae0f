// Reductions across the blocks of a cluster.
#include <cooperative_groups.h>

#include "hopper.cuh"

namespace cg = cooperative_groups;

__device__ float warp_sum(float x) {
  for (int step = 16; step > 0; step /= 2) x += __shfl_xor_sync(~0U, x, step);
  return x;
}

__device__ float block_sum(float x) {
  __shared__ float partial[32];
  x = warp_sum(x);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = x;
  __syncthreads();
  return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : 0);
}

extern "C" {

// A cluster scales one row to a length of 1. Each thread holds 16 floats, and reads every block's sum of squares.
__global__ void normalise(float4* out, const float4* in) {
  __shared__ float own;
  const cg::cluster_group cluster = cg::this_cluster();
  const std::size_t first = std::size_t{blockIdx.x} * blockDim.x * 4 + threadIdx.x;
  float4 x[4];
  float sum = 0;
  for (int i = 0; i < 4; ++i) x[i] = in[first + i * blockDim.x];
  for (const float4& v : x) sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  sum = block_sum(sum);
  if (threadIdx.x == 0) own = sum;
  cluster.sync();
  const unsigned lane = threadIdx.x % 32;
  const float scale = rsqrtf(warp_sum(lane < cluster.num_blocks() ? *cluster.map_shared_rank(&own, lane) : 0));
  for (int i = 0; i < 4; ++i)
    out[first + i * blockDim.x] = {x[i].x * scale, x[i].y * scale, x[i].z * scale, x[i].w * scale};
  cluster.sync();
}

// The bins are spread over the cluster, `bins` to a block.
__global__ void histogram(unsigned* out, const unsigned* keys, int count, int bins) {
  extern __shared__ unsigned counts[];
  const cg::cluster_group cluster = cg::this_cluster();
  for (int i = threadIdx.x; i < bins; i += blockDim.x) counts[i] = 0;
  cluster.sync();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    atomicAdd(cluster.map_shared_rank(counts, keys[i] / bins) + keys[i] % bins, 1);
  cluster.sync();
  for (int i = threadIdx.x; i < bins; i += blockDim.x) atomicAdd(&out[cluster.block_rank() * bins + i], counts[i]);
}

// Round after round, every block sends a sum to all the others with st.async, and goes on from the mean of theirs.
__global__ void all_reduce(float* out, const float* in, int rounds) {
  __shared__ float sums[2][16];
  __shared__ Mbarrier landed[2];
  const unsigned size = cluster_size();
  float x = in[blockIdx.x * blockDim.x + threadIdx.x];
  if (threadIdx.x < 2) landed[threadIdx.x].init(1);
  sync_cluster();
  for (int r = 0; r < rounds; ++r) {
    const float sum = block_sum(x);
    __syncthreads();
    if (threadIdx.x == 0) landed[r & 1].expect(4 * size);
    if (threadIdx.x < size) send_word(&sums[r & 1][cluster_rank()], sum, landed[r & 1], threadIdx.x);
    landed[r & 1].wait(r >> 1 & 1);
    x = 0.5F * x + warp_sum(threadIdx.x % 32 < size ? sums[r & 1][threadIdx.x % 32] : 0) / (4 * size * blockDim.x);
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = x;
  sync_cluster();
}

// A cluster adds up its blocks' vectors: each block is sent its slice of every one by bulk copies.
__global__ void reduce_scatter(float4* out, const char* in, int bytes) {
  __shared__ Mbarrier loaded, received;
  char *own = aligned_shared(), *slices = own + bytes;
  const int size = cluster_size(), slice = bytes / size;
  if (threadIdx.x == 0) {
    loaded.init(1);
    received.init(1);
    fence_async();
    loaded.expect(bytes);
    received.expect(bytes);
    load_bulk(own, in + std::size_t{blockIdx.x} * bytes, bytes, loaded);
  }
  __syncwarp();
  sync_cluster();
  loaded.wait(0);
  for (int rank = 0; rank < size && threadIdx.x == 0; ++rank)
    send_bulk(slices + cluster_rank() * slice, own + rank * slice, slice, received, rank);
  received.wait(0);
  for (int i = threadIdx.x; i < slice / 16; i += blockDim.x) {
    float4 sum = {};
    for (int rank = 0; rank < size; ++rank) {
      const float4 x = reinterpret_cast<float4*>(slices + rank * slice)[i];
      sum = {sum.x + x.x, sum.y + x.y, sum.z + x.z, sum.w + x.w};
    }
    out[blockIdx.x * (slice / 16) + i] = sum;
  }
  __syncwarp();
  sync_cluster();
}
}
