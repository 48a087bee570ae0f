#include "traces/launch/sources.hpp"

#include <algorithm>

#include "traces/launch/memo.hpp"
#include "traces/ptx/parse/dump.hpp"
#include "traces/sass/cubin.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/flags.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::launch {
namespace {

namespace fs = std::filesystem;

// PTX from elsewhere may name any file, and its lines end up in reports. So only source code is read.
bool is_source_code(const fs::path& path) {
  constexpr std::string_view endings[] = {".cu", ".cuh", ".h",  ".hpp", ".hxx", ".hh",  ".inl", ".inc",   ".c",
                                          ".cc", ".cpp", ".py", ".jl",  ".rs",  ".f90", ".cuf", ".sketch"};
  return std::ranges::find(endings, lower_case(path.extension().string())) != std::end(endings);
}

std::string text_of_named_file(const fs::path& name, const SourceFile& source) {
  if (source.language == Language::cuda && name == fs::absolute(source.path)) return source.text;
  const fs::path folder = source.path.parent_path();
  for (const fs::path& path : {folder / name, name, folder / name.filename()}) {
    if (!is_source_code(path) || !toolkit::stamp_of(path)) continue;
    try {
      return read_text_file(path);
    } catch (const InputError&) {
      // The report then shows line numbers without their text.
    }
  }
  return "";
}

toolkit::Compiled parse_ptx(const SourceFile& source, const toolkit::CompileRequest& request) {
  const std::string name = source.path.string();
  const toolkit::Architecture target = request.arch.value_or(request.gpu.value_or(toolkit::default_architecture));
  const std::string text = ptx::module_in_dump(source.text, name, target.number);
  return {ptx::parse(toolkit::with_options(text, toolkit::read_flags(request.flags, {name}).ptxas), name)};
}

// Where the target lacks something, the module's own may still tell the registers of its kernels.
void assemble_for(toolkit::Architecture target, Built& built) {
  const ptx::Module& module = built.compiled.module;
  toolkit::Assembly& assembly = built.assembly = toolkit::assemble(module, target);
  const auto own = toolkit::Architecture::named(module.target);
  if (!assembly.lacking.empty() && own && own != assembly.target)
    assembly.kernels = toolkit::assemble(module, *own).kernels;
  if (assembly.failure.empty()) return;
  built.notes.push_back(assembly.failure + (assembly.kernels.empty() ? ", so registers are estimated"
                                                                     : ", so registers are those of " + module.target));
}

// Only ptxas tells how much of a stack is spills.
void use_given_cubin(const std::string& cubin, toolkit::Architecture target, Built& built) {
  const ptx::Module& module = built.compiled.module;
  toolkit::Assembly given = assembly_of(cubin, module.origin + "'s cubin");
  if (!target.loads(given.target.value())) return;
  for (const ptx::Function& function : module.functions)
    if (function.kernel && function.defined && !given.kernels.contains(function.name))
      throw InputError{
          {module.origin}, "its cubin lacks the kernel " + function.name, "give the cubin that was made from it"};
  for (auto& [name, resources] : given.kernels) {
    if (resources.stack_bytes == 0) continue;
    const KernelResources reported = toolkit::assemble(module, target).kernels[name];
    resources.spill_store_bytes = reported.spill_store_bytes;
    resources.spill_load_bytes = reported.spill_load_bytes;
  }
  built.assembly = std::move(given);
}

Built build_from_ptx(const SourceFile& source, const toolkit::CompileRequest& request) {
  Built built{source.language == Language::ptx ? parse_ptx(source, request) : toolkit::compile(request, source.text)};
  if (!request.gpu) return built;
  const toolkit::Architecture target = request.arch.value_or(*request.gpu);
  if (request.cubin) use_given_cubin(*request.cubin, target, built);
  if (!built.assembly.target) assemble_for(target, built);
  if (!request.machine_code) return built;
  built.machine = machine_code_of(built.compiled.module, built.assembly, target, *request.gpu);
  if (built.machine.worth_a_note)
    built.notes.push_back(
        text_of("{}, so PTX is timed in place of machine code; {}", built.machine.obstacle, built.machine.remedy));
  return built;
}

Built build_from_cubin(const SourceFile& source, const toolkit::CompileRequest& request) {
  const std::string name = source.path.string();
  if (!request.machine_code) throw InputError{{name}, "a cubin holds no PTX", "leave out --code ptx"};
  if (toolkit::read_flags(request.flags, {name}).ptxas.changes_code())
    throw InputError{{name}, "options for ptxas apply only to CUDA source and PTX", "leave out --nvcc-flag"};
  Built built{{module_of(source.text, name)}, assembly_of(source.text, name)};
  const toolkit::Architecture own = built.assembly.target.value();
  if (request.arch && !request.arch->loads(own))
    throw InputError{
        {name}, text_of("this cubin is for {}, not {}", own.name(), request.arch->name()), "leave out --arch"};
  if (!request.gpu) return built;
  built.machine = bare_machine_code(built.assembly, built.compiled.module);
  if (!request.gpu->loads(own))
    built.notes.push_back(
        text_of("the cubin is for {}, which this GPU cannot load; its code is timed as it is", own.name()));
  return built;
}

}  // namespace

