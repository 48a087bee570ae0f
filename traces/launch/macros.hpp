// Which definitions reach the compiler as macros.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "traces/launch/sequence.hpp"
#include "traces/launch/sources.hpp"

namespace warpcast::launch {

// Whether a launch's expressions use the name.
[[nodiscard]] bool uses_name(const Settings& settings, std::string_view name);

// The names after -D that are macros of this source. A parameter of the launch file is not; nor is a name that the
// launch uses and the source either lacks or declares itself, as `int n` or `template <int TILE>` do.
[[nodiscard]] std::vector<std::string> option_macros(const PlannedStep& step, const SourceFile& source,
                                                     const InputOptions& options, const std::filesystem::path& folder,
                                                     Memory& memory);

// Those, and what `defines` names, with their values in one turn.
[[nodiscard]] Definitions macros_of(const PlannedStep& step, const std::vector<std::string>& from_options,
                                    const InputOptions& options, const Definitions& names, const Scope& scope);

}  // namespace warpcast::launch
