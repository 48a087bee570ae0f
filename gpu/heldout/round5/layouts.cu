// Changes of layout.
#include <cuda_fp16.h>

#include "../common.cuh"

struct Trade {
  long long time;
  double price;
  int symbol, quantity;
  short venue;
  char side;
};

extern "C" {
// NCHW to NHWC through tiles of 32x32, with blocks of 32x8.
__global__ void channels_last(__half* out, const __half* in, int channels, int pixels) {
  __shared__ __half tile[32][34];
  const int image = blockIdx.z * channels * pixels, pixel = blockIdx.x * 32, channel = blockIdx.y * 32;
  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < 32; y += 8)
    if (pixel + x < pixels && channel + y < channels) tile[y][x] = in[image + (channel + y) * pixels + pixel + x];
  __syncthreads();
  for (int y = threadIdx.y; y < 32; y += 8)
    if (pixel + y < pixels && channel + x < channels) out[image + (pixel + y) * channels + channel + x] = tile[x][y];
}

// Records of 32 bytes become four columns.
__global__ void records_to_columns(long long* times, double* prices, int* symbols, int* quantities, const Trade* trades,
                                   int count) {
  for (int i = thread_id(); i < count; i += thread_count()) {
    const Trade trade = trades[i];
    times[i] = trade.time;
    prices[i] = trade.price;
    symbols[i] = trade.symbol;
    quantities[i] = trade.side ? -trade.quantity : trade.quantity;
  }
}
}
