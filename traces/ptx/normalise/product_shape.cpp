#include "traces/ptx/normalise/product_shape.hpp"

#include <algorithm>

#include "traces/ptx/normalise/passes.hpp"
#include "traces/support/format.hpp"

namespace warpcast::ptx {

const std::vector<ProductShape>& product_shapes() {
  static const std::vector<ProductShape> all = [] {
    std::vector<ProductShape> shapes;
    for (unsigned n = 8; n <= 256; n += 8)
      for (const unsigned k : {8, 16, 32, 64, 256}) shapes.push_back({text_of("m64n{}k{}", n, k), n, k});
    return shapes;
  }();
  return all;
}

std::optional<ProductShape> product_shape_of(const Statement& statement) {
  const auto found =
      std::ranges::find_if(product_shapes(), [&](const ProductShape& shape) { return statement.has(shape.name); });
  return found == product_shapes().end() ? std::nullopt : std::optional(*found);
}

void name_old_sums(Code& code) {
  for (Block& block : code.blocks)
    for (Node& node : block.nodes)
      if (node.is(Opcode::wgmma) && node.has_result) node.statement.operands.push_back(node.operand(0));
}

}  // namespace warpcast::ptx
