// The copy engine (TMA). The data arrives at once: a correct kernel cannot tell, and the trace has its waits.
#pragma once

#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

enum class BulkKind : std::uint8_t { load, store, prefetch, between_blocks };
enum class Reduction : std::uint8_t { none, add, min, max, increment, decrement, bit_and, bit_or, bit_xor };

// MicroOp::immediate of both handlers.
struct alignas(8) BulkForm {
  BulkKind kind = BulkKind::load;
  std::uint8_t rank = 0;  // of its tensor map; 0 without one
  bool multicast = false;
  Reduction reduction = Reduction::none;
  Type type = Type::u32;  // of a reduction with no tensor map
  std::array<std::uint8_t, 3> unused{};
};

// Their inputs. Each lane that passes makes a copy of its own.
namespace bulk_input {
enum : unsigned {
  far,       // the global address, or the generic one of the tensor map; between blocks, the source
  shared,    // the cluster address that a load writes, or where a store reads
  mbarrier,  // told of the bytes that land in shared memory
  ranks,     // of a multicast, a bit for each block that receives it
  extent,    // the size in bytes; with a map, its coordinates from here on, innermost first
};
}  // namespace bulk_input

// Checks and traces the copy, and tells the mbarrier.
void start_bulk_copy(const MicroOp& op, Context& context);
void move_bulk_data(const MicroOp& op, Context& context);

}  // namespace warpcast::exec
