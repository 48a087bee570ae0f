// Gives lowered PTX its meaning.
#pragma once

#include <vector>

#include "traces/case/case.hpp"
#include "traces/exec/graph/graph.hpp"
#include "traces/ptx/normalise/lowered.hpp"

namespace warpcast::exec {

// What translation needs to know of the case.
struct Linkage {
  std::vector<Word> pointer_offsets;     // in the parameter space
  std::vector<Address> variable_places;  // beside Module::variables; for the global ones
  Isa isa = Isa::portable;
};

[[nodiscard]] std::vector<Word> pointer_offsets(const Launch& launch, const ptx::LoweredKernel& lowered);

[[nodiscard]] constexpr Address function_address(std::uint32_t index) { return 0x100 + Address{index} * 16; }

// Throws InputError for an instruction that is unknown, malformed or refused.
[[nodiscard]] Graph translate(const ptx::Module& module, const ptx::LoweredKernel& lowered, const Linkage& linkage);

}  // namespace warpcast::exec
