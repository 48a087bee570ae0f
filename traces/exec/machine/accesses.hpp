// What all instructions that reach memory share.
#pragma once

#include "traces/exec/machine/lifter.hpp"

namespace warpcast::exec::machine {

struct Location {
  Area area = Area::generic;
  Id base = none;
  Wide offset = 0;
};

// So many numbers of this type.
struct Shape {
  Type type = Type::u32;
  unsigned count = 1;

  [[nodiscard]] unsigned bytes() const { return bits_of(type) / 8 * count; }
};

Shape take_shape(Lifter& in);
// Of the cache policy in this uniform register and the next.
void describe_policy(Lifter& in, std::uint32_t descriptor);
// As the executor has it, whose shared window starts at the kernel's own first byte.
Id generic_address(Lifter& in, Id address);
// An atomic that returns nothing, by the instruction's modifiers and its next operand.
void add_reduction(Lifter& in, const Location& at);
Location location_of(Lifter& in, const Operand& address, Area area);
// Traced, under the instruction's guard and `also`.
Node& add_access(Lifter& in, Handler move, Role role, const Location& at, unsigned bytes, std::vector<Id> outputs,
                 std::vector<Id> inputs, Id also = none);

}  // namespace warpcast::exec::machine
