#include "traces/exec/decode/builder.hpp"

#include <algorithm>

#include "traces/exec/ops/scalar_ops.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;
constexpr std::uint32_t several = none - 1;

Type plain_type(Width width) {
  return width == Width::predicate ? Type::pred : width == Width::wide ? Type::u64 : Type::u32;
}

// A float literal is converted to a float type, and else stands for its bits.
Wide literal_bits(const ptx::Operand& literal, Type type) {
  const auto bits = static_cast<Wide>(literal.value);
  if (literal.form == Form::integer) return type == Type::pred ? bits != 0 : bits;
  const Type written = literal.form == Form::single ? Type::f32 : Type::f64;
  const Type wanted = is_float(type) ? type : bits_of(type) == 64 ? written : Type::f32;
  return wanted == written ? bits : bits_from_real(real_of(bits, written), {.type = wanted});
}

}  // namespace

Builder::Builder(const ptx::Module& source_module, const ptx::LoweredKernel& kernel, const Linkage& links)
    : module(source_module), lowered(kernel), linkage(links) {
  const ptx::Function& function = lowered.function;
  for (const ptx::Type& type : function.registers)
    temporary(type.kind == ptx::Kind::predicate ? Width::predicate : type.bytes >= 8 ? Width::wide : Width::word);
  for (Reg reg = 0; reg < function.registers.size(); ++reg)
    if (function.registers[reg].bytes == 16) high_halves_[reg] = temporary(Width::wide);
  carry_ = temporary(Width::word);
  graph.first_temporary = carry_ + 1;

  only_definition_.assign(graph.first_temporary, none);
  for (std::uint32_t n = 0; n < function.body.size(); ++n) {
    if (function.body[n].operands.empty() || function.body[n].operands[0].form == Form::address) continue;
    const ptx::Operand& first = function.body[n].operands[0];
    if (first.form == Form::reg) only_definition_[first.index] = only_definition_[first.index] == none ? n : several;
    for (const ptx::Operand& part : first.parts)
      if (part.form == Form::reg) only_definition_[part.index] = several;
  }

  graph.frame_bytes = lowered.local_bytes;
  for (std::uint32_t n = 0; n < function.variables.size(); ++n) {
    if (function.variables[n].space != ptx::StateSpace::param) continue;
    const auto [area, offset] = place_of({.form = Form::variable, .index = n});
    Word& end = area == Area::parameter ? graph.parameter_bytes : graph.frame_bytes;
    end = std::max(end, static_cast<Word>(offset + function.variables[n].bytes));
  }
}

void Builder::begin(std::uint32_t index) {
  index_ = index;
  kind_ = &ptx::kind_named(statement().opcode);
  first_node_ = graph.nodes.size();
  first_register_ = graph.registers.size();
  taken_.assign(statement().modifiers.size(), false);
}

void Builder::postpone(const InputError& refusal) {
  GraphBlock& block = graph.blocks.back();
  graph.nodes.resize(std::max<std::size_t>(first_node_, block.first));
  block.ending = Ending::jump;
  block.targets.clear();
  const auto is_own = [&](const auto& entry) { return entry.second >= first_register_; };
  std::erase_if(constants_, is_own);
  std::erase_if(specials_, is_own);
  add_guarded(refuse_if_reached, Role::required, {}, {}).op.immediate = graph.checks.refusals.size();
  graph.checks.refusals.push_back(refusal);
}

Reg Builder::exchange_token() {
  const auto [found, fresh] = exchange_tokens_.try_emplace(ptx::spelling_of(statement()));
  return fresh ? found->second = temporary(Width::word) : found->second;
}

void Builder::meet(Reg members) {
  const Reg kind = exchange_token();
  add(nullptr, Role::ending, {}, {members}).op.immediate = kind;
  GraphBlock& before = graph.blocks.end()[-2];
  before.ending = Ending::exchange;
  before.end = graph.blocks.back().first = static_cast<std::uint32_t>(graph.nodes.size());
  graph.has_exchanges = true;
}

