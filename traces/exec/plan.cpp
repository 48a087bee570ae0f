#include "traces/exec/plan.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "traces/case/cluster.hpp"
#include "traces/exec/decode/names.hpp"
#include "traces/exec/decode/translate.hpp"
#include "traces/exec/machine/translate.hpp"
#include "traces/ptx/imitate/lower.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

template <class Visit>
void for_objects(const Binding& binding, Origins origins, Visit visit) {
  for (; origins != 0; origins &= origins - 1)
    for (const Object object : binding.objects[std::countr_zero(origins)]) visit(object);
}

void check_launch(const Launch& launch) {
  const ptx::Function* kernel = launch.module->find(launch.kernel);
  if (kernel == nullptr)
    throw InputError(launch.place, text_of("there is no kernel '{}'", launch.kernel), "check its name");
  if (launch.arguments.size() != kernel->parameter_count) {
    throw InputError(launch.place,
                     text_of("kernel '{}' takes {} arguments, not {}", function_name(launch.kernel),
                             kernel->parameter_count, launch.arguments.size()),
                     "give one for each parameter");
  }
  const Dim3 block = launch.block;
  if (std::max({block.x, block.y, block.z}) > 1024 || block.count() == 0 || block.count() > 1024 ||
      launch.grid.count() == 0)
    throw InputError(launch.place, "the grid or the block has a size that no GPU accepts",
                     "a grid needs a block, and a block 1 to 1024 threads");
  if (const std::optional<std::string> flaw = flaw_of_cluster(launch.cluster, launch.grid))
    throw InputError(launch.place, *flaw, "choose another grid or cluster");
}

void find_aliases(Binding& binding, std::size_t object_count) {
  std::vector<Origins> reached_by(object_count);
  for (unsigned bit = 0; bit < origin_count; ++bit)
    for (const Object object : binding.objects[bit]) reached_by[object] |= origin::of(bit);
  for (unsigned bit = 0; bit < origin_count; ++bit) {
    binding.aliases.of[bit] = origin::of(bit) & origin::on_chip;
    for (const Object object : binding.objects[bit]) binding.aliases.of[bit] |= reached_by[object];
  }
}

}  // namespace

Variant& Kernel::variant(const Aliases& aliases, Origins wanted, Purpose purpose) {
  const auto [found, fresh] = variants.try_emplace({aliases, wanted, purpose});
  if (fresh)
    found->second = {purpose, &std::get<Aliases>(found->first), find_live(graph, flow, aliases, wanted, purpose)};
  return found->second;
}

const Code& Kernel::code_of(Variant& own) const {
  if (!own.code) own.code = lay_out(lowered, graph, flow, *own.aliases, own.liveness, own.purpose);
  return *own.code;
}

Plan::Plan(const Case& own_work, ExecutorOptions own_options, Purpose purpose)
    : work(own_work),
      options(std::move(own_options)),
      isa(options.portable ? Isa::portable : best_isa()),
      objects(work, options.limits),
      steps(work.steps.size()),
      steers(objects.memory.size(), purpose == Purpose::outputs),
      written(objects.memory.size()) {
  for (std::size_t n = 0; n < steps.size(); ++n)
    if (const Launch* launch = std::get_if<Launch>(&work.steps[n])) steps[n].binding = &bind(*launch);
  resolve_loaded_pointers();
  for (std::size_t n = steps.size(); n-- > 0;) {
    if (const Copy* copy = std::get_if<Copy>(&work.steps[n])) {
      steps[n].needed = steers.at(copy->to);
      if (steps[n].needed) steers.at(copy->from) = true;
    } else {
      plan_launch(std::get<Launch>(work.steps[n]), steps[n], purpose);
    }
  }
  follow_writes();
}

Kernel Plan::decode_ptx(const Launch& launch) {
  Kernel kernel{lowered_.emplace_back(ptx::lower(launch))};
  const Linkage linkage{pointer_offsets(launch, kernel.lowered), objects.of(*launch.module).places, isa};
  kernel.graph = translate(*launch.module, kernel.lowered, linkage);
  return kernel;
}

Kernel Plan::decode_machine_code(const Launch& launch) {
  const Objects::ModuleObjects& own = objects.of(*launch.module);
  machine::Translation made = machine::translate(launch, own.places, isa);
  for (const machine::FunctionPointer& pointer : made.function_pointers)
    for (auto& [offset, value] : objects.memory[own.objects[pointer.variable]].contents.pointers)
      if (offset == pointer.offset) value = pointer.value;
  return {lowered_.emplace_back(std::move(made.lowered)), std::move(made.graph)};
}

