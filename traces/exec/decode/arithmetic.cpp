#include <algorithm>
#include <bit>

#include "traces/exec/decode/builder.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

// Sixteen-bit integers are computed in 32 bits.
Type promoted(Type type) {
  return is_float(type) || type == Type::pred || bits_of(type) >= 32 ? type : is_signed(type) ? Type::s32 : Type::u32;
}

Reg clean_source(Builder& b, std::size_t n, Type type) {
  return type == promoted(type) ? b.source(n, type) : b.extended_to(b.source(n, type), type, Width::word);
}

bool plain(const Mode& mode) {
  return mode.rounding == Rounding::nearest && !mode.pairs && !mode.flush && !mode.saturate && !mode.relu &&
         !mode.keep_nan && !mode.xor_sign;
}

struct Common {
  std::string_view name;
  VectorOp op;
  unsigned sources = 2;
  bool reads_high_bits = false;
};

constexpr Common common_ops[] = {
    {"add", VectorOp::add},
    {"sub", VectorOp::subtract},
    {"mul.lo", VectorOp::multiply},
    {"mul", VectorOp::multiply},
    {"mad.lo", VectorOp::multiply_add, 3},
    {"mad", VectorOp::multiply_add, 3},
    {"fma", VectorOp::multiply_add, 3},
    {"and", VectorOp::bit_and},
    {"or", VectorOp::bit_or},
    {"xor", VectorOp::bit_xor},
    {"shl", VectorOp::shift_left},
    {"shr", VectorOp::shift_right, 2, true},
    {"min", VectorOp::minimum, 2, true},
    {"max", VectorOp::maximum, 2, true},
    {"div", VectorOp::divide, 2, true},
    {"rem", VectorOp::remainder, 2, true},
    {"mul.hi", VectorOp::multiply_high},
};

std::optional<Reg> as_vector(Builder& b, std::string_view name, const Mode& mode) {
  const Type type = promoted(mode.type);
  if (!plain(mode) || (name == "mul.hi" && type != mode.type)) return std::nullopt;
  for (const Common& common : common_ops) {
    if (common.name != name || vector_code(common.op, type, Isa::portable).run == nullptr) continue;
    b.expect_operands(1 + common.sources, 1 + common.sources);
    std::vector<Reg> inputs;
    for (unsigned n = 1; n <= common.sources; ++n) {
      if (n == 2 && name.starts_with("sh"))
        inputs.push_back(b.source(n, Type::u32));
      else
        inputs.push_back(common.reads_high_bits ? clean_source(b, n, mode.type) : b.source(n, mode.type));
    }
    return b.vector(common.op, type, inputs);
  }
  return std::nullopt;
}

// What a few vector operations do faster than a lane at a time.
std::optional<Reg> as_vectors(Builder& b, std::string_view name, const Mode& mode) {
  const Type type = promoted(mode.type), bits = bits_of(type) == 64 ? Type::u64 : Type::u32;
  const Wide sign = Wide{1} << (bits_of(type) - 1);
  if (!plain(mode)) return std::nullopt;
  if (name == "not") return b.vector(VectorOp::bit_xor, type, {b.source(1, type), b.constant(~Wide{0}, type)});
  if (name == "neg" && !is_float(type))
    return b.vector(VectorOp::subtract, type, {b.constant(0, type), b.source(1, type)});
  if (name == "neg") return b.vector(VectorOp::bit_xor, bits, {b.source(1, type), b.constant(sign, bits)});
  if (name == "abs" && is_float(type))
    return b.vector(VectorOp::bit_and, bits, {b.source(1, type), b.constant(~sign, bits)});
  if (name == "abs" && mode.type == Type::s32) {
    const Reg value = b.source(1, type);
    return b.vector(VectorOp::maximum, type, {value, b.vector(VectorOp::subtract, type, {b.constant(0), value})});
  }
  if (name != "bfe" || is_float(type) || b.operand(2).form != Form::integer || b.operand(3).form != Form::integer)
    return std::nullopt;
  const Wide start = b.operand(2).value & 0xFF, length = b.operand(3).value & 0xFF;
  if (length == 0 || start + length > bits_of(type)) return std::nullopt;
  if (!is_signed(type))
    return b.vector(VectorOp::bit_and, type,
                    {b.vector(VectorOp::shift_right, type, {b.source(1, type), b.constant(start)}),
                     b.constant(low_bits(length), type)});
  const Reg top = b.vector(VectorOp::shift_left, type, {b.source(1, type), b.constant(bits_of(type) - start - length)});
  return b.vector(VectorOp::shift_right, type, {top, b.constant(bits_of(type) - length)});
}

