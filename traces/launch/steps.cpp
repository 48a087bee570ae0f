#include "traces/launch/steps.hpp"

#include <algorithm>
#include <map>

#include "traces/case/cluster.hpp"
#include "traces/launch/build_kernel.hpp"
#include "traces/launch/macros.hpp"
#include "traces/launch/parameters.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::launch {
namespace {

// Paths on the command line are relative to where the user stands, and such text has no line.
Arguments::Origin origin_of(const PlannedStep& step, const Text& text, std::string name, std::size_t number) {
  Arguments::Origin origin{std::move(name), number, text_of("{}/{}", static_cast<const void*>(step.spec), number)};
  if (text.place.line == 0) origin.folder.emplace();
  return origin;
}

std::string dim3_text(const Dim3& size) { return text_of("{} x {} x {}", size.x, size.y, size.z); }

class KernelStep {
 public:
  KernelStep(const PlannedStep& step, const SourceFile& source, StepContext& context)
      : step_(step), settings_(step.settings), source_(source), context_(context) {
    if (source.language == Language::cuda)
      option_macros_ =
          option_macros(step, source, context.options, context.sources.folder(), context.arguments.memory());
  }

  Launch launch(std::size_t turn) {
    const Definitions names = step_.names_in_turn(turn);
    const Scope scope = scope_of(names);
    const Kernel& kernel = kernel_for(names, scope);
    Launch launch{.place = step_.spec->place,
                  .module = kernel.module,
                  .kernel = kernel.function->name,
                  .resources = kernel.resources,
                  .machine_code = kernel.machine_code,
                  .machine_code_required = needs_machine_code()};
    if (!settings_.grid)
      throw InputError{launch.place, text_of("{} has no grid", kernel.name),
                       "give one with --grid, or grid in a launch file"};
    launch.grid = evaluate_dim3(*settings_.grid, scope);
    launch.block = block_for(kernel, scope);
    complete_launch(launch, settings_, scope);
    launch.cluster = cluster_for(kernel, launch.grid, scope);
    launch.arguments = fit_arguments(read_arguments(step_, {}, scope, context_), kernel.parameters,
                                     {kernel.name, launch.place}, context_.arguments);
    set_symbols(launch, scope);
    return launch;
  }

  [[nodiscard]] toolkit::CompileRequest request(const Definitions& names, const Scope& scope) const {
    toolkit::CompileRequest request{.flags = settings_.nvcc_flags,
                                    .arch = chosen_architecture(scope),
                                    .gpu = context_.gpu,
                                    .machine_code = context_.options.code != CodeChoice::ptx,
                                    .cubin = context_.options.cubin};
    if (source_.language != Language::cuda) return request;
    request.macros = macros_of(step_, option_macros_, context_.options, names, scope);
    const std::filesystem::path folder = context_.sources.folder();
    for (const std::string& name : settings_.include_dirs) request.include_dirs.push_back(folder / name);
    for (const std::string& name : settings_.includes)
      request.includes.push_back(toolkit::stamp_of(folder / name) ? folder / name : std::filesystem::path(name));
    if (const std::string name = kernel_name(scope).text; names_an_instance(name)) request.instance = name;
    return request;
  }

 private:
  struct Kernel {
    std::shared_ptr<const ptx::Module> module;
    const ptx::Function* function = nullptr;
    std::string name;
    std::vector<Parameter> parameters;
    std::optional<KernelResources> resources;
    std::shared_ptr<const MachineCode> machine_code;
  };

  [[nodiscard]] bool needs_machine_code() const {
    return context_.options.code == CodeChoice::sass || source_.language == Language::cubin;
  }

  [[nodiscard]] Text kernel_name(const Scope& scope) const {
    if (!settings_.kernel) return {"", step_.spec->place};
    return {std::string(trimmed(substituted(*settings_.kernel, scope))), settings_.kernel->place};
  }

  [[nodiscard]] std::optional<toolkit::Architecture> chosen_architecture(const Scope& scope) const {
    const std::string name = settings_.arch ? lower_case(substituted(*settings_.arch, scope)) : "";
    if (name.empty()) return std::nullopt;
    if (const auto architecture = toolkit::Architecture::named(name)) return architecture;
    throw InputError{settings_.arch->place, text_of("'{}' is not an architecture", name), "name one like sm_80"};
  }

  const Kernel& kernel_for(const Definitions& names, const Scope& scope) {
    const toolkit::CompileRequest wanted = request(names, scope);
    const Text name = kernel_name(scope);
    Kernel& kernel = kernels_[name.text + "\n" + wanted.key()];
    if (kernel.module) return kernel;
    const BuiltKernel found = build_kernel(context_.sources, source_, wanted, name);
    const ptx::Module& module = found.built->compiled.module;
    const ptx::Function& function = *found.function;
    kernel = {{found.built, &module}, &function, short_name(module, function), parameters_of(function)};
    const auto& assembled = found.built->assembly.kernels;
    if (const auto entry = assembled.find(function.name); entry != assembled.end()) kernel.resources = entry->second;
    if (needs_machine_code() && context_.gpu) found.built->machine.require();
    kernel.machine_code = found.built->machine.code;
    for (const std::string& note : found.notes) context_.arguments.memory().note(note);
    return kernel;
  }