const ptx::Operand& Builder::operand(std::size_t n) const {
  if (n >= operand_count()) refuse("has too few operands");
  return statement().operands[n];
}

void Builder::expect_operands(std::size_t least, std::size_t most) const {
  if (operand_count() < least || operand_count() > most)
    refuse(text_of("has {} operands, but takes {}", operand_count(),
                   least == most ? std::to_string(least) : text_of("{} to {}", least, most)));
}

std::vector<ptx::Operand> Builder::elements(const ptx::Operand& list, std::size_t count) const {
  std::vector<ptx::Operand> parts = list.form == Form::list ? list.parts : std::vector{list};
  if (list.form == Form::sink) parts.resize(count);
  if (parts.size() != count) refuse(text_of("has {} elements where it takes {}", parts.size(), count));
  return parts;
}

std::vector<ptx::Operand> Builder::halves(const ptx::Operand& whole) {
  if (whole.form == Form::list || whole.form == Form::sink) return elements(whole, 2);
  if (whole.form != Form::reg || !high_halves_.contains(whole.index)) refuse("needs a 128-bit register");
  return {whole, {.form = Form::reg, .index = high_halves_[whole.index]}};
}

const ptx::Operand& Builder::resolved(const ptx::Operand& given) const {
  if (given.form != Form::reg || only_definition_[given.index] >= several) return given;
  const ptx::Statement& definition = lowered.function.body[only_definition_[given.index]];
  return ptx::kind_named(definition.opcode).opcode == Opcode::mov && definition.operands.size() == 2
             ? definition.operands[1]
             : given;
}

std::pair<Area, Wide> Builder::place_of(const ptx::Operand& variable) const {
  const Wide offset = lowered.variable_offsets[variable.index] + static_cast<Wide>(variable.value);
  if (variable.index < lowered.function.parameter_count) return {Area::parameter, offset};
  return {Area::local, (Wide{lowered.local_bytes} + 15) / 16 * 16 + offset};
}

void Builder::expose_parameter(const ptx::Operand& pointer) {
  const ptx::Operand& named = resolved(pointer);
  const bool known = named.form == Form::variable;
  const Wide start = known ? lowered.variable_offsets[named.index] : 0,
             bytes = known ? lowered.function.variables[named.index].bytes : graph.parameter_bytes;
  for (const Word offset : linkage.pointer_offsets)
    if (offset - start < bytes) graph.exposed |= named_origin(/*parameter=*/true, offset);
}

Reg Builder::temporary(Width width) {
  graph.registers.push_back(width);
  shared_between_statements_.push_back(false);
  return static_cast<Reg>(graph.registers.size() - 1);
}

Node& Builder::add(Handler run, Role role, std::vector<Reg> outputs, std::vector<Reg> inputs) {
  Node& node = graph.nodes.emplace_back();
  node.op.run = run;
  node.op.statement = index_;
  node.role = role;
  node.outputs = std::move(outputs);
  node.inputs = std::move(inputs);
  return node;
}

void Builder::guard(Node& node) const {
  if (!statement().guard) return;
  node.guard = statement().guard->index;
  node.op.guard_flip = statement().guard->negated ? all_lanes : 0;
}

Node& Builder::add_guarded(Handler run, Role role, std::vector<Reg> outputs, std::vector<Reg> inputs) {
  guard(add(run, role, std::move(outputs), std::move(inputs)));
  return last();
}

Node& Builder::add_guarded(Node node) {
  node.op.statement = index_;
  guard(graph.nodes.emplace_back(std::move(node)));
  return last();
}

Reg Builder::vector(VectorOp op, Type type, std::vector<Reg> inputs, Wide immediate) {
  const VectorCode code = vector_code(op, type, linkage.isa);
  if (code.run == nullptr) refuse("does not exist for this type");
  Node& node = add(code.run, Role::pure, {temporary(result_width(op, type))}, std::move(inputs));
  node.op.loop = code.loop;
  node.op.immediate = immediate;
  return node.outputs[0];
}

