// Ciphers, lists, text, queries and codes.
#include "../common.cuh"

__device__ inline void quarter_round(unsigned& a, unsigned& b, unsigned& c, unsigned& d) {
  const auto mix = [](unsigned& sum, unsigned addend, unsigned& other, int turn) {
    sum += addend;
    other = __funnelshift_l(other ^ sum, other ^ sum, turn);
  };
  mix(a, b, d, 16);
  mix(c, d, b, 12);
  mix(a, b, d, 8);
  mix(c, d, b, 7);
}

extern "C" {
// A thread encrypts 64 bytes with ChaCha20.
__global__ void chacha_encrypt(uint4* __restrict__ out, const uint4* __restrict__ in,
                               const unsigned* __restrict__ key) {
  unsigned start[16], x[16];
  for (int k = 0; k < 16; ++k) x[k] = start[k] = k == 12 ? thread_id() : key[k];
  for (int round = 0; round < 10; ++round) {
    for (int k = 0; k < 4; ++k) quarter_round(x[k], x[4 + k], x[8 + k], x[12 + k]);
    for (int k = 0; k < 4; ++k) quarter_round(x[k], x[4 + (k + 1) % 4], x[8 + (k + 2) % 4], x[12 + (k + 3) % 4]);
  }
  for (int k = 0; k < 16; ++k) x[k] += start[k];
  for (int k = 0; k < 4; ++k) {
    const uint4 plain = in[4 * thread_id() + k];
    out[4 * thread_id() + k] = {plain.x ^ x[4 * k], plain.y ^ x[4 * k + 1], plain.z ^ x[4 * k + 2],
                                plain.w ^ x[4 * k + 3]};
  }
}

// One round of ranking a linked list: each node skips its successor.
__global__ void pointer_jump(int* new_next, int* new_rank, const int* __restrict__ next, const int* __restrict__ rank) {
  const int node = thread_id(), successor = next[node];
  new_rank[node] = rank[node] + rank[successor];
  new_next[node] = next[successor];
}

// Runs an automaton of 64 states over a packet of 256 bytes, and counts its accepting states.
__global__ void match_automaton(int* matches, const uint4* __restrict__ packets, const unsigned* __restrict__ table) {
  __shared__ unsigned words[64 * 128 / 4];
  for (int i = threadIdx.x; i < 64 * 128 / 4; i += blockDim.x) words[i] = table[i];
  __syncthreads();
  const auto* moves = reinterpret_cast<const unsigned char*>(words);
  int state = 0, accepted = 0;
  for (int piece = 0; piece < 16; ++piece) {
    const uint4 text = packets[thread_id() * 16 + piece];
    const unsigned parts[4] = {text.x, text.y, text.z, text.w};
    for (int k = 0; k < 16; ++k) {
      state = moves[state * 128 + (parts[k / 4] >> k % 4 * 8 & 127)];
      accepted += state >= 60;
    }
  }
  matches[thread_id()] = accepted;
}

// A column of decimal strings to numbers. A string with any other letter is null.
__global__ void parse_integers(long long* out, unsigned* valid, const char* __restrict__ text,
                               const int* __restrict__ starts) {
  long long value = 0;
  int at = starts[thread_id()];
  const int end = starts[thread_id() + 1];
  for (; at < end && text[at] >= '0' && text[at] <= '9'; ++at) value = value * 10 + (text[at] - '0');
  out[thread_id()] = value;
  const unsigned whole = __ballot_sync(all_lanes, at == end);
  if (lane_id() == 0) valid[warp_in_grid()] = whole;
}

// The revenue of the rows that pass three filters. Later columns are read only for rows that are still in.
__global__ void filtered_revenue(double* total, const int* __restrict__ dates, const float* __restrict__ discounts,
                                 const short* __restrict__ quantities, const double* __restrict__ prices, int count) {
  double sum = 0;
  for (int i = thread_id(); i < count; i += thread_count())
    if (dates[i] >= 730 && dates[i] < 1095 && discounts[i] >= 0.05f && discounts[i] <= 0.07f && quantities[i] < 24)
      sum += prices[i] * discounts[i];
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(all_lanes, sum, step);
  if (lane_id() == 0) atomicAdd(total, sum);
}

// Sums over ranges, from a Fenwick tree.
__global__ void range_sums(float* out, const float* __restrict__ tree, const int* __restrict__ starts,
                           const int* __restrict__ lengths) {
  int low = starts[thread_id()], high = low + lengths[thread_id()];
  float sum = 0;
  for (; high > low; high &= high - 1) sum += tree[high];
  for (; low > high; low &= low - 1) sum -= tree[low];
  out[thread_id()] = sum;
}

// Viterbi's forward pass over a convolutional code of 32 states. A warp takes a frame, and a lane a state.
__global__ void viterbi_forward(unsigned* decisions, int* costs, const char2* __restrict__ symbols, int length) {
  const int state = lane_id(), first = warp_in_grid() * length;
  const int sign_x = __popc(state & 053) % 2 ? -1 : 1, sign_y = __popc(state & 075) % 2 ? -1 : 1;
  int cost = state == 0 ? 0 : 1000;
  for (int t = 0; t < length; ++t) {
    const char2 symbol = symbols[first + t];
    const int branch = sign_x * symbol.x + sign_y * symbol.y;
    const int upper = __shfl_sync(all_lanes, cost, state / 2) + branch;
    const int lower = __shfl_sync(all_lanes, cost, state / 2 + 16) - branch;
    cost = min(upper, lower);
    const unsigned chosen = __ballot_sync(all_lanes, lower < upper);
    if (state == 0) decisions[first + t] = chosen;
  }
  costs[thread_id()] = cost;
}
}