  [[nodiscard]] Dim3 block_for(const Kernel& kernel, const Scope& scope) const {
    const std::optional<Dim3>& required = kernel.function->required_block;
    if (!settings_.block && required) return *required;
    const Place& place = step_.spec->place;
    if (!settings_.block)
      throw InputError{place, text_of("{} has no block", kernel.name),
                       "give one with --block, or block in a launch file"};
    const Dim3 block = evaluate_dim3(*settings_.block, scope);
    if (required && block != *required)
      throw InputError{place,
                       text_of("the block is {}, but {} requires {} (.reqntid)", dim3_text(block), kernel.name,
                               dim3_text(*required)),
                       "leave the block out"};
    if (const auto most = kernel.function->max_threads; most && block.count() > *most)
      throw InputError{
          place,
          text_of("the block has {} threads, but the launch bounds of {} allow {}", block.count(), kernel.name, *most),
          "use a smaller block"};
    return block;
  }

  [[nodiscard]] Dim3 cluster_for(const Kernel& kernel, Dim3 grid, const Scope& scope) const {
    const std::optional<Dim3>& required = kernel.function->cluster;
    const Dim3 cluster = settings_.cluster ? evaluate_dim3(*settings_.cluster, scope) : required.value_or(Dim3{});
    const Place& place = step_.spec->place;
    if (required && cluster != *required)
      throw InputError{place,
                       text_of("the cluster is {}, but {} requires {} (__cluster_dims__)", dim3_text(cluster),
                               kernel.name, dim3_text(*required)),
                       "leave the cluster out"};
    if (const std::optional<std::string> flaw = flaw_of_cluster(cluster, grid))
      throw InputError{place, *flaw, "the grid counts blocks, and each of its sizes is a multiple of the cluster's"};
    return cluster;
  }

  void set_symbols(Launch& launch, const Scope& scope) {
    std::size_t number = settings_.arguments ? settings_.arguments->size() : 0;
    for (const NamedText& symbol : settings_.symbols) {
      const Text name{symbol.name, symbol.value.place};
      const ptx::Variable& variable = find_symbol(*launch.module, name);
      const Given given =
          context_.arguments.read(symbol.value, origin_of(step_, symbol.value, symbol.name, number++), scope);
      std::erase_if(launch.symbols, [&](const Symbol& earlier) { return earlier.name == variable.name; });
      launch.symbols.push_back({variable.name, fit_symbol(given, variable, context_.arguments)});
    }
  }

  const PlannedStep& step_;
  const Settings& settings_;
  const SourceFile& source_;
  StepContext& context_;
  std::vector<std::string> option_macros_;
  std::map<std::string, Kernel> kernels_;
};

Copy copy_in_turn(const PlannedStep& step, const Scope& scope, Arguments& arguments) {
  const std::vector<Text>& texts = step.spec->copy;
  const Given from = arguments.read(texts[0], origin_of(step, texts[0], "copied", 0), scope);
  const Given to = arguments.read(texts[1], origin_of(step, texts[1], "copy", 1), scope);
  Copy copy{arguments.buffer_of(from, "a copy"), arguments.buffer_of(to, "a copy"), from.offset, to.offset};
  Memory& memory = arguments.memory();
  const std::uint64_t has = memory.buffer(copy.from).bytes - from.offset,
                      room = memory.buffer(copy.to).bytes - to.offset;
  copy.bytes = std::min(has, room);
  if (texts.size() == 3) {
    const std::int64_t bytes = evaluate_integer(texts[2].text, scope, texts[2].place);
    if (bytes < 0 || static_cast<std::uint64_t>(bytes) > copy.bytes)
      throw InputError{texts[2].place, text_of("{} bytes cannot be copied from {} into {}", bytes, has, room),
                       "copy no more than both have"};
    copy.bytes = static_cast<std::uint64_t>(bytes);
  } else if (has != room && from.offset + to.offset == 0) {
    memory.note(text_of("{}: the buffers differ in size, so {} bytes are copied", step.spec->place.text(), copy.bytes));
  }
  return copy;
}

}  // namespace

std::vector<Launch> kernel_launches(const PlannedStep& step, const SourceFile& source, StepContext& context) {
  KernelStep kernel(step, source, context);
  std::vector<Launch> launches;
  for (std::size_t turn = 0; turn < step.turns; ++turn) launches.push_back(kernel.launch(turn));
  return launches;
}

std::vector<Copy> copies(const PlannedStep& step, StepContext& context) {
  std::vector<Copy> result;
  for (std::size_t turn = 0; turn < step.turns; ++turn)
    result.push_back(copy_in_turn(step, scope_of(step.names_in_turn(turn)), context.arguments));
  return result;
}

toolkit::CompileRequest first_request(const PlannedStep& step, const SourceFile& source, StepContext& context) {
  const Definitions names = step.names_in_turn(0);
  return KernelStep(step, source, context).request(names, scope_of(names));
}

std::vector<Given> read_arguments(const PlannedStep& step, const std::vector<std::string>& names, const Scope& scope,
                                  StepContext& context) {
  std::vector<Given> given;
  for (std::size_t i = 0; step.settings.arguments && i < step.settings.arguments->size(); ++i) {
    const Text& text = (*step.settings.arguments)[i];
    given.push_back(context.arguments.read(
        text, origin_of(step, text, i < names.size() ? names[i] : text_of("arg{}", i), i), scope));
  }
  return given;
}

}  // namespace warpcast::launch
