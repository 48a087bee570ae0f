// A launch file as written: nothing in it is evaluated yet.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "traces/language/expectation.hpp"
#include "traces/language/tokens.hpp"
#include "traces/launch/argument.hpp"
#include "traces/launch/options.hpp"

namespace warpcast::launch {

// The keys that the file, a case and a launch may each have. The innermost one counts; tables and lists add up.
struct Settings {
  std::optional<Text> source, kernel, shared, carveout, arch;
  std::optional<std::vector<Text>> grid, block, cluster, arguments;
  std::optional<bool> cooperative;
  Definitions parameters, places;
  std::vector<Text> defines;
  std::vector<Expectation> expectations;
  std::vector<NamedText> buffers, symbols;
  std::vector<std::string> include_dirs, includes, nvcc_flags;

  void override_with(const Settings& inner);
};

// A launch, a copy, or a list of such steps. A case is one.
struct StepSpec {
  Place place;
  Text name;  // of a case
  Settings settings;
  std::optional<Text> loop;
  std::vector<Text> copy;
  std::vector<StepSpec> steps;
};

struct LaunchFile {
  Settings settings;
  std::vector<StepSpec> cases;
  bool warm = false;  // its `cache`
};

[[nodiscard]] LaunchFile parse_launch_file(const std::string& text, const std::string& origin);

// The same settings from the command line. `defines` is left out: what each one is depends on the source.
[[nodiscard]] Settings settings_of(const InputOptions& options);

}  // namespace warpcast::launch
