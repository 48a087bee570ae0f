// Faults that only count once a thread comes to them.
#pragma once

#include <string>
#include <vector>

#include "traces/exec/ops/micro_op.hpp"
#include "traces/support/error.hpp"

namespace warpcast::exec {

struct CheckedArray {
  std::string name;
  Wide elements = 0, element_bytes = 0;
};

struct Checks {
  std::vector<InputError> refusals;  // of statements that have no meaning here
  std::vector<CheckedArray> arrays;
};

// Throws the refusal that MicroOp::immediate numbers.
void refuse_if_reached(const MicroOp& op, Context& context);
// Checks that an access stays within the array that MicroOp::site numbers. Its inputs are the address, less
// MicroOp::immediate; the array's start; and how far from that an access may begin.
void check_index(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
