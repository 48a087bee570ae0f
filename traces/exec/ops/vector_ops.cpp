#include "traces/exec/ops/vector_ops.hpp"

#include <cstring>
#include <functional>

#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/lane_rules.hpp"

namespace warpcast::exec {
namespace {

using namespace rules;

template <class T>
WARPCAST_INLINE T lane_of(const void* lanes, unsigned n) {
  return std::bit_cast<T>(static_cast<const Bits<T>*>(lanes)[n]);
}

template <class R>
struct EachLane {
  WARPCAST_INLINE static void run(void* __restrict out, const void* a, const void* b, const void* c) {
    for (unsigned n = 0; n < warp_size; ++n) {
      static_cast<Bits<typename R::Out>*>(out)[n] =
          bits(R::lane(lane_of<typename R::A>(a, n), R::arity > 1 ? lane_of<typename R::B>(b, n) : typename R::B{},
                       R::arity > 2 ? lane_of<typename R::C>(c, n) : typename R::C{}));
    }
  }
};

// A loop may not write over its own inputs.
void run_loop(const MicroOp& op, Context& context, const void* a, const void* b, const void* c) {
  Value& out = context.at(op.out);
  if (context.keep[op.out.bank()] == 0 && out.lanes() != a && out.lanes() != b && out.lanes() != c) {
    out.form = Value::lanes_only;
    return op.loop(out.lanes(), a, b, c);
  }
  alignas(64) Lanes<Wide> fresh;
  op.loop(fresh.data(), a, b, c);
  context.write_lanes(op.out, fresh.data());
}

template <unsigned Arity>
[[gnu::noinline]] void apply_to_lanes(const MicroOp& op, Context& context) {
  run_loop(op, context, context.lanes(op.in[0]), Arity > 1 ? context.lanes(op.in[1]) : nullptr,
           Arity > 2 ? context.lanes(op.in[2]) : nullptr);
}

template <class R>
WARPCAST_INLINE void write_line(const MicroOp& op, Context& context, const Line& line, const Line& like) {
  using Out = Bits<typename R::Out>;
  context.write(op.out, {static_cast<Out>(line.base), static_cast<Out>(line.stride), like.pattern, like.span});
}

WARPCAST_INLINE bool clash(const Line& a, const Line& b) {
  return a.pattern != b.pattern && a.stride != 0 && b.stride != 0;
}

// The sum of two patterns is a third, as in row * width + column.
template <class R>
[[gnu::noinline]] void apply_to_patterns(const MicroOp& op, Context& context) {
  if constexpr (R::last_counts != 0 && std::is_integral_v<typename R::Out>) {
    const auto with_sign = [](Wide stride) {
      return static_cast<Wide>(number<std::make_signed_t<typename R::Out>>(stride));
    };
    const Line &a = context.at(op.in[0]).line, &b = context.at(op.in[1]).line,
               &last = context.at(op.in[R::arity - 1]).line;
    const Line& like = a.stride != 0 ? a : b;
    Line rest;
    if (R::line(a, R::arity == 2 ? Line{b.base} : b, Line{last.base}, rest)) {
      Line sum{rest.base, with_sign(rest.stride), like.pattern, like.span};
      if (context.patterns->add(sum, {0, with_sign(last.stride * static_cast<Wide>(R::last_counts)), last.pattern}))
        return write_line<R>(op, context, sum, sum);
    }
  }
  apply_to_lanes<R::arity>(op, context);
}

template <class R>
void apply(const MicroOp& op, Context& context) {
  static constexpr Value absent;
  const Value& a = context.at(op.in[0]);
  const Value& b = R::arity > 1 ? context.at(op.in[1]) : absent;
  const Value& c = R::arity > 2 ? context.at(op.in[2]) : absent;
  if (((a.form | b.form | c.form) & Value::lanes_only) != 0) return apply_to_lanes<R::arity>(op, context);
  if ((a.line.stride | b.line.stride | c.line.stride) == 0) {
    return context.write(op.out, {bits(R::lane(number<typename R::A>(a.line.base), number<typename R::B>(b.line.base),
                                               number<typename R::C>(c.line.base)))});
  }
  const Line& like = R::arity == 1 || a.line.stride != 0   ? a.line
                     : R::arity == 2 || b.line.stride != 0 ? b.line
                                                           : c.line;
  if (clash(a.line, b.line) || clash(like, c.line)) return apply_to_patterns<R>(op, context);
  Line line;
  if (!R::line(a.line, b.line, c.line, line)) return apply_to_lanes<R::arity>(op, context);
  write_line<R>(op, context, line, like);
}

template <class R>
VectorCode code(Isa isa) {
  return {apply<R>, compiled_for<EachLane<R>>(isa)};
}

template <class T, class Test>
struct Comparison {
  WARPCAST_INLINE static void run(void* out, const void* a, const void* b, const void*) {
    Bits<T> mask = 0;
    for (unsigned n = 0; n < warp_size; ++n)
      mask |= Bits<T>{lane_bits[n]} & (Test{}(lane_of<T>(a, n), lane_of<T>(b, n)) ? ~Bits<T>{0} : 0);
    *static_cast<LaneMask*>(out) = static_cast<LaneMask>(mask);
  }

