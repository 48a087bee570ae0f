// Loads, stores and atomics.
#include "traces/exec/machine/accesses.hpp"

#include <algorithm>

#include "traces/exec/machine/lane_ops.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

using enum VectorOp;

Area area_named(const Lifter& in) {
  const char last = in.statement().opcode.back();
  return last == 'G' ? Area::global : last == 'S' ? Area::shared : last == 'L' ? Area::local : Area::generic;
}

Id wide_address(Lifter& in, const Operand& address) {
  Terms& t = in.terms;
  Id sum = t.constant(0, Width::wide);
  for (const Operand& part : address.parts) {
    if (part.form > Form::uniform) in.refuse("the address");
    const bool narrow = in.take_suffix(part, {"64", "U32"}) == 1U;
    const std::vector<Id> halves = in.words(part, narrow ? 1 : 2);
    sum = t.apply(add, sum, t.pair(halves[0], narrow ? t.constant(0) : halves[1]));
  }
  return sum;
}

// Returns whether other threads may be meant to see the access.
bool take_hints(Lifter& in) {
  Instruction& own = in.described;
  in.take("E");
  const bool strong = in.take_one({"STRONG", "MMIO"}).has_value(),
             beyond_block = in.take_one({"SM", "CTA", "GPU", "SYS"}) >= 2U;
  const std::optional<unsigned> eviction = in.take_one({"EF", "LU", "EL", "NA", "EU", "EN"});
  own.non_coherent = in.take("CONSTANT");
  in.take("PRIVATE");
  constexpr CacheHint evictions[] = {CacheHint::streaming, CacheHint::streaming, CacheHint::keep,
                                     CacheHint::no_allocate};
  own.hint = strong && beyond_block                         ? CacheHint::l2_only
             : eviction && *eviction < std::size(evictions) ? evictions[*eviction]
             : own.non_coherent                             ? CacheHint::read_only
             : strong                                       ? CacheHint::all_levels
                                                            : CacheHint::none;
  if (const std::optional<unsigned> size = in.take_one({"LTC64B", "LTC128B", "LTC256B"}))
    own.l2_fetch_bytes = static_cast<std::uint16_t>(64 << *size);
  if (const std::optional<unsigned> kept = in.take_one({"ENL2", "EFL2", "ELL2"}))
    own.retention = static_cast<Retention>(*kept);
  const ptx::Statement* origin = in.origin();
  // Shared memory's instructions do not say.
  return origin == nullptr
             ? strong
             : origin->has("volatile") || origin->has("relaxed") || origin->has("acquire") || origin->has("cv");
}

// Where a sketch's array starts, if it lies in this area.
Id start_of(Lifter& in, const ptx::SketchedAccess& array, Area area) {
  using ptx::StateSpace;
  constexpr StateSpace holders[] = {StateSpace::param, StateSpace::shared, StateSpace::local, StateSpace::constant};
  const bool of_module = area == Area::constant;
  const std::vector<ptx::Variable>& variables = of_module ? in.binary.module.variables : in.outline.function.variables;
  const std::vector<Word>& offsets = of_module ? in.outline.module_variable_offsets : in.outline.variable_offsets;
  for (std::size_t n = 0; n < offsets.size() && area <= Area::constant; ++n) {
    if (variables[n].name != array.holder || variables[n].space != holders[static_cast<int>(area)] ||
        offsets[n] == none)
      continue;
    return area == Area::global ? in.terms.parameter(offsets[n], Width::wide)
                                : in.terms.constant(offsets[n] + array.offset);
  }
  return none;
}

// What the PTX knows of an access, and its machine code does not say.
void check_as_written(Lifter& in, const ptx::Statement& origin, Node& node) {
  const auto has = [&](std::string_view modifier) { return origin.has(modifier); };
  // Merging bytes may widen a load past the end of its array.
  if (node.role == Role::load && node.op.area != Area::global && node.op.bytes > 1 &&
      std::ranges::any_of(std::array{"u8", "s8", "b8", "u16", "s16", "b16"}, has))
    node.op.checked_bytes = 1;
  const ptx::SketchedAccess* array = in.binary.module.sketched_at(origin.position);
  if (array == nullptr) return;
  in.described.value_unused = array->value_unused;
  const Wide bytes = array->elements * array->element_bytes;
  const Id start = array->may_overrun && bytes >= node.op.bytes ? start_of(in, *array, node.op.area) : none;
  if (start == none) return;
  node.array = static_cast<std::uint32_t>(in.graph.checks.arrays.size());
  in.graph.checks.arrays.push_back({array->array, array->elements, array->element_bytes});
  node.address.insert(node.address.end(), {start, in.terms.constant(bytes - node.op.bytes, in.terms[start].width)});
}

