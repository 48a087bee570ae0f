// Latency and rate of the tensor cores, as mma.sync reaches them.
template <int Chains>
__device__ void multiply(float* out, unsigned a, int rounds) {
  float c[Chains][4];
  for (int i = 0; i < 4 * Chains; ++i) c[i / 4][i % 4] = out[threadIdx.x + i * 32];
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < 8 * Chains; ++i) {
      float* d = c[i % Chains];
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4,%4,%4}, {%4,%4}, {%0,%1,%2,%3};"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                   : "r"(a));
    }
  }
  for (int i = 0; i < 4 * Chains; ++i) out[threadIdx.x + i * 32] = c[i / 4][i % 4];
}

// The same with operands in registers of their own, as a real kernel has them.
template <int Chains>
__device__ void multiply_loaded(float* out, int rounds) {
  float c[Chains][4];
  unsigned in[6];
  for (int i = 0; i < 4 * Chains; ++i) c[i / 4][i % 4] = out[threadIdx.x + i * 32];
  for (int i = 0; i < 6; ++i) in[i] = __float_as_uint(out[2048 + threadIdx.x + i * 32]);
#pragma unroll 1
  for (int r = 0; r < rounds; ++r) {
#pragma unroll
    for (int i = 0; i < 8 * Chains; ++i) {
      float* d = c[i % Chains];
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                   : "r"(in[0]), "r"(in[1]), "r"(in[2]), "r"(in[3]), "r"(in[4]), "r"(in[5]));
    }
  }
  for (int i = 0; i < 4 * Chains; ++i) out[threadIdx.x + i * 32] = c[i / 4][i % 4];
}

extern "C" {
__global__ void mma_chain(float* out, int rounds) { multiply_loaded<1>(out, rounds); }
__global__ void mma_rate(float* out, int rounds) { multiply_loaded<4>(out, rounds); }
__global__ void tensor_chain(float* out, unsigned a, int rounds) { multiply<1>(out, a, rounds); }
__global__ void tensor_rate(float* out, unsigned a, int rounds) { multiply<4>(out, a, rounds); }
}