std::optional<Language> language_by_ending(const fs::path& path) {
  const std::string ending = lower_case(path.extension().string());
  if (ending == ".toml") return Language::toml;
  if (ending == ".cu" || ending == ".cuh") return Language::cuda;
  if (ending == ".ptx") return Language::ptx;
  if (ending == ".cubin") return Language::cubin;
  if (ending == ".sketch") return Language::sketch;
  return std::nullopt;
}

std::optional<Language> language_by_content(std::string_view text) {
  constexpr std::string_view sketch_openings[] = {"param",     "grid",    "block",    "global", "readonly", "uncached",
                                                  "streaming", "texture", "constant", "shared", "local",    "flops"};
  bool like_a_sketch = false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
    const std::string_view line = trimmed(rest.substr(0, length));
    rest.remove_prefix(length);
    if (line.starts_with(".version") || line.starts_with(".target")) return Language::ptx;
    if (line.starts_with("[[case") || (line.starts_with("source") && trimmed(line.substr(6)).starts_with('=')))
      return Language::toml;
    if (line.starts_with("#include") || (!line.starts_with("//") && mentions(line, "__global__")))
      return Language::cuda;
    like_a_sketch = like_a_sketch || std::ranges::any_of(sketch_openings, [&](std::string_view word) {
                      return line.starts_with(word) && mentions(line, word);
                    });
  }
  return like_a_sketch ? std::optional(Language::sketch) : std::nullopt;
}

Language language_of(const fs::path& path, std::string_view text) {
  const auto language = language_by_ending(path);
  return language ? *language : language_by_content(text).value_or(Language::sketch);
}

SourceFile source_file(fs::path path, std::string bytes) {
  if (sass::is_elf(bytes) || language_by_ending(path) == Language::cubin)
    return {std::move(path), Language::cubin, std::move(bytes)};
  std::string text = plain_text(std::move(bytes), path.string());
  const Language language = language_of(path, text);
  return {std::move(path), language, std::move(text)};
}

struct Sources::Memos {
  Memo<SourceFile> files;
  Memo<Built> builds;
};

Sources::Sources(SourceFile input, const Limits& limits)
    : input_(std::make_shared<const SourceFile>(std::move(input))),
      limits_(limits),
      memos_(std::make_unique<Memos>()) {}

Sources::~Sources() = default;

std::shared_ptr<const SourceFile> Sources::file(const std::optional<Text>& name) const {
  if (!name) return input_;
  const fs::path path = folder() / name->text;
  if (!toolkit::stamp_of(path))
    throw InputError{name->place, "there is no file " + path.string(), "give its path relative to the launch file"};
  return memos_->files.get(path.string(), [&] {
    return source_file(path, read_binary_file(path == "-" ? "./-" : path, limits_.file_bytes));
  });
}

std::shared_ptr<const Built> Sources::build(const SourceFile& source, toolkit::CompileRequest request) const {
  if (source.language != Language::cuda)
    request = {.flags = request.flags,
               .arch = request.arch,
               .gpu = request.gpu,
               .machine_code = request.machine_code,
               .cubin = request.cubin};
  request.source = source.path;
  return memos_->builds.get(request.key(), [&] {
    Built built =
        source.language == Language::cubin ? build_from_cubin(source, request) : build_from_ptx(source, request);
    ptx::Module& module = built.compiled.module;
    module.file_texts.clear();
    for (const std::string& name : module.files) module.file_texts.push_back(text_of_named_file(name, source));
    return built;
  });
}

}  // namespace warpcast::launch
