// The counts that follow from a trace and the coalescing rules alone, whatever the timing.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/core/site_use.hpp"

namespace warpcast {

struct SiteTally {
  std::uint64_t instructions = 0, active_lanes = 0, requests = 0, reductions = 0, reduction_transactions = 0;
  std::uint64_t transactions = 0, ideal_transactions = 0, bytes_used = 0, bytes_moved = 0, partial_sectors = 0;
  std::uint64_t wavefronts = 0, ideal_wavefronts = 0, tag_passes = 0, data_passes = 0, bulk_bytes = 0;
  // The first block that gets here, and the first that takes more transactions or wavefronts than it need.
  std::uint64_t first_block = no_block, first_wasteful_block = no_block;
  std::uint32_t width = 0;

  void add(const SiteTally& other, std::uint64_t times) {
    for (const auto count :
         {&SiteTally::instructions, &SiteTally::active_lanes, &SiteTally::requests, &SiteTally::reductions,
          &SiteTally::reduction_transactions, &SiteTally::transactions, &SiteTally::ideal_transactions,
          &SiteTally::bytes_used, &SiteTally::bytes_moved, &SiteTally::partial_sectors, &SiteTally::wavefronts,
          &SiteTally::ideal_wavefronts, &SiteTally::tag_passes, &SiteTally::data_passes, &SiteTally::bulk_bytes})
      this->*count += other.*count * times;
    first_block = std::min(first_block, other.first_block);
    first_wasteful_block = std::min(first_wasteful_block, other.first_wasteful_block);
    width = std::max(width, other.width);
  }
};

struct TraceTally {
  std::vector<SiteTally> uses;  // beside SiteUses
  std::vector<std::uint64_t> segment_runs;

  void add(const TraceTally& other) {
    uses.resize(std::max(uses.size(), other.uses.size()));
    segment_runs.resize(std::max(segment_runs.size(), other.segment_runs.size()));
    for (std::size_t i = 0; i < other.uses.size(); ++i) uses[i].add(other.uses[i], 1);
    for (std::size_t i = 0; i < other.segment_runs.size(); ++i) segment_runs[i] += other.segment_runs[i];
  }
};

}  // namespace warpcast
