// Instructions that work across the lanes of a warp.
#include <bit>

#include "traces/exec/machine/lane_ops.hpp"
#include "traces/exec/machine/lifter.hpp"
#include "traces/exec/ops/exchanges.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

// The instruction itself takes whichever lanes run it.
Id members_of(Lifter& in) { return in.meets() ? in.read(variable::members) : in.terms.constant(all_lanes); }

// Of `op`, the handler, the mode and the function count.
std::vector<Id> exchange(Lifter& in, const MicroOp& op, std::initializer_list<Width> widths, std::vector<Id> inputs) {
  std::vector<Id> values;
  if (!in.meets())
    for (const Width width : widths) values.push_back(in.results(1, width)[0]);
  const Id token = in.meets() ? in.exchange_token() : none;
  MicroOp& own = in.add(in.meets() ? offer_inputs : op.run, Role::in_place, in.meets() ? std::vector{token} : values,
                        std::move(inputs))
                     .op;
  own.mode = op.mode;
  own.function = op.function;
  if (!in.meets()) return values;
  if (!in.opening.empty()) in.refuse("a second result");
  own.immediate = exchange_code(op.run, *widths.begin());
  in.end_block(Ending::exchange, {members_of(in)}).op.immediate = token;
  for (const Width width : widths) values.push_back(in.late_result(width));
  in.opening.push_back({.op = {.run = take_results, .statement = own.statement},
                        .role = Role::in_place,
                        .outputs = values,
                        .inputs = {token}});
  return values;
}

MicroOp with_variant(Handler run, unsigned variant) {
  return {.run = run, .mode = {.variant = static_cast<std::uint8_t>(variant)}};
}

MatrixShape take_tiles(Lifter& in) {
  constexpr MatrixShape shapes[] = {{16, 8, 4}, {16, 8, 8}, {16, 8, 16}, {16, 8, 32}, {16, 8, 64}, {8, 8, 4},
                                    {8, 8, 16}, {8, 8, 32}, {8, 8, 4},   {16, 8, 4},  {16, 8, 8},  {16, 8, 16}};
  MatrixShape shape = shapes[in.need_one(
      {"1684", "1688", "16816", "16832", "16864", "884", "8816", "8832", "8x8x4", "16x8x4", "16x8x8", "16x8x16"})];
  shape.c = in.is("DMMA") ? Type::f64 : in.is("IMMA") ? Type::s32 : in.take_type().value_or(Type::f32);
  shape.a = in.is("DMMA") ? Type::f64 : in.take_type().value_or(Type::f16);
  shape.b = in.take_type().value_or(shape.a);
  const unsigned per_tile = 4 * elements_per_register(shape.a);
  if (shape.k % per_tile != 0 || bits_of(shape.a) != bits_of(shape.b) || bits_of(shape.c) < 16) in.refuse();
  shape.b_registers = static_cast<std::uint8_t>(shape.k / per_tile);
  shape.a_registers = static_cast<std::uint8_t>(shape.b_registers * shape.m / 8);
  return shape;
}

}  // namespace

TensorType tensor_type(Type type) {
  switch (type) {
    case Type::f16: return TensorType::f16;
    case Type::bf16: return TensorType::bf16;
    case Type::tf32: return TensorType::tf32;
    case Type::f32: return TensorType::f32;
    case Type::f64: return TensorType::f64;
    case Type::s32: return TensorType::i32;
    default: return is_float(type) ? TensorType::f8 : bits_of(type) == 8 ? TensorType::i8 : TensorType::i4;
  }
}

void shuffle_lanes(Lifter& in) {
  const Operand &found = in.next(), &destination = in.next();
  const std::vector<Id> values = exchange(in, with_variant(shuffle, in.need_one({"UP", "DOWN", "BFLY", "IDX"})),
                                          {Width::word, Width::predicate}, {in.integer(), in.integer(), in.integer()});
  in.write(destination, values[0]);
  in.write(found, values[1]);
}

void vote_among_lanes(Lifter& in) {
  const unsigned kind = in.need_one({"ALL", "ANY", "EQ"});
  const Operand* ballot = in.at_predicate() ? nullptr : &in.next();
  const Operand& verdict = in.next();
  const std::vector<Id> inputs{in.predicate(), members_of(in)};
  if (ballot != nullptr && !Lifter::discards(*ballot))
    in.write(*ballot, exchange(in, with_variant(vote, static_cast<unsigned>(Vote::ballot)), {Width::word}, inputs));
  if (!Lifter::discards(verdict) || (in.meets() && in.opening.empty()))
    in.write(verdict, exchange(in, with_variant(vote, kind), {Width::predicate}, inputs));
}

