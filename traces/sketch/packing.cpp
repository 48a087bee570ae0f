// Between numbers and the words that memory instructions move.
#include "traces/sketch/numbers.hpp"

namespace warpcast::sketch {
namespace {

using NumberKind = Number::Kind;

Operand bits_literal(unsigned count) { return Operand::literal(count); }

}  // namespace

Operand Arithmetic::in_register(const Operand& operand, Width width) {
  if (operand.id != no_register) return operand;
  const bool real = operand.text.starts_with("0f") || operand.text.starts_with("0d");
  return code_.compute(std::string(real ? "mov.f" : "mov.b") + (width == Width::wide ? "64" : "32"), width, {operand});
}

std::vector<Operand> Arithmetic::halves(const Operand& wide) {
  const Operand whole = in_register(wide, Width::wide);
  return {
      code_.compute("cvt.u32.u64", Width::word, {whole}),
      code_.compute("cvt.u32.u64", Width::word, {code_.compute("shr.u64", Width::wide, {whole, bits_literal(32)})})};
}

// `alone`: the load has already extended it to a whole word.
Number Arithmetic::unpack_small(const Operand& word, ScalarType type, unsigned shift, bool alone) {
  if (type == ScalarType::f32) return real_number(word, NumberKind::single);
  if (!launch::is_floating(type) && alone) {
    code_.facts(word.id).range = range_of(type);
    return Number::of(Sum::of(word));
  }
  const Operand field =
      alone ? word
            : code_.compute(launch::is_signed(type) ? "bfe.s32" : "bfe.u32", Width::word,
                            {word, bits_literal(shift), bits_literal(8 * size_of(type))}, range_of(type));
  if (type == ScalarType::bf16)
    return real_number(code_.compute("shl.b32", Width::word, {field, bits_literal(16)}), NumberKind::single);
  if (type != ScalarType::f16) return Number::of(Sum::of(field));
  return real_number(code_.compute("cvt.f32.f16", Width::word, {code_.compute("cvt.u16.u32", Width::half, {field})}),
                     NumberKind::single);
}

Numbers Arithmetic::unpack(const std::vector<Operand>& words, launch::Element element, unsigned word_bytes) {
  const unsigned size = size_of(element.type);
  Numbers value;
  for (unsigned offset = 0; offset < element.bytes(); offset += size) {
    const std::size_t word = offset / word_bytes;
    if (size < 8) {
      value.lanes.push_back(unpack_small(words[word], element.type, 8 * (offset % word_bytes), size == word_bytes));
      continue;
    }
    const Operand whole = code_.compute("mov.b64", Width::wide, {words[word], words[word + 1]});
    value.lanes.push_back(element.type == ScalarType::f64 ? real_number(whole, NumberKind::twofold)
                                                          : Number::of(Sum::of(whole)));
  }
  return value;
}

Operand Arithmetic::bits_of(const Number& number, ScalarType type) {
  if (type == ScalarType::f64) return real(number, NumberKind::twofold);
  if (size_of(type) == 8) return integers_.wide(integer(number));
  if (!launch::is_floating(type)) return integers_.word(number.is_real() ? cast(number, type).sum : integer(number));
  const Operand single = in_register(real(number, NumberKind::single));
  if (type == ScalarType::f32) return single;
  // The conversion that rounds to bf16 is missing from older GPUs.
  if (type == ScalarType::bf16) return code_.compute("shr.u32", Width::word, {single, bits_literal(16)});
  return code_.compute("cvt.u32.u16", Width::word, {code_.compute("cvt.rn.f16.f32", Width::half, {single})});
}

std::vector<Operand> Arithmetic::pack(const Numbers& value, launch::Element element, unsigned word_bytes) {
  if (!value.words.empty() && value.element == element) return value.words;
  const unsigned size = size_of(element.type);
  std::vector<Operand> words;
  for (unsigned lane = 0; lane < element.lanes; ++lane) {
    const Operand bits = bits_of(value.lanes[lane % value.lanes.size()], element.type);
    const unsigned shift = 8 * (lane * size % word_bytes);
    if (size == 8) {
      for (const Operand& half : halves(bits)) words.push_back(half);
    } else if (shift == 0) {
      words.push_back(in_register(bits));
    } else {
      words.back() =
          code_.compute("bfi.b32", Width::word, {bits, words.back(), bits_literal(shift), bits_literal(8 * size)});
    }
  }
  return words;
}

}  // namespace warpcast::sketch
