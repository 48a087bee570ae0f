// Sparse matrices, graphs, searching, sorting and counting.
#include "../common.cuh"

extern "C" {
__global__ void spmv_ell(float* y, const int* columns, const float* values, const float* __restrict__ x, int width) {
  float sum = 0;
  for (int k = 0; k < width; ++k) {
    const int entry = k * thread_count() + thread_id();
    sum += values[entry] * x[columns[entry]];
  }
  y[thread_id()] = sum;
}

// Vertices at `level` mark their neighbours that lie deeper.
__global__ void bfs_expand(unsigned char* next, const int* starts, const int* neighbours, const int* depth, int level) {
  const int vertex = thread_id();
  if (depth[vertex] != level) return;
  for (int edge = starts[vertex]; edge < starts[vertex + 1]; ++edge) {
    const int neighbour = neighbours[edge];
    if (depth[neighbour] > level) next[neighbour] = 1;
  }
}

__global__ void lower_bound(int* positions, const int* sorted, const int* queries, int count) {
  const int wanted = queries[thread_id()];
  int low = 0, high = count;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (sorted[middle] < wanted)
      low = middle + 1;
    else
      high = middle;
  }
  positions[thread_id()] = low;
}

// 512 threads sort 1024 keys.
__global__ void bitonic_sort(unsigned* out, const unsigned* in) {
  __shared__ unsigned keys[1024];
  for (int i = threadIdx.x; i < 1024; i += 512) keys[i] = in[blockIdx.x * 1024 + i];
  for (unsigned size = 2; size <= 1024; size *= 2)
    for (unsigned stride = size / 2; stride > 0; stride /= 2) {
      __syncthreads();
      const unsigned low = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
      const unsigned first = keys[low], second = keys[low + stride];
      if ((first > second) == ((low & size) == 0)) {
        keys[low] = second;
        keys[low + stride] = first;
      }
    }
  __syncthreads();
  for (int i = threadIdx.x; i < 1024; i += 512) out[blockIdx.x * 1024 + i] = keys[i];
}

// The 256x256 table from which image registration takes mutual information.
__global__ void joint_histogram(unsigned* bins, const uchar4* fixed, const uchar4* moving, int quads) {
  for (int i = thread_id(); i < quads; i += thread_count()) {
    const uchar4 a = fixed[i], b = moving[i];
    atomicAdd(bins + a.x * 256 + b.x, 1);
    atomicAdd(bins + a.y * 256 + b.y, 1);
    atomicAdd(bins + a.z * 256 + b.z, 1);
    atomicAdd(bins + a.w * 256 + b.w, 1);
  }
}
}
