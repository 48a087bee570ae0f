// The machine instructions that one PTX instruction becomes on its own, as ptxas 13 compiles it for sm_90.
#pragma once

#include <string_view>

#include "traces/ptx/normalise/node.hpp"
#include "traces/record/program.hpp"

namespace warpcast::ptx {

// A recipe has a letter for each instruction:
//   a alu, f fma, m multiply, w wide_multiply, v move, h half, d fp64, s special, t tensor, u uniform,
//   r special_register, p parameter, x shuffle, c control, g guard.
// A capital waits for the capital before it, and the last capital writes the result. Small letters are off that chain.
// Where a sequence has a slow path for rare inputs, the recipe is its fast path.
[[nodiscard]] std::string_view recipe_for(const Node& node);
[[nodiscard]] Unit unit_of(char letter);

// The instruction of a memory access, barrier, fence or wait, without its registers; Unit::alu for any other node.
[[nodiscard]] Instruction describe_effect(const Node& node);

struct TensorWork {
  unsigned instructions = 1;
  std::uint32_t amount = 0;
  TensorType input = TensorType::f16, sum = TensorType::f16;
};

[[nodiscard]] TensorWork tensor_work(const Node& node);

}  // namespace warpcast::ptx
