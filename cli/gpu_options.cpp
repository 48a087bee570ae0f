#include <algorithm>
#include <filesystem>

#include "cli/options.hpp"
#include "models/catalog.hpp"
#include "sim/simulate.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cli {
namespace {

constexpr std::uint64_t most_threads = 1024;

void add_gpus(std::vector<std::string>& names, std::string_view list) {
  // A model file's path may itself hold a comma.
  std::error_code ignored;
  const std::size_t comma = std::filesystem::is_regular_file(list, ignored) ? std::string_view::npos : list.find(',');
  const std::string name(trimmed(list.substr(0, comma)));
  for (const std::string& one : lower_case(name) == "all" ? builtin_model_names() : std::vector{name})
    if (std::ranges::find(names, one) == names.end()) names.push_back(one);
  if (comma != std::string_view::npos) add_gpus(names, list.substr(comma + 1));
}

}  // namespace

OptionGroup gpu_group(Repeat gpus) {
  const std::string_view help =
      gpus == Repeat::many ? "A name from 'warpcast gpus' (default h100) or a model file; several with commas, or all"
                           : "A name from 'warpcast gpus' (default h100), or a model file";
  return {"GPU",
          {{"gpu", "NAME", help, gpus},
           {"set", "KEY=VALUE", "Override one value of the model: l2.size=32MiB", Repeat::many}}};
}

std::vector<std::string> gpu_names(const Arguments& arguments) {
  std::vector<std::string> names;
  for (const std::string& list : arguments.values("gpu")) add_gpus(names, list);
  if (names.empty()) names.emplace_back(default_model);
  return names;
}

GpuModel gpu_of(const Arguments& arguments) {
  const std::vector<std::string> names = gpu_names(arguments);
  if (names.size() > 1) throw InputError({}, "this command takes one GPU", "give one name after --gpu");
  return load_model(names.front(), arguments.values("set"));
}

std::vector<GpuModel> gpus_of(const Arguments& arguments) {
  std::vector<GpuModel> gpus;
  for (const std::string& name : gpu_names(arguments)) gpus.push_back(load_model(name, arguments.values("set")));
  return gpus;
}

OptionGroup simulation_group() {
  return {"Simulation",
          {{"cache", "cold|warm", "L2 empty at the start (default), or as the same launch left it"},
           {"exact", "", "Simulate every block; without it a large grid may be sampled"},
           {"threads", "N", "Host threads (default: all cores); the result never depends on it"}}};
}

SimulationOptions simulation_options(const Arguments& arguments) {
  SimulationOptions options;
  options.cache = arguments.value("cache") == "warm" ? CacheState::warm : CacheState::cold;
  options.exact = arguments.has("exact");
  options.threads = static_cast<unsigned>(arguments.count("threads", most_threads).value_or(0));
  return options;
}

}  // namespace warpcast::cli
