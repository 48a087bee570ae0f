// Every type and layout of wgmma, and every mode of the copy engine, on a few bytes each.
#include "../../../gpu/hopper/hopper.cuh"

constexpr int tile_words = 8192;

__device__ char* filled_shared(const unsigned* data) {
  char* tiles = aligned_shared();
  for (int i = threadIdx.x; i < tile_words; i += blockDim.x) reinterpret_cast<unsigned*>(tiles)[i] = data[i];
  fence_async();
  __syncthreads();
  return tiles;
}

__device__ void dump_shared(unsigned* out, const char* tiles) {
  for (int i = threadIdx.x; i < tile_words; i += blockDim.x)
    out[blockIdx.x * tile_words + i] = reinterpret_cast<const unsigned*>(tiles)[i];
}

// The instruction runs twice, first in place of the old sums and then on top of them. Its operands are %0 to %15 for
// the sums, %16 to %19 for a fragment of A, %20 and %21 for the descriptors, and %22 for the positions of a sparse A.
#define PRODUCT(name, instruction)                                                                                   \
  extern "C" __global__ void name(float* out, const unsigned* data, const unsigned* positions, int swizzle,          \
                                  int leading, int stride, int start) {                                              \
    const char* tiles = filled_shared(data);                                                                         \
    const std::uint64_t layout = std::uint64_t(swizzle == 0 ? 0 : 8 - __ffs(swizzle) + 1) << 62 |                    \
                                 std::uint64_t(start >> 7 & 7) << 49 | std::uint64_t(stride >> 4) << 32 |            \
                                 leading >> 4 << 16;                                                                 \
    const std::uint64_t a = layout | (in_shared(tiles) + start) >> 4, b = a + (16384 >> 4);                          \
    const uint4 fragment = reinterpret_cast<const uint4*>(data)[threadIdx.x];                                        \
    float d[16];                                                                                                     \
    for (float& sum : d) sum = 1;                                                                                    \
    for (int turn = 0; turn < 2; ++turn) {                                                                           \
      asm volatile(                                                                                                  \
          "{ .reg .pred p; .reg .b32 positions; setp.ne.s32 p, %23, 0; wgmma.fence.sync.aligned;"                    \
          "wgmma.mma_async" instruction "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"      \
          : "+r"(WORD(0)), "+r"(WORD(1)), "+r"(WORD(2)), "+r"(WORD(3)), "+r"(WORD(4)), "+r"(WORD(5)), "+r"(WORD(6)), \
            "+r"(WORD(7)), "+r"(WORD(8)), "+r"(WORD(9)), "+r"(WORD(10)), "+r"(WORD(11)), "+r"(WORD(12)),             \
            "+r"(WORD(13)), "+r"(WORD(14)), "+r"(WORD(15))                                                           \
          : "r"(fragment.x), "r"(fragment.y), "r"(fragment.z), "r"(fragment.w), "l"(a + turn * 2 * (swizzle > 64)),  \
            "l"(b), "r"(positions[threadIdx.x]), "r"(turn)                                                           \
          : "memory");                                                                                               \
    }                                                                                                                \
    for (int i = 0; i < 16; ++i) out[threadIdx.x * 16 + i] = d[i];                                                   \
  }
#define WORD(i) reinterpret_cast<unsigned&>(d[i])
#define DENSE(shape) ".sync.aligned.m64n" shape " {" NAMES_16 "}, "
#define SPARSE(shape) ".sp" DENSE(shape)
#define FRAGMENT "{%16, %17, %18, %19}"

PRODUCT(halves, DENSE("32k16.f32.f16.f16") "%20, %21, p, 1, 1, 0, 0")
PRODUCT(halves_transposed, DENSE("32k16.f32.f16.f16") "%20, %21, p, -1, 1, 1, 1")
PRODUCT(halves_in_registers, DENSE("32k16.f32.f16.f16") FRAGMENT ", %21, p, 1, -1, 1")
PRODUCT(half_sums, DENSE("64k16.f16.f16.f16") "%20, %21, p, 1, 1, 0, 0")
PRODUCT(bf16, DENSE("32k16.f32.bf16.bf16") "%20, %21, p, -1, -1, 0, 1")
PRODUCT(tf32, DENSE("32k8.f32.tf32.tf32") "%20, %21, p, 1, 1")
PRODUCT(tf32_in_registers, DENSE("32k8.f32.tf32.tf32") FRAGMENT ", %21, p, 1, 1")
PRODUCT(fp8, DENSE("32k32.f32.e4m3.e5m2") "%20, %21, p, 1, 1")
PRODUCT(fp8_half_sums, DENSE("64k32.f16.e5m2.e4m3") FRAGMENT ", %21, p, 1, 1")
PRODUCT(bytes, DENSE("32k32.s32.s8.u8") "%20, %21, p")
PRODUCT(bytes_in_registers, DENSE("32k32.satfinite.s32.u8.s8") FRAGMENT ", %21, p")
PRODUCT(bits, DENSE("32k256.s32.b1.b1.and.popc") "%20, %21, p")
PRODUCT(sparse_halves, SPARSE("32k32.f32.f16.f16") "%20, %21, %22, 0, p, 1, 1, 0, 0")
PRODUCT(sparse_halves_in_registers, SPARSE("32k32.f32.f16.f16") FRAGMENT ", %21, %22, 1, p, 1, 1, 1")
PRODUCT(sparse_tf32, SPARSE("32k16.f32.tf32.tf32") "%20, %21, %22, 1, p, 1, 1")
PRODUCT(sparse_bytes, SPARSE("32k64.s32.s8.s8") "%20, %21, %22, 0, p")

