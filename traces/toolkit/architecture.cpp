#include "traces/toolkit/architecture.hpp"

#include <algorithm>
#include <charconv>
#include <tuple>
#include <vector>

#include "traces/support/format.hpp"
#include "traces/toolkit/cache.hpp"
#include "traces/toolkit/process.hpp"

namespace warpcast::toolkit {
namespace {

// Both tools list them in their help, as 'sm_90a'.
std::vector<Architecture> targets_of(const Tool& tool) {
  const std::string key = tool.identity + "\n--help";
  std::optional<std::string> help = read_cached(key);
  if (!help) {
    const TemporaryFolder folder;
    const Outcome outcome = run_program(tool.path, {"--help"}, folder.path());
    help = outcome.output;
    if (outcome.succeeded) write_cached(key, {}, *help);
  }
  std::vector<Architecture> targets;
  const std::string_view text = *help;
  for (std::size_t at = text.find("'sm_"); at != std::string::npos; at = text.find("'sm_", at + 1)) {
    const std::size_t end = text.find('\'', at + 1);
    const bool in_list = end + 1 < text.size() && (text[end + 1] == ',' || text[at - 1] == ',');
    if (const auto target = Architecture::named(text.substr(at + 1, end - at - 1)); target && in_list)
      targets.push_back(*target);
  }
  return targets;
}

}  // namespace

std::optional<Architecture> Architecture::named(std::string_view name) {
  for (const std::string_view prefix : {"sm_", "compute_"})
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  Architecture result;
  if (name.ends_with('a') || name.ends_with('f')) {
    result.variant = name.back();
    name.remove_suffix(1);
  }
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), result.number);
  if (error != std::errc{} || end != name.data() + name.size()) return std::nullopt;
  return result;
}

std::optional<Architecture> Architecture::of_gpu(std::string_view compute_capability) {
  const std::size_t point = compute_capability.find('.');
  if (point == std::string::npos) return std::nullopt;
  std::optional<Architecture> result = named(std::string(compute_capability).erase(point, 1));
  if (result && result->number >= 90) result->variant = 'a';
  return result;
}

std::string Architecture::name(std::string_view prefix) const {
  return text_of("{}{}{}", prefix, number, std::string(variant != 0 ? 1 : 0, variant));
}

bool Architecture::runs_on(Architecture gpu) const {
  if (variant == 'a') return number == gpu.number;
  return number <= gpu.number && (variant == 0 || number / 10 == gpu.number / 10);
}

Architecture nearest_target(const Tool& tool, Architecture gpu) { return nearest_target(targets_of(tool), gpu); }

Architecture nearest_target(const std::vector<Architecture>& targets, Architecture gpu) {
  if (targets.empty()) return gpu;
  return std::ranges::max(targets, {}, [&](Architecture target) {
    const bool runs = target.runs_on(gpu);
    const auto number = static_cast<int>(target.number);
    return std::tuple(runs, runs ? number : -number, target.variant == (runs ? gpu.variant : 0));
  });
}

}  // namespace warpcast::toolkit
