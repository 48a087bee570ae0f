// Barriers in shared memory, the copy engine, warpgroup products and clusters.
#include <charconv>

#include "traces/exec/graph/async_nodes.hpp"
#include "traces/exec/machine/accesses.hpp"
#include "traces/exec/machine/lane_ops.hpp"
#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec::machine {
namespace {

using enum VectorOp;

// An instruction of the uniform datapath is made once for a warp.
Id only_first_lane(Lifter& in) {
  const Id first = in.observe(elect, Width::word, {in.terms.constant(all_lanes)});
  return in.terms.apply(equal, first, in.terms.special(Special::lane, thread_bank));
}

Node& confine(Node& node) {
  node.confined = origin::of(origin::mbarrier);
  return node;
}

Id count_at_mbarrier(Lifter& in, const Location& at, Id arrivals, Id bytes, Id dropped) {
  const std::vector<Id> old = in.results(1, Width::wide);
  Node& node = confine(add_access(in, update_atomically, Role::atomic, at, 8, old, {arrivals, bytes, dropped}));
  node.op.function = integer_op(":mbarrier_update")->function;
  node.op.immediate = Wide{1} << 63;
  node.op.in_cluster = in.binary.in_cluster;
  node.mbarrier = true;
  return old[0];
}

// The hardware's own word counts up to 2^20, from its second bit.
void start_mbarrier(Lifter& in) {
  Terms& t = in.terms;
  in.need_one({"64"});
  if (!Lifter::discards(in.next())) in.refuse("the destination");
  const Location at = location_of(in, in.next(), Area::shared);
  const Id count = t.with(bit_and, t.negative(t.with(shift_right, in.words(in.next(), 2)[0], 1)), low_bits(20));
  const Id word = t.function(integer_op(":mbarrier_init")->function, {}, Width::wide, {count});
  confine(add_access(in, store_handler(Type::u64), Role::store, at, 8, {}, {word}, only_first_lane(in)));
}

// A1T0 is one arrival and no bytes; R takes the number from the register, and X subtracts it.
void arrive_at_mbarrier(Lifter& in) {
  Terms& t = in.terms;
  in.take("RED");
  const bool drops = in.take("OPTOUT");
  const unsigned form = in.take_one({"A1TR", "A1T0", "ART0", "A0TR", "A0TX", "A0T1"}).value_or(0);
  const Operand& destination = in.next();
  const Location at = location_of(in, in.next(), Area::shared);
  const Id given = in.words(in.next(), 1)[0], zero = t.constant(0), one = t.constant(1);
  const Id arrivals = std::array{one, one, given, zero, zero, zero}[form];
  const Id bytes = std::array{given, zero, zero, given, t.negative(given), one}[form];
  in.write(destination, count_at_mbarrier(in, at, arrivals, bytes, drops ? arrivals : zero));
}

// The sign of the register is the parity of the phase that is awaited.
void test_mbarrier(Lifter& in) {
  Terms& t = in.terms;
  in.take("TRYWAIT");
  const Operand& destination = in.next();
  const Location at = location_of(in, in.next(), Area::shared);
  const Id parity = in.words(in.next(), 1)[0];
  const std::vector<Id> word = in.results(1, Width::wide);
  Node& node = confine(add_access(in, load_handler(Type::u64), Role::load, at, 8, word, {}));
  node.mbarrier = node.synchronises = true;
  in.write(destination, t.vector(less, Type::s32, t.apply(bit_xor, t.high(word[0]), parity), t.constant(0)));
}

// So many uniform registers from the one in brackets.
std::vector<Id> bracketed(Lifter& in, unsigned count) {
  const Operand& operand = in.next();
  if (operand.parts.size() != 1 || operand.parts[0].form != Form::uniform || operand.value != 0)
    in.refuse("the address");
  return in.words(operand.parts[0], count);
}

void add_bulk_copy(Lifter& in, BulkForm form, std::vector<Id> inputs) {
  Terms& t = in.terms;
  if (in.at(Form::descriptor) && in.peek().parts.size() == 1) describe_policy(in, in.next().parts[0].index);
  for (const unsigned n : {bulk_input::shared, bulk_input::mbarrier, bulk_input::far})
    if (n != bulk_input::far || form.kind == BulkKind::between_blocks)
      inputs[n] = t.with(subtract, inputs[n], in.binary.shared_start);
  const Id first = only_first_lane(in);
  const std::vector<Id> links = in.results(3);
  for (Node& node : bulk_copy_nodes(form, std::move(inputs), {links[0], links[1], links[2]}, /*traced=*/true))
    in.add(std::move(node), first);
  const Op write = form.reduction == Reduction::none ? Op::store : Op::atomic;
  if (form.kind != BulkKind::between_blocks) in.site(Space::global, form.kind == BulkKind::store ? write : Op::load);
  in.site(Space::shared, form.kind == BulkKind::store ? Op::load : write);
  Instruction& own = in.described;
  own.width = 16;
  own.hint = CacheHint::l2_only;
  own.atomic =
      write == Op::atomic && (form.rank != 0 || is_float(form.type)) ? AtomicKind::floating : AtomicKind::integer;
  own.prefetch = form.kind == BulkKind::prefetch;
  own.amount = form.rank;
  own.queue = Queue::bulk;
}

Reduction take_reduction(Lifter& in) {
  return static_cast<Reduction>(1 + in.need_one({"ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR"}));
}

// "64x128x16" gives 128.
std::uint16_t take_columns(Lifter& in) {
  for (const std::string& word : in.statement().modifiers) {
    std::uint16_t columns = 0;
    if (word.starts_with("64x")) std::from_chars(word.data() + 3, word.data() + word.size(), columns);
    if (columns != 0 && columns <= 256 && columns % 8 == 0 && in.take(word)) return columns;
  }
  in.refuse();
}

// Its lowest bits are a shared address over 16.
Id matrix_descriptor(Lifter& in, std::uint32_t first) {
  const std::vector<Id> halves = in.words({.form = Form::uniform, .index = first}, 2);
  return in.terms.pair(in.terms.with(subtract, halves[0], in.binary.shared_start / 16), halves[1]);
}

void describe_product(Lifter& in, const ProductForm& form, Type sum) {
  constexpr unsigned rows = 64, row_bytes = 32;
  Instruction& own = in.described;
  own.tensor_input = form.has(ProductForm::single_bits) ? TensorType::b1 : tensor_type(form.a);
  own.tensor_sum = tensor_type(sum);
  own.amount = rows / 4 * form.n * row_bytes / 2;
  own.shared_bytes = static_cast<std::uint16_t>(
      ((form.has(ProductForm::a_in_registers) ? 0 : rows) + form.n * (form.has(ProductForm::sparse) ? 2 : 1)) *
      row_bytes);
}

}  // namespace

