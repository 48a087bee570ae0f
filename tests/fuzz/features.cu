// Has one of most things that a cubin records. make-cubins compiles it.
__constant__ float table[4] = {1, 2, 3, 4};
__device__ int values[3] = {5, 6, 7};
__device__ int zeros[30];
__device__ int* second = &values[1];

__device__ __forceinline__ float square(float x) { return x * x; }

extern "C" __global__ __launch_bounds__(64) void k(float* out, char which, double2 pair) {
  __shared__ float tile[64];
  tile[threadIdx.x] = square(table[which]);
  __syncthreads();
  out[threadIdx.x] = tile[zeros[*second]] + pair.y;
}
