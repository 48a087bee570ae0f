// What CUDA C++ offers without a library. Each kernel takes 2048 values in and gives as many out, in blocks of 128.
#include <cassert>
#include <cstdio>

__device__ unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void recursion_twice(unsigned* out, const unsigned* in) {
  out[thread_number()] = fibonacci(in[thread_number()] % 10);
}

__device__ __noinline__ unsigned follow(const unsigned* in, unsigned at, unsigned steps) {
  return steps == 0 ? at : follow(in, in[at] % 2048, steps - 1) * in[at] ^ steps;
}

__global__ void recursion_deep(unsigned* out, const unsigned* in) {
  out[thread_number()] = follow(in, thread_number(), in[thread_number()] % 20);
}

__global__ void switch_table(unsigned* out, const unsigned* in) {
  unsigned value = in[thread_number()];
  for (int step = 0; step < 8; ++step) {
    switch (value % 11) {
      case 0: value += in[step]; break;
      case 1: value = __brev(value); break;
      case 2: value *= 77; [[fallthrough]];
      case 3: value ^= value >> 7; break;
      case 4: value = in[value % 2048]; break;
      case 5: value /= step + 1; break;
      case 6: value = __popc(value) + 1000; break;
      case 7: continue;
      case 8: return;
      case 9: value = ~value; break;
      default: value -= 3;
    }
    out[thread_number()] = value;
  }
}

struct Shape {
  __device__ virtual unsigned area() const = 0;
  unsigned size;
};
struct Square : Shape {
  __device__ unsigned area() const override { return size * size; }
};
struct Triangle : Shape {
  __device__ unsigned area() const override { return size * size / 2; }
};

__global__ void virtual_calls(unsigned* out, const unsigned* in) {
  Square square;
  Triangle triangle;
  Shape* shapes[] = {&square, &triangle, &square};
  Shape* shape = shapes[in[thread_number()] % 3];
  shape->size = thread_number();
  out[thread_number()] = shape->area();
}

__device__ unsigned doubled(unsigned x) { return 2 * x; }
__device__ unsigned halved(unsigned x) { return x / 2; }
__device__ unsigned (*operations[])(unsigned) = {doubled, halved};

__global__ void function_table(unsigned* out, const unsigned* in) {
  out[thread_number()] = operations[in[thread_number()] % 2](thread_number());
}

struct Record {
  unsigned key;
  double weight;
  unsigned char tags[9];
};

__device__ __noinline__ Record updated(Record record, unsigned which) {
  record.tags[which % 9] += record.key;
  record.weight *= 3;
  return record;
}

__global__ void structs_by_value(unsigned* out, const unsigned* in) {
  const unsigned value = in[thread_number()];
  const Record record = updated({value, value % 100 * 0.5, {1, 2, 3, 4, 5, 6, 7, 8, 9}}, value >> 4);
  out[thread_number()] = record.tags[value % 9] + static_cast<unsigned>(record.weight);
}

__global__ void print_and_assert(unsigned* out, const unsigned* in) {
  assert(thread_number() < 2048);
  if (in[thread_number()] == 0xFFFFFFFF) printf("%s %u %f\n", "thread", thread_number(), 0.5);
  out[thread_number()] = in[thread_number()];
}

__global__ void byte_copies(unsigned* out, const unsigned* in) {
  unsigned char bytes[40];
  const unsigned length = in[thread_number()] % 37;
  memset(bytes, 7, sizeof bytes);
  memcpy(bytes + 1, reinterpret_cast<const char*>(in) + thread_number(), length);
  unsigned hash = 0;
  for (const unsigned char byte : bytes) hash = hash * 31 + byte;
  out[thread_number()] = hash;
}

__global__ void wide_integers(unsigned* out, const unsigned* in) {
  const unsigned long long a = in[thread_number()] * 0x9E3779B97F4A7C15, b = in[thread_number() ^ 1] | 1;
  const unsigned __int128 product = static_cast<unsigned __int128>(a) * (a >> 3);
  const long long signed_a = a;
  out[thread_number()] = (product / (b << 20) >> 17) + product % b + signed_a / -7 + signed_a % (long long)b +
                         __mul64hi(signed_a, b) + __clzll(a >> b % 64) + __ffsll(a) + __popcll(a) + (__brevll(a) >> 9);
}

__global__ void integer_intrinsics(unsigned* out, const unsigned* in) {
  const unsigned a = in[thread_number()], b = in[thread_number() ^ 1], c = in[thread_number() ^ 2];
  unsigned sum = __byte_perm(a, b, c) + __funnelshift_l(a, b, c) + __funnelshift_rc(a, b, c % 40) + __usad(a, b, c);
  sum = sum * 3 + __mul24(a, b) + __umulhi(a, b) + __hadd(int(a), int(b)) + __urhadd(a, b) + __fns(a, b % 32, 2);
  sum = sum * 3 + __dp4a(int(a), int(b), 5) + __dp2a_lo(a, b, c) + __vadd4(a, b) + __vsubus2(a, b) + __vsadu4(a, b);
  sum = sum * 3 + __vcmpgtu4(a, b) + __vmaxs2(a, b) + __vavgu4(a, b) + __vabsdiffs4(a, b) + __vseteq2(a, b);
  sum = sum * 3 + __vimax3_s32(a, b, c) + __viaddmax_s32_relu(a >> 2, b >> 2, c) + __vimin3_s16x2(a, b, c);
  out[thread_number()] = sum + __vcmples2(a, b) + __vnegss4(a) + __vhaddu2(a, b) + __vminu4(a, b);
}

