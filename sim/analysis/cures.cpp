#include "sim/analysis/cures.hpp"

#include <algorithm>
#include <map>

#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

// Applies a cure to the chunks of one launch.
class Treatment {
 public:
  Treatment(const Cure& cure, const KernelTrace& trace, const LaunchInfo& launch) : cure_(cure), launch_(launch) {
    // Only a source whose blocks are pulled one at a time adds sites later.
    if (trace.concurrent()) match_sites(*trace.program());
  }

  void apply(const Program& program, std::vector<WarpTrace>& warps, std::uint64_t block) {
    match_sites(program);
    for (WarpTrace& warp : warps) {
      if (cure_.fills_idle_lanes) {
        fill_idle_lanes(program, warp);
        continue;
      }
      for_each_access(program, warp, [&](Access& access, const Instruction& instruction) {
        if (targeted_[access.site] == 0) return;
        const Image* image = access.form == Access::Form::texels ? &launch_.images[access.base] : nullptr;
        cure_.rewrite({access, warp.words, instruction.width, image, &launch_, block});
      });
    }
  }

 private:
  struct Sparse {
    std::vector<Access*> accesses;
    unsigned lanes = 0, width = 0;
  };

  void match_sites(const Program& program) {
    while (targeted_.size() < program.sites.size()) {
      targeted_.push_back(cure_.sites.contains(key_of(program.sites[targeted_.size()])) ? 1 : 0);
    }
  }

  [[nodiscard]] bool may_pack(const Access& access) const {
    return targeted_[access.site] != 0 && access.flags == 0 && access.form != Access::Form::texels;
  }

  // The first few executions of each site do the work of all, with every lane.
  void fill_idle_lanes(const Program& program, WarpTrace& warp) const {
    std::map<SiteId, Sparse> sites;
    for_each_access(program, warp, [&](Access& access, const Instruction& instruction) {
      if (!may_pack(access)) return;
      Sparse& site = sites[access.site];
      site.accesses.push_back(&access);
      site.lanes += count_of(access.active);
      site.width = std::max<unsigned>(site.width, instruction.width);
    });
    std::vector<bool> emptied(warp.accesses.size());
    for (const auto& entry : sites) {
      const std::vector<Access*>& accesses = entry.second.accesses;
      const std::size_t needed = (entry.second.lanes + warp_size - 1) / warp_size;
      const unsigned width = std::max(entry.second.width, 1U);
      const bool per_thread =
          program.sites[entry.first].space == Space::local || program.sites[entry.first].space == Space::constant;
      for (std::size_t i = 0; i < accesses.size() && needed < accesses.size(); ++i) {
        if (i < needed) {
          const Address start = first_address(*accesses[i * accesses.size() / needed], warp.words.data(), launch_);
          *accesses[i] = {start / width * width, static_cast<std::int32_t>(per_thread ? 0 : width), all_lanes,
                          entry.first};
        } else {
          accesses[i]->active = 0;
          emptied[static_cast<std::size_t>(accesses[i] - warp.accesses.data())] = true;
        }
      }
    }
    if (!sites.empty()) drop_emptied_segments(program, warp, emptied);
  }

  // A turn of a loop that has lost all of its accesses is not run at all.
  static void drop_emptied_segments(const Program& program, WarpTrace& warp, const std::vector<bool>& emptied) {
    enum class Fate : std::uint8_t { untouched, dropped, kept };
    std::vector<Fate> fates(warp.segments.size(), Fate::untouched);
    std::vector<std::size_t> positions;
    for_each_traced(
        program, warp, [&](const Access& /*access*/, const Instruction& /*instruction*/, std::size_t position) {
          fates[position] = emptied[positions.size()] && fates[position] != Fate::kept ? Fate::dropped : Fate::kept;
          positions.push_back(position);
        });
    const auto drop = [&](auto& items, const auto& position_of) {
      std::size_t kept = 0;
      for (std::size_t i = 0; i < items.size(); ++i) {
        if (fates[position_of(i)] != Fate::dropped) items[kept++] = items[i];
      }
      items.resize(kept);
    };
    drop(warp.accesses, [&](std::size_t i) { return positions.at(i); });
    drop(warp.segments, [](std::size_t i) { return i; });
  }

  const Cure& cure_;
  const LaunchInfo& launch_;
  std::vector<std::uint8_t> targeted_;  // by site
};

}  // namespace

Hooks hooks_of(const Cure& cure) {
  const auto launch = [&cure](std::uint64_t /*launch*/, const KernelTrace& trace, LaunchInfo& info) -> BlockHook {
    if (cure.launch) cure.launch(info);
    if (cure.sites.empty()) return nullptr;
    return [treatment = std::make_shared<Treatment>(cure, trace, info)](std::uint64_t block) -> ChunkHook {
      return [own = treatment.get(), block](const Program& program, std::vector<WarpTrace>& warps) {
        own->apply(program, warps, block);
      };
    };
  };
  return {.launch = launch, .always_worth_sampling = true};
}

}  // namespace warpcast
