// Sparse matrices, graphs, sorts, scans and atomics.
#include "../common.cuh"

extern "C" {
// Sampled dense product: 16 lanes score an edge from the 64 features of its ends.
__global__ void sddmm(float* scores, const int* rows, const int* columns, const float4* __restrict__ left,
                      const float4* __restrict__ right) {
  const int edge = thread_id() / 16, part = threadIdx.x % 16;
  float sum = dot(left[rows[edge] * 16 + part], right[columns[edge] * 16 + part]);
  for (int step = 8; step > 0; step /= 2) sum += __shfl_down_sync(all_lanes, sum, step, 16);
  if (part == 0) scores[edge] = sum;
}

// One round of connected components: each vertex takes the least label around it.
__global__ void propagate_labels(int* next, int* changed, const int* labels, const int* starts, const int* neighbours,
                                 int count) {
  const int vertex = thread_id();
  if (vertex >= count) return;
  int least = labels[vertex];
  for (int edge = starts[vertex]; edge < starts[vertex + 1]; ++edge) least = min(least, labels[neighbours[edge]]);
  next[vertex] = least;
  if (least != labels[vertex]) *changed = 1;
}

// A block sorts up to 256 detections by score: each thread counts those that beat its own.
__global__ void rank_sort(int* order, const float* scores, const int* counts) {
  __shared__ float keys[256];
  const int count = counts[blockIdx.x], me = threadIdx.x;
  if (me < count) keys[me] = scores[thread_id()];
  __syncthreads();
  if (me >= count) return;
  const float mine = keys[me];
  int rank = 0;
  for (int other = 0; other < count; ++other) rank += keys[other] > mine || (keys[other] == mine && other < me);
  order[blockIdx.x * 256 + rank] = me;
}

// The first pass of an integral image: a warp scans a row, 32 pixels at a time.
__global__ void integral_rows(unsigned* out, const unsigned char* in, int width) {
  const int start = warp_in_grid() * width;
  unsigned carry = 0;
  for (int x = lane_id(); x < width; x += 32) {
    unsigned sum = in[start + x];
    for (int step = 1; step < 32; step *= 2) {
      const unsigned before = __shfl_up_sync(all_lanes, sum, step);
      if (lane_id() >= step) sum += before;
    }
    out[start + x] = carry + sum;
    carry += __shfl_sync(all_lanes, sum, 31);
  }
}

// The update of k-means: a thread adds its point to its cluster.
__global__ void accumulate_centroids(float* sums, int* sizes, const float* points, const int* labels, int count,
                                     int features) {
  const int point = thread_id();
  if (point >= count) return;
  const int label = labels[point];
  for (int k = 0; k < features; ++k) atomicAdd(&sums[label * features + k], points[point * features + k]);
  atomicAdd(&sizes[label], 1);
}
}