// A spilled value stays a term, so that it steers no more than it would in a register. Only the address is traced.
void trace_spill(Lifter& in, const Location& at, Shape shape, Op op) {
  in.described.hint = CacheHint::none;
  add_access(in, nullptr, op == Op::store ? Role::store : Role::load, at, shape.bytes(), {}, {}).role = Role::load;
}

// Before sm_90 that is a plain load of its upper half.
bool tests_mbarrier(const Lifter& in, Shape shape) {
  const ptx::Statement* origin = in.origin();
  return in.binary.architecture < 90 && shape.bytes() == 4 && !in.is("LDL") && !in.is("LDG") && origin != nullptr &&
         origin->has("test_wait");
}

// 256 bits lie in two groups of registers.
std::vector<const Operand*> take_data(Lifter& in, Shape shape) {
  std::vector<const Operand*> groups{&in.next()};
  if (shape.count == 8) groups.insert(in.statement().opcode[0] == 'L' ? groups.begin() : groups.end(), &in.next());
  return groups;
}

struct Update {
  std::string_view name;
  Mode mode;
  unsigned count = 1;

  [[nodiscard]] Width width() const { return width_of(mode.type); }
  [[nodiscard]] unsigned bytes() const { return (width() == Width::wide ? 8 : 4) * count; }
};

Update take_update(Lifter& in) {
  constexpr std::string_view names[] = {"add",  "min",  "max",   "and",  "or",  "xor",
                                        ":inc", ":dec", ":exch", ":cas", ":cas"};
  Update update{names[in.need_one({"ADD", "MIN", "MAX", "AND", "OR", "XOR", "INC", "DEC", "EXCH", "CAS", "CAST"})]};
  constexpr std::pair<Type, unsigned> forms[] = {{Type::u64, 1},  {Type::u64, 2}, {Type::f32, 2}, {Type::f32, 4},
                                                 {Type::f16, 1},  {Type::f16, 2}, {Type::f16, 4}, {Type::bf16, 1},
                                                 {Type::bf16, 2}, {Type::bf16, 4}};
  const std::optional<unsigned> form =
      in.take_one({"64", "128", "F32x2", "F32x4", "F16x2", "F16x4", "F16x8", "BF16x2", "BF16x4", "BF16x8"});
  std::tie(update.mode.type, update.count) = form ? forms[*form] : std::pair(in.take_type().value_or(Type::u32), 1U);
  update.mode.pairs = form && bits_of(update.mode.type) == 16;
  update.mode.flush = in.take("FTZ");
  if (!form && bits_of(update.mode.type) < 32) in.refuse();
  return update;
}

std::vector<Id> take_values(Lifter& in, const Update& update) {
  const std::vector<Id> words = in.words(in.next(), update.bytes() / 4);
  if (update.width() == Width::word) return words;
  std::vector<Id> values;
  for (std::size_t n = 0; n < words.size(); n += 2) values.push_back(in.terms.pair(words[n], words[n + 1]));
  return values;
}

std::vector<Id> add_update(Lifter& in, const Location& at, const Update& update, std::vector<Id> inputs,
                           Id also = none) {
  const ScalarOp* op = is_float(update.mode.type) ? float_op(update.name) : integer_op(update.name);
  const bool doubled = update.width() == Width::wide && update.count == 2;
  if (op == nullptr || (doubled && update.name != ":exch" && update.name != ":cas")) in.refuse();
  std::vector<Id> old = in.results(update.count, update.width());
  MicroOp& own = add_access(in, doubled ? exchange_pair : update_atomically, Role::atomic, at, update.bytes(), old,
                            std::move(inputs), also)
                     .op;
  own.function = op->function;
  own.mode = update.mode;
  own.immediate = ~Wide{0};
  return old;
}

// Whether the value was loaded from there, with no chance since for another warp to write.
bool just_loaded(const Lifter& in, Id value, const Location& at) {
  const Term& term = in.terms[in.terms[value].is(join_halves) ? in.terms[value].in[0] : value];
  if (term.kind != Term::Kind::result || term.block != in.block()) return false;
  const Node& load = in.lifted.effects[term.immediate].node;
  return load.role == Role::load && load.address[0] == at.base && load.offset == at.offset;
}

