// Which probes determine which values of a model.
#pragma once

#include <string_view>

#include "models/gpu_model.hpp"

namespace warpcast::calibration {

// The keys are changed together until the simulator gives the probes their measured costs. Both are lists with spaces,
// and `*` in a probe's name matches anything. A key that stands alone counts as measured; several count as fitted.
struct Fit {
  std::string_view keys, probes;
  std::string_view choices;  // for one key that is whole, or may be 0: each is tried, and one must be clearly the best
  bool (*suits)(const GpuModel& found) = nullptr;  // null for every GPU that has the probes
};

inline bool has_partitions(const GpuModel& gpu) { return gpu.l2.partitions > 1; }
inline bool has_slow_doubles(const GpuModel& gpu) { return gpu.issue.fp64_interval > 6; }
inline bool has_quick_doubles(const GpuModel& gpu) { return !has_slow_doubles(gpu); }
// The one product of doubles that every GPU has is too small to fill such a tensor core.
inline bool has_wide_double_products(const GpuModel& gpu) { return gpu.compute_capability == "9.0"; }
inline bool has_narrow_double_products(const GpuModel& gpu) { return !has_wide_double_products(gpu); }

// In order: a fit relies on those above it.
inline constexpr Fit fit_table[] = {
    {"issue.alu_latency", "alu_chain fma_chain multiply_chain"},
    {"issue.half_latency", "half_chain"},
    {"issue.uniform_latency", "uniform_chain"},
    {"issue.special_latency", "special_chain"},
    {"issue.alu_interval", "alu_rate"},
    {"issue.fma_interval", "fma_rate"},
    {"issue.multiply_interval", "multiply_rate"},
    {"issue.half_interval", "half_rate"},
    {"issue.fp64_interval", "fp64_rate"},
    {"issue.fp64_latency", "fp64_chain", "", has_quick_doubles},
    {"issue.fp64_latency", "fp64_paced", "", has_slow_doubles},
    {"issue.special_interval", "special_rate"},
    {"issue.register_banks", "three_sources", "0 2"},
    {"issue.split_fma", "multiply_beside_fma", "false true"},
    {"issue.wide_multiply_interval", "high_multiply"},
    {"issue.wide_issue_interval", "wide_beside_others"},
    {"warpgroup.macs", "product_rate", "128 256 512 1024 2048"},
    {"sm.tensor_clock_share", "product_rate"},
    {"issue.tensor_macs", "tensor_rate"},
    {"issue.tensor_latency", "tensor_chain"},
    {"tensor.f16_sum_f16", "mma_f16_sums", "1 2"},
    {"tensor.bf16", "mma_bf16", "0.5 1 2"},
    {"tensor.tf32", "mma_tf32", "0.25 0.5 1"},
    {"tensor.i8", "mma_i8", "1 2 4 8"},
    {"tensor.i4", "mma_i4"},
    {"tensor.f64_macs", "mma_f64", "", has_narrow_double_products},
    {"tensor.f64_interval", "mma_f64", "", has_wide_double_products},
    {"issue.branch_latency", "untaken_branch/1"},
    {"issue.jump_latency", "loop/1"},
    {"issue.branch_loss", "loop/32"},
    {"issue.predicate_latency", "compared_branch"},
    {"issue.special_register_latency", "special_register_chain"},
    {"code.size", "code_size/16 code_size/28 code_size/40 code_size/64", "16KiB 32KiB 48KiB 128KiB"},
    {"code.near_size", "code_size/4 code_size/8 code_size/16", "3KiB 6KiB 12KiB 24KiB"},
    {"code.near_latency", "code_size/8 code_size/16"},
    {"code.stream_interval", "code_size/64"},
    {"code.group_interval", "code_together"},
    {"issue.barrier_latency issue.barrier_interval", "barrier/*"},

    {"shared.wavefront_interval", "bank_stride/4"},
    {"l1.request_interval", "l1_rate/1"},
    {"shared.latency", "shared_chain"},
    {"shared.warp_pass_interval", "lone_warp_conflicts"},
    {"issue.memory_port_interval", "one_scheduler_stores"},
    {"issue.memory_interval", "lone_warp_loads"},
    {"issue.queue_depth", "stores_then_chain", "4 8 12 15 20 24 32"},
    {"shared.shuffle_interval", "shuffle_rate"},
    {"shared.atomic_interval", "shared_atomic/4"},
    {"shared.retry_latency", "shared_float_atomic/1"},
    {"l1.latency", "l1_chain"},
    {"coalescer.tag_banks", "l1_rate/33", "1 2 4 8"},
    {"constant.interval", "constant_rate/4"},
    {"constant.latency", "constant_chain"},
    {"constant.miss_latency", "constant_miss_chain"},
    {"constant.miss_interval", "constant_scatter/16"},
    {"texture.quad_interval", "texture_rate"},
    {"texture.latency", "texture_chain"},
    {"texture.array_latency", "array_chain"},
    {"paths.read_only_as_texture", "read_only_chain", "false true"},

    {"l2.latency", "l2_chain/*"},
    {"l2.far_latency", "atomic_chain", "", has_partitions},
    {"l1.stores_allocate", "read_back", "false true"},
    {"l1.reserved", "l1_edge/*", "0 4KiB 6KiB 8KiB 12KiB"},
    {"shared.carveout_headroom", "l1_beside_static/*", "1 2 4"},
    {"shared.carveouts_on_request", "l1_beside_dynamic/*", "0 0,16KiB"},
    {"texture.miss_latency", "texture_size/640", "0 25 50 100 200"},
    {"l1.miss_interval", "port_read_sectors"},
    {"l1.fill_bytes_per_cycle", "port_read"},
    {"l1.store_bytes_per_cycle", "port_write"},
    {"l2.bandwidth_gbs l2.requests_per_ns", "l2_read l2_read_sectors"},
    {"l2.write_gbs l2.write_cost", "l2_write l2_write_sectors"},
    {"l2.partial_write_cost", "l2_write_few_words"},
    {"l2.loaded_latency", "l2_read_lightly/2 l2_read_lightly/4"},
    {"l2.merged_reads", "read_together", "1 4"},
    {"l2.atomic_interval", "integer_atomic"},
    {"l2.whole_atomic_interval", "dense_atomics/128"},
    {"l2.same_address_interval", "float_atomic"},
    {"l2.interleave", "sparse_atomics/256 sparse_atomics/512 sparse_atomics/1024 sparse_atomics/2048",
     "256 512 1024 2048 4096"},

    {"launch.block_interval_ns", "dispatch_empty/32 dispatch_empty/128"},
    {"launch.block_latency launch.warp_interval", "turn_empty/* dispatch_empty/1024"},
    {"l1.store_latency", "turn_store/* turns_store/*"},

    {"dram.bandwidth_gbs", "steady_read"},
    {"dram.latency", "dram_chain/*"},
    {"launch.overhead_us", "launch_store/* launch_copy/*"},
    {"launch.overhead_us launch.cold_start_us", "launch_store/* launch_copy/* launch_warm/*"},
    {"dram.activate_ns", "read_pieces/32 read_pieces/64"},

    {"warpgroup.least_interval", "product_least"},
    {"warpgroup.latency", "product_chain"},
    {"warpgroup.register_share", "product_beside"},
    {"copy.interval", "copy_rate"},
    {"copy.latency", "copy_chain", "0 20 50 100 200"},
    {"power.free_load power.clock_loss power.fill_load", "power_full power_bursts power_filling"},
    {"power.bf16_load", "power_bf16"},
    {"cluster.sector_interval", "remote_sectors"},
    {"cluster.line_interval", "remote_lines"},
    {"cluster.atomic_interval", "remote_atomics"},
    {"cluster.latency", "remote_chain"},
    {"cluster.barrier_latency", "cluster_barrier"},
    {"cluster.launch_latency", "cluster_turn"},
    {"l1.pending_passes", "many_misses", "128 256 384 512 1024"},
    {"l2.victim_choices", "l2_size/100 l2_size/125", "1 4 16"},
    {"l2.atomic_miss_interval", "add_scattered/8 add_scattered/32"},
    {"dram.page", "read_pieces/256 read_pieces/512 strided_read/256", "256 512 1024"},
    {"l2.dirty_share", "write_16b/64 copy_16b/64 copy_once_4b/64", "0.1 0.42 1"},
    {"dram.loaded_latency", "read_4b/8 read_4b/16 read_4b/32 read_once_4b/16 read_once_4b/64"},
    {"dram.turnaround_ns", "copy_once_16b/64 2to1_16b/64 steady_3to1 strided_write/8"},
    {"dram.write_batch", "copy_once_4b/* copy_once_16b/8", "16 48 140 400"},
    {"dram.write_activate_ns", "write_pieces/32 write_pieces/64"},
    {"l2.completion_hold", "write_pieces/16"},
    {"l2.partial_share", "scatter_words/12 scatter_words/16 scatter_words/24", "0.025 0.1 0.4"},
};

// A value keeps its ratio to its leader, unless it has a fit of its own that says otherwise.
struct Follower {
  std::string_view key, leader;
};

inline constexpr Follower followers[] = {{"l2.fabric_gbs", "l2.bandwidth_gbs"},
                                         {"dram.turnaround_ns", "dram.write_batch"}};

// Losses that a card may not have at all.
inline constexpr std::string_view may_be_zero[] = {"l2.loaded_latency", "l2.atomic_miss_interval", "l2.completion_hold",
                                                   "dram.loaded_latency", "dram.turnaround_ns"};

}  // namespace warpcast::calibration