Reg Builder::function(LaneFunction compute, const Mode& mode, Type result, std::vector<Reg> inputs) {
  Node& node = add(apply_function, Role::pure, {temporary(width_of(result))}, std::move(inputs));
  node.op.function = compute;
  node.op.mode = mode;
  return node.outputs[0];
}

Reg Builder::integer(std::string_view name, Type type, Type result, std::vector<Reg> inputs) {
  return function(integer_op(name)->function, {.type = type}, result, std::move(inputs));
}

Reg Builder::special(Special which, Type type, std::uint8_t varies, Wide immediate) {
  Node& node =
      add(read_special, which >= Special::clock ? Role::in_place : Role::pure, {temporary(width_of(type))}, {});
  node.op.mode.variant = static_cast<std::uint8_t>(which);
  node.op.immediate = immediate;
  node.varies = varies;
  return node.outputs[0];
}

Reg Builder::constant(Wide value, Type type) {
  value &= low_bits(bits_of(plain_type(width_of(type))));
  const auto [found, fresh] = constants_.try_emplace({value, width_of(type)});
  if (fresh) {
    found->second = temporary(width_of(type));
    shared_between_statements_.back() = true;
    add(load_immediate, Role::pure, {found->second}, {}).op.immediate = value;
  }
  return found->second;
}

Reg Builder::negated(Reg predicate) {
  return vector(VectorOp::bit_xor, Type::pred, {predicate, constant(1, Type::pred)});
}

Reg Builder::extended_to(Reg value, Type from, Width to) {
  if (bits_of(from) < 32 && is_signed(from)) {
    const Reg spare = constant(32 - bits_of(from));
    value = vector(VectorOp::shift_right, Type::s32, {vector(VectorOp::shift_left, Type::u32, {value, spare}), spare});
  } else if (bits_of(from) < 32) {
    value = vector(VectorOp::bit_and, Type::u32, {value, constant(low_bits(bits_of(from)))});
  }
  if (width(value) == to) return value;
  return to == Width::wide ? vector(VectorOp::widen, is_signed(from) ? Type::s32 : Type::u32, {value})
                           : vector(VectorOp::low_half, Type::u64, {value});
}

Reg Builder::variable_address(const ptx::Operand& variable, Type type) {
  if (variable.form == Form::variable) return constant(place_of(variable).second, type);
  const Origins origins = named_origin(/*parameter=*/false, variable.index);
  Node& node = add(load_immediate, Role::pure, {temporary(width_of(type))}, {});
  node.op.immediate = linkage.variable_places[variable.index] + static_cast<Wide>(variable.value);
  node.origins = origins;
  return node.outputs[0];
}

Reg Builder::source(const ptx::Operand& given, Type type) {
  Reg value = given.index;
  switch (given.form) {
    case Form::integer:
    case Form::single:
    case Form::real: return constant(literal_bits(given, type), type);
    case Form::function: return constant(function_address(given.index), type);
    case Form::variable:
    case Form::module_variable: return variable_address(given, type);
    case Form::special: {
      if (const auto known = specials_.find(given.name); known != specials_.end())
        value = known->second;
      else
        value = special_register(given.name);
      break;
    }
    case Form::reg:
      if (!given.name.empty()) refuse(text_of("selects {} of a register, which is not supported here", given.name));
      break;
    default: refuse("has an operand of the wrong kind");
  }
  if ((width(value) == Width::predicate) != (type == Type::pred)) refuse("mixes a predicate with a number");
  if (given.negated && type == Type::pred) return negated(value);
  return width(value) == width_of(type) ? value
                                        : extended_to(value, is_signed(type) ? Type::s32 : Type::u32, width_of(type));
}

