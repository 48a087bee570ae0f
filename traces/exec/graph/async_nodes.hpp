// The nodes of a bulk copy and of a warpgroup's product, whatever language they were written in. The translator gives
// each of them its statement and its guard.
#pragma once

#include <array>
#include <vector>

#include "traces/exec/graph/graph.hpp"
#include "traces/exec/ops/bulk_copies.hpp"
#include "traces/exec/ops/warpgroup_products.hpp"

namespace warpcast::exec {

// `inputs` go as bulk_input lists them, with any register for those that the form does not use. `links` are new 32-bit
// temporaries, which tie the nodes together. The statement's Tracing needs a global and a shared site.
[[nodiscard]] std::vector<Node> bulk_copy_nodes(BulkForm form, std::vector<Reg> inputs, std::array<Reg, 3> links,
                                                bool traced);

// `inputs` go as product_input lists them. It has no Access in the trace.
[[nodiscard]] Node product_node(ProductForm form, const Mode& mode, std::vector<Reg> sums, std::vector<Reg> inputs);

}  // namespace warpcast::exec
