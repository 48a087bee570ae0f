#include "traces/ptx/imitate/recipes.hpp"

#include <algorithm>
#include <charconv>

#include "traces/ptx/normalise/product_shape.hpp"

namespace warpcast::ptx {
namespace {

struct TensorElement {
  std::string_view name;
  TensorType type;
  unsigned bits;
};

constexpr TensorElement tensor_elements[] = {
    {"f16", TensorType::f16, 16}, {"bf16", TensorType::bf16, 16}, {"tf32", TensorType::tf32, 32},
    {"f32", TensorType::f32, 32}, {"f64", TensorType::f64, 64},   {"e4m3", TensorType::f8, 8},
    {"e5m2", TensorType::f8, 8},  {"s8", TensorType::i8, 8},      {"u8", TensorType::i8, 8},
    {"s4", TensorType::i4, 4},    {"u4", TensorType::i4, 4},      {"b1", TensorType::b1, 1},
    {"s32", TensorType::i32, 32}};

bool is_half(const Node& node) {
  return node.type.kind == Kind::floating && (node.type.bytes == 2 || node.has("f16x2") || node.has("bf16x2"));
}

std::string_view integer_division(const Node& node) {
  const bool is_signed = node.type.kind == Kind::signed_integer, quotient = node.opcode == Opcode::div;
  if (node.ghost) return is_signed ? "ASSASvVMW" : "SSASvvMW";  // the divisor's reciprocal
  // nvcc sends operands that fit 32 bits down another branch, so this is the full routine.
  if (node.type.bytes == 8) return "vvvCSSASWAMAWaWWWaAAWAMAWaWWWaAAWvWWAaWaAMAaaAaaaaAAaaaaAaaaaAaC";
  if (!node.has_reciprocal) return is_signed ? "ASSASvVMWaaWMGAaaGAAA" : "SSASvvMWaWVMGAaGAA";
  if (is_signed) return quotient ? "aaaWVMGAaGAAA" : "aaWVMGAGAAA";
  return quotient ? "WVMGAaGAA" : "WVMGAGAA";
}

std::string_view single_division(const Node& node) {
  const bool flushes = node.has("ftz"), constant = node.operand(2).form != Form::reg;
  if (node.has("full"))
    return constant ? (node.ghost ? "" : "F") : node.ghost ? (flushes ? "GFS" : "aGFFS") : flushes ? "FF" : "FFF";
  if (node.has("approx"))
    return constant ? (node.ghost ? "" : "F") : node.ghost ? (flushes ? "S" : "GFS") : flushes ? "F" : "FF";
  return node.ghost ? (constant ? "vVFF" : "SFF") : "usFFFCc";
}

std::string_view float_special(const Node& node) {
  const bool flushes = node.has("ftz"), approximate = node.has("approx");
  if (is_half(node)) return node.type.bytes == 4 ? "sSA" : "S";
  if (node.type.bytes == 8) {
    if (approximate && flushes) return "vS";
    if (node.opcode == Opcode::div) return "vuSaDDDDDDDDFACc";
    if (node.is(Opcode::rcp)) return "uSaaDDDDDCc";
    return node.is(Opcode::sqrt) ? "vvuSaaDDDdDDavDDCc" : "vvvuSaaDDDdDCc";
  }
  if (node.is(Opcode::tanh)) return "S";
  if (node.is(Opcode::sine)) return "FS";
  if (node.opcode == Opcode::div) return single_division(node);
  if (approximate) return flushes ? "S" : node.is(Opcode::rcp) ? "aAAAFSF" : "GFSF";
  return node.is(Opcode::rcp) ? "uAAACSFFFc" : "uaaSCfFFFc";
}

std::string_view conversion(const Node& node) {
  const Type to = node.type, from = node.source_type;
  const bool to_float = to.kind == Kind::floating, from_float = from.kind == Kind::floating;
  if (!to_float && !from_float) return to.bytes == 8 && from.bytes < 4 ? "AA" : "A";
  if (!from_float) return from.bytes == 4 && node.has("f32") && (node.has("rn") || node.has("rz")) ? "A" : "S";
  if (!to_float || to.bytes == 8 || from.bytes == 8) return "S";
  if (node.has("rni") || node.has("rzi") || node.has("rmi") || node.has("rpi")) return "S";
  if (from.bytes == 2) return node.has("bf16") ? "V" : "H";
  if (node.has("tf32")) return "AA";
  if (to.bytes == 2 && node.has("bf16")) return "S";
  return is_half(node) || to.bytes == 2 ? "A" : "F";
}

std::string_view float_arithmetic(const Node& node) {
  const CostClass cost = node.kind->cost.kind;
  const bool compares = cost == CostClass::comparison, orders = cost == CostClass::ordering;
  if (cost == CostClass::selection) return node.type.bytes == 8 ? "aA" : "A";
  if (is_half(node)) return orders ? "A" : "H";
  if (node.type.bytes == 8) return orders ? "vvDaAA" : "D";
  return compares || orders ? "A" : "F";
}

std::string_view integer_product(const Node& node) {
  if (node.type.bytes == 8) return node.has("hi") ? "WWWavAW" : "mwMA";
  return node.type.bytes == 4 && (node.has("wide") || node.has("hi")) ? "W" : "M";
}

std::string_view special_register(std::string_view name) {
  if (name.starts_with("%ntid") || name.starts_with("%nctaid") || name.starts_with("%envreg") ||
      name.ends_with("_size"))
    return "U";
  return "R";
}

CacheHint hint_of(const Node& node) {
  const bool beyond_block = node.is_volatile && !node.has("cta") && node.space != StateSpace::shared;
  if (node.has("cg") || node.has("wt") || beyond_block) return CacheHint::l2_only;
  if (node.has("L1::no_allocate")) return CacheHint::no_allocate;
  if (node.has("cs") || node.has("lu") || node.has("L1::evict_first")) return CacheHint::streaming;
  if (node.has("L1::evict_last")) return CacheHint::keep;
  if (node.has("nc")) return CacheHint::read_only;
  return node.has("ca") ? CacheHint::all_levels : CacheHint::none;
}

AtomicKind atomic_kind(const Node& node) {
  if (node.has("cas")) return AtomicKind::compare_swap;
  if (node.has("exch")) return AtomicKind::exchange;
  if (node.type.kind == Kind::floating) return AtomicKind::floating;
  // Shared memory counts the lanes that add 1 to a word and want nothing back (ATOMS.POPC.INC).
  const Operand& amount = node.operand(node.last_value());
  const bool counts = node.has("add") && amount.form == Form::integer && amount.value == 1 && node.type.bytes == 4;
  return counts && node.result() == no_index ? AtomicKind::increment : AtomicKind::integer;
}

Instruction describe_access(const Node& node) {
  Instruction access{.unit = Unit::memory,
                     .width = static_cast<std::uint8_t>(std::min(node.bytes(), 32U)),
                     .hint = hint_of(node),
                     .non_coherent = node.has("nc")};
  if (node.effect == Effect::atomic) access.atomic = atomic_kind(node);
  if (node.is(Opcode::ldmatrix) || node.is(Opcode::stmatrix)) {
    access.matrix = true;
    access.width = 16;
  } else if (node.is(Opcode::cp)) {
    access.asynchronous = true;
    const auto& operands = node.statement.operands;
    access.width = operands.size() > 2 && (operands[2].value == 4 || operands[2].value == 8)
                       ? static_cast<std::uint8_t>(operands[2].value)
                       : 16;
  } else if (node.is(Opcode::prefetch)) {
    access.prefetch = true;
    access.hint = node.has("L1") ? CacheHint::all_levels : CacheHint::l2_only;
  }
  return access;
}

std::uint32_t constant_amount(const Node& node, std::uint32_t otherwise) {
  const auto& operands = node.statement.operands;
  return !operands.empty() && operands[0].form == Form::integer ? static_cast<std::uint32_t>(operands[0].value)
                                                                : otherwise;
}

// commit_group or wait_group.
Instruction describe_group(const Node& node, Queue queue) {
  if (node.has("commit_group")) return {.unit = Unit::async_commit, .queue = queue};
  return {.unit = Unit::async_wait,
          .amount = constant_amount(node, 0),
          .queue = node.has("read") ? Queue::bulk_reads : queue};
}

Instruction describe_bulk(const Node& node) {
  if (node.address() == nullptr) return describe_group(node, Queue::bulk);
  std::uint32_t rank = 0;
  for (std::uint32_t n = 1; n <= 5; ++n) rank = node.has(std::to_string(n) + "d") ? n : rank;
  const bool floats = node.type.kind == Kind::floating || rank != 0;
  return {.unit = Unit::memory,
          .width = 16,
          .hint = CacheHint::l2_only,
          .atomic = node.has("reduce") && floats ? AtomicKind::floating : AtomicKind::integer,
          .prefetch = node.has("prefetch"),
          .amount = rank,
          .queue = Queue::bulk};
}

Instruction describe_warpgroup(const Node& node) {
  if (node.has("fence")) return {.unit = Unit::none};
  const std::optional<ProductShape> shape = product_shape_of(node.statement);
  if (!shape || !node.has_result) return describe_group(node, Queue::products);
  // A row of A is 32 bytes long, and a sparse product takes as long as a dense one with half the depth.
  constexpr unsigned rows = 64, row_bytes = 32;
  const TensorWork work = tensor_work(node);
  const unsigned a = node.operand(1).form == Form::list ? 0 : rows, b = shape->n * (node.has("sp") ? 2 : 1);
  return {.unit = Unit::tensor,
          .tensor_input = work.input,
          .tensor_sum = work.sum,
          .amount = rows / 4 * shape->n * row_bytes / 2,
          .queue = Queue::products,
          .shared_bytes = static_cast<std::uint16_t>((a + b) * row_bytes)};
}

}  // namespace

std::string_view recipe_for(const Node& node) {
  if (node.opcode == Opcode::cvt) return conversion(node);
  if (node.opcode == Opcode::mov && node.operand(1).form == Form::special)
    return special_register(node.operand(1).name);
  if (node.opcode == Opcode::mov && node.operand(1).form == Form::list && node.type.bytes < 8) return "A";
  if (node.type.kind == Kind::predicate) return "A";
  if (node.has("warp")) return "C";
  const Cost& cost = node.kind->cost;
  if (node.type.kind == Kind::floating && node.opcode != Opcode::mov && node.effect != Effect::collective)
    return cost.kind == CostClass::special || node.is(Opcode::div) ? float_special(node) : float_arithmetic(node);
  if (cost.kind == CostClass::quotient && node.opcode != Opcode::other) return integer_division(node);
  if (cost.kind == CostClass::product) return integer_product(node);
  return node.type.bytes >= 8 ? cost.wide : cost.narrow;
}

Unit unit_of(char letter) {
  constexpr Unit units[] = {Unit::alu,
                            Unit::fma,
                            Unit::multiply,
                            Unit::wide_multiply,
                            Unit::move,
                            Unit::half,
                            Unit::fp64,
                            Unit::special,
                            Unit::tensor,
                            Unit::uniform,
                            Unit::special_register,
                            Unit::parameter,
                            Unit::shuffle,
                            Unit::control,
                            Unit::guard};
  return units[std::string_view("afmwvhdsturpxcg").find(static_cast<char>(letter | 32))];
}

Instruction describe_effect(const Node& node) {
  if (node.is_barrier())
    return {.unit = Unit::barrier, .arrive_only = node.has("arrive"), .of_cluster = node.has("cluster")};
  if (node.is_bulk()) return describe_bulk(node);
  if (node.is(Opcode::wgmma)) return describe_warpgroup(node);
  if (node.is(Opcode::tensormap)) return {.unit = Unit::memory, .width = 4};
  if (node.lands_later())
    return {.unit = Unit::memory, .width = static_cast<std::uint8_t>(std::min(node.bytes(), 16U))};
  if (node.has("mbarrier_init")) return {.unit = Unit::none};
  if (node.accesses_memory()) return describe_access(node);
  if (node.is(Opcode::mbarrier) || (node.is(Opcode::cp) && node.has("mbarrier")))
    return node.address() != nullptr
               ? Instruction{.unit = Unit::memory, .width = 8, .asynchronous = node.is(Opcode::cp)}
               : Instruction{};
  if (node.is(Opcode::fence))
    return {.unit = Unit::fence,
            .amount = node.has("gl") || node.has("cluster") || node.has("gpu") || node.has("sys") ? 1U : 0U};
  if (node.is(Opcode::nanosleep)) return {.unit = Unit::sleep, .amount = constant_amount(node, 100)};
  if (node.is(Opcode::cp)) return describe_group(node, Queue::copies);
  return {};
}

TensorWork tensor_work(const Node& node) {
  std::uint64_t volume = 1;
  std::vector<TensorElement> elements;  // of the result, then of the inputs
  for (const std::string& word : node.statement.modifiers) {
    const auto* element = std::ranges::find(tensor_elements, word, &TensorElement::name);
    if (element != std::end(tensor_elements)) elements.push_back(*element);
    if (!word.starts_with('m') || word.find('k') == std::string::npos) continue;
    for (const char *at = word.data(), *end = at + word.size(); at != end;) {
      std::uint8_t extent = 0;
      at = std::from_chars(at + 1, end, extent).ptr;
      volume *= extent != 0 ? extent : 256;
    }
  }
  elements.resize(2, tensor_elements[0]);
  // One instruction does at most a 16 by 8 by 16 product of halves.
  constexpr std::uint64_t most = 16 * 8 * 16;
  const std::uint64_t amount = std::min(volume * elements[1].bits / 16, 8 * most);
  const std::uint64_t instructions = node.has("f64") ? 1 : std::max<std::uint64_t>(amount / most, 1);
  return {static_cast<unsigned>(instructions), static_cast<std::uint32_t>(amount / instructions), elements[1].type,
          elements[0].type};
}

}  // namespace warpcast::ptx
