#include "traces/exec/decode/accesses.hpp"

#include <algorithm>

#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

// Where a sketch's array starts in this area, if that is where it lies.
Reg start_of(Builder& b, const ptx::SketchedAccess& array, Area area, Type type) {
  const auto place_among = [&](const std::vector<ptx::Variable>& variables, const std::vector<std::uint32_t>& offsets) {
    const auto found = std::ranges::find(variables, array.holder, &ptx::Variable::name);
    if (found == variables.end() || (found->space == ptx::StateSpace::param) != (area == Area::global)) return none;
    return offsets[static_cast<std::size_t>(found - variables.begin())];
  };
  const Word place = std::min(place_among(b.lowered.function.variables, b.lowered.variable_offsets),
                              place_among(b.module.variables, b.lowered.module_variable_offsets));
  if (place == none) return none;
  if (area != Area::global) return b.constant(place + array.offset, type);
  Node& node = b.add(load_parameter, Role::pure, {b.temporary(Width::wide)}, {});
  node.op.immediate = place;
  node.op.mode.type = Type::u64;
  return node.outputs[0];
}

// The base, and then the bounds if a sketch's index may leave its array.
std::vector<Reg> checked_address(Builder& b, const Location& at, unsigned bytes) {
  const ptx::SketchedAccess* array = b.module.sketched_at(b.statement().position);
  const Type type = b.width(at.base) == Width::wide ? Type::u64 : Type::u32;
  const Reg start = array != nullptr && array->may_overrun ? start_of(b, *array, at.area, type) : none;
  if (start == none) return {at.base};
  b.graph.checks.arrays.push_back({array->array, array->elements, array->element_bytes});
  return {at.base, start, b.constant(array->elements * array->element_bytes - bytes, type)};
}

std::vector<Reg> temporaries(Builder& b, std::size_t count, Type type) {
  std::vector<Reg> registers;
  while (registers.size() < count) registers.push_back(b.temporary(width_of(type)));
  return registers;
}

std::vector<ptx::Operand> data_operands(Builder& b, const ptx::Operand& given, TypeName type, unsigned count) {
  return type.doubled ? b.halves(given) : b.elements(given, count);
}

// A parameter at a known offset is the same for the whole launch.
bool load_known_parameter(Builder& b, const std::vector<ptx::Operand>& destinations, Type type) {
  const ptx::Operand& address = b.operand(1);
  if (address.form != Form::address || address.parts.size() != 1) return false;
  const ptx::Operand& base = b.resolved(address.parts[0]);
  if (base.form != Form::variable || b.place_of(base).first != Area::parameter) return false;
  const unsigned size = bits_of(type) / 8;
  Wide offset = b.place_of(base).second + static_cast<Wide>(address.value);
  if (size == 0 || offset > b.graph.parameter_bytes || destinations.size() * size > b.graph.parameter_bytes - offset)
    b.refuse("reads outside the kernel's parameters");
  for (const ptx::Operand& destination : destinations) {
    Origins origins = 0;
    for (const Word pointer : b.linkage.pointer_offsets)
      if (pointer < offset + size && offset < pointer + 8) origins |= b.named_origin(/*parameter=*/true, pointer);
    Node& node = b.add(load_parameter, Role::pure, temporaries(b, 1, type), {});
    node.op.immediate = std::exchange(offset, offset + size);
    node.op.mode.type = type;
    node.origins = origins;
    b.assign(destination, node.outputs[0], type);
  }
  return true;
}

void load(Builder& b) {
  const Area area = b.take_area().value_or(Area::generic);
  const TypeName name = b.need_type();
  const Type type = name.whole();
  const std::vector<ptx::Operand> destinations = data_operands(b, b.operand(0), name, b.take_vector());
  if (area == Area::parameter && load_known_parameter(b, destinations, type)) return;
  const Location at = location_of(b, b.operand(1), area);
  const std::vector<Reg> values = temporaries(b, destinations.size(), type);
  const unsigned size = bits_of(type) / 8;
  MicroOp& op =
      add_access(b, load_handler(type), Role::load, at, size * static_cast<unsigned>(values.size()), values, {}).op;
  // Merging neighbours may widen a load past the end of its array.
  for (std::size_t n = values.size() - 1; n > 0 && destinations[n].form == Form::sink; --n)
    op.checked_bytes -= static_cast<std::uint8_t>(size);
  for (std::size_t n = 0; n < values.size(); ++n) b.assign(destinations[n], values[n], type);
}

