#include "traces/toolkit/nvcc.hpp"

#include <algorithm>
#include <chrono>

#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/input_guard.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/cache.hpp"
#include "traces/toolkit/dependencies.hpp"
#include "traces/toolkit/diagnostics.hpp"
#include "traces/toolkit/flags.hpp"
#include "traces/toolkit/process.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::toolkit {
namespace {

namespace fs = std::filesystem;

// In the PTX, this stands for the temporary folder, which differs from run to run.
constexpr std::string_view lasting_root = "/warpcast";
constexpr std::string_view instance_marker = "warpcast_instance";

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t start = 0;
  for (std::size_t at; (at = text.find(from, start)) != std::string::npos; start = at + from.size())
    result.append(text, start, at - start).append(to);
  text = result.append(text, start);
}

// Gives each path that a shell or a string literal could misread a plain name: a link in the temporary folder.
class Aliases {
 public:
  std::string name(const fs::path& path) {
    const std::string whole = fs::absolute(path).string();
    if (is_plain_word(whole)) return whole;
    targets_.push_back(whole);
    return alias(targets_.size() - 1);
  }

  void link_in(const fs::path& folder) const {
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      std::error_code ignored;  // nvcc then says what it cannot find
      fs::create_symlink(targets_[i], folder / fs::path(alias(i)).filename(), ignored);
    }
  }

  [[nodiscard]] std::string restored(std::string text) const {
    for (std::size_t i = 0; i < targets_.size(); ++i) replace_all(text, alias(i), targets_[i]);
    return text;
  }

 private:
  static std::string alias(std::size_t index) { return text_of("{}/link-{}-", lasting_root, index); }

  std::vector<std::string> targets_;
};

// These configure the headers that nvcc includes ahead of the source.
bool acts_early(std::string_view macro) {
  return macro == "NDEBUG" || macro.starts_with('_') || macro.starts_with("CUDA_");
}

void check_request(const CompileRequest& request, const Flags& flags) {
  const Place place{request.source.string()};
  for (const std::string& flag : flags.for_nvcc)
    if (flag.find_first_of("$`;|&<>()\"'\\\n") != std::string::npos)
      throw InputError{place, text_of("nvcc would hand the flag '{}' to a shell", flag),
                       "give macros with -D and folders with -I, which may hold any text"};
  for (const auto& [name, value] : request.macros)
    if ((name + value).find('\n') != std::string::npos || value.ends_with('\\'))
      throw InputError{place, text_of("the macro {} runs over a line end", name), "write it on one line"};
  for (const fs::path& file : request.includes)
    if (file.filename().string().find_first_of("\"\n") != std::string::npos)
      throw InputError{place, text_of("C++ cannot include a file named {}", file.string()), "rename it"};
}

// Macros and names go into the text that nvcc reads, where no shell sees them.
struct Job {
  Job(const CompileRequest& request, const Flags& flags, Architecture target, const std::string& text) {
    arguments = {"-std=c++17", target.name("-arch=compute_"),
                 "-ptx",       "-lineinfo",
                 "-Xcompiler", "-iquote" + aliases.name(fs::absolute(request.source).parent_path())};
    for (const std::string& flag : flags.for_nvcc) {
      if (flag.starts_with("-std") || flag.starts_with("--std")) std::erase(arguments, "-std=c++17");
      arguments.push_back(flag);
    }
    for (const fs::path& folder : request.include_dirs) arguments.push_back("-I" + aliases.name(folder));
    for (const auto& [name, value] : request.macros) {
      if (acts_early(name) && is_plain_word(name + value)) {
        arguments.push_back(text_of("-D{}={}", name, value));
      } else {
        unit += text_of("#line 1 \"-D\"\n#define {} {}\n", name, value);
      }
    }
    for (const fs::path& file : request.includes) include(file);
    unit += text_of("#line 1 \"{}\"\n{}\n\n", aliases.name(request.source), text);
    // Taking its address instantiates the template, and names the result whatever its default arguments are.
    if (!request.instance.empty())
      unit += text_of("#line 1 \"kernel\"\n__device__ const void* {} = (const void*)&{};\n", instance_marker,
                      request.instance);
  }

  void include(const fs::path& file) {
    const std::string name = stamp_of(file)
                                 ? aliases.name(fs::absolute(file).parent_path()) + "/" + file.filename().string()
                                 : file.string();
    unit += text_of("#line 1 \"--include\"\n#include \"{}\"\n", name);
  }

  Aliases aliases;
  std::vector<std::string> arguments;
  std::string unit;
};

// A make rule: "target : first \<newline> second ...", with a backslash before a space in a name.
std::vector<std::string> names_in_rule(std::string rule) {
  replace_all(rule, " \\\n", "\n");
  replace_all(rule, "\\ ", " ");
  std::vector<std::string> names;
  for (std::size_t start = rule.find('\n'); start != std::string::npos;) {
    const std::size_t end = rule.find('\n', start + 1);
    names.emplace_back(trimmed(std::string_view(rule).substr(start, end - start)));
    start = end;
  }
  return names;
}

struct Output {
  std::string ptx;
  std::vector<fs::path> headers;
};