// The compiler's loop for an atomic that shared memory lacks. Lanes that share a bank fail at once, but for the first.
// So what decides the turns is the addresses, and the data does not steer.
Id swap_if_first(Lifter& in, const Location& at, Update update, Id expected, Id fresh) {
  Terms& t = in.terms;
  if (at.area != Area::shared) return t.apply(equal, add_update(in, at, update, {expected, fresh})[0], expected);
  const bool certain = just_loaded(in, expected, at);
  const Id first =
      in.observe(first_in_each_bank, Width::predicate, {t.with(add, at.base, at.offset)}, update.bytes() == 8 ? 3 : 2);
  add_access(in, nullptr, Role::atomic, at, update.bytes(), {}, {}).role = Role::load;
  const Id old = add_update(in, at, update, {expected, fresh}, first)[0];
  Node& node = in.lifted.effects.back().node;
  node.op.traced = false;
  if (!certain) return t.apply(bit_and, first, t.apply(equal, old, expected));
  node.op.function = [](const Inputs& inputs, const Mode&) { return inputs[2]; };
  if (is_float(t[fresh].mode.type)) node.op.mode.type = update.bytes() == 8 ? Type::f64 : Type::f32;
  return first;
}

}  // namespace

Shape take_shape(Lifter& in) {
  constexpr Shape shapes[] = {{Type::u32}, {Type::u8},     {Type::s8},     {Type::u16},
                              {Type::s16}, {Type::u32, 2}, {Type::u32, 4}, {Type::u32, 8}};
  return shapes[in.take_one({"32", "U8", "S8", "U16", "S16", "64", "128", "256"}).value_or(0)];
}

