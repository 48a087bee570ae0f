#include "sim/sampling/signer.hpp"

#include "sim/core/hashing.hpp"
#include "sim/rules/texels.hpp"

namespace warpcast {
namespace {

std::uint64_t hash_of_spread(const Access& access, const std::uint32_t* words, Address first, OffsetHashes& offsets) {
  if (access.form == Access::Form::strided) return static_cast<std::uint32_t>(access.stride);
  if (access.form == Access::Form::offsets) return std::uint64_t{offsets.of(access)} << 32;
  LaneAddresses lanes;
  expand(access, words, lanes);
  std::uint64_t hash = 0;
  for (LaneMask rest = access.active; rest != 0; rest &= rest - 1)
    hash = mixed(hash, lanes[std::countr_zero(rest)] - first);
  return hash;
}

}  // namespace

Signer::Signer(KernelTrace& trace, const GpuModel& gpu)
    : trace_(trace),
      gpu_(gpu),
      launch_(trace.info()),
      program_(trace.program()),
      alignment_(gpu.coalescer.rule == Coalescing::strict_half_warps ? 2 * line_bytes : line_bytes),
      warps_(launch_.warps_per_block()),
      latest_arrays_(program_->sites.size()),
      parts_(launch_.regions.size() + 1) {
  for (const Segment& segment : program_->segments) {
    std::vector<const Instruction*>& traced = traced_.emplace_back();
    for (const Instruction& instruction : segment.instructions)
      if (instruction.unit == Unit::memory || instruction.unit == Unit::barrier) traced.push_back(&instruction);
  }
}

const Signature& Signer::sign(std::uint64_t block, const std::function<void()>& pulled) {
  for (const Anchor& anchor : signature_.anchors) parts_[anchor.array] = {};
  signature_.anchors.clear();
  signature_.hash = signature_.events = 0;
  const std::unique_ptr<BlockStream> stream = trace_.open(block);
  for (bool more = true; more;) {
    more = stream->next(warps_);
    for (const WarpTrace& warp : warps_) {
      signature_.hash = mixed(signature_.hash, hash_of(warp));
      signature_.events += warp.segments.size() + warp.accesses.size();
    }
    pulled();
  }
  for (const Anchor& anchor : signature_.anchors) {
    const Address phase =
        parts_[anchor.array].one_sector ? anchor.address % 4 + alignment_ : anchor.address % alignment_;
    signature_.hash = mixed(signature_.hash, Address{anchor.array} << 32 | phase);
  }
  return signature_;
}

// `address` names the array. If the block has no anchor there yet, `first` becomes it.
[[gnu::always_inline]] inline Address Signer::from_anchor(SiteId site, Address address, Address first,
                                                          bool one_sector) {
  ArraySpan& array = latest_arrays_[site];
  if (address - array.base >= array.bytes) array = array_at(launch_, Space::global, address);
  Part& part = parts_[array.index];
  if (!part.met) {
    part = {first, true, true};
    signature_.anchors.push_back({array.index, first});
  }
  part.one_sector = part.one_sector && one_sector && (first ^ part.anchor) < sector_bytes;
  return first - part.anchor + (Address{array.index} << 48);
}

[[gnu::always_inline]] inline std::uint64_t Signer::hash_of(const Access& access, const WarpTrace& warp,
                                                            const Instruction& instruction, OffsetHashes& offsets) {
  const std::uint64_t manner =
      (std::uint64_t{access.active} << 32 | access.site << 8 | access.flags) + access.run * 0x9E3779B97F4A7C15;
  if (access.active == 0) return access.flags;
  if (instruction.unit == Unit::barrier) return mixed(access.base, static_cast<std::uint32_t>(access.stride));
  if (access.form == Access::Form::texels) return mixed(manner, hash_of_texels(access, warp, instruction));
  const Address first = first_address(access, warp.words.data(), launch_), address = first & address_mask;
  const std::uint64_t spread = hash_of_spread(access, warp.words.data(), first, offsets);
  const std::uint64_t pattern =
      (manner ^ manner >> 29) * 0xBF58476D1CE4E5B9 + (spread ^ spread >> 31) * 0x94D049BB133111EB;
  if (!is_device_memory(program_->sites[access.site].space)) return pattern + address;
  const bool strided = access.form == Access::Form::strided;
  const Address last =
      access.base + static_cast<Address>(std::int64_t{access.stride} * (31 - std::countl_zero(access.active)));
  const bool one_sector =
      strided ? (first ^ last) < sector_bytes && access.run == 0 : std::has_single_bit(access.active);
  signature_.events +=
      strided ? std::min<Address>(std::max(first, last) - std::min(first, last), 4096) / line_bytes / 2 : 2;
  if (access.run != 0)
    signature_.events += (access.run + line_bytes - 1) / line_bytes * std::popcount(access.active) / 2;
  return pattern + from_anchor(access.site, address, address, one_sector);
}

std::uint64_t Signer::hash_of(const WarpTrace& warp) {
  std::uint64_t hash = warp.finished ? 1 : 0;
  OffsetHashes offsets(warp);
  const Access* access = warp.accesses.data();
  const Access* const end = access + warp.accesses.size();
  for (const SegmentId segment : warp.segments) {
    hash = mixed(hash, segment);
    for (const Instruction* instruction : traced_[segment]) {
      for (bool more = true; more && access != end; ++access) {
        hash = mixed(hash, hash_of(*access, warp, *instruction, offsets));
        more = instruction->unit == Unit::memory && (access->flags & Access::continued) != 0;
      }
    }
  }
  for (const Wait& wait : warp.waits) hash = mixed(hash, std::uint64_t{wait.warp} << 32 | wait.signal);
  return hash;
}

// Coordinates do not move in step with addresses, so it is the lines under them that count.
std::uint64_t Signer::hash_of_texels(const Access& access, const WarpTrace& warp, const Instruction& instruction) {
  const Site& site = program_->sites[access.site];
  const Image& image = launch_.images.at(access.base);
  fetch_texels(access, warp.words.data(), image, instruction, site.space, site.op, gpu_.layout, footprint_);
  std::uint64_t hash =
      mixed(footprint_.data_passes, std::uint64_t{footprint_.bytes_used} << 32 | footprint_.transactions);
  signature_.events += footprint_.lines.size() / 2;
  for (const LineRequest& request : footprint_.lines) {
    const Address place = from_anchor(access.site, image.base, request.line * line_bytes, false);
    hash = mixed(hash, place + request.sectors + (std::uint64_t{request.words} << 32));
  }
  return hash;
}

}  // namespace warpcast
