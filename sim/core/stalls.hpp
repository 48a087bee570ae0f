// Why a warp does not issue, and the pipes that it issues to, under Nsight Compute's names.
#pragma once

#include <cstdint>
#include <string_view>

namespace warpcast {

enum class Stall : std::uint8_t {
  selected,
  wait,
  long_scoreboard,
  short_scoreboard,
  barrier,
  math_pipe_throttle,
  mio_throttle,
  lg_throttle,
  tex_throttle,
  not_selected,
  dispatch_stall,
  no_instruction,
  imc_miss,
  branch_resolving,
  membar,
  gmma,
  drain,
  sleeping,
  count
};

struct StallInfo {
  std::string_view name, meaning;
};

// In the order of Stall.
inline constexpr StallInfo stall_infos[] = {
    {"selected", "issuing"},
    {"wait", "the fixed delay between dependent instructions"},
    {"long_scoreboard", "a result from global, local or texture memory"},
    {"short_scoreboard", "a result from shared memory or a special function"},
    {"barrier", "other warps of the block"},
    {"math_pipe_throttle", "a busy arithmetic pipe"},
    {"mio_throttle", "a full queue of shared, constant or special instructions"},
    {"lg_throttle", "a full queue of global and local instructions"},
    {"tex_throttle", "a full queue of texture instructions"},
    {"not_selected", "another warp's turn"},
    {"dispatch_stall", "a conflict at the register banks or between pipes"},
    {"no_instruction", "a miss in the instruction cache"},
    {"imc_miss", "a miss for a constant operand"},
    {"branch_resolving", "the target of a branch"},
    {"membar", "a fence"},
    {"gmma", "a warpgroup's matrix product"},
    {"drain", "stores to leave, at its exit"},
    {"sleeping", "the end of a sleep"},
};
static_assert(std::size(stall_infos) == static_cast<std::size_t>(Stall::count));

[[nodiscard]] constexpr std::string_view name_of(Stall stall) { return stall_infos[static_cast<int>(stall)].name; }

enum class PipeKind : std::uint8_t { alu, fma, fp64, xu, lsu, tensor, count };

[[nodiscard]] constexpr std::string_view name_of(PipeKind pipe) {
  constexpr std::string_view names[] = {"alu", "fma", "fp64", "xu", "lsu", "tensor"};
  return names[static_cast<int>(pipe)];
}

}  // namespace warpcast