void use_mbarrier(Lifter& in) {
  const unsigned what = in.need_one({"EXCH", "ARRIVE", "PHASECHK", "CCTL"});
  if (what == 0) return start_mbarrier(in);
  if (what != 3) {
    in.need_one({"TRANS64"});
    return what == 1 ? arrive_at_mbarrier(in) : test_mbarrier(in);
  }
  in.need_one({"IV"});
  confine(add_access(in, store_handler(Type::u64), Role::store, location_of(in, in.next(), Area::shared), 8, {},
                     {in.terms.constant(0, Width::wide)}));
}

// Before sm_90 an mbarrier is a plain word whose upper half counts arrivals up to its sign, the phase.
void arrive_in_word(Lifter& in) {
  const bool follows_copies = in.is("ARRIVES");
  in.need_one({"64"});
  const Operand* destination = follows_copies ? nullptr : &in.next();
  const Location at = location_of(in, in.next(), Area::shared);
  const std::vector<Id> old = in.results(1, Width::wide);
  Node& node = add_access(in, update_atomically, Role::atomic, at, 8, old, {in.terms.constant(0)});
  node.op.function = [](const Inputs& word, const Mode&) {
    constexpr Word phase = Word{1} << 31, expected_from = Word{1} << 30;
    Word pending = static_cast<Word>(word[0] >> 32) + 1;
    if (pending % phase == 0) pending += phase - (expected_from - static_cast<Word>(word[0]));
    return Wide{pending} << 32 | static_cast<Word>(word[0]);
  };
  node.op.immediate = Wide{1} << 63;
  // Only the PTX tells its tests from other loads. Without that, it is a word that a spin-wait polls.
  node.mbarrier = in.origin() != nullptr;
  if (destination != nullptr) in.write(*destination, old);
}

void arrive_after_copies(Lifter& in) {
  Terms& t = in.terms;
  in.need_one({"LDGSTSBAR"});
  if (in.binary.architecture < 90) {
    arrive_in_word(in);
  } else {
    in.need_one({"64"});
    const bool arrives = in.need_one({"TRANSCNT", "ARVCNT"}) == 1;
    count_at_mbarrier(in, location_of(in, in.next(), Area::shared), t.constant(arrives ? 1 : 0),
                      t.constant(arrives ? 0 : ~0U), t.constant(0));
  }
  in.lifted.effects.back().node.op.mode.variant = static_cast<std::uint8_t>(Arrivals::Kind::after_copies);
  in.described.asynchronous = true;
}

