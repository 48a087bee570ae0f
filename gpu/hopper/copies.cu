// Streams and tiles that go through the copy engine.
#include "hopper.cuh"

extern "C" {

// out = 2 in + 1, through a ring of `depth` pieces. The first warp loads, and the others compute and store.
__global__ void ring(float4* out, const char* in, int pieces, int bytes, int depth) {
  __shared__ Mbarrier full[16], empty[16];
  char* buffers = aligned_shared();
  const int workers = blockDim.x - 32;
  if (threadIdx.x < depth) full[threadIdx.x].init(1), empty[threadIdx.x].init(workers / 32);
  fence_async();
  __syncthreads();
  Stage stage;
  for (int piece = blockIdx.x; piece < pieces && threadIdx.x == 0; piece += gridDim.x, stage.advance(depth)) {
    empty[stage.index].wait(stage.parity ^ 1);
    full[stage.index].expect(bytes);
    load_bulk(buffers + stage.index * bytes, in + std::size_t{1} * piece * bytes, bytes, full[stage.index]);
  }
  for (int piece = blockIdx.x; piece < pieces && threadIdx.x >= 32; piece += gridDim.x, stage.advance(depth)) {
    full[stage.index].wait(stage.parity);
    for (int i = threadIdx.x - 32; i < bytes / 16; i += workers) {
      const float4 x = reinterpret_cast<float4*>(buffers + stage.index * bytes)[i];
      out[std::size_t{1} * piece * (bytes / 16) + i] = {2 * x.x + 1, 2 * x.y + 1, 2 * x.z + 1, 2 * x.w + 1};
    }
    __syncwarp();
    if (threadIdx.x % 32 == 0) empty[stage.index].arrive();
  }
}

// A block moves one tile of 32 by 32 floats. Both boxes have the 128-byte swizzle.
__global__ void transpose(const __grid_constant__ TensorMap out, const __grid_constant__ TensorMap in) {
  __shared__ Mbarrier landed;
  float *from = reinterpret_cast<float*>(aligned_shared()), *to = from + 1024;
  if (threadIdx.x == 0) {
    landed.init(1);
    fence_async();
    landed.expect(4096);
    load_box(from, in, 32 * blockIdx.x, 32 * blockIdx.y, landed);
  }
  __syncthreads();
  landed.wait(0);
  const auto place = [](int row, int column) { return row * 32 + (column ^ row % 8 * 4); };
  for (int i = threadIdx.x; i < 1024; i += blockDim.x) to[place(i % 32, i / 32)] = from[place(i / 32, i % 32)];
  fence_async();
  __syncthreads();
  if (threadIdx.x != 0) return;
  store_box(out, 32 * blockIdx.y, 32 * blockIdx.x, to);
  commit_bulk();
  wait_bulk_reads<0>();
}

// A seven-point stencil on a cube. The box of 10 by 10 by 72 has the halo, which is zeros outside the cube.
__global__ void stencil(float* out, const __grid_constant__ TensorMap in, int side) {
  __shared__ Mbarrier landed;
  const auto& box = *reinterpret_cast<float(*)[10][10][72]>(aligned_shared());
  const int x0 = 64 * blockIdx.x, y0 = 8 * blockIdx.y, z0 = 8 * blockIdx.z;
  if (threadIdx.x == 0) {
    landed.init(1);
    fence_async();
    landed.expect(sizeof box);
    load_box(aligned_shared(), in, x0 - 4, y0 - 1, z0 - 1, landed);
  }
  __syncthreads();
  landed.wait(0);
  for (int i = threadIdx.x; i < 4096; i += blockDim.x) {
    const int x = i % 64 + 4, y = i / 64 % 8 + 1, z = i / 512 + 1;
    out[((z0 + z - 1) * side + y0 + y - 1) * side + x0 + x - 4] =
        box[z][y][x - 1] + box[z][y][x + 1] + box[z][y - 1][x] + box[z][y + 1][x] + box[z - 1][y][x] +
        box[z + 1][y][x] - 6 * box[z][y][x];
  }
}

// out += the sum of the rows of `in`, each block adding its piece with a bulk reduction.
__global__ void add_rows(float* out, const float* in, int columns, int floats) {
  __shared__ Mbarrier landed;
  if (threadIdx.x != 0) return;
  landed.init(1);
  fence_async();
  landed.expect(4 * floats);
  load_bulk(aligned_shared(), in + std::size_t{blockIdx.y} * columns + blockIdx.x * floats, 4 * floats, landed);
  landed.wait(0);
  add_bulk(out + blockIdx.x * floats, aligned_shared(), 4 * floats);
  commit_bulk();
  wait_bulk_reads<0>();
}
}
