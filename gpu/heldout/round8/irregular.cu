// Sparse matrices, graphs, search, sorts, scans and atomics.
#include "../common.cuh"

extern "C" {
// The sizes of the rows of A A: each of 8 warps collects one row's columns, at most 400, in a hash table.
__global__ void spgemm_row_sizes(int* sizes, const int* __restrict__ starts, const int* __restrict__ columns) {
  __shared__ int tables[8][512];
  int* table = tables[warp_in_block()];
  const int row = warp_in_grid();
  for (int slot = lane_id(); slot < 512; slot += 32) table[slot] = -1;
  __syncwarp();
  int added = 0;
  for (int i = starts[row] + lane_id() / 8; i < starts[row + 1]; i += 4) {
    const int middle = columns[i];
    for (int j = starts[middle] + lane_id() % 8; j < starts[middle + 1]; j += 8) {
      const int column = columns[j];
      for (int slot = column * 107 & 511;; slot = (slot + 1) & 511) {
        const int found = atomicCAS(&table[slot], -1, column);
        added += found == -1;
        if (found == -1 || found == column) break;
      }
    }
  }
  added = __reduce_add_sync(all_lanes, added);
  if (lane_id() == 0) sizes[row] = added;
}

// The weights of graph attention: a thread per vertex and head, of 8, goes over the incoming edges three times.
__global__ void edge_softmax(float* weights, const int* starts, const int* sources, const float* source_scores,
                             const float* target_scores, int vertices) {
  const int vertex = thread_id() / 8, head = thread_id() % 8;
  if (vertex >= vertices) return;
  const int first = starts[vertex], end = starts[vertex + 1];
  const float mine = target_scores[thread_id()];
  float peak = -INFINITY, total = 0;
  for (int edge = first; edge < end; ++edge) {
    const float sum = mine + source_scores[sources[edge] * 8 + head], score = sum > 0 ? sum : 0.2f * sum;
    weights[edge * 8 + head] = score;
    peak = fmaxf(peak, score);
  }
  for (int edge = first; edge < end; ++edge) total += __expf(weights[edge * 8 + head] - peak);
  for (int edge = first; edge < end; ++edge) weights[edge * 8 + head] = __expf(weights[edge * 8 + head] - peak) / total;
}

// A round of Jones and Plassmann: a vertex that outranks its uncoloured neighbours takes the first free colour.
__global__ void colour_graph(int* new_colours, const int* colours, const int* starts, const int* neighbours,
                             int vertices) {
  const int vertex = thread_id();
  if (vertex >= vertices) return;
  int colour = colours[vertex];
  if (colour < 0) {
    unsigned taken = 0;
    bool highest = true;
    for (int edge = starts[vertex]; edge < starts[vertex + 1] && highest; ++edge) {
      const int other = neighbours[edge], theirs = colours[other];
      if (theirs >= 0) taken |= 1u << theirs;
      highest = theirs >= 0 || scramble(other) <= scramble(vertex);
    }
    if (highest) colour = __ffs(~taken) - 1;
  }
  new_colours[vertex] = colour;
}

// Distances from a query to one list of vectors, each coded as 16 bytes that index the query's tables.
__global__ void product_code_scan(float* distances, const uint4* __restrict__ codes, const float* __restrict__ tables,
                                  const int* __restrict__ probes, int length) {
  __shared__ float table[16][256];
  const int probe = blockIdx.y * gridDim.x + blockIdx.x, start = probes[probe] * length;
  for (int i = threadIdx.x; i < 4096; i += blockDim.x) table[i / 256][i % 256] = tables[blockIdx.y * 4096 + i];
  __syncthreads();
  for (int i = threadIdx.x; i < length; i += blockDim.x) {
    const uint4 code = codes[start + i];
    const unsigned words[4] = {code.x, code.y, code.z, code.w};
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 16; ++k) sum += table[k][words[k / 4] >> k % 4 * 8 & 255];
    distances[probe * length + i] = sum;
  }
}

// Odd-even transposition: 64 threads sort 128 depths of a tile, until two phases in a row swap nothing.
__global__ void odd_even_sort(float* out, const float* in) {
  __shared__ float keys[128];
  for (int i = threadIdx.x; i < 128; i += 64) keys[i] = in[blockIdx.x * 128 + i];
  bool swapped = true;
  while (__syncthreads_or(swapped)) {
    swapped = false;
    for (int phase = 0; phase < 2; ++phase) {
      const int i = 2 * threadIdx.x + phase;
      if (i < 127 && keys[i] > keys[i + 1]) {
        const float larger = keys[i];
        keys[i] = keys[i + 1];
        keys[i + 1] = larger;
        swapped = true;
      }
      if (phase == 0) __syncthreads();
    }
  }
  for (int i = threadIdx.x; i < 128; i += 64) out[blockIdx.x * 128 + i] = keys[i];
}

// A warp scans the rewards of one environment backwards, 32 steps at a time. An episode's end cuts the sum.
__global__ void discounted_returns(float* returns, const float* __restrict__ rewards,
                                   const unsigned char* __restrict__ ends, int steps, float discount) {
  float later = 0;
  for (int base = steps - 32; base >= 0; base -= 32) {
    const int i = warp_in_grid() * steps + base + lane_id();
    float sum = rewards[i], factor = ends[i] ? 0.0f : discount;
    for (int step = 1; step < 32; step *= 2) {
      const float next_sum = __shfl_down_sync(all_lanes, sum, step);
      const float next_factor = __shfl_down_sync(all_lanes, factor, step);
      if (lane_id() + step < 32) {
        sum += factor * next_sum;
        factor *= next_factor;
      }
    }
    returns[i] = sum += factor * later;
    later = __shfl_sync(all_lanes, sum, 0);
  }
}

// Hough's transform: each edge pixel votes for the lines through it. A row of blocks per angle.
__global__ void hough_votes(int* votes, const ushort2* pixels, int count, int distances) {
  float sine, cosine;
  sincospif(float(blockIdx.y) / gridDim.y, &sine, &cosine);
  for (int i = thread_id(); i < count; i += thread_count()) {
    const int distance = __float2int_rn(pixels[i].x * cosine + pixels[i].y * sine) + distances / 2;
    atomicAdd(&votes[blockIdx.y * distances + distance], 1);
  }
}
}