// It takes two passes for each different value, and half the lanes are taken to differ.
void match_lanes(Lifter& in) {
  const bool all = in.need_one({"ANY", "ALL"}) == 1;
  in.described.amount = all ? 1 : 31;
  const Operand &alike = in.next_if_predicate(), &destination = in.next();
  const Id lanes = exchange(in, {all ? match_all : match_any}, {Width::word},
                            {in.integer(in.take("U64") ? Width::wide : Width::word), members_of(in)})[0];
  in.write(destination, lanes);
  in.write(alike, in.terms.nonzero(lanes));
}

void reduce_across_lanes(Lifter& in) {
  constexpr std::string_view names[] = {"and", "or", "xor", "add", "min", "max"};
  const std::string_view name = names[in.take_one({"AND", "OR", "XOR", "SUM", "MIN", "MAX"}).value_or(0)];
  const Mode mode{.type = in.take_type().value_or(Type::u32), .keep_nan = in.take("NAN")};
  const ScalarOp* op = is_float(mode.type) ? float_op(name) : integer_op(name);
  if (op == nullptr || bits_of(mode.type) != 32) in.refuse();
  if (in.described.unit == Unit::shuffle) in.described.amount = 1;
  const Operand& destination = in.next();
  in.write(destination, exchange(in, {.run = reduce_lanes, .mode = mode, .function = op->function}, {Width::word},
                                 {in.integer(), members_of(in)}));
}

void elect_lane(Lifter& in) {
  const Operand &chosen = in.next(), &destination = in.next();
  const Id stands = in.at_predicate() ? in.predicate() : none;
  const Id members = stands == none ? in.integer()
                     : in.terms.equals(stands, 1)
                         ? members_of(in)
                         : in.observe(vote, Width::word, {stands, members_of(in)}, static_cast<unsigned>(Vote::ballot));
  const Id leader = exchange(in, {elect}, {Width::word}, {members})[0];
  in.write(destination, leader);
  in.write(chosen, in.terms.apply(VectorOp::equal, leader, in.terms.special(Special::lane, thread_bank)));
}

// The predicate tells the lanes whose value is another. A loop that serves one value a turn guards this with the lanes
// that are left, and all of the warp gets the result.
void to_uniform(Lifter& in) {
  Terms& t = in.terms;
  const Operand &differs = in.next_if_predicate(), &destination = in.next();
  const Id value = in.integer();
  if (in.take("OR") && !Lifter::discards(differs)) in.refuse();
  const Id first = (t[value].varies & thread_bank) == 0 ? value : in.observe(read_first_lane, Width::word, {value});
  const Id other = t.inverse(t.apply(VectorOp::equal, first, value));
  in.write(differs, in.guard == none ? other : t.select(in.guard, other, t.truth(false)));
  if (in.guard != none) {
    const std::vector<Id> some = in.results(1, Width::predicate);
    in.add_unguarded(vote, Role::in_place, some, {in.guard, t.constant(all_lanes)}).op.mode.variant =
        static_cast<std::uint8_t>(Vote::any);
    in.write_where(some[0]);
  }
  in.write(destination, first);
}

void multiply_tiles(Lifter& in) {
  const MatrixShape shape = take_tiles(in);
  const Width width = width_of(shape.c);
  const unsigned sums = shape.m / 4 / elements_per_register(shape.c);
  const Operand& destination = in.next();
  std::vector<Id> inputs;
  for (const unsigned count : {unsigned{shape.a_registers}, unsigned{shape.b_registers}, sums}) {
    const Operand& source = in.next();
    if (source.negated || source.absolute) in.refuse("an operand");
    in.take_suffix(source, {"ROW", "COL"});
    in.bits(source, count > 1 ? Width::wide : width);
    const std::vector<Id> words = in.words(source, width == Width::wide ? 2 * count : count);
    for (unsigned n = 0; n < count; ++n)
      inputs.push_back(width == Width::wide ? in.terms.pair(words[2 * n], words[2 * n + 1]) : words[n]);
  }
  if (!in.terms.equals(in.predicate_or(true), 1)) in.refuse("the last operand");
  const std::vector<Id> outputs = in.results(sums, width);
  MicroOp& op = in.add(multiply_matrices, Role::in_place, outputs, inputs).op;
  op.mode = {.type = shape.c, .finite = in.take("SAT")};
  op.immediate = std::bit_cast<Wide>(shape);
  in.write(destination, outputs);
  in.described.tensor_input = tensor_type(shape.a);
  in.described.tensor_sum = tensor_type(shape.c);
  in.described.amount = unsigned{shape.m} * shape.n * shape.k * bits_of(shape.a) / 16;
}

void transpose_tile(Lifter& in) {
  in.need_one({"MT88"});
  const Operand& destination = in.next();
  in.write(destination, in.observe(transpose_fragment, Width::word, {in.integer()}));
}

}  // namespace warpcast::exec::machine