Reg as_function(Builder& b, const std::string& name, Mode mode) {
  const ScalarOp* op = is_float(mode.type) ? float_op(name) : integer_op(name);
  if (op == nullptr || mode.type == Type::pred) b.refuse("does not exist in this form");
  b.expect_operands(1 + op->sources.size(), 1 + op->sources.size());
  if (name.starts_with("dp")) mode.from = b.need_type().type;
  if (name.starts_with("szext") && bits_of(mode.type) != 32) b.refuse("does not exist for this type");
  std::vector<Reg> inputs;
  for (const char kind : op->sources)
    inputs.push_back(b.source(1 + inputs.size(), kind == 't' && !mode.pairs ? mode.type : Type::u32));
  const bool counts = name == "popc" || name == "clz" || name.starts_with("bfind");
  return b.function(op->function, mode, counts ? Type::u32 : mode.type, inputs);
}

void multiply_wide(Builder& b, Type type) {
  const bool adds = b.is(Opcode::mad), from_halves = bits_of(type) == 16;
  const Type result = from_halves ? promoted(type) : Type::u64;
  b.expect_operands(3 + adds, 3 + adds);
  std::vector<Reg> inputs = {clean_source(b, 1, type), clean_source(b, 2, type)};
  if (adds) inputs.push_back(b.source(3, result));
  const VectorOp op = from_halves ? (adds ? VectorOp::multiply_add : VectorOp::multiply)
                                  : (adds ? VectorOp::multiply_add_wide : VectorOp::multiply_wide);
  b.assign(b.vector(op, promoted(type), inputs), result);
}

void carry_chain(Builder& b, bool carries_out) {
  const Type type = b.need_type().type;
  const std::string& opcode = b.statement().opcode;
  const bool carries_in = b.is(Opcode::with_carry), subtracts = opcode.starts_with("sub");
  if (is_float(type) || bits_of(type) < 32) b.refuse("does not exist for this type");
  Reg left = b.source(1, type), right = b.source(2, type);
  if (opcode.starts_with("mad")) {
    left = b.need_one({"lo", "hi"}) == 0 ? b.vector(VectorOp::multiply, type, {left, right})
                                         : b.integer("mul.hi", type, type, {left, right});
    right = b.source(3, type);
  }
  // The hardware subtracts by adding the complement, so the flag means "no borrow". nvcc's 128-bit division reads it
  // with addc.
  if (subtracts) right = b.vector(VectorOp::bit_xor, type, {right, b.constant(~Wide{0}, type)});
  const Reg incoming = carries_in ? b.extended_to(b.carry(), Type::u32, width_of(type)) : b.constant(subtracts, type);
  const Reg outgoing = b.integer(":carry", type, Type::u32, {left, right, incoming});
  b.assign(b.vector(VectorOp::add, type, {b.vector(VectorOp::add, type, {left, right}), incoming}), type);
  if (carries_out) b.assign_carry(outgoing);
}

// lop3.or d|p, a, b, c, table, q: p is whether d is not zero, combined with q.
void look_up_and_test(Builder& b, VectorOp combine) {
  b.need_one({"b32"});
  b.expect_operands(6, 6);
  const std::vector<ptx::Operand> results = b.elements(b.operand(0), 2);
  const Reg value =
      b.integer("lop3", Type::u32, Type::u32,
                {b.source(1, Type::u32), b.source(2, Type::u32), b.source(3, Type::u32), b.source(4, Type::u32)});
  const Reg nonzero = b.vector(VectorOp::equal, Type::u32, {value, b.constant(0)}, all_lanes);
  const Reg outcome = b.vector(combine, Type::pred, {nonzero, b.source(5, Type::pred)});
  b.assign(results[0], value, Type::u32);
  b.assign(results[1], outcome, Type::pred);
}

