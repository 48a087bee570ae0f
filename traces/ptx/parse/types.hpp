// The names of PTX's types and state spaces.
#pragma once

#include <optional>
#include <string_view>

#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

// "u32", "f16x2" (4 bytes, floating), "pred": a modifier without its dot.
[[nodiscard]] std::optional<Type> type_named(std::string_view name);

// "global", "shared::cta", "const": a modifier without its dot.
[[nodiscard]] std::optional<StateSpace> space_named(std::string_view name);

// The modifier for any space but the generic one.
[[nodiscard]] std::string_view name_of(StateSpace space);

}  // namespace warpcast::ptx
