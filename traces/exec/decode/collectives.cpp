#include <bit>

#include "traces/exec/decode/builder.hpp"
#include "traces/exec/ops/exchanges.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

// The lanes that take part; all of them in the forms without .sync.
Reg members(Builder& b, std::size_t n) {
  if (n >= b.operand_count()) return b.constant(all_lanes);
  const ptx::Operand& named = b.resolved(b.operand(n));
  if (named.form == Form::integer && static_cast<LaneMask>(named.value) == all_lanes && !b.statement().guard &&
      !b.tracing().meets)
    b.graph.blocks.back().needs_whole_warp = true;
  return b.source(n, Type::u32);
}

// d, or d|p.
std::vector<ptx::Operand> value_and_flag(Builder& b) {
  return b.operand(0).form == Form::list ? b.elements(b.operand(0), 2) : std::vector<ptx::Operand>{b.operand(0), {}};
}

// Of `op`, the handler, the mode and the function count.
Reg add_exchange(Builder& b, const MicroOp& op, Type result, std::vector<Reg> inputs, Reg lanes) {
  const bool meets = b.tracing().meets;
  const Reg value = b.temporary(width_of(result));
  Node& node = b.add_guarded(meets ? offer_inputs : op.run, Role::in_place, {meets ? b.exchange_token() : value},
                             std::move(inputs));
  node.op.mode = op.mode;
  node.op.function = op.function;
  if (!meets) return value;
  node.op.immediate = exchange_code(op.run, width_of(result));
  b.meet(lanes);
  b.add(take_results, Role::in_place, {value}, {b.exchange_token()});
  return value;
}

MicroOp variant_of(Handler run, unsigned variant) {
  return {.run = run, .mode = {.variant = static_cast<std::uint8_t>(variant)}};
}

void translate_shuffle(Builder& b) {
  const unsigned kind = b.need_one({"up", "down", "bfly", "idx"});
  b.need_one({"b32"});
  const Reg lanes = members(b, 4);
  const Reg value = add_exchange(b, variant_of(shuffle, kind), Type::u32,
                                 {b.source(1, Type::u32), b.source(2, Type::u32), b.source(3, Type::u32)}, lanes);
  const Reg found = b.temporary(Width::predicate);
  b.last().outputs.push_back(found);
  const std::vector<ptx::Operand> results = value_and_flag(b);
  b.assign(results[0], value, Type::u32);
  b.assign(results[1], found, Type::pred);
}

void translate_vote(Builder& b) {
  const unsigned kind = b.need_one({"all", "any", "uni", "ballot"});
  const Type type = b.need_type().whole();
  const Reg ayes = b.source(1, Type::pred), lanes = members(b, 2);
  b.assign(add_exchange(b, variant_of(vote, kind), type, {ayes, lanes}, lanes), type);
}

void translate_match(Builder& b) {
  const bool all = b.need_one({"any", "all"}) == 1;
  const Reg value = b.source(1, b.need_type().whole()), named = members(b, 2);
  const Reg lanes = add_exchange(b, {all ? match_all : match_any}, Type::u32, {value, named}, named);
  const std::vector<ptx::Operand> results = value_and_flag(b);
  b.assign(results[1], b.vector(VectorOp::equal, Type::u32, {lanes, b.constant(0)}, all_lanes), Type::pred);
  b.assign(results[0], lanes, Type::u32);
}

void translate_redux(Builder& b) {
  constexpr std::string_view names[] = {"add", "min", "max", "and", "or", "xor"};
  const std::string_view name = names[b.need_one({"add", "min", "max", "and", "or", "xor"})];
  const Mode mode = b.take_mode(b.need_type());
  const ScalarOp* op = is_float(mode.type) ? float_op(name) : integer_op(name);
  if (op == nullptr) b.refuse("does not exist for this type");
  const Reg value = b.source(1, mode.type), lanes = members(b, 2);
  const MicroOp reduction{.run = reduce_lanes, .mode = mode, .function = op->function};
  b.assign(add_exchange(b, reduction, mode.type, {value, lanes}, lanes), mode.type);
}

void translate_elect(Builder& b) {
  const Reg lanes = members(b, 1), leader = add_exchange(b, {elect}, Type::u32, {lanes}, lanes);
  const std::vector<ptx::Operand> results = value_and_flag(b);
  b.assign(results[1], b.vector(VectorOp::equal, Type::u32, {leader, b.special(Special::lane, Type::u32, thread_bank)}),
           Type::pred);
  b.assign(results[0], leader, Type::u32);
}

