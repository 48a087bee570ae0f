#include "traces/launch/parameters.hpp"

#include <algorithm>
#include <bit>

#include "traces/case/tensor_map.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

using Kind = Given::Kind;

std::optional<ScalarType> type_of_width(std::uint64_t bytes, bool floating, bool with_sign) {
  if (bytes > 8 || !std::has_single_bit(bytes) || (floating && bytes == 1)) return std::nullopt;
  if (floating) return bytes == 2 ? ScalarType::f16 : bytes == 4 ? ScalarType::f32 : ScalarType::f64;
  return static_cast<ScalarType>(2 * std::countr_zero(bytes) + (with_sign ? 1 : 0));
}

[[noreturn]] void mismatch(const Given& given, std::string_view what, const Parameter& parameter,
                           const std::string& role, std::string remedy) {
  throw InputError{given.place, text_of("{} is {}, but it is given {}", role, parameter.type_name(), what),
                   std::move(remedy)};
}

Argument fit_number(const Given& given, const Parameter& parameter, const std::string& role) {
  const std::uint64_t bytes = parameter.variable.bytes;
  Argument argument{std::vector<std::byte>(bytes)};
  const bool real = std::holds_alternative<double>(given.number);
  if (!real && as_real(given.number) == 0) return argument;
  if (parameter.is_pointer())
    mismatch(given, "the number " + to_text(given.number), parameter, role,
             "give it a buffer such as f32[1024], or 0 for a null pointer");
  std::optional<ScalarType> type = parameter.scalar_type();
  if (given.kind == Kind::scalar && !(type && (is_floating(*type) || !is_floating(given.type)))) {
    if (given.packed.bytes.size() == bytes) return given.packed;
    if (is_floating(given.type))
      mismatch(given, "an " + Element{given.type}.name(), parameter, role, "give it a type of its own width");
  }
  if (!type) type = type_of_width(bytes, real, true);
  if (!type)
    mismatch(given, "a number", parameter, role,
             "write a struct's fields like {i32(4), f32[1024]}, or 0 for all zeros");
  if (!is_floating(*type) && static_cast<double>(truncated(as_real(given.number))) != as_real(given.number))
    mismatch(given, to_text(given.number), parameter, role,
             "give it a whole number, or check the order of the arguments");
  store_number(*type, is_floating(*type) ? given.number : fitted_integer(given.number, size_of(*type), given.place),
               argument.bytes.data());
  return argument;
}

bool is_tensor_map(const Argument& value) {
  return value.bytes.size() == TensorMap::bytes && value.references.size() == 1 &&
         value.references[0].starts_tensor_map;
}

std::uint32_t buffer_holding(Argument value, const std::string& name, const Place& place, Memory& memory) {
  const std::uint32_t index = memory.add_buffer(
      name, {.sizes = {1}, .struct_bytes = static_cast<unsigned>(std::max<std::size_t>(value.bytes.size(), 1))}, place);
  memory.buffer(index).references = std::move(value.references);
  memory.buffer(index).fill = contents_of(std::move(value.bytes));
  return index;
}

Argument fit(const Given& given, const Parameter& parameter, const std::string& role, Arguments& arguments) {
  constexpr std::uint64_t most_bytes = 32764;
  const ptx::Variable& variable = parameter.variable;
  if (variable.bytes > most_bytes)
    mismatch(given, "a value", parameter, role, "CUDA passes no more than 32,764 bytes by value; use a buffer");
  if (given.kind == Kind::number || given.kind == Kind::scalar) return fit_number(given, parameter, role);
  Argument argument = arguments.packed(given);
  if (is_tensor_map(argument) && variable.bytes == pointer_bytes) {
    const std::uint32_t holder = buffer_holding(std::move(argument), "tensor map", given.place, arguments.memory());
    return arguments.packed({.kind = Kind::buffer, .buffer = holder});
  }
  if (given.kind == Kind::structure) {
    // alignas() may pad a struct further than its fields show.
    if (argument.bytes.size() > variable.bytes || variable.bytes - argument.bytes.size() >= variable.alignment)
      mismatch(given, text_of("a struct of {} bytes", argument.bytes.size()), parameter, role,
               "list every field with its type, as in {i64(4), f32[1024]}");
    argument.bytes.resize(variable.bytes);
    return argument;
  }
  const auto type = parameter.scalar_type();
  if (variable.bytes != pointer_bytes || (type && is_floating(*type)) ||
      (given.kind == Kind::texture && parameter.cpp_type.ends_with('*')))
    mismatch(given, given.kind == Kind::texture ? "a texture" : "a buffer", parameter, role,
             "check the order of the arguments; `warpcast init` lists the parameters");
  return argument;
}

