// The kernel that each sketch of this folder stands for. The template argument chooses the second layout.

constexpr int side = 128, depth = 32;

template <bool ByCell>
__device__ int lattice_at(int q, int z, int y, int x) {
  const int cell = ((z + depth) % depth * side + (y + side) % side) * side + (x + side) % side;
  return ByCell ? cell * 19 + q : q * side * side * depth + cell;
}

template <bool ByCell, int Push>
__global__ void lattice(const float* __restrict__ from, float* __restrict__ to) {
  constexpr int cx[19] = {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0};
  constexpr int cy[19] = {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1};
  constexpr int cz[19] = {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1};
  constexpr int pull = 1 - Push;
  const int x = threadIdx.x, y = blockIdx.x, z = blockIdx.y;
  float f[19], density = 0, ux = 0, uy = 0, uz = 0;
#pragma unroll
  for (int q = 0; q < 19; ++q) {
    f[q] = from[lattice_at<ByCell>(q, z - pull * cz[q], y - pull * cy[q], x - pull * cx[q])];
    density += f[q];
    if (cx[q] != 0) ux += cx[q] * f[q];
    if (cy[q] != 0) uy += cy[q] * f[q];
    if (cz[q] != 0) uz += cz[q] * f[q];
  }
  const float inverse = __fdividef(1, density);
  ux *= inverse, uy *= inverse, uz *= inverse;
  const float rest = 1 - 1.5f * (ux * ux + uy * uy + uz * uz);
#pragma unroll
  for (int q = 0; q < 19; ++q) {
    const float along = cx[q] * ux + cy[q] * uy + cz[q] * uz, weight = q == 0 ? 1 / 3.f : q < 7 ? 1 / 18.f : 1 / 36.f;
    const float balanced = weight * density * (rest + along * (3 + 4.5f * along));
    to[lattice_at<ByCell>(q, z + Push * cz[q], y + Push * cy[q], x + Push * cx[q])] = f[q] + 1.2f * (balanced - f[q]);
  }
}

template <bool TokensInside>
__global__ void paged(const int* __restrict__ page_of, const float4* __restrict__ keys,
                      const float4* __restrict__ query, float* __restrict__ scores) {
  const int token = blockIdx.x * 128 + threadIdx.x, head = blockIdx.y, slot = token % 16;
  const float4* page = keys + page_of[token / 16] * (16 * 8 * 16);
  float sum = 0;
  for (int piece = 0; piece < 16; ++piece) {
    const float4 k = page[TokensInside ? (head * 16 + piece) * 16 + slot : (slot * 8 + head) * 16 + piece];
    const float4 q = query[head * 16 + piece];
    sum += k.x * q.x + k.y * q.y + k.z * q.z + k.w * q.w;
  }
  scores[head * gridDim.x * 128 + token] = sum;
}

constexpr int n = 2048;

__device__ float2 turned(int x, int y) {
  constexpr float sine = 0.93203909f, cosine = 0.36235775f;
  const float u = x - n / 2, v = y - n / 2;
  return {u * cosine - v * sine + n / 2, u * sine + v * cosine + n / 2};
}

__global__ void warp_texture(cudaTextureObject_t image, float* out) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  const float2 at = turned(x, y);
  out[y * n + x] = tex2D<float>(image, at.x, at.y);
}

__global__ void warp_by_hand(const float* __restrict__ image, float* __restrict__ out) {
  const int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  const float2 at = turned(x, y);
  const float left = floorf(at.x - 0.5f), top = floorf(at.y - 0.5f), a = at.x - 0.5f - left, b = at.y - 0.5f - top;
  const auto texel = [&](int row, int column) {
    return image[min(max(row, 0), n - 1) * n + min(max(column, 0), n - 1)];
  };
  const int column = left, row = top;
  const float upper = texel(row, column) + a * (texel(row, column + 1) - texel(row, column));
  const float lower = texel(row + 1, column) + a * (texel(row + 1, column + 1) - texel(row + 1, column));
  out[y * n + x] = upper + b * (lower - upper);
}

