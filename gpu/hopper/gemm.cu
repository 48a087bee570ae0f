// C = A B^T in halves, with one warpgroup that only loads and `Groups` that multiply 64 rows each. The blocks of a
// cluster lie above one another, and each fetches a share of B for all of them. A block takes tile after tile.
#include <cuda_fp16.h>

#include "hopper.cuh"

template <int Groups, int N, int Depth, int Cluster>
struct Gemm {
  static constexpr int m = 64 * Groups, k = 64, band = 16;  // tiles go down a band of 16 rows of them, then across

  struct Shared {
    char a[Depth][m * 128], b[Depth][N * 128], c[Groups][N / 64][64 * 128];
    Mbarrier full[Depth], empty[Depth];
  };

  Shared& shared;
  int rows, columns, steps;  // in tiles

  __device__ int2 corner(int tile) const {
    const int first = tile / (band * columns) * band, height = min(band, rows - first),
              within = tile % (band * columns);
    return {within / height * N, (first + within % height) * m};
  }

  __device__ void produce(const TensorMap& a, const TensorMap& b) const {
    const int share = cluster_rank() * (N / Cluster);
    Stage stage;
    for (int tile = blockIdx.x; tile < rows * columns; tile += gridDim.x) {
      const int2 at = corner(tile);
      for (int step = 0; step < steps; ++step, stage.advance(Depth)) {
        Mbarrier& full = shared.full[stage.index];
        shared.empty[stage.index].wait(stage.parity ^ 1);
        full.expect((m + N) * 128);
        load_box(shared.a[stage.index], a, step * k, at.y, full);
        if (Cluster == 1)
          load_box(shared.b[stage.index], b, step * k, at.x, full);
        else
          multicast_box(shared.b[stage.index] + share * 128, b, step * k, at.x + share, full, (1 << Cluster) - 1);
      }
    }
  }

  __device__ void release(int index) const {
    if (Cluster == 1 && threadIdx.x % 128 == 0) shared.empty[index].arrive();
    if (Cluster > 1 && threadIdx.x % 128 < Cluster) shared.empty[index].arrive_in(threadIdx.x % 128);
  }

  // Through shared memory, in boxes of 64 by 64.
  __device__ void store(const TensorMap& c, const float (&sums)[N / 2], int group, int2 at) const {
    const int thread = threadIdx.x % 128, row = thread / 32 * 16 + thread % 32 / 4;
    if (thread == 0) wait_bulk_reads<0>();
    sync_threads(1 + group, 128);
#pragma unroll
    for (int i = 0; i < N / 4; ++i) {
      char* place = shared.c[group][i / 16] + (row + i % 2 * 8) * 128 + (i / 2 % 8 ^ row % 8) * 16 + thread % 4 * 4;
      *reinterpret_cast<half2*>(place) = __floats2half2_rn(sums[2 * i], sums[2 * i + 1]);
    }
    fence_async();
    sync_threads(1 + group, 128);
    if (thread != 0) return;
    for (int box = 0; box < N / 64; ++box) store_box(c, at.x + 64 * box, at.y + 64 * group, shared.c[group][box]);
    commit_bulk();
  }

  __device__ void consume(const TensorMap& c, int group) const {
    Stage stage;
    for (int tile = blockIdx.x; tile < rows * columns; tile += gridDim.x) {
      float sums[N / 2] = {};
      int previous = 0;
      for (int step = 0; step < steps; ++step, stage.advance(Depth)) {
        const std::uint64_t a = descriptor_of(shared.a[stage.index] + group * 64 * 128),
                            b = descriptor_of(shared.b[stage.index]);
        shared.full[stage.index].wait(stage.parity);
        pin(sums);
        begin_products();
#pragma unroll
        for (int i = 0; i < 4; ++i) multiply(sums, a + 2 * i, b + 2 * i);
        commit_products();
        wait_products<1>();
        if (step > 0) release(previous);
        previous = stage.index;
      }
      wait_products<0>();
      pin(sums);
      release(previous);
      store(c, sums, group, corner(tile));
    }
    wait_bulk_reads<0>();
  }
};

template <int Groups, int N, int Depth, int Cluster>
__global__ void __launch_bounds__(128 * (Groups + 1), 1)
    gemm(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, const __grid_constant__ TensorMap c,
         int m, int n, int k) {
  using Kind = Gemm<Groups, N, Depth, Cluster>;
  const Kind work{*reinterpret_cast<typename Kind::Shared*>(aligned_shared()), (m + Kind::m - 1) / Kind::m,
                  (n + N - 1) / N, (k + Kind::k - 1) / Kind::k};
  if (threadIdx.x < Depth) {
    work.shared.full[threadIdx.x].init(1);
    work.shared.empty[threadIdx.x].init(Groups * Cluster);
  }
  fence_async();
  Cluster == 1 ? __syncthreads() : sync_cluster();
  if (const int group = __shfl_sync(~0U, threadIdx.x / 128, 0); group == 0) {
    if (Groups == 2) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == 0) work.produce(a, b);
  } else {
    if (Groups == 2) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    work.consume(c, group - 1);
  }
  // No block may end while another can still arrive at its barriers.
  __syncwarp();
  if (Cluster > 1) sync_cluster();
}
