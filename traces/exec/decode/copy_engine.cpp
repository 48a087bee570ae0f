// cp.async.bulk and its kin, and the instructions that build a tensor map.
#include "traces/case/tensor_map.hpp"
#include "traces/exec/decode/accesses.hpp"
#include "traces/exec/graph/async_nodes.hpp"
#include "traces/exec/ops/memory_ops.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

Reg whole_address(Builder& b, ptx::Operand address, Area area) {
  if (address.form == Form::address) address.parts.resize(1);
  const Location at = location_of(b, address, area);
  const Type type = b.width(at.base) == Width::wide ? Type::u64 : Type::u32;
  const Wide offset = at.offset + (at.area == area ? 0 : window_of(at.area));
  if (at.area == Area::parameter) b.expose_parameter(address.parts[0]);
  if (offset == 0) return at.base;
  if (at.area == area) return b.vector(VectorOp::add, type, {at.base, b.constant(offset, type)});
  const Reg generic =
      b.vector(VectorOp::add, Type::u64, {b.extended_to(at.base, type, Width::wide), b.constant(offset, Type::u64)});
  b.last().origins = origin::of(origin::constant);
  return generic;
}

BulkForm take_bulk_form(Builder& b) {
  BulkForm form;
  if (b.take("tensor")) {
    form.rank = static_cast<std::uint8_t>(1 + b.need_one({"1d", "2d", "3d", "4d", "5d"}));
    if (b.take_one({"im2col", "im2col_no_offs"}))
      b.refuse("is not supported: the im2col mode of tensor copies is not modelled", "copy in the tile mode");
    b.take("tile");
  }
  const bool prefetches = b.take("prefetch") && b.take("L2");
  // The destination is named first.
  const auto& words = b.statement().modifiers;
  const auto names_space = [](const std::string& word) { return word == "global" || word.starts_with("shared"); };
  const auto first = std::ranges::find_if(words, names_space);
  if (first == words.end() || (!prefetches && std::ranges::count_if(words, names_space) != 2))
    b.refuse("lacks a state space");
  form.kind = prefetches                    ? BulkKind::prefetch
              : *first == "global"          ? BulkKind::store
              : b.statement().has("global") ? BulkKind::load
                                            : BulkKind::between_blocks;
  while (b.take_area()) {
  }
  if (!prefetches) b.need_one({form.kind == BulkKind::store ? "bulk_group" : "mbarrier::complete_tx::bytes"});
  form.multicast = form.kind == BulkKind::load && b.take("multicast::cluster");
  if (form.kind == BulkKind::between_blocks && form.rank != 0) b.refuse("does not exist for these state spaces");
  if (!b.take("reduce")) return form;
  form.reduction = static_cast<Reduction>(1 + b.need_one({"add", "min", "max", "inc", "dec", "and", "or", "xor"}));
  if (form.rank == 0) form.type = b.need_type().type;
  if (bits_of(form.type) < 16) b.refuse("does not exist for this type");
  return form;
}

// The bits of `value` go to a field of the map, which is read, changed and written a word at a time.
void replace_field(Builder& b, Location map, MapField field, Reg value, bool traced) {
  map.offset += field.bit / 32 * 4;
  const Reg old = b.temporary(Width::word);
  add_access(b, load_handler(Type::u32), Role::load, map, 4, {old}, {}).op.traced = false;
  const Wide mask = low_bits(field.width) << field.bit % 32;
  const Reg moved = b.vector(VectorOp::shift_left, Type::u32, {value, b.constant(field.bit % 32)});
  const Reg word = b.vector(VectorOp::bit_or, Type::u32,
                            {b.vector(VectorOp::bit_and, Type::u32, {old, b.constant(~mask)}),
                             b.vector(VectorOp::bit_and, Type::u32, {moved, b.constant(mask)})});
  add_access(b, store_handler(Type::u32), Role::store, map, 4, {}, {word}).op.traced &= traced;
}

unsigned dimension_of(Builder& b, unsigned count) {
  const ptx::Operand& given = b.operand(1);
  if (given.form != Form::integer || static_cast<Wide>(given.value) >= count)
    b.refuse("names a dimension that no map has");
  return static_cast<unsigned>(given.value);
}