void Builder::assign(const ptx::Operand& destination, Reg value, Type type) {
  if (destination.form == Form::sink) return;
  if (destination.form != Form::reg) refuse("needs a register to write to");
  const Width wanted = width(destination.index);
  if ((wanted == Width::predicate) != (width(value) == Width::predicate)) refuse("mixes a predicate with a number");
  if (wanted != width(value)) value = extended_to(value, type, wanted);
  const bool fresh = value >= graph.first_temporary && !shared_between_statements_[value] &&
                     std::ranges::find(last().outputs, value) != last().outputs.end();
  if (!fresh) value = vector(VectorOp::move, plain_type(wanted), {value});
  *std::ranges::find(last().outputs, value) = destination.index;
  if (last().guard == none) guard(last());
}

void Builder::assign_carry(Reg value) { assign({.form = Form::reg, .index = carry_}, value, Type::u32); }

Reg Builder::special_register(const std::string& name) {
  struct Known {
    std::string_view name;
    Special which;
    std::uint8_t varies = launch_bank, immediate = 0;
    Type type = Type::u32;
  };
  constexpr Known table[] = {
      {"%tid", Special::thread, thread_bank},
      {"%ntid", Special::block_shape},
      {"%ctaid", Special::block, block_bank},
      {"%nctaid", Special::grid_shape},
      {"%clusterid", Special::cluster, block_bank},
      {"%nclusterid", Special::clusters},
      {"%cluster_ctaid", Special::block_in_cluster, block_bank},
      {"%cluster_nctaid", Special::cluster_shape},
      {"%cluster_ctarank", Special::rank, block_bank},
      {"%cluster_nctarank", Special::cluster_size},
      {"%laneid", Special::lane, thread_bank},
      {"%warpid", Special::warp, thread_bank},
      {"%lanemask_eq", Special::lanes_equal, thread_bank},
      {"%lanemask_lt", Special::lanes_below, thread_bank},
      {"%lanemask_le", Special::lanes_up_to, thread_bank},
      {"%lanemask_gt", Special::lanes_above, thread_bank},
      {"%lanemask_ge", Special::lanes_from, thread_bank},
      {"%smid", Special::multiprocessor, block_bank},
      {"%dynamic_smem_size", Special::dynamic_shared},
      {"%total_smem_size", Special::total_shared},
      {"%aggr_smem_size", Special::total_shared},
      {"%reserved_smem_offset_1", Special::reserved_shared},
      {"%envreg1", Special::workspace, launch_bank, 32},
      {"%envreg2", Special::workspace},
      {"%clock", Special::clock},
      {"%clock_hi", Special::clock, launch_bank, 32},
      {"%clock64", Special::clock, launch_bank, 0, Type::u64},
      {"%globaltimer", Special::clock, launch_bank, 1, Type::u64},
      {"%globaltimer_lo", Special::clock, launch_bank, 1},
      {"%globaltimer_hi", Special::clock, launch_bank, 33},
  };
  constexpr std::pair<std::string_view, Word> fixed[] = {
      {"%nsmid", nominal_multiprocessors}, {"%nwarpid", 64}, {"%gridid", 1}};

  const std::string_view stem = std::string_view(name).substr(0, name.find('.'));
  const Wide dimension = name.ends_with(".y") ? 1 : name.ends_with(".z") ? 2 : 0;
  for (const Known& known : table) {
    if (known.name != stem) continue;
    const Reg value = special(known.which, known.type, known.varies, known.immediate + dimension);
    if (known.which == Special::workspace) last().origins = origin::of(origin::workspace);
    graph.uses_reserved_shared |= known.which == Special::reserved_shared;
    if (last().role != Role::pure) return value;
    shared_between_statements_[value] = true;
    return specials_[name] = value;
  }
  for (const auto& [own, value] : fixed)
    if (own == stem) return constant(value);
  if (stem == "%is_explicit_cluster") return constant(lowered.function.cluster ? 1 : 0, Type::pred);
  if (stem.starts_with("%envreg")) return constant(0);
  refuse(text_of("reads the special register {}, which is not supported", name));
}

}  // namespace warpcast::exec
