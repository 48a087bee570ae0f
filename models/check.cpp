// Values that are each in range, but cannot describe a GPU together.
#include <bit>

#include "models/catalog.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

constexpr std::uint64_t cache_line = 128;

void require(bool holds, const GpuModel& gpu, std::string_view key, std::string_view fault, std::string remedy) {
  if (holds) return;
  throw InputError({}, text_of("in model {}, {} = {} {}", gpu.name, key, model_value(gpu, key).text, fault),
                   std::move(remedy));
}

void check_powers_of_two(const GpuModel& gpu) {
  const std::pair<std::string_view, std::uint64_t> values[] = {
      {"coalescer.tag_banks", gpu.coalescer.tag_banks},
      {"banks.count", gpu.banks.count},
      {"banks.word", gpu.banks.word},
      {"layout.gobs_per_block", gpu.layout.gobs_per_block},
      {"layout.block_side", gpu.layout.block_side},
      {"constant.line", gpu.constant.line},
      {"l2.interleave", gpu.l2.interleave},
      {"dram.fetch", gpu.dram.fetch},
      {"dram.page", gpu.dram.page},
  };
  for (const auto& [key, value] : values) {
    if (value == 0 || std::has_single_bit(value)) continue;
    require(false, gpu, key, "is not a power of two",
            text_of("try {} or {}", std::bit_floor(value), std::bit_ceil(value)));
  }
}

void check_caches(const GpuModel& gpu) {
  const auto holds_a_set = [&](std::string_view key, std::uint64_t size, std::uint64_t least, std::string_view what) {
    require(size == 0 || size >= least, gpu, key, text_of("does not hold {}", what),
            text_of("give at least {} bytes", least));
  };
  holds_a_set("l1.size", gpu.l1.size, gpu.l1.ways * cache_line, "one set of l1.ways lines");
  holds_a_set("texture.size", gpu.texture.size, gpu.texture.ways * cache_line, "one set of texture.ways lines");
  holds_a_set("l2.size", gpu.l2.size, cache_line * gpu.l2.slices * gpu.l2.ways, "one set in each of l2.slices");
  holds_a_set("constant.size", gpu.constant.size, gpu.constant.line, "one line");
  require(gpu.l1.victim_choices <= gpu.l1.ways, gpu, "l1.victim_choices", "exceeds l1.ways", "lower it");
  require(gpu.l2.victim_choices <= gpu.l2.ways, gpu, "l2.victim_choices", "exceeds l2.ways", "lower it");
  require(gpu.l2.partitions != 0 && gpu.l2.slices % gpu.l2.partitions == 0, gpu, "l2.slices",
          "cannot be split evenly among l2.partitions", "give a multiple of l2.partitions");
  require(gpu.l2.size != 0 || !gpu.paths.global_in_l2, gpu, "l2.size", "leaves no L2 for global data",
          "give it a size, or set paths.global_in_l2 = false as well");
}

void check_shared_memory(const GpuModel& gpu) {
  require(!gpu.shared.carveouts.empty(), gpu, "shared.carveouts", "lists no size", "list at least one");
  const std::uint64_t largest = gpu.shared.carveouts.back();
  require(!gpu.l1.pooled || largest <= gpu.l1.size, gpu, "l1.size",
          text_of("is a pool smaller than its largest carve-out of {} bytes", largest),
          "raise it, lower shared.carveouts, or set l1.pooled = false");
  require(gpu.shared.max_per_block + gpu.shared.reserved_per_block <= largest, gpu, "shared.max_per_block",
          "and shared.reserved_per_block exceed the largest of shared.carveouts", "lower it");
  require(gpu.banks.word == 4 || gpu.banks.rule == Banking::double_wide, gpu, "banks.word",
          "needs banks that are 8 bytes wide", "give 4, or set banks.rule = double-wide as well");
}

}  // namespace

void check_model(const GpuModel& gpu) {
  check_powers_of_two(gpu);
  check_caches(gpu);
  check_shared_memory(gpu);
  require(gpu.sm.groups <= gpu.sm.count, gpu, "sm.groups", "exceeds sm.count", "lower it");
  require(gpu.dram.refresh_ns < gpu.dram.refresh_period_ns, gpu, "dram.refresh_ns", "leaves no time between refreshes",
          "give less than dram.refresh_period_ns");
}

}  // namespace warpcast