void store(Builder& b) {
  const Location at = location_of(b, b.operand(0), b.take_area().value_or(Area::generic));
  const TypeName name = b.need_type();
  std::vector<Reg> values;
  for (const ptx::Operand& part : data_operands(b, b.operand(1), name, b.take_vector()))
    values.push_back(b.source(part, name.whole()));
  add_access(b, store_handler(name.whole()), Role::store, at,
             bits_of(name.whole()) / 8 * static_cast<unsigned>(values.size()), {}, values);
}

void exchange_128_bits(Builder& b, const Location& at, std::string_view name) {
  if (b.operand(0).form == Form::address || (name != ":exch" && name != ":cas"))
    b.refuse("does not exist for this type");
  std::vector<Reg> inputs;
  for (std::size_t n = 2; n < (name == ":cas" ? 4U : 3U); ++n)
    for (const ptx::Operand& half : b.halves(b.operand(n))) inputs.push_back(b.source(half, Type::u64));
  const std::vector<ptx::Operand> destinations = b.halves(b.operand(0));
  const std::vector<Reg> old = temporaries(b, 2, Type::u64);
  MicroOp& op = add_access(b, exchange_pair, Role::atomic, at, 16, old, inputs).op;
  op.function = integer_op(name)->function;
  op.immediate = ~Wide{0};
  for (unsigned n = 0; n < 2; ++n) b.assign(destinations[n], old[n], Type::u64);
}