void replace_in_map(Builder& b) {
  enum { address, stride, size, box, step };
  const unsigned which = b.need_one({"global_address", "global_stride", "global_dim", "box_dim", "element_stride",
                                     "rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"});
  b.need_one({"tile"});
  b.need_one({"b1024"});
  b.need_type();
  const Location map = location_of(b, b.operand(0), b.take_area().value_or(Area::generic));
  if (which == address) {
    add_access(b, store_handler(Type::u64), Role::store, map, 8, {}, {b.source(1, Type::u64)});
  } else if (which == stride) {
    const unsigned n = dimension_of(b, TensorMap::most_rank - 1);
    const Reg units = b.vector(VectorOp::shift_right, Type::u64, {b.source(2, Type::u64), b.constant(4)});
    replace_field(b, map, map_field::stride(n), b.vector(VectorOp::low_half, Type::u64, {units}), /*traced=*/false);
    replace_field(b, map, map_field::stride_top(n), b.vector(VectorOp::high_half, Type::u64, {units}), /*traced=*/true);
  } else if (which <= step) {
    const unsigned n = dimension_of(b, TensorMap::most_rank);
    replace_field(b, map,
                  (which == size  ? map_field::size
                   : which == box ? map_field::box
                                  : map_field::step)(n),
                  b.vector(VectorOp::subtract, Type::u32, {b.source(2, Type::u32), b.constant(1)}), /*traced=*/true);
  } else {
    using namespace map_field;
    const MapField field = std::array{rank, element, interleave, swizzle, fill}[which - 5];
    replace_field(b, map, field, b.source(1, Type::u32), /*traced=*/true);
  }
}

// Each lane copies a word of it.
void publish_map(Builder& b) {
  for (const char* word : {"global", "shared::cta"}) b.need_one({word});
  const Reg along =
      b.vector(VectorOp::shift_left, Type::u32, {b.special(Special::lane, Type::u32, thread_bank), b.constant(2)});
  const auto lane_of = [&](Location at) {
    const Type type = b.width(at.base) == Width::wide ? Type::u64 : Type::u32;
    at.base = b.vector(VectorOp::add, type, {at.base, b.extended_to(along, Type::u32, width_of(type))});
    return at;
  };
  const Location to = lane_of(location_of(b, b.operand(0), Area::global)),
                 from = lane_of(location_of(b, b.operand(1), Area::shared));
  const Reg word = b.temporary(Width::word);
  add_access(b, load_handler(Type::u32), Role::load, from, 4, {word}, {}).op.flags = Access::continued;
  add_access(b, store_handler(Type::u32), Role::store, to, 4, {}, {word});
}

}  // namespace

void translate_bulk_copy(Builder& b) {
  if (b.take("commit_group")) return;
  if (b.take("wait_group")) return static_cast<void>(b.take("read"));
  const BulkForm form = take_bulk_form(b);
  const bool lands = form.kind == BulkKind::load || form.kind == BulkKind::between_blocks;
  std::size_t next = form.kind == BulkKind::prefetch ? 1 : 2;
  const ptx::Operand& far = b.operand(lands ? 1 : 0);
  std::vector<Reg> inputs(bulk_input::extent, b.constant(0));
  inputs[bulk_input::far] = whole_address(b, far,
                                          form.rank != 0                          ? Area::generic
                                          : form.kind == BulkKind::between_blocks ? Area::shared
                                                                                  : Area::global);
  if (next == 2) inputs[bulk_input::shared] = whole_address(b, b.operand(lands ? 0 : 1), Area::shared);
  if (form.rank == 0) {
    inputs.push_back(b.source(next++, Type::u32));
  } else {
    if (far.parts.size() != 2) b.refuse("needs a tensor map and its coordinates in brackets");
    for (const ptx::Operand& part : b.elements(far.parts[1], form.rank)) inputs.push_back(b.source(part, Type::u32));
  }
  if (lands) inputs[bulk_input::mbarrier] = whole_address(b, b.operand(next++), Area::shared);
  if (form.multicast) inputs[bulk_input::ranks] = b.source(next, Type::u32);
  const std::array links{b.temporary(Width::word), b.temporary(Width::word), b.temporary(Width::word)};
  for (Node& node : bulk_copy_nodes(form, inputs, links, b.tracing().traced)) b.add_guarded(std::move(node));
}

void translate_tensor_map(Builder& b) {
  if (b.need_one({"replace", "cp_fenceproxy"}) == 0)
    replace_in_map(b);
  else
    publish_map(b);
}

}  // namespace warpcast::exec
