// Structs, laid out as a C++ compiler would, alone and in arrays.
#pragma once

#include "traces/launch/argument.hpp"

namespace warpcast::launch {

// Returns the field's offset.
std::uint64_t append_field(Given& structure, const Argument& field, unsigned alignment);
// Pads it to a multiple of its alignment.
void close_structure(Given& structure);

// Its items are `count` copies of the struct, with each column filled along them.
[[nodiscard]] Generator structure_generator(const Given& structure, std::uint64_t count, const FillTarget& target,
                                            const Scope& scope, Memory& memory);

// Numba's record of an array, eight bytes a field: two unused pointers, the item count and size, the data, then each
// dimension's size and each dimension's stride.
[[nodiscard]] Argument numba_fields(std::uint32_t buffer, Memory& memory);

}  // namespace warpcast::launch