void ordinary(Builder& b) {
  if (const std::optional<unsigned> combine = b.is(Opcode::lop3) ? b.take_one({"and", "or"}) : std::nullopt)
    return look_up_and_test(b, combine == 0U ? VectorOp::bit_and : VectorOp::bit_or);
  if (const bool carries_out = b.take("cc"); carries_out || b.is(Opcode::with_carry))
    return carry_chain(b, carries_out);
  const Mode mode = b.take_mode(b.need_type());
  if (bits_of(mode.type) < 16 && mode.type != Type::pred) b.refuse("does not exist for this type");
  if ((b.is(Opcode::mul) || b.is(Opcode::mad)) && b.take("wide")) return multiply_wide(b, mode.type);
  std::string name = b.statement().opcode;
  for (const char* word :
       {"lo", "hi", "l", "r", "clamp", "wrap", "shiftamt", "f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})
    if (b.take(word)) name.append(".").append(word);
  std::optional<Reg> result = as_vector(b, name, mode);
  if (!result) result = as_vectors(b, name, mode);
  b.assign(result ? *result : as_function(b, name, mode), mode.type);
}

Reg as_comparison(Builder& b, Reg result, Type type, unsigned outcomes) {
  b.last().compares = true;
  b.last().op.mode.type = type;
  b.last().op.mode.variant = static_cast<std::uint8_t>(outcomes);
  return result;
}

Reg compare(Builder& b, unsigned outcomes, const Mode& mode, Reg left, Reg right) {
  const Type type = promoted(mode.type);
  const unsigned possible = below | same | above | (is_float(type) ? unordered : 0);
  if (!mode.flush && (!is_float(type) || type == Type::f32)) {
    if (type != mode.type)
      left = b.extended_to(left, mode.type, Width::word), right = b.extended_to(right, mode.type, Width::word);
    for (const bool flip : {false, true}) {
      const unsigned wanted = flip ? possible & ~outcomes : outcomes;
      const bool swap = (wanted & above) != 0;
      const std::vector<Reg> inputs = {swap ? right : left, swap ? left : right};
      const auto by = [&](VectorOp op) {
        return as_comparison(b, b.vector(op, type, inputs, flip ? all_lanes : 0), type, wanted);
      };
      if (wanted == same) return by(VectorOp::equal);
      if (wanted == below || wanted == above) return by(VectorOp::less);
      if (is_float(type) && (wanted == (below | same) || wanted == (above | same))) return by(VectorOp::less_equal);
    }
  }
  return as_comparison(b, b.function(compare_numbers, {.flush = mode.flush}, Type::pred, {left, right}), mode.type,
                       outcomes);
}

// The outcome for each number in the registers: two for pairs. With `complement`, a single one is followed by its
// opposite.
std::vector<Reg> comparisons(Builder& b, TypeName type, bool complement) {
  // In this order, a name's position plus one is its set of outcomes.
  std::optional<unsigned> test =
      b.take_one({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu", "gtu", "neu", "geu"});
  if (!test) test = std::array{0U, 2U, 3U, 5U}[b.need_one({"lo", "ls", "hi", "hs"})];
  const std::optional<unsigned> combine = b.take_one({"and", "or", "xor"});
  b.expect_operands(combine ? 4 : 3, combine ? 4 : 3);
  const Mode mode = b.take_mode(type);
  if (type.type == Type::pred) b.refuse("does not exist for this type");
  const Reg left = b.source(1, type.whole()), right = b.source(2, type.whole());
  const auto high = [&](Reg pair) { return b.vector(VectorOp::shift_right, Type::u32, {pair, b.constant(16)}); };
  std::vector<Reg> results = {compare(b, *test + 1, mode, left, right)};
  if (type.pairs)
    results.push_back(compare(b, *test + 1, mode, high(left), high(right)));
  else if (complement)
    results.push_back(b.negated(results[0]));
  constexpr VectorOp combinations[] = {VectorOp::bit_and, VectorOp::bit_or, VectorOp::bit_xor};
  for (Reg& result : results)
    if (combine) result = b.vector(combinations[*combine], Type::pred, {result, b.source(3, Type::pred)});
  return results;
}

void set_predicate(Builder& b) {
  const bool two = b.operand(0).form == Form::list;
  const std::vector<Reg> results = comparisons(b, b.need_type(), two);
  const std::vector<ptx::Operand> destinations = b.elements(b.operand(0), two ? 2 : 1);
  for (std::size_t n = 0; n < destinations.size(); ++n) b.assign(destinations[n], results[n], Type::pred);
}

void set_number(Builder& b) {
  const TypeName result = b.need_type(), compared = b.need_type();
  const Wide truth = is_float(result.type) ? bits_from_real(1, {.type = result.type}) : compared.pairs ? 0xFFFF : none;
  const std::vector<Reg> outcomes = comparisons(b, compared, /*complement=*/false);
  const auto number = [&](unsigned n) {
    return b.vector(VectorOp::select, Type::u32, {b.constant(truth << 16 * n), b.constant(0), outcomes[n]});
  };
  b.assign(compared.pairs ? b.vector(VectorOp::bit_or, Type::u32, {number(0), number(1)}) : number(0), result.whole());
}

void choose(Builder& b) {
  const Type type = b.need_type().whole();
  b.expect_operands(4, 4);
  Reg which = 0;
  if (b.is(Opcode::selp)) {
    which = b.source(3, Type::pred);
  } else {
    const Mode mode = b.take_mode(b.need_type());
    which = compare(b, above | same, mode, b.source(3, mode.type), b.constant(0, mode.type));
  }
  const Type bits = type == Type::pred ? type : bits_of(type) == 64 ? Type::u64 : Type::u32;
  b.assign(b.vector(VectorOp::select, bits, {b.source(1, type), b.source(2, type), which}), type);
}

void test_float(Builder& b) {
  constexpr std::uint8_t classes[] = {zero | subnormal | normal,
                                      infinite,
                                      zero | subnormal | normal | infinite,
                                      not_a_number,
                                      zero | normal,
                                      subnormal};
  const Mode mode{
      .type = b.need_type().type,
      .variant = classes[b.need_one({"finite", "infinite", "number", "notanumber", "normal", "subnormal"})]};
  b.assign(b.function(float_op(":class")->function, mode, Type::pred, {b.source(1, mode.type)}), Type::pred);
}

Reg video_source(Builder& b, std::size_t n, const Video& how, bool has_sign) {
  ptx::Operand whole = b.operand(n);
  const std::string part = whole.form == Form::reg ? std::exchange(whole.name, {}) : "";
  const std::string_view usual = how.parts == 4 ? (n == 1 ? ".b3210" : ".b7654") : (n == 1 ? ".h10" : ".h32");
  if (part.empty() || (how.parts > 1 && part == usual)) return b.source(whole, Type::u32);
  if (how.parts > 1 || part.size() != 3) return b.source(n, Type::u32);
  const unsigned bits = part[1] == 'b' ? 8 : 16;
  return b.integer("bfe", has_sign ? Type::s32 : Type::u32, Type::u32,
                   {b.source(whole, Type::u32), b.constant((part[2] & 3U) * bits), b.constant(bits)});
}

void translate_video(Builder& b) {
  constexpr std::string_view names[] = {"vadd", "vsub", "vabsdiff", "vmin", "vmax", "vavrg", "vshl", "vshr"};
  std::string_view opcode = b.statement().opcode;
  Video how;
  if (opcode.ends_with('2') || opcode.ends_with('4'))
    how.parts = static_cast<std::uint8_t>(opcode.back() - '0'), opcode.remove_suffix(1);
  const auto* found = std::ranges::find(names, opcode);
  how.operation = static_cast<Video::Operation>(found - names);
  for (bool* has_sign : {&how.signed_result, &how.signed_a, &how.signed_b}) *has_sign = is_signed(b.need_type().type);
  how.saturate = b.take("sat");
  how.wrap = b.take_one({"clamp", "wrap"}) == 1U;
  if (const std::optional<unsigned> then = b.take_one({"add", "min", "max"}))
    how.then = static_cast<Video::Then>(*then + 1);
  if (const std::string& part = b.operand(0).name; !part.empty() && part != ".b3210" && part != ".h10")
    b.refuse("writes part of a register, which is not supported");
  b.assign(b.function(video, {}, Type::u32,
                      {video_source(b, 1, how, how.signed_a), video_source(b, 2, how, how.signed_b),
                       b.operand_count() > 3 ? b.source(3, Type::u32) : b.constant(0),
                       b.constant(std::bit_cast<Wide>(how), Type::u64)}),
           Type::u32);
}

}  // namespace

bool translate_arithmetic(Builder& b) {
  const Opcode opcode = b.opcode();
  if ((opcode >= Opcode::add && opcode <= Opcode::shr) || (opcode >= Opcode::arithmetic && opcode <= Opcode::lop3))
    ordinary(b);
  else if (opcode == Opcode::setp)
    set_predicate(b);
  else if (opcode == Opcode::set)
    set_number(b);
  else if (opcode == Opcode::selp || opcode == Opcode::slct)
    choose(b);
  else if (opcode == Opcode::testp)
    test_float(b);
  else if (opcode == Opcode::video)
    translate_video(b);
  else
    return false;
  return true;
}

}  // namespace warpcast::exec
