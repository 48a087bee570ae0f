#include "traces/launch/starter.hpp"

#include <algorithm>

#include "traces/case/tensor_map.hpp"
#include "traces/launch/parameters.hpp"
#include "traces/launch/steps.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

std::string list_line(std::string_view key, std::vector<std::string> words) {
  for (std::string& word : words) word = toml_string(word);
  return words.empty() ? "" : text_of("{} = [{}]\n", key, joined(words));
}

// The text between the brackets after `name`, in the first __global__ function of that name.
std::string_view parameter_list(std::string_view text, const std::string& name) {
  for (std::size_t at = text.find("__global__"); at != std::string::npos; at = text.find("__global__", at + 1)) {
    const std::string_view head = text.substr(at, text.find_first_of("{;", at) - at);
    for (std::size_t open = head.find('('); open != std::string::npos && head.rfind(')') != std::string::npos;
         open = head.find('(', open + 1)) {
      const std::string_view before = trimmed(head.substr(0, open));
      if (before.size() > name.size() && before.ends_with(name) &&
          !is_name_letter(before[before.size() - name.size() - 1]))
        return head.substr(open + 1, head.rfind(')') - open - 1);
    }
  }
  return {};
}

// "const float* in": only the source has the names, and the types of an extern "C" kernel.
std::vector<std::string> declarations(std::string_view text, const ptx::Function& kernel) {
  std::string name = signature_of(kernel.name).name;
  name = name.substr(0, name.find('<'));
  const std::string_view list = parameter_list(text, name.substr(name.rfind(':') + 1));
  std::vector<std::string> parts(1);
  int depth = 0;
  for (std::size_t at = 0; at < list.size(); ++at) {
    const char letter = list[at];
    depth += (letter == '<' || letter == '(') - (letter == '>' || letter == ')');
    if (list.substr(at).starts_with("//")) {
      at = std::min(list.find('\n', at), list.size());
    } else if (letter == ',' && depth == 0) {
      parts.emplace_back();
    } else if (static_cast<unsigned char>(letter) > ' ') {
      parts.back() += letter;
    } else if (!parts.back().empty() && !parts.back().ends_with(' ')) {
      parts.back() += ' ';
    }
  }
  for (std::string& part : parts) part = std::string(trimmed(part));
  return parts.size() == kernel.parameter_count ? parts : std::vector<std::string>(kernel.parameter_count);
}

std::string element_in(std::string_view type) {
  std::string last = "f32";
  for (std::size_t at = 0; at < type.size() && type[at] != '*'; ++at) {
    const std::size_t start = at;
    while (at + 1 < type.size() && is_name_letter(type[at]) && is_name_letter(type[at + 1])) ++at;
    if (auto element = element_named(type.substr(start, at + 1 - start))) {
      if (mentions(type, "unsigned") && is_signed(element->type))
        element->type = static_cast<ScalarType>(static_cast<int>(element->type) - 1);
      last = element->name();
    }
  }
  return last;
}

// Without a name for its type, 128 bytes that are aligned to 64 can hardly be anything else.
bool is_map_parameter(const Parameter& parameter, const std::string& declaration) {
  return mentions(declaration, "CUtensorMap") || mentions(parameter.cpp_type, "CUtensorMap_st") ||
         (parameter.variable.bytes == TensorMap::bytes && parameter.variable.alignment >= TensorMap::alignment);
}

std::string placeholder(const Parameter& parameter, const std::string& declaration) {
  std::size_t start = declaration.size();
  while (start > 0 && is_name_letter(declaration[start - 1])) --start;
  const std::string label =
      start > 0 && is_identifier(declaration.substr(start)) ? declaration.substr(start) + ":" : "";
  const std::string& type = parameter.cpp_type.empty() ? declaration : parameter.cpp_type;
  if (mentions(declaration, "cudaTextureObject_t")) return toml_string(label + "tex2d(f32[1024,1024])");
  if (mentions(declaration, "cudaSurfaceObject_t")) return toml_string(label + "surf2d(f32[1024,1024])");
  if (is_map_parameter(parameter, declaration))
    return toml_string(label + "tensormap(f16[1024,1024], box=[64, 64], swizzle=128)");
  const auto scalar = parameter.scalar_type();
  if (scalar && is_floating(*scalar)) return "1.0";
  if (parameter.variable.array) return "0";
  if (type.find("**") != std::string::npos)
    return toml_string(text_of("{}ptr[4]=each({}[n])", label, element_in(type)));
  if (parameter.variable.bytes == 8 && (type.empty() || type.find('*') != std::string::npos))
    return toml_string(text_of("{}{}[n]", label, element_in(type)));
  return parameter.variable.bytes >= 4 ? "\"n\"" : "1";
}

// Numba names each array in the kernel's mangled name: Array<float, 2, C, mutable, aligned>.
std::string numba_lines(const ptx::Function& kernel) {
  std::string lines;
  std::size_t covered = 0;
  for (const std::string& type : signature_of(kernel.name).parameters) {
    const std::size_t comma = type.find(", ");
    const bool array = type.starts_with("Array<") && comma != std::string::npos && comma + 2 < type.size();
    const int dimensions = array ? std::clamp(type[comma + 2] - '0', 1, 9) : 0;
    std::string sizes = dimensions == 1 ? "n" : "64";
    for (int i = 1; i < dimensions; ++i) sizes += ",64";
    covered += array ? 5 + 2 * static_cast<std::size_t>(dimensions) : 1;
    const std::string value = array ? toml_string(text_of("numba({}[{}])", element_in(type.substr(0, comma)), sizes))
                              : type == "float" || type == "double" ? "1.0"
                                                                    : "\"n\"";
    lines += text_of("  {:<28} # {}\n", value + ",", type);
  }
  return covered == kernel.parameter_count && lines.find("numba(") != std::string::npos ? lines : "";
}

