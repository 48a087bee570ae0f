// The shape of a wgmma.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

struct ProductShape {
  std::string name;  // "m64n128k16"
  unsigned n = 0, k = 0;
};

[[nodiscard]] const std::vector<ProductShape>& product_shapes();
[[nodiscard]] std::optional<ProductShape> product_shape_of(const Statement& statement);

}  // namespace warpcast::ptx
