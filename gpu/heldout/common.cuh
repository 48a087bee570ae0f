// Indexing, reductions and hashing that the kernels of every round use.
#pragma once

constexpr unsigned all_lanes = 0xffffffffu;

__device__ inline int thread_id() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_count() { return gridDim.x * blockDim.x; }
__device__ inline int lane_id() { return threadIdx.x % 32; }
__device__ inline int warp_in_block() { return threadIdx.x / 32; }
__device__ inline int warp_in_grid() { return unsigned(thread_id()) / 32; }
__device__ inline int grid_x() { return thread_id(); }
__device__ inline int grid_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
__device__ inline int clamp_index(int i, int size) { return min(max(i, 0), size - 1); }

__device__ inline float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(all_lanes, value, step);
  return value;
}

__device__ inline float warp_max(float value) {
  for (int step = 16; step > 0; step /= 2) value = fmaxf(value, __shfl_xor_sync(all_lanes, value, step));
  return value;
}

// Every thread of a one-dimensional block gets the sum.
__device__ inline float block_sum(float value) {
  __shared__ float partial[32];
  value = warp_sum(value);
  __syncthreads();  // an earlier call may still be reading
  if (lane_id() == 0) partial[warp_in_block()] = value;
  __syncthreads();
  return warp_sum(lane_id() < blockDim.x / 32 ? partial[lane_id()] : 0.0f);
}

__device__ inline float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }

__device__ inline void add_scaled(float4& sum, float scale, float4 value) {
  sum.x += scale * value.x;
  sum.y += scale * value.y;
  sum.z += scale * value.z;
  sum.w += scale * value.w;
}

// The finaliser of MurmurHash3.
__device__ inline unsigned scramble(unsigned x) {
  x = (x ^ x >> 16) * 0x85ebca6bu;
  x = (x ^ x >> 13) * 0xc2b2ae35u;
  return x ^ x >> 16;
}

// Channels from 0 to 1 become bytes.
__device__ inline uchar4 to_pixel(float4 colour) {
  return make_uchar4(__saturatef(colour.x) * 255.0f, __saturatef(colour.y) * 255.0f, __saturatef(colour.z) * 255.0f,
                     __saturatef(colour.w) * 255.0f);
}

// Lets a constexpr function fill a __constant__ variable.
template <typename T, int Size>
struct Table {
  T at[Size];
};