// The operands are %0 for shared memory, %1 for the map or the array, %2 for the mbarrier, %3 for a size, and %4 to %8
// for coordinates.
#define OPERANDS(far)                                                                                         \
  "r"(in_shared(tiles) + start), "l"(far), "r"(landed.address()), "r"(bytes), "r"(x), "r"(y), "r"(z), "r"(v), \
      "r"(w) : "memory"

// Shows all of shared memory after the load.
#define LOAD(name, instruction)                                                                               \
  extern "C" __global__ void name(unsigned* out, const unsigned* data, const __grid_constant__ TensorMap map, \
                                  int start, int bytes, int x, int y, int z, int v, int w) {                  \
    __shared__ Mbarrier landed;                                                                               \
    if (threadIdx.x == 0) landed.init(1), landed.expect(bytes);                                               \
    const char* tiles = filled_shared(data);                                                                  \
    sync_cluster();                                                                                           \
    if (threadIdx.x == 0 && cluster_rank() == 0) asm volatile(instruction ::OPERANDS(&map));                  \
    landed.wait(0);                                                                                           \
    dump_shared(out, tiles);                                                                                  \
    __syncwarp();                                                                                             \
    sync_cluster();                                                                                           \
  }
#define BOX(rank) "cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes"

LOAD(load_1d, BOX("1d") " [%0], [%1, {%4}], [%2];")
LOAD(load_2d, "prefetch.tensormap [%1]; cp.async.bulk.prefetch.tensor.2d.L2.global [%1, {%4, %5}];" BOX(
                  "2d") " [%0], [%1, {%4, %5}], [%2];")
LOAD(load_3d, BOX("3d") " [%0], [%1, {%4, %5, %6}], [%2];")
LOAD(load_4d, BOX("4d") " [%0], [%1, {%4, %5, %6, %7}], [%2];")
LOAD(load_5d, BOX("5d") " [%0], [%1, {%4, %5, %6, %7, %8}], [%2];")
LOAD(multicast,
     "{ .reg .b16 ranks; mov.b16 ranks, 15;" BOX("2d") ".multicast::cluster [%0], [%1, {%4, %5}], [%2], ranks; }")

#define STORE(name, Far, instruction)                                                                         \
  extern "C" __global__ void name(Far far, const unsigned* data, int start, int bytes, int x, int y, int z) { \
    __shared__ Mbarrier landed;                                                                               \
    const char* tiles = filled_shared(data);                                                                  \
    const int v = 0, w = 0;                                                                                   \
    if (threadIdx.x == 0)                                                                                     \
      asm volatile(instruction "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::OPERANDS(far));    \
  }
#define REDUCE_BOX(name, operation) \
  STORE(name, const TensorMap*,     \
        "cp.reduce.async.bulk.tensor.2d.global.shared::cta.bulk_group." operation " [%1, {%4, %5}], [%0];")
#define REDUCE(name, operation) \
  STORE(name, char*, "cp.reduce.async.bulk.global.shared::cta.bulk_group." operation " [%1], [%0], %3;")

STORE(store_3d, const TensorMap*, "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%1, {%4, %5, %6}], [%0];")
STORE(store_plain, char*,
      "cp.async.bulk.prefetch.L2.global [%1], %3; cp.async.bulk.global.shared::cta.bulk_group [%1], [%0], %3;")
REDUCE_BOX(box_add, "add")
REDUCE_BOX(box_min, "min")
REDUCE_BOX(box_xor, "xor")
REDUCE(add_halves, "add.noftz.f16")
REDUCE(add_doubles, "add.f64")
REDUCE(max_integers, "max.s32")
REDUCE(increment, "inc.u32")

// Each block adds to the next one's shared memory with a bulk reduction, red.async and a remote atomic.
extern "C" __global__ void neighbours(unsigned* out, const unsigned* data) {
  __shared__ Mbarrier landed;
  if (threadIdx.x == 0) landed.init(1), landed.expect(1024 + 4 * blockDim.x);
  const unsigned block = blockIdx.y * gridDim.x + blockIdx.x, next = (cluster_rank() + 1) % cluster_size();
  char* tiles = filled_shared(data + block);
  sync_cluster();
  const unsigned there = in_block(tiles, next), word = there + 4 * threadIdx.x, barrier = in_block(&landed, next);
  if (threadIdx.x == 0)
    asm volatile(
        "cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32 [%0], [%1], 1024, "
        "[%2];" ::"r"(there),
        "r"(in_shared(tiles + 8192)), "r"(barrier)
        : "memory");
  asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];" ::"r"(
                   word + 2048),
               "r"(block), "r"(barrier)
               : "memory");
  unsigned rank;
  asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(rank) : "r"(word));
  asm volatile("red.shared::cluster.add.u32 [%0], %1;" ::"r"(word + 4096), "r"(rank) : "memory");
  landed.wait(0);
  __syncwarp();
  sync_cluster();
  dump_shared(out + blockIdx.y * gridDim.x * tile_words, tiles);
}