Kernel Plan::decode(const Launch& launch) {
  if (!launch.machine_code) return decode_ptx(launch);
  const bool has_ptx = !launch.module->find(launch.kernel)->body.empty(),
             required = launch.machine_code_required || !has_ptx;
  const std::string name = function_name(launch.kernel);
  std::string obstacle;
  try {
    return decode_machine_code(launch);
  } catch (const MissingError& lack) {
    obstacle = lack.cause();
  } catch (const InputError& flaw) {
    if (required) throw;
    obstacle = flaw.cause();
  }
  if (required)
    throw MissingError(text_of("the machine code of kernel '{}' cannot be run: {}", name, obstacle),
                       has_ptx ? "use --code ptx" : "give its CUDA source or its PTX instead");
  Kernel kernel = decode_ptx(launch);
  lowered_.back().notes.push_back(text_of("The PTX of '{}' was timed, and not its machine code: {}.", name, obstacle));
  return kernel;
}

Kernel Plan::decode_once(const KernelKey& key, const Launch& launch) {
  const std::vector<Address>& places = objects.of(*launch.module).places;
  if (const auto kept = options.translations ? options.translations->find(key, places) : nullptr)
    return {borrowed_.emplace_back(kept)->lowered, kept->graph, kept->flow};
  Kernel kernel = decode(launch);
  kernel.flow = follow_pointers(kernel.graph);
  if (options.translations)
    options.translations->keep(key, {launch, places, kernel.lowered, kernel.graph, kernel.flow});
  return kernel;
}

Kernel& Plan::kernel_of(const Launch& launch) {
  check_launch(launch);
  const KernelResources used = launch.resources.value_or(KernelResources{none});
  std::vector<std::pair<std::size_t, std::uint64_t>> pointers;
  for (std::size_t n = 0; n < launch.arguments.size(); ++n)
    for (const Reference& reference : launch.arguments[n].references) pointers.emplace_back(n, reference.offset);
  KernelKey key{launch.module.get(),
                launch.machine_code.get(),
                launch.kernel,
                {used.registers, used.stack_bytes, used.spill_store_bytes, used.spill_load_bytes, launch.as_written,
                 launch.cluster.count() > 1},
                pointers};
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  Kernel kernel = decode_once(key, launch);
  return kernels_.emplace(std::move(key), std::move(kernel)).first->second;
}

std::vector<std::byte> Plan::parameters_of(const Kernel& kernel, const Launch& launch) const {
  std::vector<std::byte> parameters(kernel.graph.parameter_bytes + widest_access);
  for (std::size_t n = 0; n < launch.arguments.size(); ++n) {
    const Argument& argument = launch.arguments[n];
    const std::uint64_t size = kernel.lowered.function.variables[n].bytes;
    std::byte* own = parameters.data() + kernel.lowered.variable_offsets[n];
    std::copy_n(argument.bytes.begin(), std::min<std::uint64_t>(size, argument.bytes.size()), own);
    for (const Reference& reference : argument.references) {
      const std::uint64_t value = objects.value_of(reference);
      if (size >= sizeof value && reference.offset <= size - sizeof value)
        std::memcpy(own + reference.offset, &value, sizeof value);
    }
  }
  return parameters;
}

// A load that is never made must not make blocks depend on one another, nor keep alive the stores that it could read.
Kernel& Plan::reached_part(Kernel& whole, const Launch& launch) {
  constexpr std::size_t most_forms = 16;
  const LaunchInfo info{.grid = launch.grid, .block = launch.block};
  LaunchState state{.info = &info, .parameters = parameters_of(whole, launch)};
  std::vector<Fate> fates = foresee(whole.graph, whole.flow, state, patterns_);
  if (const auto known = whole.pruned.find(fates); known != whole.pruned.end()) return *known->second;
  if (fates.empty() || whole.pruned.size() == most_forms) return whole;
  Kernel& part = pruned_.emplace_back(Kernel{whole.lowered, pruned(whole.graph, fates)});
  part.flow = follow_pointers(part.graph);
  whole.pruned.emplace(std::move(fates), &part);
  return part;
}

