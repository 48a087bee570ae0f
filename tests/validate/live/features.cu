// One small kernel for each way that a case reaches the GPU. Each result depends on all that its kernel is given.
#include <cooperative_groups.h>

__device__ int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void fetch_linear(float* out, cudaTextureObject_t in) {
  out[thread_number()] = tex1Dfetch<float>(in, thread_number());
}

// The coordinates start outside the texture, so the address mode matters.
extern "C" __global__ void sample_1d(float* out, cudaTextureObject_t in, float step) {
  out[thread_number()] = tex1D<float>(in, (thread_number() - 8) * step);
}

extern "C" __global__ void sample_2d(float* out, cudaTextureObject_t in, float step) {
  out[thread_number()] = tex2D<float>(in, (int(threadIdx.x) - 8) * step, (int(blockIdx.x) - 4) * step);
}

extern "C" __global__ void sample_bytes(uchar4* out, cudaTextureObject_t in) {
  out[thread_number()] = tex2D<uchar4>(in, threadIdx.x, blockIdx.x);
}

extern "C" __global__ void sample_3d(float* out, cudaTextureObject_t in) {
  out[thread_number()] = tex3D<float>(in, threadIdx.x * 0.75f, blockIdx.x * 0.5f, threadIdx.x % 7);
}

extern "C" __global__ void sample_layers(float* out, cudaTextureObject_t in) {
  out[thread_number()] = tex2DLayered<float>(in, threadIdx.x, blockIdx.x, threadIdx.x % 4);
}

extern "C" __global__ void double_surface(cudaSurfaceObject_t image) {
  surf2Dwrite(2 * surf2Dread<float>(image, 4 * threadIdx.x, blockIdx.x), image, 4 * threadIdx.x, blockIdx.x);
}

__constant__ float weights[8];
__device__ float offsets[4] = {1, 2, 3, 4};

extern "C" __global__ void use_symbols(float* out) {
  out[thread_number()] = weights[threadIdx.x % 8] + offsets[blockIdx.x % 4];
}

// Run twice without restoring the counter, this would write outside its buffer.
__device__ unsigned ticket;

extern "C" __global__ void take_tickets(unsigned* out, unsigned* counter) {
  if (threadIdx.x != 0) return;
  out[atomicAdd(&ticket, 1) * 4096] = 1;
  out[atomicAdd(counter, 1) * 4096 + 1] = 2;
}

extern "C" __global__ void reverse_in_shared(float* out, const float* in, int count) {
  extern __shared__ float staged[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = in[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) out[i] = staged[count - 1 - i];
}

extern "C" __global__ void exchange_across_grid(float* out, float* between, const float* in) {
  between[thread_number()] = in[thread_number()];
  cooperative_groups::this_grid().sync();
  out[thread_number()] = between[gridDim.x * blockDim.x - 1 - thread_number()];
}

struct Scaled {
  float factor;
  const float* values;
};

extern "C" __global__ void use_tables(float* out, const float* const* rows, Scaled scaled) {
  out[thread_number()] = rows[blockIdx.x][threadIdx.x] + scaled.factor * scaled.values[threadIdx.x];
}

extern "C" __global__ void blend(float* out, const float* in, int shift) {
  out[thread_number()] = 0.5f * (in[thread_number()] + in[(thread_number() + shift) % 2048]);
}
