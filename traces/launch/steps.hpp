// Turns a planned step into its launches or copies, one for each turn.
#pragma once

#include <variant>
#include <vector>

#include "traces/launch/sequence.hpp"
#include "traces/launch/sources.hpp"

namespace warpcast::launch {

// What the steps of one case share.
struct StepContext {
  const Sources& sources;
  const InputOptions& options;
  Arguments& arguments;
  std::optional<toolkit::Architecture> gpu;
};

// Of CUDA source or PTX.
[[nodiscard]] std::vector<Launch> kernel_launches(const PlannedStep& step, const SourceFile& source,
                                                  StepContext& context);
[[nodiscard]] std::vector<Copy> copies(const PlannedStep& step, StepContext& context);

// What nvcc is asked for in the step's first turn.
[[nodiscard]] toolkit::CompileRequest first_request(const PlannedStep& step, const SourceFile& source,
                                                    StepContext& context);

// The step's arguments in one turn. `names` name their buffers, where they have no label.
[[nodiscard]] std::vector<Given> read_arguments(const PlannedStep& step, const std::vector<std::string>& names,
                                                const Scope& scope, StepContext& context);

}  // namespace warpcast::launch
