// The argument tensormap(BUFFER, box=[...], ...).
#pragma once

#include <vector>

#include "traces/case/tensor_map.hpp"
#include "traces/launch/memory.hpp"

namespace warpcast::launch {

// Its lists go outermost first, as a buffer's sizes do. An empty one follows from the buffer.
struct MapRequest {
  std::vector<std::uint64_t> box, sizes, strides, steps;
  std::optional<MapElement> element;
  unsigned swizzle = 0, interleave = 0, l2_fetch = 0;
  bool fills_nan = false;
};

// Takes one option, such as `swizzle=128`, from the cursor.
void parse_map_option(Cursor& cursor, const Scope& scope, MapRequest& request);

// The map's address is `offset`, its start within the buffer. Throws InputError for what CUDA would refuse.
[[nodiscard]] TensorMap describe_map(const Shape& buffer, std::uint64_t offset, const MapRequest& request,
                                     const Place& place);

}  // namespace warpcast::launch
