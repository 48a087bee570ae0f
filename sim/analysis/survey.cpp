#include "sim/analysis/survey.hpp"

#include <algorithm>

namespace warpcast {
namespace {

constexpr std::size_t samples_a_site = 48, most_sampled_sites = 1024;
constexpr std::size_t most_led_turns = 64, most_led_blocks = 8;
constexpr std::uint32_t most_studied_turns = 4, most_studied_chunks = 256;
constexpr double least_share_for_a_look = 0.01;

}  // namespace

Hooks Survey::hooks() {
  return {.rewound = [this] { *this = Survey(); },
          .launch = [this](const KernelTrace& /*trace*/, LaunchInfo& info) { return LaunchHooks{begin_launch(info)}; }};
}

BlockHook Survey::begin_launch(const LaunchInfo& launch) {
  const std::uint32_t turn = turns_[launch.kernel]++;
  if (turn < most_led_turns) race_leads_[launches_].turn = turn;
  ++launches_;
  for (View& view : views_) view.by_use.clear();
  for (const Region& region : launch.regions) array_bytes_.try_emplace(region.name, region.bytes);
  // A block that is timed after a census runs twice.
  const auto seen = std::make_shared<std::array<std::atomic<bool>, 2>>();
  return [this, &launch, seen, turn](std::uint64_t block) -> ChunkHook {
    const std::size_t which = block == 0 ? 0 : 1;
    if ((block != 0 && block + 1 != launch.grid.count()) || (*seen)[which].exchange(true)) return nullptr;
    return [&view = views_[which], &launch, left = turn < most_studied_turns ? most_studied_chunks : 0](
               const Program& program, const std::vector<WarpTrace>& warps) mutable {
      for (const WarpTrace& warp : warps) view.note(program, warp, launch);
      if (left == 0) return;
      --left;
      for (const WarpTrace* warp : {&warps.front(), &warps.back()})
        note_habits(program, *warp, launch, view.habits[launch.kernel]);
    };
  };
}

void Survey::View::note(const Program& program, const WarpTrace& warp, const LaunchInfo& launch) {
  for_each_access(program, warp, [&](const Access& access, const Instruction& instruction) {
    // The simulator reports a trace that names what it lacks.
    if (access.site >= program.sites.size()) return;
    if (access.form == Access::Form::texels && access.base >= launch.images.size()) return;
    const Site& site = program.sites[access.site];
    const std::uint32_t array = array_at(launch, site.space, first_address(access, warp.words.data(), launch)).index;
    auto*& kept = by_use[{access.site, array}];
    if (kept == nullptr && samples.size() < most_sampled_sites)
      kept = &samples[{key_of(site), array < launch.regions.size() ? launch.regions[array].name : ""}];
    if (kept != nullptr && kept->size() < samples_a_site)
      kept->push_back(capture(access, instruction, warp, program, launch));
  });
}

void Survey::note(const Totals& step) {
  std::set<std::string_view> read, written;
  const auto lead = race_leads_.find(launches_ - 1);
  for (const SiteTotals& site : step.sites) {
    examples_.try_emplace({key_of(site.site), site.array}, Example{launches_ - 1, site.example_block});
    if (site.incoherent) read.insert(site.array);
    if (writes_device_memory(site.site)) written.insert(site.array);
    if (lead == race_leads_.end() || site.site.op == Op::load) continue;
    if (site.site.space == Space::global) lead->second.written.insert(site.array);
    if (lead->second.blocks.size() < most_led_blocks) lead->second.blocks.insert(site.example_block);
  }
  if (std::ranges::any_of(read, [&](std::string_view array) { return written.contains(array); }))
    suspects_.insert(launches_ - 1);
}

void Survey::complete(Workload& workload, std::span<const Prediction* const> results) {
  std::map<Example, std::set<Key>> wanted;
  for (const Prediction* result : results) {
    for (const SiteCost& site : result->sites) {
      if (site.cost_share < least_share_for_a_look) continue;
      const auto found = examples_.find({key_of(site.site), site.array});
      if (found != examples_.end() && found->second.block != 0) wanted[found->second].insert(found->first);
    }
  }
  if (wanted.empty()) return;
  auto next = wanted.begin();
  for_each_launch(workload, [&](std::uint64_t launch, KernelTrace& trace) {
    for (; next != wanted.end() && next->first.launch == launch; ++next) {
      View view;
      for_each_chunk(trace, next->first.block, [&](const Program& program, std::uint32_t, const WarpTrace& warp) {
        view.note(program, warp, trace.info());
      });
      for (const Key& key : next->second) {
        views_[0].samples[key] = std::move(view.samples[key]);
        views_[1].samples.erase(key);
      }
    }
    return next != wanted.end();
  });
}

std::vector<const CapturedAccess*> Survey::samples(const SiteCost& site) const {
  std::vector<const CapturedAccess*> result;
  for (const View& view : views_) {
    const auto found = view.samples.find({key_of(site.site), site.array});
    if (found == view.samples.end()) continue;
    for (const CapturedAccess& sample : found->second) result.push_back(&sample);
  }
  return result;
}

std::vector<const CapturedAccess*> Survey::samples(Space space, const std::string& array) const {
  std::vector<const CapturedAccess*> result;
  for (const View& view : views_) {
    for (const auto& [key, samples] : view.samples) {
      if (key.second != array) continue;
      for (const CapturedAccess& sample : samples)
        if (sample.site.space == space) result.push_back(&sample);
    }
  }
  return result;
}

AccessHabits Survey::habits(const std::string& kernel) const {
  AccessHabits all;
  for (const View& view : views_)
    if (const auto found = view.habits.find(kernel); found != view.habits.end())
      all.insert(found->second.begin(), found->second.end());
  return all;
}

std::uint64_t Survey::array_bytes(const std::string& name) const {
  const auto found = array_bytes_.find(name);
  return found == array_bytes_.end() ? 0 : found->second;
}

}  // namespace warpcast