MatrixShape take_shape(Builder& b) {
  constexpr MatrixShape shapes[] = {{16, 8, 4},  {16, 8, 8}, {16, 8, 16}, {16, 8, 32},
                                    {16, 8, 64}, {8, 8, 4},  {8, 8, 16},  {8, 8, 32}};
  MatrixShape shape =
      shapes[b.need_one({"m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32", "m16n8k64", "m8n8k4", "m8n8k16", "m8n8k32"})];
  for (Type* type : {&shape.a, &shape.b, &shape.c}) *type = b.need_type().type;
  const unsigned per_tile = 4 * elements_per_register(shape.a);
  if (!b.take("row") || !b.take("col") || shape.k % per_tile != 0 || bits_of(shape.a) != bits_of(shape.b) ||
      bits_of(shape.a) < 4 || bits_of(shape.c) < 16)
    b.refuse("has a shape or layout that is not supported", "use a .row.col shape such as m16n8k16");
  shape.b_registers = static_cast<std::uint8_t>(shape.k / per_tile);
  shape.a_registers = static_cast<std::uint8_t>(shape.b_registers * shape.m / 8);
  return shape;
}

void translate_mma(Builder& b) {
  const Mode mode = b.take_mode(b.need_type());
  const MatrixShape shape = take_shape(b);
  if (bits_of(mode.type) < 16) b.refuse("does not exist for this type");
  const auto as_held = [](Type type) { return bits_of(type) == 64 ? Type::u64 : Type::u32; };
  std::vector<Reg> inputs, outputs;
  const auto gather = [&](std::size_t n, unsigned count, Type type) {
    for (const ptx::Operand& part : b.elements(b.operand(n), count)) inputs.push_back(b.source(part, as_held(type)));
  };
  gather(1, shape.a_registers, shape.a);
  gather(2, shape.b_registers, shape.b);
  gather(3, shape.m / 4 / elements_per_register(shape.c), shape.c);
  const std::vector<ptx::Operand> destinations =
      b.elements(b.operand(0), shape.m / 4 / elements_per_register(mode.type));
  while (outputs.size() < destinations.size()) outputs.push_back(b.temporary(width_of(mode.type)));
  Node& node = b.add(multiply_matrices, Role::in_place, outputs, inputs);
  node.op.mode = mode;
  node.op.immediate = std::bit_cast<Wide>(shape);
  for (std::size_t n = 0; n < outputs.size(); ++n) b.assign(destinations[n], outputs[n], as_held(mode.type));
}

void translate_movmatrix(Builder& b) {
  for (const char* word : {"m8n8", "trans", "b16"}) b.need_one({word});
  b.assign(add_exchange(b, {transpose_fragment}, Type::u32, {b.source(1, Type::u32)}, none), Type::u32);
}

void end_with_barrier(Builder& b, std::vector<Reg> inputs, const Mode& mode) {
  Node& node = b.add_guarded(nullptr, Role::ending, {}, std::move(inputs));
  node.op.mode = mode;
  node.op.traced = b.tracing().traced;
  b.graph.blocks.back().ending = Ending::barrier;
  b.graph.blocks.back().needs_whole_warp |= !b.statement().guard;
  b.graph.has_barriers = true;
}

// Its inputs are the barrier's number, the threads that it counts (0 for all), and the predicate to reduce.
void translate_barrier(Builder& b) {
  if (b.take("warp")) {
    const Reg lanes = members(b, 0);
    if (b.tracing().meets) b.meet(lanes);
    return;
  }
  if (b.take("cluster")) {
    const BarrierKind half =
        b.need_one({"arrive", "wait"}) == 0 ? BarrierKind::cluster_arrive : BarrierKind::cluster_wait;
    return end_with_barrier(b, {b.constant(0), b.constant(0), b.constant(0, Type::pred)},
                            {.variant = static_cast<std::uint8_t>(half)});
  }
  const unsigned form = b.need_one({"sync", "arrive", "red"});
  const std::size_t reduces = form == 2 ? 1 : 0;
  const unsigned kind = form + (reduces != 0 ? b.need_one({"popc", "and", "or"}) : 0);
  const Type type = reduces != 0 ? b.need_type().whole() : Type::u32;
  b.expect_operands(1 + 2 * reduces, 2 + 2 * reduces);
  const std::vector<Reg> inputs = {
      b.source(reduces, Type::u32),
      b.operand_count() == 2 + 2 * reduces ? b.source(reduces + 1, Type::u32) : b.constant(0),
      reduces != 0 ? b.source(b.operand_count() - 1, Type::pred) : b.constant(0, Type::pred)};
  end_with_barrier(b, inputs, {.type = type, .variant = static_cast<std::uint8_t>(kind)});
  if (reduces != 0 && b.operand(0).form == Form::reg) b.last().outputs = {b.operand(0).index};
}

}  // namespace

bool translate_collective(Builder& b) {
  if (b.is(Opcode::shfl))
    translate_shuffle(b);
  else if (b.is(Opcode::vote))
    translate_vote(b);
  else if (b.is(Opcode::match))
    translate_match(b);
  else if (b.is(Opcode::redux))
    translate_redux(b);
  else if (b.is(Opcode::elect))
    translate_elect(b);
  else if (b.is(Opcode::mma))
    translate_mma(b);
  else if (b.is(Opcode::movmatrix))
    translate_movmatrix(b);
  else if (b.is(Opcode::barrier))
    translate_barrier(b);
  else if (b.is(Opcode::activemask))
    b.assign(b.special(Special::active_lanes, b.need_type().whole(), warp_bank), Type::u32);
  else
    return false;
  return true;
}

}  // namespace warpcast::exec