// The first brackets hold the shared address, the mbarrier of a load, and the coordinates. The blocks of a multicast
// are the upper half of a register.
void copy_tensor(Lifter& in) {
  Terms& t = in.terms;
  BulkForm form{.kind = in.is("UTMALDG")  ? BulkKind::load
                        : in.is("UTMAPF") ? BulkKind::prefetch
                                          : BulkKind::store,
                .rank = static_cast<std::uint8_t>(1 + in.need_one({"1D", "2D", "3D", "4D", "5D"})),
                .multicast = in.take("MULTICAST")};
  if (in.is("UTMAREDG")) form.reduction = take_reduction(in);
  const unsigned places = form.kind == BulkKind::load ? 2 : form.kind == BulkKind::store ? 1 : 0;
  const std::vector<Id> request = bracketed(in, places + form.rank), map = bracketed(in, 2);
  std::vector<Id> inputs(bulk_input::extent, t.constant(0));
  inputs[bulk_input::far] = generic_address(in, t.pair(map[0], map[1]));
  std::copy_n(request.begin(), places, inputs.begin() + bulk_input::shared);
  if (form.multicast) inputs[bulk_input::ranks] = t.with(shift_right, in.words(in.next(), 1)[0], 16);
  inputs.insert(inputs.end(), request.begin() + places, request.end());
  add_bulk_copy(in, form, std::move(inputs));
}

// The destination is named first. The last register holds the size over 16, below the blocks of a multicast.
void copy_in_bulk(Lifter& in) {
  Terms& t = in.terms;
  BulkForm form{.kind = in.is("UBLKPF")                ? BulkKind::prefetch
                        : in.need_one({"G", "S"}) == 0 ? BulkKind::store
                                                       : BulkKind::load};
  if (form.kind != BulkKind::prefetch && in.need_one({"G", "S"}) == 1 && form.kind == BulkKind::load)
    form.kind = BulkKind::between_blocks;
  form.multicast = in.take("MULTICAST");
  if (in.is("UBLKRED")) {
    form.reduction = take_reduction(in);
    form.type = in.take("64") ? Type::u64 : in.take_type().value_or(Type::u32);
  }
  const bool lands = form.kind == BulkKind::load || form.kind == BulkKind::between_blocks;
  std::vector<Id> inputs(bulk_input::extent, t.constant(0));
  if (lands) std::ranges::copy(bracketed(in, 2), inputs.begin() + bulk_input::shared);
  const std::vector<Id> far = bracketed(in, form.kind == BulkKind::between_blocks ? 1 : 2);
  inputs[bulk_input::far] = far.size() == 1 ? far[0] : t.pair(far[0], far[1]);
  if (form.kind == BulkKind::store) inputs[bulk_input::shared] = bracketed(in, 1)[0];
  const Id size = in.words(in.next(), 1)[0];
  if (form.multicast) inputs[bulk_input::ranks] = t.with(shift_right, size, 16);
  inputs.push_back(t.with(shift_left, form.multicast ? t.with(bit_and, size, 0xFFFF) : size, 4));
  add_bulk_copy(in, form, std::move(inputs));
}

void commit_bulk_copies(Lifter& in) { in.described.queue = Queue::bulk; }

// The cache of tensor maps is not modelled.
void control_map_cache(Lifter& in) {
  if (in.operands_left() != 0) bracketed(in, 2);
}

// The pair in brackets is the address in the cluster, and the mbarrier that counts the bytes.
void store_and_announce(Lifter& in) {
  Terms& t = in.terms;
  const Operand& address = in.next();
  if (address.parts.size() != 1 || !in.take_suffix(address.parts[0], {"64"})) in.refuse("the address");
  const std::vector<Id> places = in.words(address.parts[0], 2);
  const Wide start = 0 - Wide{in.binary.shared_start};
  const Location at{Area::shared, places[0], start + static_cast<Wide>(address.value)};
  if (in.is("STAS")) {
    const Shape shape = take_shape(in);
    add_access(in, store_handler(shape.type), Role::store, at, shape.bytes(), {}, in.words(in.next(), shape.count));
  } else {
    add_reduction(in, at);
  }
  MicroOp& write = in.lifted.effects.back().node.op;
  write.flags = Access::continued;
  write.in_cluster = true;
  const SiteId site = write.site;
  count_at_mbarrier(in, {Area::shared, places[1], start}, t.constant(0), t.constant(0 - Wide{write.bytes}),
                    t.constant(0));
  in.lifted.effects.back().node.op.site = site;
  in.described.width = write.bytes;
}

