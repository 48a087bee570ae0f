// The rarer arithmetic, a lane at a time.
#pragma once

#include <string_view>

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

struct ScalarOp {
  std::string_view name;
  // A letter for each source. t: the instruction's type; w: a 32-bit word.
  std::string_view sources;
  LaneFunction function = nullptr;
};

// By opcode, followed by the modifier that picks the operation where there is one: "mul.hi". Null if unknown.
[[nodiscard]] const ScalarOp* integer_op(std::string_view name);
[[nodiscard]] const ScalarOp* float_op(std::string_view name);

// Mode::variant of a comparison: the outcomes that make it true.
enum Outcome : std::uint8_t { below = 1, same = 2, above = 4, unordered = 8 };
[[nodiscard]] Wide compare_numbers(const Inputs& in, const Mode& mode);
[[nodiscard]] Wide convert_number(const Inputs& in, const Mode& mode);

// Mode::variant of testp: the classes that make it true.
enum FloatClass : std::uint8_t { zero = 1, subnormal = 2, normal = 4, infinite = 8, not_a_number = 16 };

// The video instructions. The fourth input describes one.
struct Video {
  enum class Operation : std::uint8_t { add, subtract, difference, minimum, maximum, average, left, right };
  enum class Then : std::uint8_t { nothing, add, minimum, maximum };
  Operation operation = Operation::add;
  Then then = Then::nothing;
  std::uint8_t parts = 1;
  bool signed_result = false, signed_a = false, signed_b = false, wrap = false, saturate = false;
};
[[nodiscard]] Wide video(const Inputs& in, const Mode& mode);

// The function of one lane, or of each half of it where the mode has pairs.
[[nodiscard]] Wide evaluate(LaneFunction function, const Inputs& in, const Mode& mode);

// Runs MicroOp::function.
void apply_function(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
