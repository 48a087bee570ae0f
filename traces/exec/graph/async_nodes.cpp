#include "traces/exec/graph/async_nodes.hpp"

#include "traces/exec/ops/context.hpp"

namespace warpcast::exec {
namespace {

void locate_no_lane(const MicroOp&, Context& context) { context.located.active = 0; }

// It tells the analysis of liveness which memory a copy touches. A reader does nothing else.
Node memory_use(Role role, Area area, Reg pointer, std::vector<Reg> outputs) {
  return {.op = {.run = locate_no_lane, .area = area},
          .role = role,
          .outputs = std::move(outputs),
          .locate = {locate_no_lane},
          .address = {pointer}};
}

}  // namespace

std::vector<Node> bulk_copy_nodes(BulkForm form, std::vector<Reg> inputs, std::array<Reg, 3> links, bool traced) {
  const auto [map, mbarrier, data] = links;
  const Reg shared = inputs[bulk_input::shared], global = form.rank != 0 ? map : inputs[bulk_input::far];
  const bool loads = form.kind == BulkKind::load, stores = form.kind == BulkKind::store;
  std::vector<Node> nodes;
  if (form.rank != 0) {
    nodes.push_back(memory_use(Role::load, Area::generic, inputs[bulk_input::far], {map}));
    nodes.back().reads_tensor_map = true;
    inputs.push_back(map);
  }
  if (loads || form.kind == BulkKind::between_blocks) {
    nodes.push_back(memory_use(Role::load, Area::shared, inputs[bulk_input::mbarrier], {mbarrier}));
    nodes.back().confined = origin::of(origin::mbarrier);
    inputs.push_back(mbarrier);
  }
  const auto immediate = std::bit_cast<Wide>(form);
  nodes.push_back({.op = {.run = start_bulk_copy, .immediate = immediate, .traced = traced},
                   .role = Role::required,
                   .inputs = inputs});
  if (form.kind == BulkKind::prefetch) return nodes;

  nodes.push_back(memory_use(Role::load, loads ? Area::global : Area::shared, loads ? global : shared, {data}));
  Node& writer = nodes.emplace_back(memory_use(form.reduction == Reduction::none ? Role::store : Role::atomic,
                                               stores ? Area::global : Area::shared, stores ? global : shared, {}));
  writer.op.run = move_bulk_data;
  writer.op.immediate = immediate;
  // A tensor map's type is only known at run time.
  writer.op.mode.type = form.rank != 0 ? Type::f32 : form.type;
  writer.inputs = std::move(inputs);
  writer.inputs.push_back(data);
  writer.stores_inputs = false;
  return nodes;
}

Node product_node(ProductForm form, const Mode& mode, std::vector<Reg> sums, std::vector<Reg> inputs) {
  Node node = memory_use(Role::load, Area::shared, inputs[product_input::b], std::move(sums));
  node.address.push_back(inputs[product_input::a]);
  node.locate.run = locate_product;
  node.op.run = multiply_in_warpgroup;
  node.op.immediate = node.offset = std::bit_cast<Wide>(form);
  node.op.mode = mode;
  node.inputs = std::move(inputs);
  return node;
}

}  // namespace warpcast::exec
