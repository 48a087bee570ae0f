// Changes of layout.
#include <cuda_fp16.h>

#include "../common.cuh"

extern "C" {
// Channels first: each group of factor x factor planes becomes one larger plane. A thread per output.
__global__ void pixel_shuffle(__half* out, const __half* in, int count, int height, int width, int factor) {
  for (int i = thread_id(); i < count; i += thread_count()) {
    const int x = i % (width * factor), y = i / (width * factor) % (height * factor);
    const int plane = (i / (width * height * factor * factor) * factor + y % factor) * factor + x % factor;
    out[i] = in[(plane * height + y / factor) * width + x / factor];
  }
}

// Expands a column of bit-packed codes through its dictionary, as a reader of Parquet does.
__global__ void unpack_dictionary(long long* out, const unsigned* __restrict__ packed,
                                  const long long* __restrict__ dictionary, int count, int bits) {
  if (thread_id() >= count) return;
  const size_t place = size_t(thread_id()) * bits;
  const unsigned window = __funnelshift_r(packed[place / 32], packed[place / 32 + 1], place % 32);
  out[thread_id()] = dictionary[window & ((1u << bits) - 1)];
}
}
