#include "traces/sketch/kernel_frame.hpp"

#include <algorithm>
#include <filesystem>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sketch {
namespace {

constexpr std::uint64_t alignment = 16, most_static_shared = 48 << 10;
constexpr std::uint32_t fewest_allowed_registers = 24;  // ptxas takes no lower limit

std::string kernel_name(const Sketch& sketch, const std::string& origin) {
  std::string name = std::filesystem::path(origin).stem().string();
  if (!launch::is_identifier(name) || name == "_") name = "sketch";
  while (std::ranges::any_of(sketch.arrays, [&](const Declaration& array) { return array.name == name; })) name += '_';
  return name;
}

}  // namespace

KernelFrame::KernelFrame(Code& code, Integers& integers, const Sketch& sketch, const Layout& layout,
                         const Spread& spread, const std::string& origin)
    : code_(code), integers_(integers), layout_(layout), spread_(spread), result_{kernel_name(sketch, origin)} {
  place_shared_arrays(sketch);
}

// CUDA allows 48 KiB of static shared memory, and drops an array that nothing uses. Dynamic memory holds the rest.
void KernelFrame::place_shared_arrays(const Sketch& sketch) {
  std::set<std::string_view> used;
  for_each_statement(sketch.body, [&](const Statement& statement) {
    for (const Node& value : statement.values) for_each_node(value, [&](const Node& node) { used.insert(node.name); });
  });
  std::uint64_t static_bytes = 0, dynamic_bytes = 0;
  for (std::size_t index = 0; index < layout_.arrays.size(); ++index) {
    const Array& array = layout_.arrays[index];
    if (array.placement != Placement::shared) continue;
    const std::uint64_t bytes = (array.bytes() + alignment - 1) / alignment * alignment;
    const bool is_static = used.contains(array.declaration->name) && static_bytes + bytes <= most_static_shared;
    if (!is_static) dynamic_offsets_[index] = dynamic_bytes;
    (is_static ? static_bytes : dynamic_bytes) += bytes;
  }
  result_.dynamic_shared_bytes = static_cast<std::uint32_t>(dynamic_bytes);
}

std::size_t KernelFrame::slot_number(const Slot& slot) const {
  const auto same = [&](const Slot& other) {
    return other.kind == slot.kind && other.array == slot.array && other.name == slot.name;
  };
  return static_cast<std::size_t>(std::ranges::find_if(result_.slots, same) - result_.slots.begin());
}

Operand KernelFrame::parameter(Slot slot, Range range) {
  const std::size_t number = slot_number(slot);
  const bool wide = slot.bytes == 8;
  const Operand value = code_.compute(wide ? "ld.param.u64" : "ld.param.u32", wide ? Width::wide : Width::word,
                                      {{text_of("[$param{}]", number)}}, range);
  if (number == result_.slots.size()) result_.slots.push_back(std::move(slot));
  return value;
}

std::pair<std::string, std::uint64_t> KernelFrame::holder_of(std::size_t array) const {
  const auto dynamic = dynamic_offsets_.find(array);
  if (dynamic == dynamic_offsets_.end()) return {layout_.arrays[array].declaration->name, 0};
  return {layout_.arrays[dynamic_offsets_.begin()->first].declaration->name, dynamic->second};
}

Sum KernelFrame::offset_of(std::size_t array) {
  const auto [name, offset] = holder_of(array);
  return Sum::of(code_.compute("mov.u32", Width::word, {{name}})).plus({static_cast<std::int64_t>(offset)});
}

void KernelFrame::check_index(std::size_t array, const Place& place) {
  const Array& own = layout_.arrays[array];
  ptx::SketchedAccess& access = access_at(place);
  access.may_overrun = true;
  access.array = own.declaration->name;
  access.element_bytes = own.shape.item_bytes();
  access.elements = own.bytes() / access.element_bytes;
  if (own.placement >= Placement::constant)
    std::tie(access.holder, access.offset) = holder_of(array);
  else
    access.holder = text_of("$param{}", slot_number({Slot::Kind::pointer, array}));
}

ptx::SketchedAccess& KernelFrame::access_at(const Place& place) {
  return result_.accesses[{static_cast<std::uint32_t>(place.line), place.column}];
}

