// Graphs, sparse matrices, hashing and merging.
#include "../common.cuh"

extern "C" {
// Eight lanes gather the shares of a vertex's predecessors.
__global__ void pagerank_pull(float* ranks, const int* starts, const int* sources, const float* shares, float base) {
  const int vertex = thread_id() / 8;
  float sum = 0;
  for (int edge = starts[vertex] + threadIdx.x % 8; edge < starts[vertex + 1]; edge += 8) sum += shares[sources[edge]];
  for (int step = 4; step > 0; step /= 2) sum += __shfl_down_sync(all_lanes, sum, step, 8);
  if (threadIdx.x % 8 == 0) ranks[vertex] = base + 0.85f * sum;
}

__global__ void spmv_coo(float* y, const int* rows, const int* columns, const float* values, const float* x) {
  atomicAdd(y + rows[thread_id()], values[thread_id()] * x[columns[thread_id()]]);
}

// Linear probing over one-byte tags, where 0 is an empty slot. Gives the first candidate's value.
__global__ void hash_probe(int* found, const unsigned char* tags, const int* values, const unsigned* keys,
                           unsigned mask) {
  const unsigned hash = scramble(keys[thread_id()]), tag = 1 + (hash >> 29) % 7;
  int value = -1;
  for (unsigned probe = 0; probe <= mask; ++probe) {
    const unsigned slot = (hash + probe) & mask, stored = tags[slot];
    if (stored == tag) value = values[slot];
    if (stored == tag || stored == 0) break;
  }
  found[thread_id()] = value;
}

// Each thread finds its place on the merge path, then merges 16 keys.
__global__ void merge_path(int* out, const int* a, const int* b, int count) {
  const int diagonal = thread_id() * 16;
  int low = max(0, diagonal - count), high = min(diagonal, count);
  while (low < high) {
    const int middle = (low + high) / 2;
    if (a[middle] <= b[diagonal - 1 - middle])
      low = middle + 1;
    else
      high = middle;
  }
  int i = low, j = diagonal - low;
  for (int k = 0; k < 16; ++k) {
    const bool from_a = j >= count || (i < count && a[i] <= b[j]);
    out[diagonal + k] = from_a ? a[i++] : b[j++];
  }
}
}
