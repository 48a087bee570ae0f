#include "traces/exec/decode/builder.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

Reg shifted(Builder& b, VectorOp direction, Reg value, unsigned bits) {
  return bits == 0 ? value : b.vector(direction, Type::u32, {value, b.constant(bits)});
}

// The first part goes lowest.
Reg pack_word(Builder& b, const std::vector<Reg>& parts, unsigned bits) {
  Reg word = none;
  for (unsigned n = 0; n < parts.size(); ++n) {
    const Reg clean =
        bits == 32 ? parts[n] : b.vector(VectorOp::bit_and, Type::u32, {parts[n], b.constant(low_bits(bits))});
    word = n == 0 ? clean
                  : b.vector(VectorOp::bit_or, Type::u32, {word, shifted(b, VectorOp::shift_left, clean, n * bits)});
  }
  return word;
}

unsigned part_bits(Builder& b, const ptx::Operand& list, Type type) {
  const std::size_t count = list.parts.size();
  if ((count != 2 && count != 4) || bits_of(type) / count < 8) b.refuse("cannot be split into that many parts");
  return static_cast<unsigned>(bits_of(type) / count);
}

void pack(Builder& b, Type type) {
  const unsigned bits = part_bits(b, b.operand(1), type);
  std::array<std::vector<Reg>, 2> words;
  unsigned at = 0;
  for (const ptx::Operand& part : b.operand(1).parts)
    words[std::exchange(at, at + bits) / 32].push_back(b.source(part, Type::u32));
  const Reg low = pack_word(b, words[0], bits);
  b.assign(words[1].empty() ? low : b.vector(VectorOp::join_halves, Type::u64, {low, pack_word(b, words[1], bits)}),
           type);
}

// Every part is read before any is written, as a destination may be a source.
void assign_all(Builder& b, const std::vector<ptx::Operand>& destinations, const std::vector<Reg>& values, Type type) {
  std::vector<Reg> copies;
  const Type bits = bits_of(type) == 64 ? Type::u64 : Type::u32;
  for (const Reg value : values)
    copies.push_back(value < b.graph.first_temporary ? b.vector(VectorOp::move, bits, {value}) : value);
  for (std::size_t n = copies.size(); n-- > 0;) b.assign(destinations[n], copies[n], type);
}

void unpack(Builder& b, Type type) {
  const unsigned bits = part_bits(b, b.operand(0), type);
  const Reg whole = b.source(1, type);
  std::vector<Reg> parts;
  for (unsigned at = 0; at < bits_of(type); at += bits) {
    const Reg word =
        bits_of(type) < 64 ? whole : b.vector(at < 32 ? VectorOp::low_half : VectorOp::high_half, Type::u64, {whole});
    parts.push_back(shifted(b, VectorOp::shift_right, word, at % 32));
  }
  assign_all(b, b.operand(0).parts, parts, Type::u32);
}

void move(Builder& b) {
  const TypeName type = b.need_type();
  const unsigned count = b.take_vector();
  b.expect_operands(2, 2);
  if (type.doubled || count > 1) {
    const auto parts = [&](std::size_t n) {
      return type.doubled ? b.halves(b.operand(n)) : b.elements(b.operand(n), count);
    };
    if (type.type == Type::pred) b.refuse("does not exist for this type");
    std::vector<Reg> values;
    for (const ptx::Operand& part : parts(1)) values.push_back(b.source(part, type.whole()));
    return assign_all(b, parts(0), values, type.whole());
  }
  const auto only = [](const ptx::Operand& given) {
    return given.form == Form::list && given.parts.size() == 1 ? given.parts[0] : given;
  };
  const ptx::Operand to = only(b.operand(0)), from = only(b.operand(1));
  if (from.form == Form::list) return pack(b, type.whole());
  if (to.form == Form::list) return unpack(b, type.whole());
  b.assign(to, b.source(from, type.whole()), type.whole());
}