template <class T>
__device__ T elementary(T x) {
  return sin(40 * x) + cos(x * 1e6f) + tan(x) + asin(x) + atan2(x, T(0.3)) + exp(x) + expm1(x) + log(fabs(x)) +
         log1p(fabs(x)) + pow(fabs(x), T(2.5)) + cbrt(x) + hypot(x, T(2)) + sinh(x) + tanh(x) + rsqrt(fabs(x)) + 20;
}

template <class T>
__device__ T special(T x) {
  int exponent = 0, quotient = 0;
  return erf(x) + erfc(x) + erfinv(x / 2) + lgamma(x + 3) + tgamma(x + 2) + normcdf(x) + j0(x * 20) + sinpi(x) +
         fmod(x * 50, T(0.7)) + remquo(x * 9, T(0.7), &quotient) + frexp(x, &exponent) + ldexp(x, exponent) +
         round(x * 9) + rint(x * 5) + nextafter(x, T(2)) + fdim(x, T(0.1)) + ilogb(x) + llround(x * 3) + 60;
}

__global__ void float_library(float* out, const float* in) {
  out[thread_number()] = elementary(in[thread_number()]) + special(in[thread_number()]);
}

__global__ void double_library(double* out, const double* in) {
  out[thread_number()] = elementary(in[thread_number()]) + special(in[thread_number()]);
}

__global__ void float_intrinsics(float* out, const float* in) {
  const float x = in[thread_number()], y = in[thread_number() ^ 1];
  out[thread_number()] = __fadd_rd(x, y) + __fmul_ru(x, y) + __fmaf_rz(x, y, x) + __fdiv_rd(x, y) + __frcp_ru(x) +
                         __fsqrt_rz(fabsf(x)) + __frsqrt_rn(fabsf(y)) + __saturatef(x) + __expf(x) + __sinf(x) +
                         __powf(fabsf(x), y) + __fdividef(x, y) + __float2int_ru(9 * x) + __ddiv_ru(x, y) + 50;
}

__global__ void warp_intrinsics(unsigned* out, const unsigned* in) {
  const unsigned value = in[thread_number()], peers = __match_any_sync(~0U, value % 5);
  unsigned sum = __reduce_add_sync(peers, value) + __shfl_sync(peers, value, __ffs(peers) - 1);
  sum += __shfl_up_sync(~0U, value, 3, 8) + __shfl_xor_sync(~0U, value * 0x100000001ULL, 5) % 1000;
  const unsigned odd = __ballot_sync(~0U, value & 1);
  if (value & 1) sum += __reduce_max_sync(odd, value) + __all_sync(odd, value & 2);
  out[thread_number()] = sum + __syncthreads_count(value & 4) + __syncthreads_or(value % 200 == 0);
}

__global__ void atomic_kinds(unsigned* out, const unsigned* in) {
  __shared__ unsigned long long largest;
  __shared__ unsigned short swapped;
  __shared__ double total;
  const unsigned value = in[thread_number()];
  if (threadIdx.x == 0) largest = swapped = total = 0;
  __syncthreads();
  atomicMax(&largest, value * 3ULL);
  atomicAdd(&total, value % 16);
  if (threadIdx.x == 5) atomicCAS(&swapped, 0, value);
  __syncthreads();
  out[thread_number()] = largest + swapped + static_cast<unsigned>(total);
}

__global__ void block_lock(unsigned* out, const unsigned* in) {
  __shared__ int lock;
  __shared__ volatile unsigned total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();
  while (atomicCAS_block(&lock, 0, 1) != 0) continue;
  total = total + in[thread_number()];
  __threadfence_block();
  atomicExch_block(&lock, 0);
  __syncthreads();
  out[thread_number()] = total;
}

__constant__ unsigned primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
__device__ const char* const words[] = {"sector", "line", "bank"};

__global__ void generic_pointers(unsigned* out, const unsigned* in) {
  __shared__ unsigned staged[128];
  const unsigned value = staged[threadIdx.x] = in[thread_number()];
  const unsigned own[] = {value, value + 1, value * 2, value / 2};
  __syncthreads();
  const unsigned* const places[] = {in, staged, own, primes};
  out[thread_number()] = places[value % 4][value / 4 % 4] + __isShared(places[value / 16 % 4]) + words[value % 3][2];
}

__global__ void cache_operators(unsigned* out, const unsigned* in) {
  const unsigned* own = in + thread_number();
  __stcs(out + thread_number(), __ldg(own) + __ldca(own) + __ldcg(own) + __ldcs(own) + __ldlu(own) + __ldcv(own));
}
