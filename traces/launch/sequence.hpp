// A case's steps with their loops unrolled: what runs, in what order, with what values.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "traces/launch/launch_file.hpp"

namespace warpcast::launch {

// One launch or copy as written, and every turn of the loops around it.
struct PlannedStep {
  const StepSpec* spec = nullptr;
  Settings settings;  // with those that it inherits, and the command line's
  Definitions names;  // its parameters, the values in `defines`, and -D
  std::vector<std::string> loop_names;
  std::vector<std::int64_t> loop_values;  // turn by turn, one for each name
  std::size_t turns = 0;

  [[nodiscard]] Definitions names_in_turn(std::size_t turn) const;
};

struct Sequence {
  std::vector<PlannedStep> steps;
  std::vector<std::uint32_t> order;  // each entry is the next turn of that step
  Settings settings;                 // the case's own
  Definitions names;
};

[[nodiscard]] Definitions names_of(const Settings& settings, const InputOptions& options);
// Throws InputError past Limits::launches, and if no launch is left.
[[nodiscard]] Sequence plan_sequence(const Settings& file, const StepSpec& spec, const InputOptions& options);

// "128, 4", "32x8", or a list of up to three expressions.
[[nodiscard]] Dim3 evaluate_dim3(const std::vector<Text>& texts, const Scope& scope);
[[nodiscard]] Dim3 evaluate_dim3(const std::vector<Node>& sizes, const Scope& scope, const Place& place);
// Sets dynamic shared memory, the carve-out and `cooperative`, and refuses a grid or block that no GPU takes.
void complete_launch(Launch& launch, const Settings& settings, const Scope& scope);

}  // namespace warpcast::launch