Sum KernelFrame::size(const std::string& name) {
  const auto varying = built_in(name);
  return varying ? *varying : Sum{std::get<std::int64_t>(layout_.values.find(name)->second)};
}

Sum KernelFrame::index(bool of_thread, char axis) {
  const std::int64_t most = integers_.range(size(text_of("{}Dim.{}", of_thread ? "block" : "grid", axis))).high - 1;
  if (most == 0) return {};
  const Operand value =
      code_.compute("mov.u32", Width::word, {{text_of("%{}.{}", of_thread ? "tid" : "ctaid", axis)}}, {0, most});
  code_.facts(value.id).per_thread = of_thread;
  return Sum::of(value);
}

Sum KernelFrame::flat_index(bool of_thread) {
  Sum flat;
  for (const char axis : {'z', 'y', 'x'})
    flat = integers_.apply(Operator::multiply, flat, size(text_of("{}Dim.{}", of_thread ? "block" : "grid", axis)))
               .plus(index(of_thread, axis));
  return flat;
}

std::optional<Sum> KernelFrame::built_in(std::string_view name) {
  if (const auto found = spread_.find(name); found != spread_.end())
    return Sum::of(
        parameter({.kind = Slot::Kind::value, .name = found->first, .bytes = found->second.fits_word() ? 4U : 8U},
                  found->second));
  const auto threads = static_cast<std::int64_t>(layout_.block.count());
  if (name == "$threads") return Sum{threads};
  if (name == "$thread") return flat_index(true);
  if (name == "tid") return flat_index(true).plus(flat_index(false), threads);
  if (name == "lane" || name == "warp")
    return integers_.apply(name == "lane" ? Operator::remainder : Operator::divide, flat_index(true), {warp_size});
  if (name == "warpSize") return Sum{warp_size};
  for (const char axis : {'x', 'y', 'z'})
    for (const bool of_thread : {true, false})
      if (name.ends_with(axis) && name.substr(0, name.size() - 1) == (of_thread ? "threadIdx." : "blockIdx."))
        return index(of_thread, axis);
  return std::nullopt;
}

std::vector<std::string> KernelFrame::built_in_names() {
  return {"tid", "lane", "warp", "threadIdx.x", "threadIdx.y", "threadIdx.z", "blockIdx.x", "blockIdx.y", "blockIdx.z"};
}

std::string KernelFrame::declarations(bool in_kernel) const {
  std::string text;
  for (std::size_t index = 0; index < layout_.arrays.size(); ++index) {
    const Array& array = layout_.arrays[index];
    const std::string& name = array.declaration->name;
    if (dynamic_offsets_.contains(index)) {
      if (!in_kernel && index == dynamic_offsets_.begin()->first)
        text += text_of(".extern .shared .align {} .b8 {}[];\n", alignment, name);
    } else if (array.placement >= Placement::constant && in_kernel == (array.placement != Placement::constant)) {
      const char* space = array.placement == Placement::shared ? "  .shared"
                          : in_kernel                          ? "  .local"
                                                               : ".visible .const";
      text += text_of("{} .align {} .b8 {}[{}];\n", space, alignment, name, array.bytes());
    }
  }
  return text;
}

CompiledSketch KernelFrame::finish() && {
  std::vector<std::string> parameters;
  for (const Slot& slot : result_.slots)
    parameters.push_back(text_of("  .param .u{} $param{}", 8 * slot.bytes, parameters.size()));
  result_.ptx = text_of(
      ".version 7.0\n.target sm_{8}\n.address_size 64\n.file 1 \"{0}.sketch\"\n{1}\n"
      ".visible .entry {0}(\n{2}\n)\n.reqntid {3}, {4}, {5}\n{9}{{\n{6}{7}  ret;\n}}\n",
      result_.kernel, declarations(false), joined(parameters, ",\n"), layout_.block.x, layout_.block.y, layout_.block.z,
      declarations(true), code_.text(), uses_tensor_cores_ ? 80 : 70,
      layout_.registers ? text_of(".maxnreg {}\n", std::max(*layout_.registers, fewest_allowed_registers)) : "");
  return std::move(result_);
}

}  // namespace warpcast::sketch
