// Which bytes a bulk copy moves: rows of global memory, and where each lies in shared memory.
#pragma once

#include <span>
#include <vector>

#include "traces/case/tensor_map.hpp"
#include "traces/exec/ops/micro_op.hpp"

namespace warpcast::exec {

struct Box {
  struct Row {
    Address global = 0;
    Word offset = 0, bytes = 0;  // from the box's start, before the swizzle
  };

  std::vector<Row> rows;  // only the parts that lie within the array
  Word count = 1, row_bytes = 0, pitch = 0, swizzle = 0;

  // What an mbarrier is told of, and what it takes of shared memory.
  [[nodiscard]] Word bytes() const { return count * row_bytes; }
  [[nodiscard]] Word extent() const { return count * pitch; }
};

// The bytes of shared memory that any box of the map takes. The map must have no flaw.
[[nodiscard]] Wide extent_of_boxes(const TensorMap& map);
// The box whose first element has these coordinates.
void cut_box(const TensorMap& map, std::span<const std::int64_t> corner, Box& box);

// A swizzle moves 16-byte pieces within a span, by the number of their 128-byte line.
[[nodiscard]] constexpr Word swizzled(Word address, Word span, Word first_line = 0) {
  return span == 0 ? address : address ^ (((address >> 7) - first_line) << 4 & (span - 16));
}

}  // namespace warpcast::exec
