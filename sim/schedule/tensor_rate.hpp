// How fast a GPU multiplies matrices, by the types of their inputs and sums.
#pragma once

#include "models/gpu_model.hpp"
#include "traces/record/program.hpp"

namespace warpcast {

// What a matrix instruction occupies. One that the tensor cores cannot do is costed as the nearest thing that can.
struct TensorCost {
  Unit unit = Unit::tensor;  // else `fma` or `fp64`, a multiply-add for each lane at a time
  double interval = 0;       // cycles
  bool native = true;
  double at_peak = interval;  // without the least time that an instruction takes
};

[[nodiscard]] double multiply_adds(const Instruction& product);
[[nodiscard]] TensorCost tensor_cost(const Instruction& product, const GpuModel& gpu);

[[nodiscard]] std::string_view tensor_type_name(TensorType type);

}  // namespace warpcast
