// Each kernel's name says which hazard it has. All run as 4 blocks of 128 threads; `state` starts as zeros.
#define KERNEL(name) extern "C" __global__ void name(const float* in, float* out, int* state)
#define OWN (blockIdx.x * 128 + threadIdx.x)

__shared__ float s[256];
__shared__ int counts[32];

KERNEL(race_shared_read) {
  s[threadIdx.x] = in[OWN];
  out[OWN] = s[127 - threadIdx.x];
}

KERNEL(race_shared_next_turn) {
  for (int turn = 0; turn < 3; ++turn) {
    s[threadIdx.x] = in[OWN + turn];
    __syncthreads();
    out[OWN] += s[127 - threadIdx.x];
  }
}

KERNEL(race_shared_overwrite) {
  s[threadIdx.x % 32] = in[OWN];
  __syncthreads();
  out[OWN] = s[threadIdx.x % 32];
}

KERNEL(race_shared_sum) {
  s[threadIdx.x] = in[OWN];
  __syncthreads();
  for (int half = 64; half > 0; half /= 2) {
    if (threadIdx.x < half) s[threadIdx.x] += s[threadIdx.x + half];
    __syncwarp();
  }
  if (threadIdx.x == 0) out[blockIdx.x] = s[0];
}

KERNEL(race_shared_clearing) {
  if (threadIdx.x < 32) counts[threadIdx.x] = 0;
  atomicAdd(counts + OWN * 7 % 32, 2 + threadIdx.x);
  __syncthreads();
  out[OWN] = counts[threadIdx.x % 32];
}

KERNEL(race_shared_counts_read_early) {
  if (threadIdx.x < 32) counts[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(counts + OWN * 7 % 32, 2 + threadIdx.x);
  out[OWN] = counts[threadIdx.x % 32];
}

KERNEL(race_global_sum) {
  if (threadIdx.x == 0) out[0] += in[OWN];
}

KERNEL(race_global_overwrite) { out[threadIdx.x] = in[OWN]; }

KERNEL(race_global_neighbour) { out[OWN] = out[OWN + 1] + in[OWN]; }

KERNEL(divergent_warps) {
  if (threadIdx.x < 64) {
    out[OWN] = 1;
    __syncthreads();
  }
  state[OWN] = 1;
}

KERNEL(divergent_lanes) {
  if (threadIdx.x % 2 == 0) {
    out[OWN] = 1;
    __syncthreads();
  }
  state[OWN] = 1;
}

KERNEL(divergent_two_barriers) {
  if (threadIdx.x < 64) {
    out[OWN] = 1;
    __syncthreads();
    state[OWN] = 1;
  } else {
    atomicAdd(state + OWN, 2);
    __syncthreads();
    atomicAdd(out + OWN, 2);
  }
}

KERNEL(divergent_turns) {
  for (int i = threadIdx.x; i < 200 + state[600]; i += 128) {
    s[threadIdx.x] = in[i];
    __syncthreads();
  }
  out[OWN] = s[threadIdx.x];
}

KERNEL(safe_early_return) {
  if (threadIdx.x >= 80) return;
  s[threadIdx.x] = in[OWN];
  __syncthreads();
  out[OWN] = s[79 - threadIdx.x];
}

KERNEL(safe_within_a_warp) {
  s[threadIdx.x] = in[OWN];
  __syncwarp();
  out[OWN] = s[threadIdx.x ^ 31];
}

KERNEL(safe_neighbouring_bytes) {
  char* bytes = reinterpret_cast<char*>(s);
  bytes[threadIdx.x % 32 * 4 + threadIdx.x / 32] = in[OWN];
  __syncthreads();
  out[OWN] = s[threadIdx.x % 32];
}

KERNEL(safe_same_values) {
  s[threadIdx.x % 32] = in[threadIdx.x % 32];
  s[32 + min(threadIdx.x, 40)] = in[min(threadIdx.x, 40)];
  __syncthreads();
  out[OWN] = s[threadIdx.x % 64];
  if (in[OWN] < 2) state[0] = 1;
}

KERNEL(safe_same_sums) {
  float sum = in[threadIdx.x % 32];
  for (int distance = 1; distance < 32; distance *= 2) sum += __shfl_xor_sync(~0u, sum, distance);
  if (threadIdx.x % 33 == 0) s[0] = sum;
  __syncthreads();
  out[OWN] = s[0];
}

KERNEL(safe_named_barriers) {
  for (int turn = 0; turn < 3; ++turn) {
    if (threadIdx.x < 64) {
      s[threadIdx.x] = in[OWN + turn];
      asm volatile("bar.arrive 1, 128; bar.sync 2, 128;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 128;" ::: "memory");
      out[OWN] += s[threadIdx.x - 64];
      asm volatile("bar.arrive 2, 128;" ::: "memory");
    }
  }
}

KERNEL(safe_mbarrier) {
  __shared__ unsigned long long barrier;
  const unsigned at = __cvta_generic_to_shared(&barrier);
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 128;" ::"r"(at) : "memory");
  __syncthreads();
  s[threadIdx.x] = in[OWN];
  asm volatile(
      "{ .reg .b64 phase; .reg .pred done; mbarrier.arrive.shared.b64 phase, [%0];\n"
      "again: mbarrier.test_wait.shared.b64 done, [%0], phase; @!done bra again; }" ::"r"(at)
      : "memory");
  out[OWN] = s[127 - threadIdx.x];
}

KERNEL(safe_shared_flag) {
  volatile int* flag = counts;
  if (threadIdx.x == 0) *flag = 0;
  __syncthreads();
  if (threadIdx.x == 96) {
    s[0] = in[OWN];
    __threadfence_block();
    *flag = 1;
  } else if (threadIdx.x < 32) {
    while (*flag == 0) continue;
    __threadfence_block();
    out[OWN] = s[0];
  }
}

KERNEL(safe_atomics) {
  if (threadIdx.x < 32) s[threadIdx.x] = counts[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(s + OWN * 7 % 32, in[OWN]);
  if (counts[threadIdx.x % 2] < OWN) atomicMax(counts + threadIdx.x % 2, OWN);
  __syncthreads();
  atomicAdd(out + threadIdx.x % 32, s[threadIdx.x % 32] + counts[0]);
}

KERNEL(safe_last_block_sums) {
  if (threadIdx.x != 0) return;
  out[1 + blockIdx.x] = in[OWN];
  __threadfence();
  if (atomicAdd(state, 1) == 3) out[0] = out[1] + out[2] + out[3] + out[4];
}

KERNEL(safe_in_place) { out[OWN] += in[OWN]; }