// Numba passes each field of an array's record as a parameter.
std::vector<Given> spread(const std::vector<Given>& given, Arguments& arguments) {
  std::vector<Given> result;
  for (const Given& one : given) {
    if (one.kind != Kind::numba) {
      result.push_back(one);
      continue;
    }
    const Argument record = arguments.packed(one);
    for (std::size_t offset = 0; offset < record.bytes.size(); offset += pointer_bytes) {
      const auto field = std::span(record.bytes).subspan(offset, pointer_bytes);
      result.push_back({.kind = offset == record.references[0].offset ? Kind::buffer : Kind::structure,
                        .place = one.place,
                        .buffer = one.buffer,
                        .packed = {{field.begin(), field.end()}}});
    }
  }
  return result;
}

}  // namespace

std::optional<ScalarType> Parameter::scalar_type() const {
  if (const auto element = element_named(cpp_type);
      element && element->lanes == 1 && element->bytes() == variable.bytes)
    return element->type;
  if (variable.array ||
      (variable.type.kind == ptx::Kind::bits && !cpp_type.starts_with("unsigned") && cpp_type != "long long"))
    return std::nullopt;
  return type_of_width(variable.bytes, variable.type.kind == ptx::Kind::floating,
                       variable.type.kind == ptx::Kind::signed_integer);
}

std::string Parameter::type_name() const {
  if (variable.array)
    return cpp_type.empty() ? text_of("{} bytes", variable.bytes) : text_of("{} ({} bytes)", cpp_type, variable.bytes);
  if (!cpp_type.empty()) return cpp_type;
  if (variable.pointer) return "pointer";
  const auto type = scalar_type();
  return type ? Element{*type}.name() : text_of("b{}", 8 * variable.bytes);
}

std::vector<Parameter> parameters_of(const ptx::Function& kernel) {
  const Signature signature = signature_of(kernel.name);
  std::vector<Parameter> parameters;
  for (std::size_t i = 0; i < kernel.parameter_count; ++i)
    parameters.push_back(
        {kernel.variables[i], signature.parameters.size() == kernel.parameter_count ? signature.parameters[i] : ""});
  return parameters;
}

std::vector<Argument> fit_arguments(const std::vector<Given>& given, const std::vector<Parameter>& parameters,
                                    const Text& kernel, Arguments& arguments) {
  const std::vector<Given> values = spread(given, arguments);
  if (values.size() != parameters.size()) {
    std::vector<std::string> types;
    for (const Parameter& parameter : parameters) types.push_back(parameter.type_name());
    const bool lacks_scratch = values.size() < parameters.size() && values.size() + 2 >= parameters.size() &&
                               parameters.back().variable.pointer;
    throw InputError{
        kernel.place,
        text_of("{} takes {} argument{} ({}), but is given {}", kernel.text, parameters.size(),
                parameters.size() == 1 ? "" : "s", joined(types), values.size()),
        lacks_scratch
            ? "Triton adds pointers to scratch memory at the end: pass 0 for each"
            : "give one for each parameter, with --arg or args; `warpcast init` writes a launch file to fill in"};
  }
  std::vector<Argument> fitted;
  for (std::size_t i = 0; i < values.size(); ++i)
    fitted.push_back(fit(values[i], parameters[i], text_of("parameter {} of {}", i, kernel.text), arguments));
  return fitted;
}

std::uint32_t fit_symbol(const Given& given, const ptx::Variable& variable, Arguments& arguments) {
  Memory& memory = arguments.memory();
  const Parameter parameter{variable};
  const std::string name = signature_of(variable.name).name;
  const bool holds_pointer = !variable.array && variable.bytes == pointer_bytes;
  if (given.kind == Kind::buffer && !(holds_pointer && memory.buffer(given.buffer).bytes != pointer_bytes)) {
    const std::uint64_t bytes = memory.buffer(given.buffer).bytes;
    if (bytes > variable.bytes || given.offset != 0)
      mismatch(given, given.offset != 0 ? "a view" : text_of("a buffer of {} bytes", bytes), parameter, name,
               "give it a whole buffer that fits");
    return given.buffer;
  }
  return buffer_holding(fit(given, parameter, name, arguments), name, given.place, memory);
}

}  // namespace warpcast::launch
