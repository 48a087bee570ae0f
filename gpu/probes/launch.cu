// What it costs to start and end blocks.
extern "C" {
__global__ void nothing() {}

// A block that only stores shows whether its place is held until the store is acknowledged.
__global__ void one_store(unsigned* out, unsigned mask) { out[(blockIdx.x * blockDim.x + threadIdx.x) & mask] = 0; }

__global__ void one_copy(unsigned* out, const unsigned* in, unsigned mask) {
  const unsigned i = (blockIdx.x * blockDim.x + threadIdx.x) & mask;
  out[i] = __ldcg(in + i);
}
}
