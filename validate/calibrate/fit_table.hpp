// Which probes determine which values of a model.
#pragma once

#include <string_view>

namespace warpcast::calibration {

// The keys are changed together until the simulator gives the probes their measured costs. Both are lists with spaces,
// and `*` in a probe's name matches anything. A key that stands alone counts as measured; several count as fitted.
struct Fit {
  std::string_view keys, probes;
};

// In order: a fit relies on those above it.
inline constexpr Fit fit_table[] = {
    {"issue.alu_latency", "alu_chain fma_chain multiply_chain"},
    {"issue.fp64_latency", "fp64_chain"},
    {"issue.special_latency", "special_chain"},
    {"issue.alu_interval", "alu_rate"},
    {"issue.fma_interval", "fma_rate"},
    {"issue.multiply_interval", "multiply_rate"},
    {"issue.half_interval", "half_rate"},
    {"issue.fp64_interval", "fp64_rate"},
    {"issue.special_interval", "special_rate"},
    {"issue.tensor_macs", "tensor_rate"},
    {"issue.tensor_latency", "tensor_chain"},
    {"issue.branch_latency", "untaken_branch/1"},
    {"issue.jump_latency", "loop/1"},
    {"issue.branch_loss", "loop/32"},
    {"issue.barrier_latency issue.barrier_interval", "barrier/*"},

    {"shared.wavefront_interval", "bank_stride/4"},
    {"shared.latency", "shared_chain"},
    {"shared.atomic_interval", "shared_atomic/4"},
    {"shared.retry_latency", "shared_float_atomic/1"},
    {"l1.latency", "l1_chain"},
    {"constant.interval", "constant_rate/4"},
    {"constant.latency", "constant_chain"},
    {"constant.miss_latency", "constant_miss_chain"},
    {"constant.miss_interval", "constant_scatter/4"},
    {"texture.quad_interval", "texture_rate"},
    {"texture.latency", "texture_chain"},
    {"texture.array_latency", "array_chain"},

    {"l2.latency", "l2_chain/*"},
    {"l2.far_latency", "atomic_chain"},
    {"l1.miss_interval", "port_read_sectors"},
    {"l1.fill_bytes_per_cycle", "port_read"},
    {"l1.store_bytes_per_cycle", "port_write"},
    {"l2.bandwidth_gbs l2.requests_per_ns", "l2_read l2_read_sectors"},
    {"l2.write_gbs l2.write_cost l2.partial_write_cost", "l2_write l2_write_sectors l2_write_words"},
    {"l2.atomic_interval", "integer_atomic"},
    {"l2.whole_atomic_interval", "dense_atomics/128"},
    {"l2.same_address_interval", "float_atomic"},

    {"launch.block_interval_ns", "dispatch_empty/32 dispatch_empty/128"},
    {"launch.block_latency launch.warp_interval", "turn_empty/* dispatch_empty/1024"},
    {"l1.store_latency", "turn_store/* turns_store/*"},

    {"dram.bandwidth_gbs", "steady_read"},
    {"dram.latency", "dram_chain/*"},
    {"launch.overhead_us", "launch_store/* launch_copy/*"},
    {"dram.activate_ns", "read_pieces/32 read_pieces/64"},
};

// A value that no probe shows by itself keeps the ratio that it has in the base to one that is probed.
struct Follower {
  std::string_view key, leader;
};

inline constexpr Follower followers[] = {{"l2.fabric_gbs", "l2.bandwidth_gbs"}};

}  // namespace warpcast::calibration
