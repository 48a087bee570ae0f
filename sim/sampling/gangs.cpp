#include "sim/sampling/gangs.hpp"

#include <algorithm>

#include "sim/core/hashing.hpp"

namespace warpcast {
namespace {

// A block may start later than its turn by this share of the grid, and by no more than a wave.
constexpr std::uint64_t delays_a_grid = 64;

class GangMaker {
 public:
  GangMaker(const Census& census, const GangShape& shape)
      : census_(census), shape_(shape), waiting_(census.kinds.size()) {
    tables_.unshifted.resize(shape.arrays);
    for (const Census::Kind& kind : census.kinds) {
      std::vector<std::uint32_t>& columns = tables_.columns.emplace_back(shape.arrays);
      for (std::uint32_t column = 0; column < kind.arrays.size(); ++column) columns[kind.arrays[column]] = column;
    }
  }

  BlockPlan make(BlockRange blocks) {
    // The gangs point into it.
    tables_.shifts.reserve(
        (blocks.end < census_.first_anchor.size() ? census_.first_anchor[blocks.end] : census_.anchors.size()) -
        census_.first_anchor[blocks.first]);
    const std::uint64_t grid = census_.kind_of.size();
    const std::uint64_t patience = std::min(grid / delays_a_grid, std::uint64_t{shape_.sms} * shape_.blocks_per_sm);
    for (std::uint64_t row = blocks.first; row < blocks.end; row += shape_.sms) {
      const std::uint64_t end = std::min(blocks.end, row + shape_.sms);
      for (std::uint64_t block = row; block < end; ++block) {
        std::vector<std::uint64_t>& own = waiting_[census_.kind_of[block]];
        if (own.empty()) kinds_waiting_.push_back(census_.kind_of[block]);
        own.push_back(block);
      }
      for (const std::uint32_t kind : kinds_waiting_)
        deal(kind, end == blocks.end ? end : end - std::min(end, patience));
      std::erase_if(kinds_waiting_, [&](std::uint32_t kind) { return waiting_[kind].empty(); });
      std::ranges::sort(row_);
      for (const std::vector<std::uint64_t>& members : row_) add(members);
      row_.clear();
    }
    return {std::move(gangs_), std::move(tables_), shape_.timed_sms};
  }

 private:
  // Where the SMs do not divide evenly, some gangs of each row have one block more.
  [[nodiscard]] std::size_t size_of(std::size_t gang) const {
    return shape_.sms / shape_.timed_sms + (gang % shape_.timed_sms < shape_.sms % shape_.timed_sms ? 1 : 0);
  }

  // Neighbours go to different gangs, since on the GPU they do not keep in step.
  // A block before `due` waits no longer.
  void deal(std::uint32_t kind, std::uint64_t due) {
    std::vector<std::uint64_t>& blocks = waiting_[kind];
    std::vector<std::size_t> sizes;
    std::size_t taken = 0;
    while (taken < blocks.size()) {
      const std::size_t size = size_of(gangs_.size() + row_.size() + sizes.size());
      if (taken + size > blocks.size() && blocks[taken] >= due) break;
      taken += sizes.emplace_back(std::min(size, blocks.size() - taken));
    }
    const std::size_t first = row_.size();
    row_.resize(first + sizes.size());
    for (std::size_t next = 0; next < taken;)
      for (std::size_t i = 0; i < sizes.size(); ++i)
        if (row_[first + i].size() < sizes[i]) row_[first + i].push_back(blocks[next++]);
    blocks.erase(blocks.begin(), blocks.begin() + static_cast<std::ptrdiff_t>(taken));
  }

  // In the first wave an SM's blocks lie a row apart, so a column keeps its leader's place. Later they meet by chance.
  // A kind's first block always leads, so that reports name the same examples as when every block is timed.
  [[nodiscard]] std::size_t leader_of(const std::vector<std::uint64_t>& members) const {
    const std::size_t place = gangs_.size();
    if (members[0] == census_.kinds[census_.kind_of[members[0]]].first_block) return 0;
    if (place < std::size_t{shape_.timed_sms} * shape_.blocks_per_sm)
      return place % shape_.timed_sms * 5 % members.size();
    return scale_to(scramble(place), static_cast<std::uint32_t>(members.size()));
  }

  void add(const std::vector<std::uint64_t>& members) {
    const std::uint32_t kind = census_.kind_of[members[0]];
    const std::uint64_t leader = members[leader_of(members)];
    std::vector<Shift>& shifts = tables_.shifts;
    gangs_.push_back({leader, static_cast<std::uint32_t>(members.size() - 1), tables_.columns[kind].data(),
                      shifts.data() + shifts.size()});
    const std::vector<std::uint32_t>& arrays = census_.kinds[kind].arrays;
    for (std::size_t column = 0; column < arrays.size(); ++column) {
      for (const std::uint64_t member : members) {
        if (member == leader) continue;
        const Address from = census_.anchors_of(leader)[column], to = census_.anchors_of(member)[column];
        shifts.emplace_back(from, to);
        tables_.unshifted[arrays[column]] += line_at(from) == line_at(to) ? 1 : 0;
      }
    }
  }

  const Census& census_;
  const GangShape& shape_;
  std::vector<std::vector<std::uint64_t>> waiting_;  // by kind
  std::vector<std::uint32_t> kinds_waiting_;
  std::vector<std::vector<std::uint64_t>> row_;  // the members of each gang that the latest row of blocks made
  std::vector<Gang> gangs_;
  BlockPlan::Tables tables_;
};

}  // namespace

BlockPlan form_gangs(const Census& census, BlockRange blocks, const GangShape& shape) {
  return GangMaker(census, shape).make(blocks);
}

}  // namespace warpcast
