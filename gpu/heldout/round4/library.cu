// CUB's block and warp primitives.
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_merge_sort.cuh>

struct Candidate {
  float score;
  int index;
};

struct Better {
  __device__ Candidate operator()(Candidate a, Candidate b) const {
    return b.score > a.score || (b.score == a.score && b.index < a.index) ? b : a;
  }
};

struct Descending {
  __device__ bool operator()(float a, float b) const { return a > b; }
};

extern "C" {
// Greedy decoding: a block finds the best token of one row of logits.
__global__ void __launch_bounds__(512) cub_argmax(int* tokens, const float* logits, int vocabulary) {
  using Reduce = cub::BlockReduce<Candidate, 512>;
  __shared__ Reduce::TempStorage storage;
  Candidate best = {-INFINITY, 0};
  for (int i = threadIdx.x; i < vocabulary; i += 512) best = Better{}(best, {logits[blockIdx.x * vocabulary + i], i});
  best = Reduce(storage).Reduce(best, Better{});
  if (threadIdx.x == 0) tokens[blockIdx.x] = best.index;
}

// A warp picks a token's 8 best of 128 experts.
__global__ void __launch_bounds__(128) cub_top_experts(int* chosen, const float* gates) {
  using Sort = cub::WarpMergeSort<float, 4, 32, int>;
  __shared__ Sort::TempStorage storage[4];
  const int lane = threadIdx.x % 32, token = blockIdx.x * 4 + threadIdx.x / 32;
  float scores[4];
  int experts[4];
  for (int i = 0; i < 4; ++i) {
    experts[i] = 32 * i + lane;
    scores[i] = gates[token * 128 + experts[i]];
  }
  Sort(storage[threadIdx.x / 32]).Sort(scores, experts, Descending{});
  if (lane >= 2) return;
  for (int i = 0; i < 4; ++i) chosen[token * 8 + lane * 4 + i] = experts[i];
}
}