Reg convert_one(Builder& b, Reg value, const Mode& mode) {
  const bool exact = !mode.saturate && !mode.relu;
  if (exact && !is_float(mode.type) && !is_float(mode.from)) {
    if (bits_of(mode.type) > bits_of(mode.from))
      value = b.extended_to(value, mode.from, width_of(mode.type));
    else if (b.width(value) != width_of(mode.type))
      value = b.vector(VectorOp::low_half, Type::u64, {value});
    // A destination wider than the type is filled with the type's sign.
    const ptx::Operand& to = b.operand(0);
    const bool roomy = to.form == Form::reg && b.lowered.function.registers[to.index].bytes * 8U > bits_of(mode.type);
    return roomy ? b.extended_to(value, mode.type, width_of(mode.type)) : value;
  }
  if (exact && mode.type == Type::f32 && !is_float(mode.from) && bits_of(mode.from) <= 32 &&
      mode.rounding == Rounding::nearest)
    return b.vector(VectorOp::to_float, is_signed(mode.from) ? Type::s32 : Type::u32,
                    {b.extended_to(value, mode.from, Width::word)});
  if (mode.type == Type::s32 && mode.from == Type::f32 && mode.rounding == Rounding::zero)
    return b.vector(VectorOp::truncate, Type::f32, {value});
  return b.function(convert_number, mode, mode.type, {value});
}

void convert(Builder& b) {
  const bool packs_integers = b.take("pack");
  const TypeName to = b.need_type(), from = b.need_type();
  Mode mode = b.take_mode({to.type});
  mode.from = from.type;
  if (to.type == Type::pred || from.type == Type::pred || ((to.pairs || packs_integers) && bits_of(to.type) > 16) ||
      (from.pairs && !to.pairs))
    b.refuse("does not exist for these types");
  if (!to.pairs && !packs_integers) {
    b.expect_operands(2, 2);
    return b.assign(convert_one(b, b.source(1, from.type), mode), to.type);
  }
  const Reg first = b.source(1, from.whole());
  const Reg low = from.pairs ? first : b.source(2, from.type);
  const Reg high = from.pairs ? shifted(b, VectorOp::shift_right, first, bits_of(from.type)) : first;
  Reg result = pack_word(b, {convert_one(b, low, mode), convert_one(b, high, mode)}, bits_of(to.type));
  if (packs_integers && b.take_type())
    result = b.vector(VectorOp::bit_or, Type::u32,
                      {result, shifted(b, VectorOp::shift_left, b.source(3, Type::u32), 2 * bits_of(to.type))});
  b.assign(result, Type::u32);
}

Area need_area(Builder& b) {
  if (const std::optional<Area> area = b.take_area()) return *area;
  b.refuse("lacks a state space");
}

void convert_address(Builder& b) {
  const bool from_generic = b.take("to");
  const Area area = need_area(b);
  const Type type = b.need_type().type;
  if (type != Type::u64)
    b.refuse("uses 32-bit generic addresses, which are not supported", "compile for a 64-bit host");
  if (area == Area::global) return b.assign(b.source(1, type), type);
  const Reg result = b.vector(from_generic ? VectorOp::subtract : VectorOp::add, type,
                              {b.source(1, type), b.constant(window_of(area), type)});
  if (!from_generic)
    b.last().origins = origin::of(area == Area::shared  ? origin::shared
                                  : area == Area::local ? origin::local
                                                        : origin::constant);
  if (area == Area::parameter) b.expose_parameter(b.operand(1));
  b.assign(result, type);
}

void test_space(Builder& b) {
  const Area area = need_area(b);
  const Mode mode{.type = Type::u64, .variant = static_cast<std::uint8_t>(area)};
  Reg within = b.function(integer_op(":in_area")->function, mode, Type::pred, {b.source(1, Type::u64)});
  if (area == Area::shared && b.lowered.function.cluster && !b.statement().has("shared::cluster")) {
    const Reg rank = shifted(b, VectorOp::shift_right, b.source(1, Type::u32), rank_shift);
    const Reg own = b.vector(VectorOp::equal, Type::u32, {rank, b.special(Special::rank, Type::u32, block_bank)});
    within = b.vector(VectorOp::bit_and, Type::pred, {within, own});
  }
  b.assign(within, Type::pred);
}

}  // namespace

bool translate_move(Builder& b) {
  if (b.is(Opcode::mov))
    move(b);
  else if (b.is(Opcode::cvt))
    convert(b);
  else if (b.is(Opcode::cvta))
    convert_address(b);
  else if (b.is(Opcode::isspacep))
    test_space(b);
  else
    return false;
  return true;
}

}  // namespace warpcast::exec
