#include "sim/rules/occupancy.hpp"

#include <algorithm>
#include <cmath>

#include "sim/rules/clusters.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t most_grid_rows = 65535, most_block_layers = 64;

std::uint64_t rounded_up(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) / unit * unit; }

void require(const LaunchInfo& launch, const GpuModel& gpu, std::uint64_t asked, std::uint64_t most,
             std::string_view what, std::string_view remedy) {
  if (asked > most)
    throw InputError{
        {launch.kernel},
        text_of("{} would refuse the launch: it has {} {}, and the limit is {}", gpu.name, asked, what, most),
        std::string(remedy)};
}

void check_limits(const LaunchInfo& launch, const GpuModel& gpu) {
  const auto empty = [](const Dim3& size) { return size.x == 0 || size.y == 0 || size.z == 0; };
  if (empty(launch.grid) || empty(launch.block))
    throw InputError{{launch.kernel}, "the grid or the block has a size of 0", "make every dimension at least 1"};
  constexpr std::string_view smaller = "use smaller blocks", reshape = "fold the grid into another shape";
  require(launch, gpu, std::max(launch.block.x, launch.block.y), gpu.sm.max_threads_per_block,
          "threads along one side of a block", smaller);
  require(launch, gpu, launch.block.z, most_block_layers, "threads along a block's z", smaller);
  require(launch, gpu, launch.block.count(), gpu.sm.max_threads_per_block, "threads a block", smaller);
  require(launch, gpu, launch.warps_per_block(), gpu.sm.max_warps, "warps a block", smaller);
  require(launch, gpu, launch.grid.x, gpu.sm.max_grid_x, "blocks along the grid's x", reshape);
  require(launch, gpu, launch.grid.y, most_grid_rows, "blocks along the grid's y", reshape);
  require(launch, gpu, launch.grid.z, gpu.sm.max_grid_z, "blocks along the grid's z", reshape);
  require(launch, gpu, std::uint64_t{launch.static_shared_bytes} + launch.dynamic_shared_bytes,
          gpu.shared.max_per_block, "bytes of shared memory a block", "use less shared memory");
  require(launch, gpu, registers_of(launch, gpu), gpu.sm.max_registers_per_thread, "registers a thread",
          "compile with --nvcc-flag=-maxrregcount=N");
}

std::uint32_t blocks_by_registers(std::uint32_t registers, std::uint32_t warps, const SmSpec& sm) {
  const std::uint64_t a_warp = std::uint64_t{std::max(registers, 1U)} * warp_size;
  if (sm.registers_by_block)
    return static_cast<std::uint32_t>(sm.registers /
                                      rounded_up(rounded_up(warps, sm.warp_unit) * a_warp, sm.register_unit));
  return static_cast<std::uint32_t>(sm.registers / rounded_up(a_warp, sm.register_unit) / sm.warp_unit * sm.warp_unit /
                                    warps);
}

// The driver takes the smallest size that holds what the launch asks for, or else what it expects to need.
std::uint64_t choose_carveout(const LaunchInfo& launch, const GpuModel& gpu, std::uint64_t a_block,
                              std::uint32_t blocks) {
  const std::vector<std::uint64_t>& sizes = gpu.shared.carveouts;
  if (sizes.empty()) return 0;
  const std::uint64_t largest = *std::ranges::max_element(sizes);
  if (launch.dynamic_shared_bytes == 0)
    blocks = std::min(gpu.sm.max_blocks, static_cast<std::uint32_t>(blocks * gpu.shared.carveout_headroom));
  const std::uint64_t wanted =
      launch.carveout_percent ? std::max(a_block, largest * *launch.carveout_percent / 100) : a_block * blocks;
  std::uint64_t chosen = largest;
  for (const std::uint64_t size : sizes) {
    const bool passed_over = !launch.carveout_percent && std::ranges::count(gpu.shared.carveouts_on_request, size) > 0;
    if (size >= wanted && !passed_over) chosen = std::min(chosen, size);
  }
  return chosen;
}

}  // namespace

std::uint32_t registers_of(const LaunchInfo& launch, const GpuModel& gpu) {
  if (!launch.registers_estimated) return launch.registers;
  std::uint32_t registers = std::min(launch.registers, gpu.sm.max_registers_per_thread);
  while (registers > 1 && blocks_by_registers(registers, launch.warps_per_block(), gpu.sm) == 0) --registers;
  return registers;
}

Occupancy occupancy_of(const LaunchInfo& launch, const GpuModel& gpu) {
  check_limits(launch, gpu);
  const std::uint32_t warps = launch.warps_per_block(), registers = registers_of(launch, gpu);
  Occupancy result{
      .blocks_per_sm = gpu.sm.max_warps / warps, .max_warps_per_sm = gpu.sm.max_warps, .limited_by = "warps"};
  const auto limit = [&](std::uint64_t blocks, const char* cause) {
    if (blocks >= result.blocks_per_sm) return;
    result.blocks_per_sm = static_cast<std::uint32_t>(blocks);
    result.limited_by = cause;
  };
  limit(gpu.sm.max_blocks, "blocks");
  limit(blocks_by_registers(registers, warps, gpu.sm), "registers");
  if (gpu.sm.barriers_per_block != 0 && launch.barriers != 0)
    limit(gpu.sm.barriers_per_block * gpu.sm.max_blocks / launch.barriers, "barriers");
  const std::uint64_t shared = rounded_up(
      std::uint64_t{launch.static_shared_bytes} + launch.dynamic_shared_bytes + gpu.shared.reserved_per_block,
      gpu.shared.unit);
  result.carveout_bytes = choose_carveout(launch, gpu, shared, result.blocks_per_sm);
  if (shared != 0) limit(result.carveout_bytes / shared, "shared memory");
  if (result.blocks_per_sm == 0)
    throw InputError{{launch.kernel},
                     text_of("{} would refuse the launch: a block of {} threads with {} registers each and {} bytes of "
                             "shared memory is over an SM's limit of {} ({} registers, {} bytes)",
                             gpu.name, launch.block.count(), registers, shared, result.limited_by, gpu.sm.registers,
                             result.carveout_bytes),
                     "use smaller blocks"};

  require(launch, gpu, launch.cluster_size(), std::ranges::max(cluster_groups(gpu)), "blocks a cluster",
          "use smaller clusters");
  const std::uint64_t resident = resident_blocks(gpu, result.blocks_per_sm, launch.cluster_size());
  if (launch.cooperative)
    require(launch, gpu, launch.grid.count(), resident, "blocks that must all be resident", "launch fewer blocks");
  result.warps_per_sm = result.blocks_per_sm * warps;
  result.waves = static_cast<double>(launch.grid.count()) / static_cast<double>(resident);
  result.l1_bytes = gpu.l1.size - (gpu.l1.pooled ? std::min(gpu.l1.size, result.carveout_bytes) : 0);
  return result;
}

}  // namespace warpcast
