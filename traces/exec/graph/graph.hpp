// A kernel as micro-ops over virtual registers, before anything is skipped, hoisted or given a slot.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "traces/exec/ops/checks.hpp"
#include "traces/exec/ops/vector_ops.hpp"

namespace warpcast::exec {

using Reg = std::uint32_t;

// Where a pointer may have come from, a bit for each possibility.
using Origins = std::uint64_t;
inline constexpr unsigned origin_count = 64;

namespace origin {
enum Bit : unsigned { shared, local, constant, mbarrier, loaded, anywhere, workspace, first_named };
[[nodiscard]] constexpr Origins of(unsigned bit) { return Origins{1} << bit; }
inline constexpr Origins on_chip = of(shared) | of(local) | of(mbarrier);
inline constexpr Origins global = ~(on_chip | of(constant));
}  // namespace origin

// A pointer among the parameters, or a global variable. Past the last bit they all share that one.
struct NamedOrigin {
  bool parameter = false;
  std::uint32_t index = 0;  // the offset in the parameter space, or into Module::variables
  unsigned bit = 0;
};

enum class Role : std::uint8_t {
  pure,      // may be hoisted
  in_place,  // has no effect, but depends on which lanes run it, or when
  load,
  store,
  atomic,
  required,
  ending,  // the operands of its block's branch or barrier
};

struct Node {
  MicroOp op;
  Role role = Role::pure;
  std::vector<Reg> outputs, inputs;
  Reg guard = none;
  bool compares = false;         // two numbers of Mode::type, for the outcomes in Mode::variant
  std::uint8_t varies = 0;       // Bank bits, beyond those of its inputs
  Origins origins = 0;           // of its result, beyond those of its inputs
  bool reads_constants = false;  // a pure node, at a fixed place

  // Memory accesses.
  VectorCode locate;
  std::vector<Reg> address;  // or an image's handle and coordinates
  Wide offset = 0;
  std::uint32_t array = none;  // into Checks::arrays; `address` then goes on with that array's start and last place
  bool image = false, mbarrier = false;
  // If set, the only memory that it touches. Whatever names an mbarrier is confined to those, so that waiting for one
  // does not make all the data in shared memory live.
  Origins confined = 0;
  bool reads_tensor_map = false;
  bool scales_index = false;  // it adds a multiple of a number to its last input, which alone may be a pointer
  bool picks_method = false;  // a branch whose sides compute the same, as to the slow path of a division
  bool stores_inputs = true;  // of a write
  bool synchronises = false;  // volatile, or ordered: how threads talk to one another

  [[nodiscard]] bool reads_memory() const { return role == Role::load || role == Role::atomic; }
  [[nodiscard]] bool writes_memory() const { return role == Role::store || role == Role::atomic; }
};

enum class Ending : std::uint8_t { jump, branch, table, barrier, exchange };
// Mode::variant of a barrier.
enum class BarrierKind : std::uint8_t { wait, arrive, count, all, any, cluster_arrive, cluster_wait };

struct GraphBlock {
  std::uint32_t first = 0, end = 0;  // nodes
  Ending ending = Ending::jump;
  std::uint32_t next = none;           // `none` is the exit
  std::vector<std::uint32_t> targets;  // of a branch or a table
  bool needs_whole_warp = false;       // holds a barrier, or an exchange among all 32 lanes
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<GraphBlock> blocks;
  std::vector<Width> registers;
  Reg first_temporary = 0;  // from here on, a register lives within one statement or is a constant
  std::vector<NamedOrigin> named_origins;
  Origins exposed = 0;  // pointers that a load from the parameter space may give
  Word parameter_bytes = 0, frame_bytes = 0;
  Checks checks;
  bool has_exchanges = false;  // some block ends in one
  bool prints = false, has_barriers = false, uses_reserved_shared = false;
  std::vector<std::byte> constants;  // what the constant space holds beside the module's variables

  // The bit of a pointer among the parameters, or of a global variable.
  Origins named_origin(bool parameter, std::uint32_t index) {
    for (const NamedOrigin& named : named_origins)
      if (named.parameter == parameter && named.index == index) return origin::of(named.bit);
    const std::size_t bit = std::min<std::size_t>(origin::first_named + named_origins.size(), origin_count - 1);
    named_origins.push_back({parameter, index, static_cast<unsigned>(bit)});
    return origin::of(named_origins.back().bit);
  }
};

}  // namespace warpcast::exec
