#include "sim/sampling/on_chip_hash.hpp"

#include <span>

#include "sim/core/offset_hashes.hpp"

namespace warpcast {

std::uint64_t hash_on_chip(std::uint64_t hash, const Program& program, const std::vector<WarpTrace>& warps) {
  const std::span<const Site> sites = program.sites;
  for (const WarpTrace& warp : warps) {
    OffsetHashes offsets(warp);
    // A sum's terms need not wait for each other.
    std::uint64_t sum = 0, place = 0;
    for (const SegmentId segment : warp.segments) sum += mixed(++place, segment);
    for (const Access& access : warp.accesses) {
      std::uint64_t own = access.active;
      if (own != 0 && access.site < sites.size() && is_blocks_own(sites[access.site].space)) {
        const bool strided = access.form == Access::Form::strided;
        const Address first = access.base + (strided ? 0 : warp.words[access.first_word + std::countr_zero(own)]);
        own = mixed((own << 32 | access.site) + (std::uint64_t{access.run} << 12),
                    first << 32 | (strided ? static_cast<std::uint32_t>(access.stride) : offsets.of(access)));
      }
      sum += mixed(++place, own);
    }
    hash = mixed(hash, sum);
  }
  return hash;
}

}  // namespace warpcast
