#include <algorithm>

#include "sim/forecast.hpp"
#include "sim/report/warp_report.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_sites_drawn = 4;

std::vector<std::string> names_of(const CapturedAccess& access) {
  std::vector<std::string> names = {std::to_string(access.site_id), access.site.source()};
  names.insert(names.end(), access.site.callers.begin(), access.site.callers.end());
  if (!access.array.empty()) names.push_back(access.array);
  return names;
}

bool is_named(const CapturedAccess& access, const std::string& wanted) {
  return wanted == "all" ||
         std::ranges::any_of(names_of(access), [&](const std::string& name) { return matches_pattern(wanted, name); });
}

void keep_sites(std::vector<CapturedAccess>& accesses, const std::vector<std::string>& wanted) {
  for (const std::string& name : wanted) {
    if (std::ranges::any_of(accesses, [&](const CapturedAccess& access) { return is_named(access, name); })) continue;
    std::vector<std::string> valid;
    for (const CapturedAccess& access : accesses)
      for (const std::string& own : names_of(access))
        if (std::ranges::find(valid, own) == valid.end()) valid.push_back(own);
    throw InputError({}, text_of("this warp reaches no site '{}'", name), suggest_name(name, valid));
  }
  std::erase_if(accesses, [&](const CapturedAccess& access) {
    return std::ranges::none_of(wanted, [&](const std::string& name) { return is_named(access, name); });
  });
}

}  // namespace

WarpReport explain_warp(const Input& input, const Request& request, const ExplainOptions& options) {
  const std::vector<GpuModel> gpus = request.gpus.load();
  const LoadedCase loaded = input.load(request.input, gpus.front().compute_capability);
  std::vector<CapturedAccess> accesses = capture_accesses(*loaded.workload(), options.warp);
  if (accesses.empty())
    throw InputError({input.origin()},
                     text_of("the chosen warp of block {} makes no such memory access", options.warp.block),
                     "choose another with --in-block, --warp or --turn");
  if (!options.sites.empty()) keep_sites(accesses, options.sites);
  WarpReport result{loaded.name};
  for (const GpuModel& gpu : gpus) result.gpus.push_back(label_of(gpu, request.gpus.overrides));
  for (const CapturedAccess& access : accesses) result.sites.push_back(report::explain_site(access, gpus));
  if (options.sites.empty()) report::draw_only_worst(result.sites, most_sites_drawn);
  return result;
}

}  // namespace warpcast
