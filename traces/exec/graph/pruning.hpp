// Finds the code that no thread of a launch can reach, from its arguments and its shape alone.
#pragma once

#include <vector>

#include "traces/exec/graph/flow.hpp"
#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {

// Of a node: whether its guard lets lanes through, or its block is never run.
enum class Fate : std::uint8_t { open, always, never, unreached };

// `launch` needs its info and its parameters. Empty if that spares no access.
[[nodiscard]] std::vector<Fate> foresee(const Graph& graph, const Flow& flow, LaunchState& launch, Patterns& patterns);

// It leaves the same trace and the same memory.
[[nodiscard]] Graph pruned(Graph graph, const std::vector<Fate>& fates);

}  // namespace warpcast::exec
