// Thin wrappers round Hopper's asynchronous instructions, for the probes and the kernels beside this file.
#pragma once

#include <cstdint>

// What cuTensorMapEncodeTiled fills in.
struct alignas(64) TensorMap {
  std::uint64_t opaque[16];
};

__device__ inline unsigned in_shared(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Swizzled tiles start at a multiple of 1024 bytes, which dynamic shared memory need not.
__device__ inline char* aligned_shared() {
  extern __shared__ char dynamic_shared[];
  return dynamic_shared + (-in_shared(dynamic_shared) & 1023);
}

__device__ inline unsigned cluster_rank() {
  unsigned rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}
__device__ inline unsigned cluster_size() {
  unsigned size;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  return size;
}
__device__ inline unsigned in_block(const void* pointer, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(in_shared(pointer)), "r"(rank));
  return address;
}
__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}
__device__ inline void sync_threads(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}
// Between ordinary accesses to shared memory and those of the copy engine or the tensor cores.
__device__ inline void fence_async() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

struct Mbarrier {
  std::uint64_t word;

  __device__ unsigned address() const { return in_shared(this); }
  __device__ void init(unsigned arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }
  __device__ void arrive() { asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address()) : "memory"); }
  __device__ void arrive_in(unsigned rank) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(this, rank)) : "memory");
  }
  __device__ void expect(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }
  __device__ void wait(unsigned parity) {
    asm volatile(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" ::"r"(address()),
        "r"(parity)
        : "memory");
  }
};

// A place in a ring of buffers, and the parity of its current use.
struct Stage {
  int index = 0;
  unsigned parity = 0;

  __device__ void advance(int depth) {
    if (++index < depth) return;
    index = 0;
    parity ^= 1;
  }
};

__device__ inline void load_bulk(void* to, const void* from, unsigned bytes, Mbarrier& landed) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(in_shared(to)),
      "l"(from), "r"(bytes), "r"(landed.address())
      : "memory");
}
__device__ inline void store_bulk(void* to, const void* from, unsigned bytes) {
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(to), "r"(in_shared(from)), "r"(bytes)
               : "memory");
}
__device__ inline void add_bulk(float* to, const void* from, unsigned bytes) {
  asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;" ::"l"(to),
               "r"(in_shared(from)), "r"(bytes)
               : "memory");
}
__device__ inline void send_bulk(void* to, const void* from, unsigned bytes, Mbarrier& landed, unsigned rank) {
  asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                   in_block(to, rank)),
               "r"(in_shared(from)), "r"(bytes), "r"(in_block(&landed, rank))
               : "memory");
}
__device__ inline void send_word(float* to, float value, Mbarrier& landed, unsigned rank) {
  asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.f32 [%0], %1, [%2];" ::"r"(in_block(to, rank)),
               "f"(value), "r"(in_block(&landed, rank))
               : "memory");
}
__device__ inline void load_box(void* to, const TensorMap& map, int x, int y, Mbarrier& landed) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          in_shared(to)),
      "l"(&map), "r"(x), "r"(y), "r"(landed.address())
      : "memory");
}
__device__ inline void load_box(void* to, const TensorMap& map, int x, int y, int z, Mbarrier& landed) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];" ::
          "r"(in_shared(to)),
      "l"(&map), "r"(x), "r"(y), "r"(z), "r"(landed.address())
      : "memory");
}
__device__ inline void multicast_box(void* to, const TensorMap& map, int x, int y, Mbarrier& landed,
                                     std::uint16_t ranks) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(in_shared(to)),
      "l"(&map), "r"(x), "r"(y), "r"(landed.address()), "h"(ranks)
      : "memory");
}
__device__ inline void store_box(const TensorMap& map, int x, int y, const void* from) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&map), "r"(x),
               "r"(y), "r"(in_shared(from))
               : "memory");
}
__device__ inline void commit_bulk() { asm volatile("cp.async.bulk.commit_group;" ::: "memory"); }
template <int Pending>
__device__ void wait_bulk_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}
template <int Pending>
__device__ void wait_bulk() {
  asm volatile("cp.async.bulk.wait_group %0;" ::"n"(Pending) : "memory");
}

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int Pending>
__device__ void wait_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}
// Keeps the compiler from reading the sums before the wait for them.
template <int Count>
__device__ void pin(float (&sums)[Count]) {
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum)::"memory");
}

// Of rows of 128 bytes along K, with the swizzle of that span.
__device__ inline std::uint64_t descriptor_of(const void* tile) {
  return (in_shared(tile) >> 4 & 0x3FFF) | std::uint64_t{1024 >> 4} << 32 | std::uint64_t{1} << 62;
}

#define SUMS_4(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS_8(d, i) SUMS_4(d, i), SUMS_4(d, i + 4)
#define SUMS_16(d, i) SUMS_8(d, i), SUMS_8(d, i + 8)
#define SUMS_32(d, i) SUMS_16(d, i), SUMS_16(d, i + 16)
#define SUMS_64(d, i) SUMS_32(d, i), SUMS_32(d, i + 32)
#define SUMS_128(d, i) SUMS_64(d, i), SUMS_64(d, i + 64)
#define TEN(t) ",%" #t "0,%" #t "1,%" #t "2,%" #t "3,%" #t "4,%" #t "5,%" #t "6,%" #t "7,%" #t "8,%" #t "9"
#define NAMES_4 "%0,%1,%2,%3"
#define NAMES_8 NAMES_4 ",%4,%5,%6,%7"
#define NAMES_16 NAMES_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define NAMES_32 NAMES_16 ",%16,%17,%18,%19" TEN(2) ",%30,%31"
#define NAMES_64 NAMES_32 ",%32,%33,%34,%35,%36,%37,%38,%39" TEN(4) TEN(5) ",%60,%61,%62,%63"
#define NAMES_128 \
  NAMES_64 ",%64,%65,%66,%67,%68,%69" TEN(7) TEN(8) TEN(9) TEN(10) TEN(11) ",%120,%121,%122,%123,%124,%125,%126,%127"

// Adds a product of halves, 64 by n by 16, to a thread's n / 2 sums. A is a descriptor or a fragment.
#define PRODUCTS(n, count, first, second)                                                                            \
  __device__ inline void multiply(float(&d)[count], std::uint64_t a, std::uint64_t b) {                              \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.f16.f16 {" NAMES_##count "}, %" #count ", %" #first \
                                                                                          ", 1, 1, 1, 0, 0;"         \
                 : SUMS_##count(d, 0)                                                                                \
                 : "l"(a), "l"(b));                                                                                  \
  }                                                                                                                  \
  __device__ inline void multiply(float(&d)[count], uint2 a, std::uint64_t b) {                                      \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.f16.f16 {" NAMES_##count                            \
                 "}, {%" #count ", %" #first ", %" #first ", %" #count "}, %" #second ", 1, 1, 1, 0;"                \
                 : SUMS_##count(d, 0)                                                                                \
                 : "r"(a.x), "r"(a.y), "l"(b));                                                                      \
  }
PRODUCTS(8, 4, 5, 6)
PRODUCTS(16, 8, 9, 10)
PRODUCTS(32, 16, 17, 18)
PRODUCTS(64, 32, 33, 34)
PRODUCTS(128, 64, 65, 66)
PRODUCTS(256, 128, 129, 130)
