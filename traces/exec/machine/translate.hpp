// Gives real machine code its meaning.
#pragma once

#include <span>

#include "traces/case/case.hpp"
#include "traces/exec/graph/graph.hpp"
#include "traces/ptx/normalise/lowered.hpp"

namespace warpcast::exec::machine {

// Eight bytes of a variable that hold a function pointer, whose value is the compiler's own choice.
struct FunctionPointer {
  std::uint32_t variable = 0;  // into Module::variables
  std::uint64_t offset = 0, value = 0;
};

struct Translation {
  ptx::LoweredKernel lowered;  // its function has variables and no body
  Graph graph;
  std::vector<FunctionPointer> function_pointers;
};

// `places` are those of the module's global variables. Throws MissingError for code that has no meaning here.
[[nodiscard]] Translation translate(const Launch& launch, std::span<const Address> places, Isa isa);

}  // namespace warpcast::exec::machine