void atomic(Builder& b) {
  constexpr std::string_view names[] = {"add", "min", "max", "and", "or", "xor", ":inc", ":dec", ":exch", ":cas"};
  const std::string_view name =
      names[b.need_one({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"})];
  const std::size_t first = b.operand(0).form == Form::address ? 0 : 1;
  const Location at = location_of(b, b.operand(first), b.take_area().value_or(Area::generic));
  const TypeName type = b.need_type();
  if (type.doubled) return exchange_128_bits(b, at, name);
  const unsigned count = b.take_vector();
  const ScalarOp* op = is_float(type.type) && name != ":exch" ? float_op(name) : integer_op(name);
  if (op == nullptr || bits_of(type.type) < 16 || (count > 1 && name == ":cas"))
    b.refuse("is not supported for this type");
  std::vector<Reg> inputs;
  for (const ptx::Operand& part : b.elements(b.operand(first + 1), count))
    inputs.push_back(b.source(part, type.whole()));
  if (name == ":cas") inputs.push_back(b.source(first + 2, type.whole()));
  const std::vector<Reg> old = temporaries(b, count, type.whole());
  Node& node = add_access(b, update_atomically, Role::atomic, at, bits_of(type.whole()) / 8 * count, old, inputs);
  node.op.function = op->function;
  node.op.mode = {.type = type.type, .pairs = type.pairs, .flush = type.type == Type::f32 && at.area != Area::shared};
  node.op.immediate = ~Wide{0};
  if (first == 0) return;
  const std::vector<ptx::Operand> destinations = b.elements(b.operand(0), count);
  for (unsigned n = 0; n < count; ++n) b.assign(destinations[n], old[n], type.whole());
}

// st.async and red.async end with this: each lane's bytes are counted at an mbarrier of the block that they went to.
void announce_landing(Builder& b) {
  b.need_one({"mbarrier::complete_tx::bytes"});
  const auto write = std::ranges::find_if(b.graph.nodes.rbegin(), b.graph.nodes.rend(), &Node::writes_memory);
  write->op.flags = Access::continued;
  const Area area = write->op.area;
  const Reg landed = b.constant(0 - Wide{write->op.bytes}), zero = b.constant(0);
  update_mbarrier(b, location_of(b, b.operand(2), area), zero, landed, zero);
}

void prefetch(Builder& b) {
  b.take_one({"L1", "L2", "tensormap"});
  const Location at = location_of(b, b.operand(0), b.take_area().value_or(Area::generic));
  add_access(b, nullptr, Role::load, at, 1, {}, {}).op.checked_bytes = 0;
}

// The optional fourth operand: how many bytes come from memory, or a predicate for none. The rest are zeros.
std::optional<Reg> source_size(Builder& b, unsigned bytes) {
  if (b.operand_count() < 4 + (b.statement().has("L2::cache_hint") ? 1U : 0U)) return std::nullopt;
  const ptx::Operand& given = b.resolved(b.operand(3));
  if (given.form == Form::integer && given.value == bytes) return std::nullopt;
  if (b.operand(3).form != Form::reg || b.width(b.operand(3).index) != Width::predicate) return b.source(3, Type::u32);
  return b.vector(VectorOp::select, Type::u32, {b.constant(0), b.constant(bytes), b.source(3, Type::pred)});
}

// The data arrives at once: a correct kernel cannot tell, and the trace has its waits.
void copy_asynchronously(Builder& b) {
  b.take_area();
  b.take_area();
  const Location to = location_of(b, b.operand(0), Area::shared), from = location_of(b, b.operand(1), Area::global);
  const std::int64_t size = b.operand(2).form == Form::integer ? b.operand(2).value : 0;
  if (size != 4 && size != 8 && size != 16) b.refuse("must copy 4, 8 or 16 bytes");
  const auto bytes = static_cast<unsigned>(size);
  const std::optional<Reg> present = source_size(b, bytes);
  Reg reads = present ? b.vector(VectorOp::equal, Type::u32, {*present, b.constant(0)}, all_lanes) : none;
  if (present && b.statement().guard)
    reads = b.vector(VectorOp::bit_and, Type::pred, {reads, b.source(*b.statement().guard, Type::pred)});
  std::vector<Reg> words = temporaries(b, bytes / 4, Type::u32);
  Node& node = add_access(b, load_handler(Type::u32), Role::load, from, bytes, words, {});
  node.op.flags = Access::continued;
  if (present) {
    node.guard = reads;
    node.op.guard_flip = 0;
    node.op.checked_bytes = 1;
    for (std::size_t n = 0; n < words.size(); ++n)
      words[n] = b.integer(":first_bytes", Type::u32, Type::u32, {words[n], *present, b.constant(4 * n)});
  }
  add_access(b, store_handler(Type::u32), Role::store, to, bytes, {}, words);
}

void test_mbarrier(Builder& b, const Location& at) {
  const bool by_parity = b.take("parity");
  const Reg phase = b.source(2, by_parity ? Type::u32 : Type::u64), word = b.temporary(Width::wide);
  Node& node = add_access(b, load_handler(Type::u64), Role::load, at, 8, {word}, {});
  node.mbarrier = node.synchronises = true;
  node.confined = origin::of(origin::mbarrier);
  b.assign(b.integer(by_parity ? ":mbarrier_parity_passed" : ":mbarrier_passed", Type::u64, Type::pred, {word, phase}),
           Type::pred);
}

void mbarrier(Builder& b) {
  enum { arrive, arrive_drop, test_wait, try_wait, pending_count, init, inval, expect_tx, complete_tx };
  const unsigned kind = b.need_one(
      {"arrive", "arrive_drop", "test_wait", "try_wait", "pending_count", "init", "inval", "expect_tx", "complete_tx"});
  b.take("b64");
  b.take("noComplete");
  if (kind == pending_count)
    return b.assign(b.integer(":mbarrier_pending", Type::u64, Type::u32, {b.source(1, Type::u64)}), Type::u32);
  const Location at = location_of(b, b.operand(kind < init ? 1 : 0), b.take_area().value_or(Area::generic));
  const Reg zero = b.constant(0);
  if (kind == test_wait || kind == try_wait) return test_mbarrier(b, at);
  if (kind == init || kind == inval) {
    const Reg word = b.integer(":mbarrier_init", Type::u64, Type::u64, {kind == init ? b.source(1, Type::u32) : zero});
    add_access(b, store_handler(Type::u64), Role::store, at, 8, {}, {word}).confined = origin::of(origin::mbarrier);
  } else if (kind >= expect_tx) {
    const Reg bytes = b.source(1, Type::u32);
    update_mbarrier(b, at, zero, kind == expect_tx ? bytes : b.vector(VectorOp::subtract, Type::u32, {zero, bytes}),
                    zero);
  } else {
    const bool expects = b.take("expect_tx");
    const Reg count = !expects && b.operand_count() > 2 ? b.source(2, Type::u32) : b.constant(1);
    b.assign(update_mbarrier(b, at, count, expects ? b.source(2, Type::u32) : zero, kind == arrive_drop ? count : zero),
             Type::u64);
  }
}

void asynchronous(Builder& b) {
  b.need_one({"async"});
  if (b.take("bulk")) return translate_bulk_copy(b);
  if (b.take_one({"commit_group", "wait_group", "wait_all"})) return;
  if (!b.take("mbarrier")) return copy_asynchronously(b);
  b.take("arrive");
  b.take("b64");
  const Location at = location_of(b, b.operand(0), b.take_area().value_or(Area::generic));
  update_mbarrier(b, at, b.constant(b.take("noinc") ? 1 : 0), b.constant(0), b.constant(0));
  b.last().op.mode.variant = 1;
}

void move_matrices(Builder& b) {
  b.need_one({"m8n8"});
  b.need_one({"b16"});
  const unsigned count = 1U << b.need_one({"x1", "x2", "x4"});
  const bool loads = b.is(Opcode::ldmatrix);
  const std::uint8_t transposes = b.take("trans") ? 1 : 0;
  const Location at = location_of(b, b.operand(loads ? 1 : 0), b.take_area().value_or(Area::generic));
  const std::vector<ptx::Operand> operands = b.elements(b.operand(loads ? 0 : 1), count);
  const std::vector<Reg> rows = temporaries(b, 4, Type::u32);
  const auto row_lanes = static_cast<LaneMask>(low_bits(8 * count));
  std::vector<Reg> fragments;
  for (const ptx::Operand& part : operands)
    fragments.push_back(loads ? b.temporary(Width::word) : b.source(part, Type::u32));
  if (loads) {
    add_access(b, load_handler(Type::u32), Role::load, at, 16, rows, {}).op.lanes = row_lanes;
    b.add(rows_to_fragments, Role::in_place, fragments, rows).op.mode.variant = transposes;
    for (unsigned n = 0; n < count; ++n) b.assign(operands[n], fragments[n], Type::u32);
  } else {
    b.add(fragments_to_rows, Role::in_place, rows, fragments).op.mode.variant = transposes;
    add_access(b, store_handler(Type::u32), Role::store, at, 16, {}, rows).op.lanes = row_lanes;
  }
}

}  // namespace

Location location_of(Builder& b, const ptx::Operand& address, Area area) {
  if (address.form != Form::address || address.parts.size() != 1) b.refuse("needs an address in brackets");
  const ptx::Operand& base = address.parts[0];
  const auto offset = static_cast<Wide>(address.value);
  if (base.form == Form::variable) {
    const auto [own_area, place] = b.place_of(base);
    return {own_area, b.constant(place), offset};
  }
  const bool narrow =
      area != Area::global && area != Area::generic && (base.form != Form::reg || b.width(base.index) != Width::wide);
  return {area, b.source(base, narrow ? Type::u32 : Type::u64), offset};
}

Node& add_access(Builder& b, Handler move, Role role, const Location& at, unsigned bytes, std::vector<Reg> outputs,
                 std::vector<Reg> inputs) {
  if (bytes == 0 || bytes > widest_access) b.refuse("has a width that no access can have");
  if (role != Role::load && (at.area == Area::constant || at.area == Area::parameter))
    b.refuse("writes to read-only memory");
  if (at.area == Area::parameter)
    for (const Word offset : b.linkage.pointer_offsets) b.graph.exposed |= b.named_origin(/*parameter=*/true, offset);
  std::vector<Reg> address = checked_address(b, at, bytes);
  Node& node = b.add_guarded(move, role, std::move(outputs), std::move(inputs));
  node.locate = locate_code(at.area, b.width(at.base), b.linkage.isa);
  if (address.size() > 1) node.array = static_cast<std::uint32_t>(b.graph.checks.arrays.size() - 1);
  node.address = std::move(address);
  node.offset = at.offset;
  const ptx::Statement& statement = b.statement();
  node.synchronises = role == Role::atomic || statement.has("volatile") || statement.has("relaxed") ||
                      statement.has("acquire") || statement.has("cv");
  node.op.area = at.area;
  node.op.in_cluster = statement.has("shared::cluster");
  node.op.bytes = node.op.checked_bytes = static_cast<std::uint8_t>(bytes);
  node.op.writes = role != Role::load;
  node.op.site =
      b.tracing().site[static_cast<int>(at.area == Area::generic ? Area::global : std::min(at.area, Area::constant))];
  node.op.traced = b.tracing().traced && (at.area == Area::generic || node.op.site != none);
  return node;
}

Reg update_mbarrier(Builder& b, const Location& at, Reg arrivals, Reg bytes, Reg dropped) {
  const Reg old = b.temporary(Width::wide);
  Node& node = add_access(b, update_atomically, Role::atomic, at, 8, {old}, {arrivals, bytes, dropped});
  node.op.function = integer_op(":mbarrier_update")->function;
  node.op.immediate = Wide{1} << 63;
  node.mbarrier = true;
  node.confined = origin::of(origin::mbarrier);
  return old;
}

bool translate_memory(Builder& b) {
  if (b.is(Opcode::ld))
    load(b);
  else if (b.is(Opcode::st))
    store(b);
  else if (b.is(Opcode::atom))
    atomic(b);
  else if (b.is(Opcode::prefetch))
    prefetch(b);
  else if (b.is(Opcode::cp))
    asynchronous(b);
  else if (b.is(Opcode::mbarrier))
    mbarrier(b);
  else if (b.is(Opcode::ldmatrix) || b.is(Opcode::stmatrix))
    move_matrices(b);
  else if (b.is(Opcode::tensormap))
    translate_tensor_map(b);
  else
    return false;
  if ((b.is(Opcode::st) || b.is(Opcode::atom)) && b.take("async")) announce_landing(b);
  return true;
}

}  // namespace warpcast::exec