std::string grid_line(Dim3 block, const std::optional<Dim3>& cluster) {
  if (!cluster) return text_of("grid = [\"cdiv(n, {})\"]\n", block.count());
  return text_of("grid = [\"cdiv(n, {0}) * {1}\", {2}, {3}]  # blocks, in whole clusters of {1} x {2} x {3}\n",
                 block.count() * cluster->count(), cluster->x, cluster->y, cluster->z);
}

std::string case_text(const ptx::Module& module, const ptx::Function& kernel, const SourceFile& source,
                      const std::string& known_as) {
  const std::string name = toml_string(known_as);
  const Dim3 block = kernel.required_block.value_or(Dim3{std::clamp(kernel.max_threads.value_or(256), 1U, 256U)});
  std::string text = text_of("\n[[case]]\nname = {0}\nkernel = {0}\n{1}", name, grid_line(block, kernel.cluster));
  text += block.y * block.z == 1 ? text_of("block = [{}]\n", block.x)
                                 : text_of("block = [{}, {}, {}]\n", block.x, block.y, block.z);
  if (std::ranges::any_of(module.variables, [](const ptx::Variable& one) {
        return one.external && one.space == ptx::StateSpace::shared;
      }))
    text += "shared = 0  # bytes of dynamic shared memory\n";
  if (const std::string lines = numba_lines(kernel); !lines.empty()) return text + "args = [\n" + lines + "]\n";
  const std::vector<Parameter> parameters = parameters_of(kernel);
  const std::vector<std::string> declared = declarations(source.text, kernel);
  text += "args = [\n";
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::string type = parameters[i].type_name();
    std::string comment = declared[i].empty()           ? type
                          : mentions(declared[i], type) ? declared[i]
                                                        : declared[i] + " (" + type + ")";
    if (parameters[i].variable.array && !parameters[i].scalar_type() && !is_map_parameter(parameters[i], declared[i]))
      comment += ": a struct, written like \"{i32(4), f32[n]}\"";
    text += text_of("  {:<28} # {}\n", placeholder(parameters[i], declared[i]) + ",", comment);
  }
  return text + "]\n";
}

// A template has no parameter types before it has arguments.
std::string template_hints(const SourceFile& source) {
  const std::string_view text = source.text;
  std::string hints;
  for (std::size_t at = text.find("template"); source.language == Language::cuda && at != std::string::npos;) {
    const std::size_t end = text.find_first_of("{;", at);
    std::string head(trimmed(text.substr(at, end - at)));
    std::ranges::replace_if(
        head, [](unsigned char letter) { return letter < ' '; }, ' ');
    if (mentions(head, "__global__"))
      hints +=
          text_of("\n# {}\n# For a case of this template, run init again with --kernel 'NAME<ARGUMENTS>'.\n", head);
    at = text.find("template", end);
  }
  return hints;
}

std::string symbol_lines(const ptx::Module& module) {
  std::string lines;
  for (const ptx::Variable& variable : module.variables) {
    const bool settable = variable.space == ptx::StateSpace::constant || variable.space == ptx::StateSpace::global;
    const std::string name = signature_of(variable.name).name;
    if (settable && variable.initial.empty() && variable.bytes > 1 && is_identifier(name))
      lines += text_of("# symbols.{} = \"f32[{}]\"  # {} bytes\n", name, (variable.bytes + 3) / 4, variable.bytes);
  }
  return lines;
}

}  // namespace

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') result += '\\';
    result += static_cast<unsigned char>(letter) < ' ' ? text_of("\\u{:04X}", int{letter}) : std::string(1, letter);
  }
  return result + "\"";
}

std::string starter_heading(const SourceFile& source, const InputOptions& options) {
  std::vector<std::string> defines;
  for (const auto& [name, value] : options.defines) defines.push_back(name + "=" + value);
  return text_of(
             "# Fill in the sizes and the data, then run: warpcast predict THIS_FILE\nversion = 1\nsource = {}  # "
             "relative to this file\n",
             toml_string(source.path.string())) +
         (source.language == Language::cuda ? list_line("defines", defines) : "") +
         list_line("include_dirs", options.include_dirs) + list_line("include", options.includes) +
         list_line("nvcc_flags", options.nvcc_flags) +
         (options.arch ? "arch = " + toml_string(*options.arch) + "\n" : "");
}

std::string starter_cases(const Sources& sources, const InputOptions& options) {
  const StepSpec spec{.place = {sources.input().path.string()}};
  const Sequence sequence = plan_sequence({}, spec, options);
  Case scratch;
  Memory memory(scratch, options.limits);
  Arguments arguments(memory, {}, {}, {});
  StepContext context{sources, options, arguments};
  const toolkit::CompileRequest request = first_request(sequence.steps[0], sources.input(), context);
  const auto built = sources.build(sources.input(), request);
  const ptx::Module& module = built->compiled.module;
  const SourceFile& source = sources.input();
  std::string cases;
  for (const ptx::Function& function : module.functions)
    if (function.kernel && function.defined && !options.kernel)
      cases += case_text(module, function, source, short_name(module, function));
  if (!options.kernel) cases += template_hints(source);
  if (cases.empty()) {
    const std::string& instance = built->compiled.instance;
    const Text name{instance.empty() ? options.kernel.value_or("") : instance, spec.place};
    const ptx::Function& kernel = find_kernel(module, name);
    cases = case_text(module, kernel, source, instance.empty() ? short_name(module, kernel) : request.instance);
  }
  return "params = { n = 1048576 }\n" + symbol_lines(module) + cases;
}

}  // namespace warpcast::launch