template <bool ByField>
__global__ void particles(float* all) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  const auto field = [&](int k) -> float& { return all[ByField ? k * 1048576 + i : i * 12 + k]; };
  float moved[3];
  for (int axis = 0; axis < 3; ++axis) moved[axis] = field(axis) + 0.01f * field(3 + axis);
  for (int axis = 0; axis < 3; ++axis) field(axis) = moved[axis];
}

template <bool ByColumn>
__global__ void sparse(const float* __restrict__ values, const float* __restrict__ x, const int* __restrict__ columns,
                       float* __restrict__ y) {
  const int row = blockIdx.x * 256 + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 32; ++k) {
    const int at = ByColumn ? k * 262144 + row : row * 32 + k;
    sum += values[at] * x[columns[at]];
  }
  y[row] = sum;
}

__device__ unsigned spaced(unsigned bits) {
  bits = (bits | bits << 8) & 0x00FF00FF;
  bits = (bits | bits << 4) & 0x0F0F0F0F;
  bits = (bits | bits << 2) & 0x33333333;
  return (bits | bits << 1) & 0x55555555;
}

template <bool Morton>
__global__ void field(const float* __restrict__ in, float* __restrict__ out) {
  const unsigned x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  const auto at = [&](unsigned row, unsigned column) {
    return in[Morton ? 2 * spaced(row) + spaced(column) : row * n + column];
  };
  out[y * n + x] = at(y, x) + at(x, y);
}

template <bool ByBin>
__global__ void counters(const unsigned char* __restrict__ data, int* __restrict__ out) {
  __shared__ int counts[128 * 32];
  const int own = threadIdx.x;
  const auto count = [&](int bin) -> int& { return counts[ByBin ? bin * 128 + own : own * 32 + bin]; };
  for (int bin = 0; bin < 32; ++bin) count(bin) = 0;
#pragma unroll 1
  for (int i = 0; i < 128; i += 8) {
    unsigned char batch[8];
    for (int k = 0; k < 8; ++k) batch[k] = data[(blockIdx.x * 128 + i + k) * 128 + own];
    for (int k = 0; k < 8; ++k) ++count(batch[k] % 32);
  }
  int most = 0;
  for (int bin = 0; bin < 32; ++bin) most = max(most, count(bin));
  out[blockIdx.x * 128 + own] = most;
}

__constant__ float fixed_palette[256];

template <bool Constant>
__global__ void palette(const uchar4* __restrict__ pixels, const float* __restrict__ table, float4* __restrict__ out) {
  const int i = blockIdx.x * 256 + threadIdx.x;
  const auto colour = [&](int index) { return Constant ? fixed_palette[index] : table[index]; };
  const uchar4 p = pixels[i];
  out[i] = {colour(p.x), colour(p.y), colour(p.z), colour(p.w)};
}

template <bool ChannelsLast>
__global__ void channels(const float* __restrict__ in, float* __restrict__ out) {
  const int pixel = blockIdx.x * 256 + threadIdx.x;
  const auto at = [&](int c) { return blockIdx.y * 16 * 16384 + (ChannelsLast ? pixel * 16 + c : c * 16384 + pixel); };
  float v[16], squares = 1;
  for (int c = 0; c < 16; ++c) {
    v[c] = in[at(c)];
    squares += v[c] * v[c];
  }
  const float scale = 1 / squares;
  for (int c = 0; c < 16; ++c) out[at(c)] = v[c] * scale;
}

// Raises each matrix to its fourth power.
template <bool ByWarp>
__global__ void matrices(const double* __restrict__ in, double* __restrict__ out) {
  const int i = blockIdx.x * 128 + threadIdx.x;
  const auto at = [&](int k) { return ByWarp ? (i / 32 * 16 + k) * 32 + i % 32 : i * 16 + k; };
  double m[16];
  for (int k = 0; k < 16; ++k) m[k] = in[at(k)];
#pragma unroll
  for (int round = 0; round < 2; ++round) {
    double square[16] = {};
    for (int k = 0; k < 64; ++k) square[k / 4] += m[k / 16 * 4 + k % 4] * m[k % 4 * 4 + k / 4 % 4];
    for (int k = 0; k < 16; ++k) m[k] = square[k];
  }
  for (int k = 0; k < 16; ++k) out[at(k)] = m[k];
}