// The descriptors of A and B are in four uniform registers.
void multiply_in_group(Lifter& in) {
  ProductForm form{.n = take_columns(in)};
  const auto flag_if = [&](bool set, ProductForm::Flag flag) { form.flags ^= set ? flag : 0; };
  const Type sum = in.is("IGMMA") || in.is("BGMMA") ? Type::s32 : in.take_type().value_or(Type::f32);
  form.a = in.take_type().value_or(in.is("BGMMA") ? Type::u8 : Type::f16);
  form.b = in.take_type().value_or(form.a);
  if (bits_of(sum) < 16 || bits_of(sum) > 32 || bits_of(form.a) != bits_of(form.b) || bits_of(form.a) < 8 ||
      bits_of(form.a) > 32)
    in.refuse();
  flag_if(in.is("BGMMA") && in.take("AND") && in.take("POPC"), ProductForm::single_bits);
  flag_if(in.take("SP"), ProductForm::sparse);
  const Operand &destination = in.next(), *a = in.at(Form::reg) ? &in.next() : nullptr, &matrices = in.next(),
                &old = in.next();
  if (matrices.name != "gdesc" || matrices.parts.size() != 1) in.refuse("the descriptor");
  flag_if(a != nullptr, ProductForm::a_in_registers);
  flag_if(a != nullptr && a->negated, ProductForm::negates);
  for (const char* sign : {"negA", "negB"}) flag_if(in.take_suffix(matrices, {sign}).has_value(), ProductForm::negates);
  flag_if(in.take_suffix(matrices, {"tnspA"}).has_value(), ProductForm::transposes_a);
  flag_if(in.take_suffix(matrices, {"tnspB"}).has_value(), ProductForm::transposes_b);
  std::vector<Id> inputs(product_input::registers, in.terms.constant(0));
  inputs[product_input::accumulates] = in.predicate_or(true);
  if (form.has(ProductForm::sparse)) {
    inputs[product_input::positions] = in.words(in.next(), 1)[0];
    flag_if(in.at(Form::integer) && in.number() == 1, ProductForm::second_pair);
  }
  in.described.queue = Queue::products;
  in.described.commits = in.operands_left() != 0 && in.next().name == "gsb0";
  // One with no destination only closes a group.
  if (Lifter::discards(destination)) {
    in.described.unit = std::exchange(in.described.commits, false) ? Unit::async_commit : Unit::none;
    return;
  }
  inputs[product_input::b] = matrix_descriptor(in, matrices.parts[0].index + 2);
  inputs[product_input::a] = a != nullptr ? inputs[product_input::b] : matrix_descriptor(in, matrices.parts[0].index);
  const unsigned count = form.n / 2 / elements_per_register(sum);
  if (a != nullptr) std::ranges::copy(in.words(*a, 4), std::back_inserter(inputs));
  std::ranges::copy(in.words(old, count), std::back_inserter(inputs));
  const std::vector<Id> sums = in.results(count);
  in.add(product_node(form, {.type = sum, .finite = in.take("SAT")}, sums, std::move(inputs)));
  in.write(destination, sums);
  describe_product(in, form, sum);
}

void order_products(Lifter& in) {
  if (in.need_one({"ARRIVE", "DEPBAR"}) == 0) return;
  in.need_one({"LE"});
  if (in.next().name != "gsb0") in.refuse("an operand");
  in.described.unit = Unit::async_wait;
  in.described.queue = Queue::products;
  in.described.amount = static_cast<std::uint32_t>(in.number());
}

void synchronise_cluster(Lifter& in) {
  Terms& t = in.terms;
  const bool arrives = in.is("UCGABAR_ARV");
  in.described.arrive_only = arrives;
  in.described.of_cluster = true;
  MicroOp& op = in.end_block(Ending::barrier, {t.constant(0), t.constant(0), t.truth(false)}).op;
  op.mode.variant = static_cast<std::uint8_t>(arrives ? BarrierKind::cluster_arrive : BarrierKind::cluster_wait);
  op.traced = true;
}

// The registers that a warp asks for are always there.
void set_register_count(Lifter& in) {
  in.write(in.next_if_predicate(), in.terms.truth(true));
  in.number();
}

}  // namespace warpcast::exec::machine
