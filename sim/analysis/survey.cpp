#include "sim/analysis/survey.hpp"

#include <algorithm>

namespace warpcast {
namespace {

constexpr std::size_t samples_a_site = 48, most_sampled_sites = 1024, most_places = 4096;
constexpr Address page_bytes = 4096;

bool has_read_only_load(const Program& program) {
  return std::ranges::any_of(program.segments, [](const Segment& segment) {
    return std::ranges::any_of(segment.instructions, [](const Instruction& instruction) {
      return instruction.unit == Unit::memory && reads_incoherently({}, instruction);
    });
  });
}

}  // namespace

Hooks Survey::hooks() {
  return {
      .rewound = [this] { *this = Survey(); },
      .launch = [this](const KernelTrace& trace, LaunchInfo& info) { return LaunchHooks{begin_launch(trace, info)}; }};
}

BlockHook Survey::begin_launch(const KernelTrace& trace, const LaunchInfo& launch) {
  if (current_launch_is_suspect()) suspects_.insert(launches_ - 1);
  ++launches_;
  for (View& view : views_) {
    view.by_site.clear();
    view.read.clear();
    view.written.clear();
  }
  all_worth_sampling_ = all_worth_sampling_ && trace.worth_sampling();
  for (const Region& region : launch.regions) array_bytes_.try_emplace(region.name, region.bytes);
  if (trace.program() != program_) {
    read_only_load_ = any_read_only_load();
    program_ = trace.program();
  }
  return [this, &launch](std::uint64_t block) -> ChunkHook {
    if (block != 0 && block + 1 != launch.grid.count()) return nullptr;
    return [&view = views_[block == 0 ? 0 : 1], &launch](const Program& program, const std::vector<WarpTrace>& warps) {
      for (const WarpTrace& warp : warps) view.note(program, warp, launch);
    };
  };
}

void Survey::View::note(const Program& program, const WarpTrace& warp, const LaunchInfo& launch) {
  by_site.resize(program.sites.size());
  for_each_access(program, warp, [&](const Access& access, const Instruction& instruction) {
    // The simulator reports a trace that names what it lacks.
    if (access.site >= by_site.size()) return;
    if (access.form == Access::Form::texels && access.base >= launch.images.size()) return;
    const Site& site = program.sites[access.site];
    auto*& kept = by_site[access.site];
    if (kept == nullptr && samples.size() < most_sampled_sites) kept = &samples[key_of(site)];
    if (kept != nullptr && kept->size() < samples_a_site)
      kept->push_back(capture(access, instruction, warp, program, launch));

    std::set<Address>* places = reads_incoherently(site, instruction) ? &read
                                : writes_device_memory(site)          ? &written
                                                                      : nullptr;
    if (places == nullptr || places->size() == most_places) return;
    const Address address = first_address(access, warp.words.data(), launch);
    const Region* region = region_at(launch, site.space, address);
    places->insert(region != nullptr ? region->base : address / page_bytes * page_bytes);
  });
}

bool Survey::current_launch_is_suspect() const {
  const auto written = [&](Address place) {
    return views_[0].written.contains(place) || views_[1].written.contains(place);
  };
  return std::ranges::any_of(views_[0].read, written) || std::ranges::any_of(views_[1].read, written);
}

std::set<std::uint64_t> Survey::suspect_launches() const {
  std::set<std::uint64_t> suspects = suspects_;
  if (current_launch_is_suspect()) suspects.insert(launches_ - 1);
  return suspects;
}

bool Survey::any_read_only_load() const { return read_only_load_ || (program_ && has_read_only_load(*program_)); }

std::vector<const CapturedAccess*> Survey::samples(const Site& site) const {
  std::vector<const CapturedAccess*> result;
  for (const View& view : views_) {
    const auto found = view.samples.find(key_of(site));
    if (found == view.samples.end()) continue;
    for (const CapturedAccess& sample : found->second) result.push_back(&sample);
  }
  return result;
}

std::vector<const CapturedAccess*> Survey::samples(Space space, const std::string& array) const {
  std::vector<const CapturedAccess*> result;
  for (const View& view : views_) {
    for (const auto& entry : view.samples) {
      for (const CapturedAccess& sample : entry.second) {
        if (sample.site.space == space && sample.array == array) result.push_back(&sample);
      }
    }
  }
  return result;
}

std::uint64_t Survey::array_bytes(const std::string& name) const {
  const auto found = array_bytes_.find(name);
  return found == array_bytes_.end() ? 0 : found->second;
}

}  // namespace warpcast
