// A launch file for the user to fill in.
#pragma once

#include <string>

#include "traces/launch/options.hpp"
#include "traces/launch/sources.hpp"

namespace warpcast::launch {

// The keys above the cases: the source, and the options that compiling it needed.
[[nodiscard]] std::string starter_heading(const SourceFile& source, const InputOptions& options);
// A case for each kernel, or for the one that `options` names.
[[nodiscard]] std::string starter_cases(const Sources& sources, const InputOptions& options);

// As a TOML string.
[[nodiscard]] std::string toml_string(std::string_view text);

}  // namespace warpcast::launch
