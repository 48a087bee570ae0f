#include "cli/cudart/properties.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "traces/toolkit/architecture.hpp"

namespace warpcast::cudart {
namespace {

constexpr int only_attribute = 0, last_attribute = 147;

struct Fact {
  int attribute = 0;                    // its cudaDeviceAttr
  std::size_t offset = only_attribute;  // in cudaDeviceProp
  std::uint64_t value = 0;              // a field's upper half, where it has one, is zero for all but the memory's size
};

// The model has only the rate that its DRAM sustains, so the bus and its clock are a pair that gives that rate.
std::vector<Fact> facts_of_memory(const GpuModel& gpu) {
  const std::uint64_t bus_bits = std::uint64_t{gpu.dram.channels} * 64;
  const auto clock_khz = static_cast<std::uint64_t>(gpu.dram.bandwidth_gbs * 4e6 / static_cast<double>(bus_bits));
  return {{8, 296, std::min<std::uint64_t>(gpu.shared.max_per_block, 48 << 10)},  // shared memory of a block
          {97, 672, gpu.shared.max_per_block},
          {81, 624, gpu.shared.carveouts.back()},
          {111, 696, gpu.shared.reserved_per_block},
          {9, 352, 64 << 10},  // constant memory
          {38, 596, gpu.l2.size},
          {108, 600, gpu.l2.size / 8 * 5},  // persisting L2
          {109, 692, 128 << 20},            // its window
          {37, 592, bus_bits},
          {36, only_attribute, clock_khz},
          {11, 312, INT32_MAX},  // pitch
          {14, 368, 512},        // alignment of a texture, its rows and a surface
          {51, 376, 32},
          {30, 552, 512}};
}

std::vector<Fact> facts_of_sm(const GpuModel& gpu) {
  constexpr std::uint64_t warp_threads = 32;
  const SmSpec& sm = gpu.sm;
  const unsigned capability =
      toolkit::Architecture::of_gpu(gpu.compute_capability).value_or(toolkit::Architecture{0}).number;
  return {{75, 360, capability / 10},
          {76, 364, capability % 10},
          {16, 384, sm.count},
          {13, only_attribute, static_cast<std::uint64_t>(sm.clock_mhz * 1e3)},
          {10, 308, warp_threads},
          {1, 320, sm.max_threads_per_block},
          {2, 324, sm.max_threads_per_block},
          {3, 328, sm.max_threads_per_block},
          {4, 332, 64},
          {5, 336, sm.max_grid_x},
          {6, 340, 65535},
          {7, 344, sm.max_grid_z},
          {12, 304, std::min(sm.registers, 1U << 16)},
          {82, 632, sm.registers},
          {39, 604, sm.max_warps * warp_threads},
          {106, 688, sm.max_blocks},
          {87, only_attribute, static_cast<std::uint64_t>(gpu.issue.fp64_interval / gpu.issue.interval)},
          {120, 748, capability >= 90 ? 1U : 0U}};  // clusters
}

// Overlapping copies, mapping, concurrent kernels, unified addresses, priorities, caching in L1, managed memory,
// preemption, cooperative launches, registering, pools.
constexpr Fact abilities[] = {{15, only_attribute, 1},
                              {40, 584, 2},
                              {19, 392, 1},
                              {31, 560, 1},
                              {41, 588, 1},
                              {78, 608, 1},
                              {79, 612, 1},
                              {80, 616, 1},
                              {83, 636, 1},
                              {89, 656, 1},
                              {90, 660, 1},
                              {91, 664, 1},
                              {95, 668, 1},
                              {99, 704, 1},
                              {115, 720, 1}};

// The largest textures and surfaces of each shape.
constexpr Fact image_sizes[] = {
    {21, 396, 1 << 17},           {22, 404, 1 << 17}, {23, 408, 1 << 16}, {70, 420, 1 << 17}, {71, 424, 65000},
    {72, 428, 2097120},           {45, 432, 1 << 15}, {46, 436, 1 << 15}, {24, 440, 1 << 14}, {25, 444, 1 << 14},
    {26, 448, 1 << 14},           {52, 464, 1 << 15}, {42, 468, 1 << 15}, {43, 472, 2048},    {27, 476, 1 << 15},
    {28, 480, 1 << 15},           {29, 484, 2048},    {53, 488, 1 << 15}, {54, 492, 2046},    {55, 496, 1 << 15},
    {56, 500, 1 << 17},           {57, 504, 1 << 16}, {58, 508, 1 << 14}, {59, 512, 1 << 14}, {60, 516, 1 << 14},
    {61, 520, 1 << 15},           {62, 524, 2048},    {63, 528, 1 << 15}, {64, 532, 1 << 15}, {65, 536, 2048},
    {69, only_attribute, 1 << 28}};

// Any other is 0.
std::vector<Fact> facts_of(const GpuModel& gpu) {
  std::vector<Fact> facts = facts_of_sm(gpu);
  std::ranges::copy(facts_of_memory(gpu), std::back_inserter(facts));
  std::ranges::copy(abilities, std::back_inserter(facts));
  std::ranges::copy(image_sizes, std::back_inserter(facts));
  return facts;
}

}  // namespace

void write_properties(const GpuModel& gpu, std::span<std::byte, properties_bytes> out) {
  constexpr std::size_t longest_name = 255, memory_offset = 288;
  std::ranges::fill(out, std::byte{});
  const std::string name = gpu.description.empty() ? gpu.name : gpu.description.substr(0, gpu.description.find(" ("));
  std::memcpy(out.data(), name.data(), std::min(name.size(), longest_name));
  std::memcpy(&out[memory_offset], &gpu.dram.size, sizeof gpu.dram.size);
  for (const Fact& fact : facts_of(gpu)) {
    const auto value = static_cast<std::uint32_t>(fact.value);
    if (fact.offset != only_attribute) std::memcpy(&out[fact.offset], &value, sizeof value);
  }
}

std::optional<int> attribute_of(const GpuModel& gpu, int attribute) {
  if (attribute < 1 || attribute > last_attribute) return std::nullopt;
  const std::vector<Fact> facts = facts_of(gpu);
  const auto found = std::ranges::find(facts, attribute, &Fact::attribute);
  return found == facts.end() ? 0 : static_cast<int>(found->value);
}

}  // namespace warpcast::cudart
