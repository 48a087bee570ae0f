// Sizes, rates and latencies. Times are SM cycles unless a name says otherwise; an interval is the time between two
// uses of a unit. models/timing_fields.hpp says what each means.
#pragma once

#include <cstdint>
#include <vector>

namespace warpcast {

struct SmSpec {
  std::uint32_t count = 0, groups = 0, schedulers = 0;
  double clock_mhz = 0, tensor_clock_share = 0;
  std::uint32_t max_warps = 0, max_blocks = 0, max_threads_per_block = 0, max_grid_x = 0, max_grid_z = 0;
  std::uint32_t registers = 0, max_registers_per_thread = 0, register_unit = 0, warp_unit = 0;
  std::uint32_t barriers_per_block = 0;
  bool registers_by_block = false;
};

struct LaunchSpec {
  double overhead_us = 0, cold_start_us = 0, block_interval_ns = 0;
  double block_latency = 0, warp_interval = 0;
};

struct IssueSpec {
  double interval = 0, alu_interval = 0, fma_interval = 0, multiply_interval = 0, wide_multiply_interval = 0;
  double half_interval = 0, fp64_interval = 0, special_interval = 0, tensor_macs = 0;
  double alu_latency = 0, fp64_latency = 0, special_latency = 0, tensor_latency = 0, uniform_latency = 0;
  double predicate_latency = 0, branch_latency = 0, special_register_latency = 0, barrier_latency = 0,
         barrier_interval = 0;
  double half_latency = 0, branch_interval = 0, jump_latency = 0, wide_issue_interval = 0, branch_loss = 0;
  double memory_interval = 0, memory_port_interval = 0;
  std::uint32_t queue_depth = 0, register_banks = 0;
  bool greedy = false, split_fma = false;
};

struct CodeSpec {
  std::uint64_t size = 0, near_size = 0;
  double near_latency = 0, latency = 0, stream_interval = 0, group_interval = 0;
};

// Multiply-adds a cycle by the type of the inputs, as multiples of IssueSpec::tensor_macs; 0 for a type that is
// lacking.
struct TensorSpec {
  double f16_sum_f16 = 0, bf16 = 0, tf32 = 0, f8 = 0, f8_sum_f16 = 0, i8 = 0, i4 = 0, b1 = 0;
  double f64_macs = 0, f64_interval = 0;  // not multiples: doubles have hardware of their own
};

struct SharedSpec {
  std::vector<std::uint64_t> carveouts, carveouts_on_request;
  std::uint64_t max_per_block = 0, reserved_per_block = 0, unit = 0;
  double carveout_headroom = 0;
  double latency = 0, wavefront_interval = 0, shuffle_interval = 0, atomic_interval = 0, retry_latency = 0;
  double barrier_passes = 0, warp_pass_interval = 0;
};

struct ConstantSpec {
  std::uint64_t size = 0, line = 0;
  double latency = 0, interval = 0, miss_latency = 0, miss_interval = 0;
};

struct L1Spec {
  std::uint64_t size = 0, reserved = 0;
  bool pooled = false, stores_allocate = false, local_write_back = false;
  std::uint32_t ways = 0, victim_choices = 0, merged_store_lines = 0, sms_per_fill_port = 0, pending_passes = 0;
  double latency = 0, request_interval = 0, store_merge_window = 0;
  double fill_bytes_per_cycle = 0, store_bytes_per_cycle = 0, miss_interval = 0, store_latency = 0;
  double miss_passes = 0, store_line_passes = 0;
};

struct TextureSpec {
  std::uint64_t size = 0;
  std::uint32_t ways = 0, sms_per_cache = 0;
  double latency = 0, array_latency = 0, quad_interval = 0, miss_latency = 0;
};

struct L2Spec {
  std::uint64_t size = 0, interleave = 0;
  std::uint32_t partitions = 0, slices = 0, ways = 0, victim_choices = 0, merged_reads = 0;
  double latency = 0, latency_spread = 0, sm_spread = 0, far_latency = 0;
  double requests_per_ns = 0, bandwidth_gbs = 0, write_gbs = 0, fabric_gbs = 0, partial_write_cost = 0, write_cost = 0;
  double dirty_share = 0, partial_share = 0, kept_share = 0, store_queue = 0, loaded_latency = 0;
  double atomic_interval = 0, whole_atomic_interval = 0, atomic_miss_interval = 0, same_address_interval = 0;
  double completion_hold = 0;
};

struct DramSpec {
  std::uint64_t size = 0, fetch = 0, page = 0;
  std::uint32_t channels = 0, write_batch = 0;
  double bandwidth_gbs = 0, latency = 0, loaded_latency = 0;
  double activate_ns = 0, write_activate_ns = 0, page_open_ns = 0, turnaround_ns = 0, refresh_ns = 0,
         refresh_period_ns = 0;
};

// To the host.
struct LinkSpec {
  double bandwidth_gbs = 0, pageable_gbs = 0, latency_us = 0;
};

}  // namespace warpcast