Binding& Plan::bind(const Launch& launch) {
  Kernel &whole = kernel_of(launch), &kernel = reached_part(whole, launch);
  std::vector<Object> targets;
  for (const Argument& argument : launch.arguments)
    for (const Reference& reference : argument.references) targets.push_back(objects.target_of(reference));
  const auto [found, fresh] = bindings_.try_emplace({&kernel, std::move(targets)});
  Binding& binding = found->second;
  if (!fresh) return binding;

  binding.kernel = &kernel;
  binding.whole = &whole;
  const std::vector<Object>& variables = objects.of(*launch.module).objects;
  for (const NamedOrigin& named : kernel.graph.named_origins) {
    if (!named.parameter && variables[named.index] != none)
      binding.objects[named.bit].push_back(variables[named.index]);
    for (std::size_t n = 0; named.parameter && n < launch.arguments.size(); ++n)
      for (const Reference& reference : launch.arguments[n].references)
        if (kernel.lowered.variable_offsets[n] + reference.offset == named.index)
          binding.objects[named.bit].push_back(objects.target_of(reference));
  }
  for (std::size_t n = 0; n < variables.size(); ++n)
    if (launch.module->variables[n].space == ptx::StateSpace::constant)
      binding.objects[origin::constant].push_back(variables[n]);
  binding.objects[origin::workspace] = {objects.workspace};
  return binding;
}

// A pointer read from memory may lead to anything whose address the case ever puts in memory.
void Plan::resolve_loaded_pointers() {
  std::vector<bool> escaped = objects.pointed_to;
  for (const auto& [key, binding] : bindings_)
    for_objects(binding, binding.kernel->flow.escaping, [&](Object object) { escaped[object] = true; });
  for (auto& [key, binding] : bindings_) {
    Origins touched = 0;
    for (const Origins origins : binding.kernel->flow.touches) touched |= origins;
    for (Object object = 0; object < escaped.size(); ++object) {
      if (escaped[object] && (touched & origin::of(origin::loaded)) != 0)
        binding.objects[origin::loaded].push_back(object);
      if ((touched & origin::of(origin::anywhere)) != 0) binding.objects[origin::anywhere].push_back(object);
    }
    find_aliases(binding, escaped.size());
  }
}

void Plan::plan_launch(const Launch& launch, StepPlan& step, Purpose purpose) {
  const Binding& binding = *step.binding;
  Kernel& kernel = *binding.kernel;
  if (purpose == Purpose::values) {
    // printf and assert read the thread's frame, and a string may lie in shared memory.
    const Origins printed = kernel.graph.prints ? origin::on_chip : origin::of(origin::local);
    step.run = &kernel.variant(binding.aliases, origin::global | printed, purpose);
    step.ordered = step.needed = true;
    return;
  }
  Origins wanted = 0;
  for (Origins left = kernel.flow.written; left != 0; left &= left - 1) {
    const auto bit = static_cast<unsigned>(std::countr_zero(left));
    if (std::ranges::any_of(binding.objects[bit], [&](Object object) { return steers[object]; }))
      wanted |= origin::of(bit);
  }
  step.needed = wanted != 0;
  step.run = &kernel.variant(binding.aliases, 0, purpose);
  step.ordered = purpose == Purpose::outputs || (binding.aliases.widen(step.run->liveness.observed) &
                                                 step.run->liveness.written & origin::global) != 0;
  if (step.needed && step.ordered) step.run = &kernel.variant(binding.aliases, wanted, purpose);
  if (step.needed && !step.ordered) step.effects = &kernel.variant(binding.aliases, wanted, Purpose::effects);
  for_objects(binding, step.run->liveness.read | (step.effects != nullptr ? step.effects->liveness.read : 0),
              [&](Object object) { steers[object] = true; });
  for (const Symbol& symbol : launch.symbols) {
    const Object variable = objects.variable_named(launch, symbol.name);
    if (!steers[variable]) continue;
    step.symbols.emplace_back(variable, symbol.buffer);
    steers.at(symbol.buffer) = true;
  }
}

void Plan::follow_writes() {
  std::vector<bool> chosen(written.size(), true);
  for (std::size_t n = 0; n < work.buffers.size(); ++n) chosen[n] = !objects.memory[n].contents.zeros();
  for (std::size_t n = 0; n < steps.size(); ++n) {
    StepPlan& step = steps[n];
    if (const Copy* copy = std::get_if<Copy>(&work.steps[n])) {
      written[copy->to] = true;
      if (chosen.at(copy->from)) chosen[copy->to] = true;
      continue;
    }
    for_objects(*step.binding, step.binding->kernel->flow.written,
                [&](Object object) { written[object] = chosen[object] = true; });
    const Origins read = step.run->liveness.read | (step.effects != nullptr ? step.effects->liveness.read : 0);
    for_objects(*step.binding, read & ~origin::of(origin::anywhere), [&](Object object) {
      if (!chosen[object]) step.unfilled.push_back(object);
      chosen[object] = true;
    });
  }
}

}  // namespace warpcast::exec
