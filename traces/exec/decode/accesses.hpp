// What the translations of PTX's memory instructions share.
#pragma once

#include "traces/exec/decode/builder.hpp"

namespace warpcast::exec {

struct Location {
  Area area = Area::generic;
  Reg base = none;
  Wide offset = 0;
};

[[nodiscard]] Location location_of(Builder& b, const ptx::Operand& address, Area area);
Node& add_access(Builder& b, Handler move, Role role, const Location& at, unsigned bytes, std::vector<Reg> outputs,
                 std::vector<Reg> inputs);
// Returns its old state.
Reg update_mbarrier(Builder& b, const Location& at, Reg arrivals, Reg bytes, Reg dropped);

void translate_bulk_copy(Builder& b);
void translate_tensor_map(Builder& b);

}  // namespace warpcast::exec