  // Two lines that do not cross compare alike in every lane.
  WARPCAST_INLINE static bool alike(Line a, Line b) {
    if ((a.stride | b.stride) == 0) return true;
    if constexpr (std::is_integral_v<T>) {
      T a_first, a_last, b_first, b_last;
      return !clash(a, b) && ends(a, a_first, a_last) && ends(b, b_first, b_last) &&
             (a_first < b_first) == (a_last < b_last) &&
             (std::is_same_v<Test, std::less<>> || (a_first > b_first) == (a_last > b_last));
    }
    return false;
  }
};

[[gnu::noinline]] void compare_lanes(const MicroOp& op, Context& context) {
  LaneMask mask = 0;
  op.loop(&mask, context.lanes(op.in[0]), context.lanes(op.in[1]), nullptr);
  context.write_predicate(op.out, mask ^ static_cast<LaneMask>(op.immediate));
}

template <class T, class Test>
void compare(const MicroOp& op, Context& context) {
  const Value &a = context.at(op.in[0]), &b = context.at(op.in[1]);
  if (((a.form | b.form) & Value::lanes_only) != 0 || !Comparison<T, Test>::alike(a.line, b.line))
    return compare_lanes(op, context);
  const LaneMask mask = Test{}(number<T>(a.line.base), number<T>(b.line.base)) ? all_lanes : 0;
  context.write_predicate(op.out, mask ^ static_cast<LaneMask>(op.immediate));
}

template <class T, class Test>
VectorCode comparison(Isa isa) {
  return {compare<T, Test>, compiled_for<Comparison<T, Test>>(isa)};
}

template <class T>
struct Selection {
  WARPCAST_INLINE static void run(void* __restrict out, const void* a, const void* b, const void* which) {
    const LaneMask mask = *static_cast<const LaneMask*>(which);
    for (unsigned n = 0; n < warp_size; ++n)
      static_cast<T*>(out)[n] = lane_of<T>(b, n) ^ ((lane_of<T>(a, n) ^ lane_of<T>(b, n)) & lane_fill<T>(mask, n));
  }
};

void select(const MicroOp& op, Context& context) {
  const LaneMask which = context.predicate(op.in[2]), chosen = which & context.mask;
  const Value& only = context.at(op.in[chosen != 0 ? 0 : 1]);
  if ((chosen == 0 || chosen == context.mask) && (only.form & Value::lanes_only) == 0)
    return context.write(op.out, only.line);
  run_loop(op, context, context.lanes(op.in[0]), context.lanes(op.in[1]), &which);
}

template <class Combine>
void combine_predicates(const MicroOp& op, Context& context) {
  context.write_predicate(op.out, Combine{}(context.predicate(op.in[0]), context.predicate(op.in[1])));
}

void move_predicate(const MicroOp& op, Context& context) {
  context.write_predicate(op.out, context.predicate(op.in[0]));
}

VectorCode predicate_code(VectorOp op) {
  switch (op) {
    case VectorOp::move: return {move_predicate};
    case VectorOp::bit_and: return {combine_predicates<std::bit_and<>>};
    case VectorOp::bit_or: return {combine_predicates<std::bit_or<>>};
    case VectorOp::bit_xor: return {combine_predicates<std::bit_xor<>>};
    default: return {};
  }
}

template <class T>
VectorCode number_code(VectorOp op, Isa isa) {
  switch (op) {
    case VectorOp::add: return code<Add<T>>(isa);
    case VectorOp::subtract: return code<Subtract<T>>(isa);
    case VectorOp::multiply: return code<Multiply<T, 2>>(isa);
    case VectorOp::multiply_add: return code<Multiply<T, 3>>(isa);
    case VectorOp::equal: return comparison<T, std::equal_to<>>(isa);
    default: return {};
  }
}

template <class T>
VectorCode integer_code(VectorOp op, Isa isa) {
  using U = Bits<T>;
  switch (op) {
    case VectorOp::move: return code<Move<U>>(isa);
    case VectorOp::bit_and: return code<Bitwise<U, Logic::both>>(isa);
    case VectorOp::bit_or: return code<Bitwise<U, Logic::either>>(isa);
    case VectorOp::bit_xor: return code<Bitwise<U, Logic::differ>>(isa);
    case VectorOp::shift_left: return code<ShiftLeft<U>>(isa);
    case VectorOp::shift_right: return code<ShiftRight<T>>(isa);
    case VectorOp::select: return {select, compiled_for<Selection<U>>(isa)};
    case VectorOp::less: return comparison<T, std::less<>>(isa);
    case VectorOp::low_half: return code<Move<Word, Wide>>(isa);
    case VectorOp::high_half: return code<HighHalf>(isa);
    case VectorOp::join_halves: return code<JoinHalves>(isa);
    default: return number_code<U>(op, isa);
  }
}

template <class T>
VectorCode word_code(VectorOp op, Isa isa) {
  switch (op) {
    case VectorOp::minimum: return code<Extreme<T, false>>(isa);
    case VectorOp::maximum: return code<Extreme<T, true>>(isa);
    case VectorOp::divide: return code<Divide<T, false>>(isa);
    case VectorOp::remainder: return code<Divide<T, true>>(isa);
    case VectorOp::multiply_high: return code<MultiplyHigh<T>>(isa);
    case VectorOp::multiply_wide: return code<MultiplyWide<T, 2>>(isa);
    case VectorOp::multiply_add_wide: return code<MultiplyWide<T, 3>>(isa);
    case VectorOp::widen: return code<Move<Wide, T>>(isa);
    case VectorOp::to_float: return code<ToFloat<T>>(isa);
    case VectorOp::count_ones: return code<CountOnes>(isa);
    default: return integer_code<T>(op, isa);
  }
}

VectorCode float_code(VectorOp op, Isa isa) {
  switch (op) {
    case VectorOp::minimum: return code<Extreme<float, false>>(isa);
    case VectorOp::maximum: return code<Extreme<float, true>>(isa);
    case VectorOp::divide: return code<DivideFloats>(isa);
    case VectorOp::truncate: return code<Truncate>(isa);
    case VectorOp::less: return comparison<float, std::less<>>(isa);
    case VectorOp::less_equal: return comparison<float, std::less_equal<>>(isa);
    default: return number_code<float>(op, isa);
  }
}

}  // namespace

VectorCode vector_code(VectorOp op, Type type, Isa isa) {
  switch (type) {
    case Type::pred: return predicate_code(op);
    case Type::u32: return word_code<Word>(op, isa);
    case Type::s32: return word_code<std::int32_t>(op, isa);
    case Type::u64: return integer_code<Wide>(op, isa);
    case Type::s64: return integer_code<std::int64_t>(op, isa);
    case Type::f32: return float_code(op, isa);
    case Type::f64: return number_code<double>(op, isa);
    default: return {};
  }
}

}  // namespace warpcast::exec
