#include <algorithm>
#include <tuple>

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

// An access, and the GPUs whose code makes just that one.
struct SharedAccess : CapturedAccess {
  std::vector<GpuModel> gpus;
};

void keep_sites(std::vector<SharedAccess>& accesses, const std::vector<std::string>& wanted) {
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

// Registers, control bits and the numbers of sites and lines differ between architectures, and are not drawn.
bool same_access(const CapturedAccess& left, const CapturedAccess& right) {
  const auto drawn = [](const CapturedAccess& one) {
    Instruction instruction = one.instruction;
    instruction.reads.clear();
    instruction.writes.clear();
    instruction.encoding.reset();
    instruction.line = no_line;
    const Site& site = one.site;
    const Access& lanes = one.access;
    return std::tuple(site.source(), site.column, site.callers, site.space, site.op, one.array, one.warp, instruction,
                      lanes.base, lanes.stride, lanes.active, lanes.form, one.words);
  };
  return drawn(left) == drawn(right);
}

// What the chosen warp does on each GPU. One that refuses the kernel fails alone, unless all do.
class Captures {
 public:
  std::string name;
  std::vector<SharedAccess> accesses;
  std::vector<std::string> refusals;

  Captures(const Input& input, const InputOptions& options, const std::vector<GpuModel>& gpus,
           const WarpChoice& choice) {
    const bool compiled =
        options.code == CodeChoice::sass || (input.kind() != InputKind::sketch && input.kind() != InputKind::trace);
    std::optional<std::string> captured_for;
    std::vector<CapturedAccess> captured;
    for (const GpuModel& gpu : gpus) {
      try {
        if (!captured_for || (compiled && captured_for != gpu.compute_capability)) {
          const LoadedCase loaded = input.load(options, gpu.compute_capability);
          captured = capture_accesses(*loaded.workload(), choice);
          captured_for = gpu.compute_capability;
          name = loaded.name;
        }
        add(captured, gpu);
      } catch (const InputError& error) {
        if (!compiled || refusals.size() + 1 == gpus.size()) throw;
        refusals.push_back(gpu.name + ": " + error.what());
      }
    }
  }

 private:
  void add(const std::vector<CapturedAccess>& captured, const GpuModel& gpu) {
    std::vector<bool> taken(accesses.size());
    for (const CapturedAccess& access : captured) {
      std::size_t n = 0;
      while (n < taken.size() && (taken[n] || !same_access(accesses[n], access))) ++n;
      if (n == taken.size()) {
        accesses.push_back({access, {gpu}});
        continue;
      }
      taken[n] = true;
      accesses[n].gpus.push_back(gpu);
    }
  }
};

}  // namespace

WarpReport explain_warp(const Input& input, const Request& request, const ExplainOptions& options) {
  const std::vector<GpuModel> gpus = request.gpus.load();
  Captures found(input, request.input, gpus, options.warp);
  if (found.accesses.empty())
    throw InputError({input.origin()},
                     text_of("the chosen warp of block {} makes no such memory access", options.warp.block),
                     "choose another with --in-block, --warp or --turn");
  if (!options.sites.empty()) keep_sites(found.accesses, options.sites);
  WarpReport result{found.name};
  for (const GpuModel& gpu : gpus) result.gpus.push_back(label_of(gpu, request.gpus.overrides));
  for (const SharedAccess& access : found.accesses) {
    result.sites.push_back(report::explain_site(access, access.gpus));
    std::ranges::copy(found.refusals, std::back_inserter(result.sites.back().refusals));
  }
  if (options.sites.empty()) report::draw_only_worst(result.sites, most_sites_drawn);
  return result;
}

}  // namespace warpcast
