// One static instruction of another tool's trace.
#pragma once

#include <cstdint>
#include <string>

#include "traces/record/trace.hpp"

namespace warpcast {

using OperationId = std::uint32_t;
inline constexpr OperationId no_operation = UINT32_MAX;

struct Operation {
  Instruction instruction;
  Site site;                   // of a memory instruction
  std::uint64_t position = 0;  // in the program: orders the sites
  LaneMask lanes = all_lanes;  // those whose address counts
  bool generic = false;        // each lane's address decides its space
  bool bulk = false;           // TMA: its addresses are a transfer's, not lanes'
  bool ends_segment = false;
  std::string assumption;  // for the report, if it is only approximated
};

}  // namespace warpcast
