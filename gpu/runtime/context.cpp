#include "gpu/runtime/context.hpp"

#include "gpu/runtime/newer_driver.hpp"
#include "gpu/runtime/query.hpp"
#include "traces/sass/cubin.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/ptx_edits.hpp"

namespace warpcast::gpu {
namespace {

DeviceModule load_code(const Launch& launch, toolkit::Architecture gpu, std::string& note) {
  const ptx::Module& source = *launch.module;
  try {
    if (launch.machine_code) return {launch.machine_code->cubin, source.origin};
  } catch (const InputError& error) {
    const std::string& target = launch.machine_code->architecture;
    const std::string cause = text_of("the driver cannot load the {} cubin", target);
    const bool fits = gpu.loads(toolkit::Architecture::named(target).value_or(gpu));
    const std::string remedy = fits ? "update the driver, or use an older toolkit" : "compile for " + gpu.name();
    if (launch.machine_code_required) throw InputError({source.origin}, cause + ": " + error.cause(), remedy);
    note = text_of("{}, so it compiled the PTX itself, and the code may differ from that which is predicted; {}", cause,
                   remedy);
  }
  return {toolkit::retargeted(source.text, gpu), source.origin};
}

}  // namespace

Snapshot::Snapshot(DeviceSpan span) : span_(span), copy_(allocate(span.bytes, "a copy of an input that is written")) {
  copy_on_device(span_.start, copy_.get(), span_.bytes);
}

void Snapshot::restore() const { copy_on_device(copy_.get(), span_.start, span_.bytes); }

Kernel::Kernel(Handle function) : function_(function) {
  check(driver().function_get(&shared_limit_, most_dynamic_shared, function_), "asking about the kernel");
}

void Kernel::configure(std::uint32_t shared_bytes, std::optional<std::uint32_t> carveout_percent) {
  if (shared_bytes > static_cast<std::uint32_t>(shared_limit_)) {
    check(driver().function_set(function_, most_dynamic_shared, static_cast<int>(shared_bytes)),
          text_of("asking for {} bytes of dynamic shared memory", shared_bytes));
    shared_limit_ = static_cast<int>(shared_bytes);
  }
  const int carveout = carveout_percent ? static_cast<int>(*carveout_percent) : drivers_choice;
  if (carveout != carveout_)
    check(driver().function_set(function_, preferred_carveout, carveout), "setting the carve-out");
  carveout_ = carveout;
}

int Kernel::launch(Dim3 grid, Dim3 block, std::uint32_t shared_bytes, bool cooperative, void** arguments) const {
  if (cooperative)
    return driver().launch_cooperative(function_, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes,
                                       nullptr, arguments);
  return driver().launch(function_, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes, nullptr, arguments,
                         nullptr);
}

int Kernel::launch(const Launch& whole, void** arguments) const {
  if (whole.cluster.count() > 1) return launch_in_clusters(function_, whole, arguments);
  return launch(whole.grid, whole.block, whole.shared_bytes, whole.cooperative, arguments);
}

unsigned Kernel::registers() const {
  int count = 0;
  check(driver().function_get(&count, registers_used, function_), "asking about the kernel");
  return static_cast<unsigned>(count);
}

DeviceModule::DeviceModule(const std::string& image, const std::string& origin) {
  char log[2048] = {};
  JitOption options[] = {error_log, error_log_size};
  // The driver takes numbers in place of pointers here.
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};  // NOLINT(performance-no-int-to-ptr)
  const int code = driver().module_load(module_.out(), image.c_str(), 2, options, values);
  if (sass::is_elf(image)) {
    check(code, "loading it");
    return;
  }
  if (code != 0 && log[0] != '\0') {
    const std::string_view text = trimmed(log);
    throw InputError({origin}, text_of("the driver cannot compile the PTX: {}", text.substr(0, text.find('\n'))), "");
  }
  check(code, "compiling the PTX of " + origin);
}

Kernel& DeviceModule::kernel(const std::string& name) {
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  Handle function = nullptr;
  check(driver().module_function(&function, module_.get(), name.c_str()), "looking for the kernel " + name);
  return kernels_.emplace(name, Kernel(function)).first->second;
}

std::optional<DeviceSpan> DeviceModule::variable(const std::string& name) const {
  DevicePointer start = 0;
  std::size_t bytes = 0;
  const int code = driver().module_variable(&start, &bytes, module_.get(), name.c_str());
  if (code == symbol_not_found) return std::nullopt;
  check(code, "looking for the variable " + name);
  return DeviceSpan{start, bytes};
}

CachedModule::CachedModule(const Launch& launch, toolkit::Architecture gpu) : code(load_code(launch, gpu, note)) {
  for (const ptx::Variable& declared : launch.module->variables) {
    const bool global = declared.space == ptx::StateSpace::global;
    if (!global && declared.space != ptx::StateSpace::constant) continue;
    const std::optional<DeviceSpan> span = code.variable(declared.name);
    if (!span || span->bytes == 0) continue;
    variables.push_back({*span, global, std::vector<std::byte>(span->bytes)});
    check(driver().download(variables.back().first.data(), span->start, span->bytes), "reading " + declared.name);
  }
}

void CachedModule::reset_variables() const {
  for (const Variable& variable : variables)
    check(driver().upload(variable.span.start, variable.first.data(), variable.span.bytes), "resetting a variable");
}

Context::Primary::Primary(unsigned ordinal) : device(find_device(ordinal)) {
  try {
    check(driver().context_retain(&context, device), "making a context");
    check(driver().context_set(context), "making a context");
  } catch (const std::runtime_error& error) {
    throw MissingError(text_of("the GPU cannot be used: {}", error.what()), "see whether another process holds it");
  }
}

Context::Primary::~Primary() { driver().context_release(device); }

Context::Context(unsigned ordinal, Modules kept)
    : ordinal_(ordinal), kept_(kept), primary_(ordinal), architecture_(architecture_of(primary_.device)) {}

std::shared_ptr<CachedModule> Context::module(const Launch& launch) {
  const std::string& image = launch.machine_code ? launch.machine_code->cubin : launch.module->text;
  if (const auto known = modules_.find(image); known != modules_.end()) return known->second;
  // A sweep brings a new module with each point.
  constexpr std::size_t most_kept = 32;
  if (kept_ == Modules::keep_recent && modules_.size() >= most_kept)
    std::erase_if(modules_, [](const auto& kept) { return kept.second.use_count() == 1; });
  return modules_.emplace(image, std::make_shared<CachedModule>(launch, architecture_)).first->second;
}

}  // namespace warpcast::gpu
