// Lanes that part ways. Each kernel takes 2048 values in and gives as many out, in blocks of 128.
#include <cuda/barrier>

#define KERNEL(name) extern "C" __global__ void name(unsigned* out, const unsigned* in)

__device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Work that the compiler can neither predicate nor share between branches.
__device__ unsigned wander(const unsigned* in, unsigned at, unsigned steps) {
#pragma unroll 1
  for (unsigned n = 0; n < steps; ++n) at = in[at % 2048];
  return at;
}

KERNEL(joins_after_return) {
  const unsigned value = in[thread_number()];
  unsigned sum = 0;
  if (value & 1) {
    sum = wander(in, value, 3);
    if (sum % 5 == 0) {
      atomicAdd(out + thread_number(), 1);
      return;
    }
    sum = wander(in, sum, 2);
  }
  out[thread_number()] = __activemask() ^ wander(in, sum, 1);
}

KERNEL(joins_after_loop) {
  unsigned at = in[thread_number()];
#pragma unroll 1
  for (unsigned left = at % 9 + 1; left > 0; --left) {
    at = in[at % 2048];
    if (at % 16 == 0) {
      atomicAdd(out + thread_number(), 1);
      return;
    }
  }
  const unsigned together = __activemask();
  out[thread_number()] = together ^ wander(in, at, 3) ^ __float_as_uint(sqrtf(at));
}

KERNEL(joins_past_break) {
  unsigned at = in[thread_number()], sum = 0;
#pragma unroll 1
  for (unsigned turn = 0; turn < 6; ++turn) {
    if (at & 2) {
      at = wander(in, at, 2);
      if (at % 7 == 0) break;
      at = wander(in, at, 2);
    }
    sum = sum * 31 + __activemask();
    at = in[at % 2048];
  }
  out[thread_number()] = sum;
}

KERNEL(exchanges_across_branches) {
  const unsigned value = in[thread_number()];
  unsigned result = 0;
  if (value & 1) {
    result = __shfl_xor_sync(~0U, wander(in, value, 2), 5);
    result += __ballot_sync(~0U, value & 2);
    result ^= __reduce_add_sync(~0U, result);
    result += __match_any_sync(~0U, value % 3);
    atomicAdd(out + thread_number(), result);
  } else {
    result = __shfl_xor_sync(~0U, value, 9);
    result -= __ballot_sync(~0U, wander(in, value, 3) & 4);
    result *= __reduce_add_sync(~0U, value);
    result ^= __match_any_sync(~0U, value % 4);
    out[thread_number()] = result;
  }
}

KERNEL(exchanges_out_of_step) {
  const unsigned value = in[thread_number()], first = value & 1;
  unsigned result = value;
#pragma unroll 1
  for (unsigned turn = 0; turn < 4; ++turn)
    if (turn - first < 3) result = result * 3 + __shfl_down_sync(~0U, wander(in, result, 1), 1);
  out[thread_number()] = result;
}

KERNEL(tiles_across_branches) {
  __shared__ unsigned seen[128];
  const unsigned value = in[thread_number()], tile = 0xFFU << (threadIdx.x & 24);
  if (value & 1) {
    seen[threadIdx.x] = wander(in, value, 3);
    __syncwarp(tile);
    atomicAdd(out + thread_number(), seen[threadIdx.x ^ 1] + __shfl_sync(tile, value, 3, 8));
  } else {
    seen[threadIdx.x] = value;
    __syncwarp(tile);
    out[thread_number()] = seen[threadIdx.x ^ 7] - __shfl_sync(tile, ~value, 6, 8);
  }
}

KERNEL(copies_behind_a_barrier) {
  __shared__ unsigned staged[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  if (threadIdx.x == 0) init(&landed, blockDim.x);
  __syncthreads();
  unsigned sum = 0;
  for (unsigned turn = 0; turn < 4; ++turn) {
    cuda::memcpy_async(staged + threadIdx.x, in + (thread_number() + 128 * turn) % 2048, cuda::aligned_size_t<4>(4), landed);
    landed.arrive_and_wait();
    sum += staged[127 - threadIdx.x];
    landed.arrive_and_wait();
  }
  out[thread_number()] = sum;
}

KERNEL(wide_atomics) {
  __shared__ uint4 cells[128];
  const unsigned value = in[thread_number()];
  cells[threadIdx.x] = {value, 1, 2, 3};
  const uint4 before = atomicCAS(cells + threadIdx.x, uint4{value, 1, 2, 3 + (value & 1)}, uint4{4, 5, 6, value});
  const uint4 after = atomicExch(cells + threadIdx.x, before);
  if (threadIdx.x % 4 == 0) atomicExch(reinterpret_cast<uint4*>(out + thread_number()), after);
}

KERNEL(table_and_test) {
  const unsigned value = in[thread_number()];
  asm("{ .reg .pred p, q, r; setp.lt.u32 q, %1, 2000000000;"
      "lop3.and.b32 %0|p, %1, 3, %2, 0x80, q; lop3.or.b32 _|r, %1, 4, %2, 0x80, q;"
      "@p add.u32 %0, %0, 16; @r add.u32 %0, %0, 32; }"
      : "=&r"(out[thread_number()])
      : "r"(value), "r"(value >> 8));
}