// The top of a descriptor is a cache policy, as createpolicy gives it.
void describe_policy(Lifter& in, std::uint32_t descriptor) {
  const std::optional<Wide> policy = in.terms.value_of(in.words({.form = Form::uniform, .index = descriptor}, 2)[1]);
  const Wide priority = policy.value_or(0) >> 25 & 3, share = policy.value_or(0) >> 20 & 15;
  if (priority != 3 && share >= 7) in.described.retention = static_cast<Retention>(priority);
  if (policy && (*policy == 0 || *policy == 0x1000'0000 || (*policy & 0xF9FF'FFFF) == 0x10F0'0000)) return;
  if (in.origin() != nullptr && !in.origin()->has("L2::cache_hint")) return;
  in.lifted.notes.emplace(
      "A cache policy covers only a share or a range of its accesses, or is only known at run time. All of them get "
      "its main priority, or the normal one where that is unknown.");
}

Id generic_address(Lifter& in, Id address) {
  Terms& t = in.terms;
  if (!in.has_shared_pointers) return address;
  const Id shared = t.with(equal, t.high(address), window_of(Area::shared) >> 32);
  return t.select(shared, t.with(subtract, address, in.binary.shared_start), address);
}

void add_reduction(Lifter& in, const Location& at) {
  const Update update = take_update(in);
  add_update(in, at, update, take_values(in, update));
}

Location location_of(Lifter& in, const Operand& address, Area area) {
  Terms& t = in.terms;
  if (address.form != Form::address) in.refuse("the address");
  if (address.descriptor) describe_policy(in, *address.descriptor);
  const bool wide = area == Area::global || area == Area::generic;
  Location at{area, wide ? wide_address(in, address) : in.index_of(address), static_cast<Wide>(address.value)};
  if (const Term& sum = t[at.base]; sum.is(add) && t.value_of(sum.in[1]) && t[sum.in[1]].origins == 0) {
    at.offset += extended(t[sum.in[1]].immediate, wide ? Type::s64 : Type::s32);
    at.base = sum.in[0];
  }
  if (area == Area::shared) at.offset -= in.binary.shared_start;
  if (area != Area::generic || !in.has_shared_pointers) return at;
  return {area, generic_address(in, t.with(add, at.base, at.offset))};
}

Node& add_access(Lifter& in, Handler move, Role role, const Location& at, unsigned bytes, std::vector<Id> outputs,
                 std::vector<Id> inputs, Id also) {
  in.described.width = static_cast<std::uint8_t>(bytes);
  Node& node = in.add(move, role, std::move(outputs), std::move(inputs), also);
  node.locate = locate_code(at.area, in.terms[at.base].width, in.isa);
  node.address = {at.base};
  node.offset = at.offset;
  node.synchronises = role == Role::atomic;
  node.op.area = at.area;
  node.op.bytes = node.op.checked_bytes = static_cast<std::uint8_t>(bytes);
  node.op.writes = role != Role::load;
  node.op.traced = true;
  const Op op = role == Role::load ? Op::load : role == Role::store ? Op::store : Op::atomic;
  node.op.site =
      in.site(at.area == Area::generic ? Space::global : static_cast<Space>(std::min(at.area, Area::constant)), op);
  if (at.area == Area::generic)
    for (const Space space : {Space::shared, Space::local, Space::constant}) in.site(space, op);
  if (in.origin() != nullptr && move != nullptr) check_as_written(in, *in.origin(), node);
  return node;
}

void load_memory(Lifter& in) {
  const Shape shape = take_shape(in);
  const bool synchronises = take_hints(in);
  in.write(in.next_if_predicate(), in.terms.truth(false));
  const std::vector<const Operand*> groups = take_data(in, shape);
  const Operand& address = in.next();
  const Location at = location_of(in, address, area_named(in));
  const Id wanted = in.at_predicate() ? in.predicate() : none;
  if (in.terms.equals(in.guard, 0) && Lifter::discards(*groups[0])) {
    // It only takes its turn in the queue, and has no place in the source.
    in.described.width = static_cast<std::uint8_t>(shape.bytes());
    in.add_unguarded(trace_nothing, Role::required, {}, {}).op.traced = true;
    return;
  }
  std::vector<Id> values;
  if (const std::optional<Variable> slot =
          at.area == Area::local ? in.spill_slot(address, in.index_of(address)) : std::nullopt) {
    for (unsigned n = 0; n < shape.count; ++n) values.push_back(in.read(*slot - n));
    trace_spill(in, at, shape, Op::load);
  } else if (tests_mbarrier(in, shape)) {
    const std::vector<Id> halves = in.results(2);
    Node& test =
        add_access(in, load_handler(Type::u32), Role::load, {at.area, at.base, at.offset - 4}, 8, halves, {}, wanted);
    test.mbarrier = test.synchronises = true;
    values = {halves[1]};
  } else {
    values = in.results(shape.count);
    Node& load = add_access(in, load_handler(shape.type), Role::load, at, shape.bytes(), values, {}, wanted);
    load.synchronises = synchronises;
    load.op.mode.type = shape.type;
  }
  for (Id& value : values) value = wanted == none ? value : in.terms.select(wanted, value, in.terms.constant(0));
  const auto each = std::ssize(values) / std::ssize(groups);
  for (auto from = values.begin(); const Operand* group : groups) {
    in.write(*group, std::vector(from, from + each));
    from += each;
  }
}

void store_memory(Lifter& in) {
  const Shape shape = take_shape(in);
  const bool synchronises = take_hints(in);
  const Operand& address = in.next();
  const Location at = location_of(in, address, area_named(in));
  std::vector<Id> values;
  for (const Operand* group : take_data(in, shape))
    for (const Id word : in.words(*group, std::min(shape.count, 4U))) values.push_back(word);
  if (const std::optional<Variable> slot =
          at.area == Area::local ? in.spill_slot(address, in.index_of(address)) : std::nullopt) {
    for (unsigned n = 0; n < shape.count; ++n) in.write(*slot - n, values[n]);
    return trace_spill(in, at, shape, Op::store);
  }
  add_access(in, store_handler(shape.type), Role::store, at, shape.bytes(), {}, values).synchronises = synchronises;
}

void update_memory(Lifter& in) {
  if (in.take("ARRIVE")) return arrive_in_word(in);
  Terms& t = in.terms;
  take_hints(in);
  in.described.hint = CacheHint::none;
  const bool counts = in.take("POPC") && in.take("INC"), spins = in.take("SPIN");
  const Update update = counts ? Update{"add"} : take_update(in);
  const Operand& done = in.next_if_predicate();
  const Operand* destination = in.at(Form::address) ? nullptr : &in.next();
  const Location at = location_of(in, in.next(), area_named(in));
  std::vector<Id> inputs = counts ? std::vector{t.constant(1)} : take_values(in, update);
  if (update.name == ":cas")
    for (const Id value : take_values(in, update)) inputs.push_back(value);
  in.described.atomic = counts                       ? AtomicKind::increment
                        : update.name == ":cas"      ? AtomicKind::compare_swap
                        : update.name == ":exch"     ? AtomicKind::exchange
                        : is_float(update.mode.type) ? AtomicKind::floating
                                                     : AtomicKind::integer;
  if (!in.statement().has("CAST")) {
    const std::vector<Id> old = add_update(in, at, update, inputs);
    if (destination != nullptr) in.write(*destination, old);
    return in.write(done, t.truth(true));
  }
  if (!spins || update.count != 1) in.refuse();
  const Id swapped = swap_if_first(in, at, update, inputs[0], inputs[1]);
  if (destination != nullptr)
    in.write(*destination,
             update.width() == Width::wide ? std::vector{t.bit(swapped), t.constant(0)} : std::vector{t.bit(swapped)});
  in.write(done, destination == nullptr ? swapped : t.truth(true));
}

// The data arrives at once: a correct kernel cannot tell, and the trace has its waits. With .ZFILL, the low bits of the
// source's address count the bytes at its end that are zeros instead.
void copy_to_shared(Lifter& in) {
  Terms& t = in.terms;
  const Shape shape = take_shape(in);
  take_hints(in);
  in.described.hint = in.take("BYPASS") ? CacheHint::l2_only : CacheHint::all_levels;
  in.described.asynchronous = true;
  const Location to = location_of(in, in.next(), Area::shared);
  Location from = location_of(in, in.next(), Area::global);
  const Id reads = in.predicate_or(true);
  const bool partial = in.take("ZFILL");
  Id present = t.constant(shape.bytes());
  if (partial) {
    const Id whole = t.with(add, from.base, from.offset);
    present = t.apply(subtract, present, t.with(bit_and, t.low(whole), shape.bytes() - 1));
    from = {Area::global, t.with(bit_and, whole, ~Wide{shape.bytes() - 1})};
  }
  std::vector<Id> words = in.results(shape.count);
  MicroOp& load = add_access(in, load_handler(Type::u32), Role::load, from, shape.bytes(), words, {}, reads).op;
  load.flags = Access::continued;
  if (partial) load.checked_bytes = 1;
  for (unsigned n = 0; n < shape.count; ++n) {
    if (partial)
      words[n] =
          t.function(integer_op(":first_bytes")->function, {}, Width::word, {words[n], present, t.constant(4 * n)});
    words[n] = t.select(reads, words[n], t.constant(0));
  }
  add_access(in, store_handler(Type::u32), Role::store, to, shape.bytes(), {}, words);
}

void move_fragments(Lifter& in) {
  const auto transposes = static_cast<std::uint8_t>(in.need_one({"M88", "MT88"}));
  const unsigned count = 1U << in.take_one({"1", "2", "4"}).value_or(0);
  const auto row_lanes = static_cast<LaneMask>(low_bits(8 * count));
  in.described.matrix = true;
  const Operand &first = in.next(), &second = in.next();
  const Location at = location_of(in, in.is("LDSM") ? second : first, Area::shared);
  const std::vector<Id> given = in.is("LDSM") ? std::vector<Id>{} : in.words(second, count), rows = in.results(4);
  if (in.is("STSM")) {
    in.add(fragments_to_rows, Role::in_place, rows, given).op.mode.variant = transposes;
    add_access(in, store_handler(Type::u32), Role::store, at, 16, {}, rows).op.lanes = row_lanes;
    return;
  }
  add_access(in, load_handler(Type::u32), Role::load, at, 16, rows, {}).op.lanes = row_lanes;
  const std::vector<Id> fragments = in.results(count);
  in.add(rows_to_fragments, Role::in_place, fragments, rows).op.mode.variant = transposes;
  in.write(first, fragments);
}

// Of all that this can do to a cache, only a prefetch is modelled.
void control_cache(Lifter& in) {
  const unsigned what = in.need_one({"PF1", "PF2", "IVALL", "IV", "WB", "RML2", "DML2", "WBALL"});
  in.take("E");
  if (in.operands_left() == 0 && what >= 2) return;
  const Location at = location_of(in, in.next(), Area::generic);
  if (what >= 2)
    return void(in.lifted.notes.emplace(
        "Instructions that discard, demote or write back a cache line are taken to do nothing."));
  in.described.unit = Unit::memory;
  in.described.prefetch = true;
  in.described.hint = what == 0 ? CacheHint::all_levels : CacheHint::l2_only;
  add_access(in, nullptr, Role::load, at, 1, {}, {}).op.checked_bytes = 0;
}

void query_space(Lifter& in) {
  in.take("E");
  constexpr Area areas[] = {Area::global, Area::shared, Area::local, Area::shared};
  const Mode mode{.type = Type::u64, .variant = static_cast<std::uint8_t>(areas[in.need_one({"G", "S", "L", "D"})])};
  const Operand& answer = in.next();
  if (!Lifter::discards(in.next())) in.refuse("the destination");
  const Id address = in.terms.with(add, wide_address(in, in.peek()), static_cast<Wide>(in.peek().value));
  in.next();
  in.write(answer, in.terms.function(integer_op(":in_area")->function, mode, Width::predicate, {address}));
}

}  // namespace warpcast::exec::machine
