// Sparse products, graphs, trees, scans and deposits.
#include "../common.cuh"

extern "C" {
// A warp per sparse row, against dense rows of 64 features.
__global__ void spmm_csr(float2* out, const int* starts, const int* columns, const float* values, const float2* dense) {
  float2 sum = {};
  for (int entry = starts[warp_in_grid()]; entry < starts[warp_in_grid() + 1]; ++entry) {
    const float2 features = dense[columns[entry] * 32 + lane_id()];
    sum.x += values[entry] * features.x;
    sum.y += values[entry] * features.y;
  }
  out[thread_id()] = sum;
}

// A round of Bellman-Ford over a list of edges.
__global__ void relax_edges(int* next, const int* distances, const int* sources, const int* targets,
                            const int* lengths) {
  const int target = targets[thread_id()], offer = distances[sources[thread_id()]] + lengths[thread_id()];
  if (offer < distances[target]) atomicMin(next + target, offer);
}

// Complete trees in heap order, over samples of 32 features that the thread keeps in local memory.
__global__ void decision_forest(float* out, const float* samples, const unsigned char* features,
                                const float* thresholds, int trees, int levels) {
  float sample[32], sum = 0;
  for (int i = 0; i < 32; ++i) sample[i] = samples[i * thread_count() + thread_id()];
  for (int tree = 0; tree < trees; ++tree) {
    const int root = tree << (levels + 1);
    int node = 1;
    for (int level = 0; level < levels; ++level)
      node = 2 * node + (sample[features[root + node]] > thresholds[root + node]);
    sum += thresholds[root + node];  // a leaf holds its score there
  }
  out[thread_id()] = sum;
}

// The work-efficient scan: 256 threads sweep a tree over 512 values up and down.
__global__ void blelloch_scan(int* out, const int* in) {
  __shared__ int tree[512];
  for (int i = threadIdx.x; i < 512; i += 256) tree[i] = in[blockIdx.x * 512 + i];
  for (int span = 1; span < 512; span *= 2) {
    __syncthreads();
    const int right = (threadIdx.x + 1) * 2 * span - 1;
    if (right < 512) tree[right] += tree[right - span];
  }
  if (threadIdx.x == 0) tree[511] = 0;
  for (int span = 256; span > 0; span /= 2) {
    __syncthreads();
    const int right = (threadIdx.x + 1) * 2 * span - 1;
    if (right >= 512) continue;
    const int left = tree[right - span];
    tree[right - span] = tree[right];
    tree[right] += left;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 512; i += 256) out[blockIdx.x * 512 + i] = tree[i];
}

// Cloud-in-cell: each particle of the unit square shares its charge among four nodes.
__global__ void deposit_charge(float* mesh, const float2* particles, int size) {
  const float2 particle = particles[thread_id()];
  const float x = particle.x * (size - 2), y = particle.y * (size - 2), right = x - floorf(x), below = y - floorf(y);
  float* node = mesh + int(y) * size + int(x);
  atomicAdd(node, (1.0f - right) * (1.0f - below));
  atomicAdd(node + 1, right * (1.0f - below));
  atomicAdd(node + size, (1.0f - right) * below);
  atomicAdd(node + size + 1, right * below);
}
}
