// Sparse matrices, graphs, sorts, scans and atomics.
#include "../common.cuh"

extern "C" {
// Compressed rows of 3x3 blocks, as in elasticity: a thread per scalar row.
__global__ void spmv_blocks(double* y, const int* starts, const int* columns, const double* blocks, const double* x,
                            int rows) {
  const int row = thread_id();
  if (row >= rows) return;
  double sum = 0;
  for (int block = starts[row / 3]; block < starts[row / 3 + 1]; ++block)
    for (int k = 0; k < 3; ++k) sum += blocks[block * 9 + row % 3 * 3 + k] * x[columns[block] * 3 + k];
  y[row] = sum;
}

// A thread per walker; paths are stored step by step.
__global__ void random_walks(int* paths, const int* __restrict__ starts, const int* __restrict__ neighbours,
                             int length) {
  int vertex = thread_id();
  unsigned state = scramble(vertex + 1);
  for (int step = 0; step < length; ++step) {
    const int first = starts[vertex], degree = starts[vertex + 1] - first;
    state = state * 1664525u + 1013904223u;
    if (degree > 0) vertex = neighbours[first + __umulhi(state, degree)];
    paths[step * thread_count() + thread_id()] = vertex;
  }
}

// A thread sorts its own short list of neighbours by distance.
__global__ void insertion_sort_lists(int* order, const float* distances, const int* counts) {
  const int start = thread_id() * 24, count = counts[thread_id()];
  float keys[24];
  int places[24];
  for (int i = 0; i < count; ++i) {
    const float key = distances[start + i];
    int j = i;
    for (; j > 0 && keys[j - 1] > key; --j) {
      keys[j] = keys[j - 1];
      places[j] = places[j - 1];
    }
    keys[j] = key;
    places[j] = i;
  }
  for (int i = 0; i < count; ++i) order[start + i] = places[i];
}

// Hillis and Steele's scan of 512 prices gives each one's fall from the peak before it.
__global__ void drawdown_scan(float* out, const float* prices) {
  __shared__ float peaks[2][512];
  const int me = threadIdx.x;
  const float price = prices[thread_id()];
  int side = 0;
  peaks[0][me] = price;
  __syncthreads();
  for (int step = 1; step < 512; step *= 2) {
    peaks[1 - side][me] = me >= step ? fmaxf(peaks[side][me], peaks[side][me - step]) : peaks[side][me];
    side = 1 - side;
    __syncthreads();
  }
  out[thread_id()] = peaks[side][me] - price;
}

// Draws a point cloud: depth above colour in 64 bits, so that the largest key is the nearest point.
__global__ void splat_points(unsigned long long* frame, const float3* points, const unsigned* colours, int count,
                             int width, int height) {
  const int i = thread_id();
  if (i >= count) return;
  const float3 point = points[i];
  const float nearness = 1.0f / (point.z + 2.5f);
  const int x = floorf(0.5f * width + height * point.x * nearness);
  const int y = floorf(0.5f * height + height * point.y * nearness);
  if (x < 0 || y < 0 || x >= width || y >= height) return;
  atomicMax(&frame[y * width + x], (unsigned long long)__float_as_uint(nearness) << 32 | colours[i]);
}
}
