// One case of a launch file, or the one that a source and the options describe, with everything resolved.
#pragma once

#include "traces/input.hpp"
#include "traces/launch/launch_file.hpp"
#include "traces/launch/sources.hpp"

namespace warpcast {

// The source that a step with these settings runs. Throws InputError if there is none.
[[nodiscard]] std::shared_ptr<const launch::SourceFile> source_for(const launch::Sources& sources,
                                                                   const launch::Settings& settings, const Scope& scope,
                                                                   const Place& place);

[[nodiscard]] LoadedCase build_case(const launch::Sources& sources, const launch::Settings& file,
                                    const launch::StepSpec& spec, std::string name, const InputOptions& options);

}  // namespace warpcast
