// The key, range and meaning of every value in models/async_specs.hpp.
#pragma once

namespace warpcast {

template <class Model, class Visit>
void visit_async_fields(Model& gpu, Visit&& visit) {
  visit("has.warpgroups", gpu.warpgroup.present, 0, 1, "It has wgmma");
  visit("has.bulk_copies", gpu.copy.present, 0, 1, "It has a copy engine (TMA)");
  visit("has.clusters", gpu.cluster.present, 0, 1, "It has thread block clusters");
  visit("warpgroup.macs", gpu.warpgroup.macs, 1, 1e6,
        "Multiply-adds of f16 a cycle in a scheduler's tensor core, by wgmma");
  visit("warpgroup.latency", gpu.warpgroup.latency, 0, 1e4, "From a product's last step to the end of a wait for it");
  visit("warpgroup.least_interval", gpu.warpgroup.least_interval, 0, 1e4, "Fewest cycles that a product takes");
  visit("warpgroup.queue_depth", gpu.warpgroup.queue_depth, 1, 32, "Unfinished products of a warp before it must wait");
  visit("warpgroup.register_share", gpu.warpgroup.register_share, 0, 0.9,
        "Share of the register file's cycles that a running product takes from arithmetic");
  visit("power.tensor_onset", gpu.power.tensor_onset, 1e-6, 1,
        "Busy share of the tensor pipe from which the clock stays at sm.tensor_clock_share");
  visit("power.free_load", gpu.power.free_load, 0, 100,
        "Load that lowers the clock no further; 1 is wgmma of random f16 on every SM all the time");
  visit("power.clock_loss", gpu.power.clock_loss, 0, 10, "Lengthening of a cycle for each unit of load beyond that");
  visit("power.fill_load", gpu.power.fill_load, 0, 100, "Load of every SM reading l1.fill_bytes_per_cycle from L2");
  visit("power.bf16_load", gpu.power.bf16_load, 0, 100, "Load of wgmma of random bf16");
  visit("copy.latency", gpu.copy.latency, 0, 1e4, "A bulk copy's way through the SM, in place of l1.latency");
  visit("copy.interval", gpu.copy.interval, 0, 1e4, "Until the copy engine has taken an instruction's operands");
  visit("copy.line_interval", gpu.copy.line_interval, 0.01, 1e3, "For each line of each row that it moves");
  visit("cluster.groups", gpu.cluster.groups, 1, 4096,
        "SMs in each group that a cluster must lie within; unless they add up to sm.count, sm.groups even ones");
  visit("cluster.latency", gpu.cluster.latency, 0, 1e4, "A load from another block's shared memory");
  visit("cluster.sector_interval", gpu.cluster.sector_interval, 0, 1e3, "For each 32 bytes that go between two SMs");
  visit("cluster.line_interval", gpu.cluster.line_interval, 0, 1e3,
        "For each 128-byte line that an access reaches there");
  visit("cluster.atomic_interval", gpu.cluster.atomic_interval, 0, 1e3, "For each sector that an atomic updates there");
  visit("cluster.barrier_latency", gpu.cluster.barrier_latency, 0, 1e4, "From the last arrival at a cluster's barrier");
  visit("cluster.launch_latency", gpu.cluster.launch_latency, 0, 1e5, "Added to launch.block_latency for a cluster");
}

}  // namespace warpcast
