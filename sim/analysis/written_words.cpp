#include "sim/analysis/written_words.hpp"

#include <algorithm>
#include <unordered_map>

#include "sim/analysis/accesses.hpp"
#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

bool only_writes(const Site& site, const Instruction& instruction) {
  return site.op == Op::store || (site.op == Op::atomic && instruction.atomic == AtomicKind::exchange);
}

}  // namespace

// The warps of a chunk ran by turns, in an order that the chunk does not keep. So all its writes are noted first.
class WrittenWords::ChunkCheck {
 public:
  ChunkCheck(WrittenWords& state, const Program& program) : state_(state), launch_(*state.launch_), program_(program) {}

  std::vector<EarlyRead> run(const std::vector<WarpTrace>& warps) {
    for (std::uint32_t warp = 0; warp < warps.size(); ++warp) walk(warp, warps[warp], &ChunkCheck::note_shared_write);
    for (std::uint32_t warp = 0; warp < warps.size(); ++warp)
      state_.warps_[warp].barriers = walk(warp, warps[warp], &ChunkCheck::check);
    for (const auto& entry : first_writes_) state_.shared_[entry.first] = true;
    return std::move(early_);
  }

 private:
  static constexpr std::uint32_t several_warps = ~0U;

  struct Moment {
    std::uint32_t barriers = 0, warp = 0, step = 0;

    [[nodiscard]] bool may_precede(const Moment& other) const {
      return barriers != other.barriers ? barriers < other.barriers : warp != other.warp || step < other.step;
    }
  };

  struct Event {
    Moment moment;
    const Access& access;
    const Instruction& instruction;
    const WarpTrace& trace;
  };

  // Returns the barriers that the warp has passed by the chunk's end.
  std::uint32_t walk(std::uint32_t warp, const WarpTrace& trace, void (ChunkCheck::*visit)(const Event&)) {
    Moment moment{state_.warps_[warp].barriers, warp};
    for_each_traced(program_, trace, [&](const Access& access, const Instruction& instruction, std::size_t) {
      ++moment.step;
      if (access.active == 0) return;
      if (instruction.unit == Unit::barrier) {
        const bool whole = access.stride == 0 || static_cast<std::uint64_t>(access.stride) >= launch_.block.count();
        if (whole && !instruction.arrive_only) ++moment.barriers;
      } else if (access.site < program_.sites.size() && access.form != Access::Form::texels) {
        (this->*visit)({moment, access, instruction, trace});
      }
    });
    return moment.barriers;
  }

  // Calls visit(lane, address, first word, end word) for each active lane whose element lies within `words`.
  template <class Visit>
  static void for_each_element(const Event& event, std::size_t words, const Visit& visit) {
    LaneAddresses lanes;
    expand(event.access, event.trace.words.data(), lanes);
    for_each_bit(event.access.active, [&](unsigned lane) {
      const std::size_t first = lanes[lane] / word_bytes;
      const std::size_t end =
          (lanes[lane] + std::max<std::uint32_t>(event.access.run, event.instruction.width) + word_bytes - 1) /
          word_bytes;
      if (first < end && end <= words) visit(lane, lanes[lane], first, end);
    });
  }

  void note_shared_write(const Event& event) {
    const Site& site = program_.sites[event.access.site];
    if (site.space != Space::shared || !only_writes(site, event.instruction)) return;
    for_each_element(event, state_.shared_.size(), [&](unsigned, Address, std::size_t word, std::size_t end) {
      for (; word != end; ++word) {
        if (state_.shared_[word]) continue;
        Moment& first = first_writes_.try_emplace(word, event.moment).first->second;
        if (event.moment.barriers < first.barriers) first = event.moment;
        if (event.moment.barriers == first.barriers && event.moment.warp != first.warp) first.warp = several_warps;
      }
    });
  }

  void check(const Event& event) {
    const Site& site = program_.sites[event.access.site];
    const bool writes = only_writes(site, event.instruction);
    if (!writes && (event.instruction.value_unused || event.instruction.prefetch)) return;
    if (site.space == Space::local) check_local(event, writes);
    if (site.space != Space::shared || writes) return;
    for_each_element(event, state_.shared_.size(), [&](unsigned lane, Address at, std::size_t word, std::size_t end) {
      for (; word != end; ++word) {
        if (state_.shared_[word]) return;
        const auto write = first_writes_.find(word);
        if (write != first_writes_.end() && write->second.may_precede(event.moment)) return;
      }
      report(event, lane, at);
    });
  }

  void check_local(const Event& event, bool writes) {
    std::vector<LaneMask>& written = state_.warps_[event.moment.warp].local;
    const std::size_t words = (std::size_t{launch_.local_bytes} + word_bytes - 1) / word_bytes;
    for_each_element(event, words, [&](unsigned lane, Address at, std::size_t word, std::size_t end) {
      if (written.size() < end) written.resize(end);
      for (; word != end; ++word) {
        if (!writes && (written[word] >> lane & 1) != 0) return;
        if (writes) written[word] |= 1U << lane;
      }
      if (!writes) report(event, lane, at);
    });
  }

  void report(const Event& event, unsigned lane, Address address) {
    const SiteId site = event.access.site;
    if (std::ranges::find(early_, site, &EarlyRead::site) != early_.end()) return;
    if (const Region* array = region_at(launch_, program_.sites[site].space, address))
      early_.push_back({site, event.moment.warp * warp_size + lane, array, address - array->base});
  }

  WrittenWords& state_;
  const LaunchInfo& launch_;
  const Program& program_;
  std::unordered_map<std::size_t, Moment> first_writes_;  // in this chunk, of shared words
  std::vector<EarlyRead> early_;
};

// What lies beyond the launch's own bytes belongs to the driver, which sets it up. In a cluster, any other block may
// have written a word.
WrittenWords::WrittenWords(const LaunchInfo& launch)
    : launch_(&launch),
      shared_((std::size_t{launch.static_shared_bytes} + launch.dynamic_shared_bytes + word_bytes - 1) / word_bytes,
              launch.cluster_size() != 1),
      warps_(launch.warps_per_block()) {}

std::vector<EarlyRead> WrittenWords::follow(const Program& program, const std::vector<WarpTrace>& warps) {
  return ChunkCheck(*this, program).run(warps);
}

std::size_t WrittenWords::host_bytes() const {
  std::size_t bytes = sizeof *this + shared_.size() / 8;
  for (const Warp& warp : warps_) bytes += sizeof warp + warp.local.size() * sizeof(LaneMask);
  return bytes;
}

}  // namespace warpcast
