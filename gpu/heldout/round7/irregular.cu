// Sparse matrices, graphs, trees, selection, strings and atomics.
#include "../common.cuh"

extern "C" {
// A matrix stored by diagonals: a thread per row.
__global__ void spmv_diagonals(double* y, const double* diagonals, const int* offsets, const double* x, int rows,
                               int count) {
  const int row = thread_id();
  if (row >= rows) return;
  double sum = 0;
  for (int k = 0; k < count; ++k) {
    const int column = row + offsets[k];
    if (column >= 0 && column < rows) sum += diagonals[k * rows + row] * x[column];
  }
  y[row] = sum;
}

// Each unvisited vertex looks for a parent in the frontier, and stops at the first. Sets hold a bit for each vertex.
__global__ void bfs_bottom_up(int* parents, unsigned* next, const unsigned* __restrict__ visited,
                              const unsigned* __restrict__ frontier, const int* __restrict__ starts,
                              const int* __restrict__ neighbours) {
  const int vertex = thread_id();
  bool found = false;
  if (!(visited[vertex / 32] >> lane_id() & 1))
    for (int edge = starts[vertex], end = starts[vertex + 1]; edge < end; ++edge) {
      const int other = neighbours[edge];
      if (frontier[other / 32] >> other % 32 & 1) {
        parents[vertex] = other;
        found = true;
        break;
      }
    }
  const unsigned word = __ballot_sync(all_lanes, found);
  if (lane_id() == 0) next[vertex / 32] = word;
}

// Repulsion for a graph layout, from a complete quadtree over the unit square, stored level by level. A node holds
// its centre of mass as a fraction of its cell, and its density.
__global__ void barnes_hut(float2* forces, const float2* __restrict__ points, const float4* __restrict__ nodes,
                           int count, int depth, float theta) {
  if (thread_id() >= count) return;
  const float2 me = points[thread_id()];
  float2 force = {};
  int stack[40], size = 0;  // the level, y and x of a cell, 12 bits apart
  stack[size++] = 0;
  while (size > 0) {
    const int cell = stack[--size], level = cell >> 24, y = cell >> 12 & 4095, x = cell & 4095;
    const float4 node = nodes[((1 << 2 * level) - 1) / 3 + (y << level) + x];
    const float side = __int_as_float((127 - level) << 23);
    const float dx = me.x - (x + node.x) * side, dy = me.y - (y + node.y) * side, square = dx * dx + dy * dy + 1e-8f;
    if (level == depth || side * side < theta * theta * square) {
      const float push = __fdividef(node.z * side * side, square);
      force.x += push * dx;
      force.y += push * dy;
    } else {
      for (int k = 0; k < 4; ++k) stack[size++] = (level + 1) << 24 | (2 * y + k / 2) << 12 | (2 * x + k % 2);
    }
  }
  forces[thread_id()] = force;
}

// Counts the words of 11 bases, taking a word and its reverse complement as one. 16 bases fill an integer.
__global__ void count_kmers(unsigned* counts, const unsigned* bases, int words) {
  if (thread_id() + 1 >= words) return;
  const unsigned low = bases[thread_id()], high = bases[thread_id() + 1];
  for (int k = 0; k < 16; ++k) {
    const unsigned forward = __funnelshift_r(low, high, 2 * k) & 0x3fffff, mirrored = __brev(~forward) >> 10;
    const unsigned backward = (mirrored & 0x155555) << 1 | (mirrored >> 1 & 0x155555);
    atomicAdd(&counts[min(forward, backward)], 1);
  }
}

// The threshold of top-k sampling: a block of 256 settles a byte of the k-th largest score in each pass over its row.
__global__ void radix_select(float* thresholds, const float* scores, int width, int k) {
  __shared__ int counts[256], chosen, remaining;
  unsigned prefix = 0, known = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    counts[threadIdx.x] = 0;
    __syncthreads();
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
      const unsigned bits = __float_as_uint(scores[blockIdx.x * width + i]);
      const unsigned key = bits >> 31 ? ~bits : bits | 0x80000000u;  // orders as the floats do
      if ((key & known) == prefix) atomicAdd(&counts[key >> shift & 255], 1);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      int digit = 255;
      while (counts[digit] < k) k -= counts[digit--];
      chosen = digit;
      remaining = k;
    }
    __syncthreads();
    prefix |= unsigned(chosen) << shift;
    known |= 255u << shift;
    k = remaining;
  }
  if (threadIdx.x == 0) thresholds[blockIdx.x] = __uint_as_float(prefix >> 31 ? prefix & 0x7fffffffu : ~prefix);
}

// Myers's bit-parallel edit distance from one query of 64 characters to each string of a column.
__global__ void edit_distance(int* distances, const unsigned char* text, const int* starts, const unsigned char* query,
                              int count) {
  __shared__ unsigned long long places[256];
  for (int c = threadIdx.x; c < 256; c += blockDim.x) places[c] = 0;
  __syncthreads();
  if (threadIdx.x < 64) atomicOr(&places[query[threadIdx.x]], 1ull << threadIdx.x);
  __syncthreads();
  if (thread_id() >= count) return;
  unsigned long long rises = ~0ull, falls = 0;
  int distance = 64;
  for (int i = starts[thread_id()], end = starts[thread_id() + 1]; i < end; ++i) {
    const unsigned long long equal = places[text[i]], same = (((equal & rises) + rises) ^ rises) | equal | falls;
    const unsigned long long up = falls | ~(same | rises), down = rises & same;
    distance += int(up >> 63) - int(down >> 63);
    falls = (up << 1 | 1) & same;
    rises = down << 1 | ~(same | up << 1 | 1);
  }
  distances[thread_id()] = distance;
}
}
