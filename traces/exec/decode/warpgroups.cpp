// wgmma, and the instructions that find another block's shared memory.
#include "traces/exec/decode/builder.hpp"
#include "traces/exec/graph/async_nodes.hpp"
#include "traces/ptx/normalise/product_shape.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

bool take_switch(Builder& b, std::size_t n, std::int64_t off, std::int64_t on) {
  const ptx::Operand& given = b.operand(n);
  if (given.form != Form::integer || (given.value != off && given.value != on))
    b.refuse("has a scale, transposition or selector that is not one of its two constants");
  return given.value == on;
}

ProductForm take_product_form(Builder& b, Type sum) {
  const std::optional<ptx::ProductShape> shape = ptx::product_shape_of(b.statement());
  if (!shape || !b.take(shape->name)) b.refuse("lacks a shape such as m64n128k16");
  ProductForm form{.n = static_cast<std::uint16_t>(shape->n), .a = Type::u8, .b = Type::u8};
  const bool single_bits = b.take("b1") && b.take("b1") && b.take("and") && b.take("popc"), sparse = b.take("sp");
  if (!single_bits) {
    form.a = b.need_type().type;
    form.b = b.need_type().type;
  }
  const bool sums_fit = is_float(form.a) ? sum == Type::f32 || sum == Type::f16 : sum == Type::s32;
  if (!sums_fit || bits_of(form.a) != bits_of(form.b) || is_float(form.a) != is_float(form.b) || bits_of(form.a) < 8 ||
      shape->k * (single_bits ? 1 : bits_of(form.a)) != (sparse ? 512U : 256U) || bits_of(form.a) > 32)
    b.refuse("does not exist for this shape and these types");
  form.flags = (single_bits ? ProductForm::single_bits : 0) | (sparse ? ProductForm::sparse : 0) |
               (b.operand(1).form == Form::list ? ProductForm::a_in_registers : 0);
  return form;
}

// The old sums are the last operand; see name_old_sums().
void translate_product(Builder& b) {
  const Mode mode = b.take_mode(b.need_type());
  ProductForm form = take_product_form(b, mode.type);
  const bool in_registers = form.has(ProductForm::a_in_registers);
  std::vector<Reg> inputs(product_input::registers, b.source(2, Type::u64));
  if (!in_registers) inputs[product_input::a] = b.source(1, Type::u64);
  std::size_t next = 3;
  const auto flag_if = [&](bool set, ProductForm::Flag flag) { form.flags |= set ? flag : 0; };
  if (form.has(ProductForm::sparse)) {
    inputs[product_input::positions] = b.source(next++, Type::u32);
    flag_if(take_switch(b, next++, 0, 1), ProductForm::second_pair);
  }
  inputs[product_input::accumulates] = b.source(next++, Type::pred);
  if (is_float(form.a)) {
    flag_if(take_switch(b, next, 1, -1) != take_switch(b, next + 1, 1, -1), ProductForm::negates);
    next += 2;
  }
  if (bits_of(form.a) == 16) {
    if (!in_registers) flag_if(take_switch(b, next++, 0, 1), ProductForm::transposes_a);
    flag_if(take_switch(b, next++, 0, 1), ProductForm::transposes_b);
  }
  b.expect_operands(next + 1, next + 1);
  const unsigned count = form.n / 2 / elements_per_register(mode.type);
  const auto gather = [&](std::size_t n, unsigned registers) {
    for (const ptx::Operand& part : b.elements(b.operand(n), registers)) inputs.push_back(b.source(part, Type::u32));
  };
  if (in_registers) gather(1, 4);
  gather(next, count);
  std::vector<Reg> sums;
  for (const ptx::Operand& part : b.elements(b.operand(0), count)) {
    if (part.form != Form::reg || b.width(part.index) != Width::word) b.refuse("needs 32-bit registers to write to");
    sums.push_back(part.index);
  }
  b.add_guarded(product_node(form, mode, std::move(sums), std::move(inputs)));
}

// mapa and getctarank. A generic address keeps its window.
void translate_rank(Builder& b) {
  b.take_area();
  const Type type = b.need_type().type == Type::u64 ? Type::u64 : Type::u32;
  const Reg shift = b.constant(rank_shift);
  if (b.operand_count() == 2)
    return b.assign(b.vector(VectorOp::shift_right, Type::u32, {b.source(1, Type::u32), shift}), Type::u32);
  const Reg rank = b.vector(VectorOp::shift_left, Type::u32, {b.source(2, Type::u32), shift});
  const Reg rest = b.vector(VectorOp::bit_and, type, {b.source(1, type), b.constant(~Wide{~rank_offset_mask}, type)});
  b.assign(b.vector(VectorOp::bit_or, type, {rest, b.extended_to(rank, Type::u32, width_of(type))}), type);
}

}  // namespace

bool translate_warpgroup(Builder& b) {
  if (b.is(Opcode::rank))
    translate_rank(b);
  else if (!b.is(Opcode::wgmma))
    return false;
  else if (b.need_one({"mma_async", "fence", "commit_group", "wait_group"}) == 0)
    translate_product(b);
  return true;
}

}  // namespace warpcast::exec