Output run_nvcc(const Tool& nvcc, const Job& job, const CompileRequest& request) {
  const TemporaryFolder folder;
  const std::string links = std::string(lasting_root) + "/link-", real_links = (folder.path() / "link-").string();
  const auto changed = [](std::string text, std::string_view from, std::string_view to) {
    replace_all(text, from, to);
    return text;
  };
  job.aliases.link_in(folder.path());
  std::vector<std::string> arguments;
  for (const std::string& argument : job.arguments) arguments.push_back(changed(argument, links, real_links));
  const fs::path unit = folder.write("unit.cu", changed(job.unit, links, real_links));
  const fs::path output = folder.path() / "unit.ptx", rule = folder.path() / "unit.d";
  arguments.insert(arguments.end(), {"-MD", "-MF", rule.string(), "-o", output.string(), unit.string()});
  const Outcome outcome = run_program(nvcc.path, std::move(arguments), folder.path());
  if (!outcome.succeeded)
    throw_compile_error(job.aliases.restored(changed(outcome.output, real_links, links)), request);
  Output result{changed(read_text_file(output), real_links, links)};
  for (const std::string& name : names_in_rule(changed(read_text_file(rule), real_links, links)))
    InputGuard::note_read(result.headers.emplace_back(job.aliases.restored(name)));
  return result;
}

// The user's flags between those that nvcc takes from its environment.
Flags effective_flags(const CompileRequest& request) {
  std::vector<std::string> all = split_at(environment("NVCC_PREPEND_FLAGS"), " ");
  all.insert(all.end(), request.flags.begin(), request.flags.end());
  std::ranges::move(split_at(environment("NVCC_APPEND_FLAGS"), " "), std::back_inserter(all));
  Flags flags = read_flags(all, {request.source.string()});
  flags.for_nvcc = read_flags(request.flags, {}).for_nvcc;
  if (flags.host_compiler.empty()) flags.host_compiler = environment("NVCC_CCBIN");
  return flags;
}

Architecture target_for(const CompileRequest& request, const Flags& flags, const Tool& nvcc) {
  if (request.arch) return *request.arch;
  const Architecture gpu = request.gpu.value_or(default_architecture);
  return flags.architectures.empty() ? nearest_target(nvcc, gpu) : nearest_target(flags.architectures, gpu);
}

std::string ptx_of(const Tool& nvcc, const Job& job, const CompileRequest& request, const Flags& flags) {
  std::string key = job.aliases.restored(joined(job.arguments, "\n") + "\n" + job.unit) + nvcc.identity + "\n" +
                    host_compiler_identity(nvcc, flags.host_compiler);
  for (const char* variable : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"})
    key += "\n" + environment(variable);
  if (!flags.for_nvcc.empty()) key += fs::current_path().string();  // a flag may hold a relative path
  if (auto cached = read_cached(key)) return std::move(*cached);

  Compilation compilation{.toolkit = nvcc.path.parent_path(),
                          .text = job.unit,
                          .folders = {fs::absolute(request.source).parent_path()},
                          .started = fs::file_time_type::clock::now()};
  std::ranges::copy(request.include_dirs, std::back_inserter(compilation.folders));
  std::ranges::copy(flags.include_dirs, std::back_inserter(compilation.folders));
  Output output = run_nvcc(nvcc, job, request);
  compilation.headers = std::move(output.headers);
  if (const auto dependencies = dependencies_of(compilation)) write_cached(key, *dependencies, output.ptx);
  return std::move(output.ptx);
}

// Takes the marker's line out of the PTX, and gives the kernel that it pointed at.
std::string take_instance(std::string& text) {
  const std::size_t marker = text.find(std::string(instance_marker) + " = ");
  if (marker == std::string::npos) return "";
  const std::size_t start = text.rfind('\n', marker) + 1, name = text.find("= ", marker) + 2,
                    end = text.find(';', marker);
  std::string kernel = text.substr(name, end - name);
  text.erase(start, end + 1 - start);
  return kernel;
}

}  // namespace

std::string CompileRequest::key() const {
  std::string text = text_of("{}\n{} {}\n{}\n{}\n", source.string(), arch ? arch->name() : "", gpu ? gpu->name() : "",
                             instance, joined(flags, "\n-"));
  text += text_of("{} {}\n", machine_code, cubin ? std::hash<std::string>{}(*cubin) : 0);
  for (const auto& [name, value] : macros) text += text_of("D{}={}\n", name, value);
  for (const fs::path& folder : include_dirs) text += text_of("I{}\n", folder.string());
  for (const fs::path& file : includes) text += text_of("i{}\n", file.string());
  return text;
}

Compiled compile(const CompileRequest& request, const std::string& text) {
  const Flags flags = effective_flags(request);
  check_request(request, flags);
  const auto nvcc = find_tool("nvcc");
  if (!nvcc)
    throw MissingError{text_of("{} needs nvcc, which was not found", request.source.string()),
                       "install the CUDA toolkit and put it on PATH or in CUDA_HOME, or give a .ptx file or a sketch"};
  const Job job(request, flags, target_for(request, flags, *nvcc), text);
  std::string ptx_text = ptx_of(*nvcc, job, request, flags);
  std::string instance = take_instance(ptx_text);
  Compiled result{
      ptx::parse(with_options(std::move(ptx_text), flags.ptxas), request.source.filename().string() + ".ptx"),
      std::move(instance)};
  for (std::string& file : result.module.files) file = job.aliases.restored(file);
  return result;
}

}  // namespace warpcast::toolkit
