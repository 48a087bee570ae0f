#include "cli/cudart/runtime.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "sim/rules/occupancy.hpp"
#include "traces/live/fat_binary.hpp"
#include "traces/support/format.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::cudart {
namespace {

// It is never destroyed: a program's own destructors may call the API.
struct Process {
  std::recursive_mutex mutex;
  Registry registry;
  std::optional<Runtime> runtime;
  pid_t owner = 0;  // a forked child has a copy of the runtime, and nothing to report
};

Process& process() {
  static auto* const one = new Process;
  return *one;
}

void explain_segmentation_fault(int signal, siginfo_t* fault, void* /*context*/) {
  constexpr std::string_view message =
      "error: the host's code follows a pointer to device memory; copy the data with cudaMemcpy, or allocate it with "
      "cudaMallocManaged\n";
  const Address address = address_of(fault->si_addr);
  if (address >= live::DeviceMemory::first_address && address < live::DeviceMemory::end_address)
    std::ignore = write(STDERR_FILENO, message.data(), message.size());
  std::ignore = raise(signal);
}

void watch_for_device_pointers() {
  struct sigaction action {};
  if (sigaction(SIGSEGV, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_sigaction = explain_segmentation_fault;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  sigaction(SIGSEGV, &action, nullptr);
}

Runtime& started_runtime() {
  Process& own = process();
  if (own.runtime) return *own.runtime;
  const std::string folder = toolkit::environment(program::handover_variable);
  if (folder.empty()) throw MissingError("this CUDA runtime works only under warpcast", "use 'warpcast run PROGRAM'");
  own.owner = getpid();
  watch_for_device_pointers();
  return own.runtime.emplace(folder);
}

// This runs after the program's own destructors.
[[gnu::destructor]] void finish() {
  Process& own = process();
  if (own.owner != getpid()) return;
  const auto lock = lock_api();
  own.owner = 0;
  if (!own.runtime) return;
  own.runtime->flush_printed();
  try {
    own.runtime->leave_result();
  } catch (const std::exception& error) {
    cli::print_error(failure_of(error).message);
  }
}

int most_threads(const LaunchInfo& kernel, const ptx::Function& function, const GpuModel& gpu) {
  LaunchInfo trial = kernel;
  trial.block = {std::min(function.max_threads.value_or(UINT32_MAX), gpu.sm.max_threads_per_block)};
  trial.static_shared_bytes = 0;
  for (; trial.block.x > warp_size; trial.block.x -= warp_size) {
    try {
      std::ignore = occupancy_of(trial, gpu);
      break;
    } catch (const InputError&) {
      continue;
    }
  }
  return static_cast<int>(trial.block.x);
}

FunctionAttributes attributes_of(const Function& function, const live::Module& module, const GpuModel& gpu) {
  constexpr std::int64_t shared_without_asking = 48 << 10;
  const ptx::Function& code = *module.code().find(function.name);
  const LaunchInfo& info = function.info;
  std::size_t constant_bytes = 0;
  for (const ptx::Variable& variable : module.code().variables)
    if (variable.space == ptx::StateSpace::constant) constant_bytes += variable.bytes;
  const toolkit::Architecture binary = module.source().target;
  const auto shared = std::min(shared_without_asking, static_cast<std::int64_t>(gpu.shared.max_per_block));
  return {.shared_bytes = info.static_shared_bytes,
          .constant_bytes = constant_bytes,
          .local_bytes = info.local_bytes,
          .max_threads = most_threads(info, code, gpu),
          .registers = static_cast<int>(info.registers),
          .ptx_version = static_cast<int>(toolkit::Architecture::named(module.code().target).value_or(binary).number),
          .binary_version = static_cast<int>(binary.number),
          .max_dynamic_shared = static_cast<int>(std::max<std::int64_t>(shared - info.static_shared_bytes, 0)),
          .needs_cluster = code.cluster ? 1 : 0,
          .cluster = code.cluster.value_or(Dim3{0, 0, 0})};
}

}  // namespace

Runtime::Runtime(std::filesystem::path own_folder)
    : folder(std::move(own_folder)), order(program::take_order(folder)), profiler(order.profile, cli::print_warning) {}

live::Module& Runtime::module_of(FatBinary& binary) {
  if (binary.module) return *binary.module;
  const auto target = toolkit::Architecture::of_gpu(gpu().compute_capability).value_or(toolkit::default_architecture);
  const CodeChoice code = order.profile.code;
  std::set<std::string> managed;
  for (const auto& [name, address] : binary.managed) managed.insert(name);
  binary.module = std::make_unique<live::Module>(
      live::choose_code(live::fat_binary_at(binary.data), target, code, order.profile.program), target, code, memory(),
      managed);
  for (const live::ModuleVariable& variable : binary.module->variables())
    if (managed.contains(variable.name)) *binary.managed[variable.name] = variable.memory->data.data();
  return *binary.module;
}

Function& Runtime::function(const void* stub, void** arguments) {
  const auto found = registry().functions.find(stub);
  require(found != registry().functions.end(), Status::invalid_function);
  Function& own = found->second;
  if (own.prototype) return own;
  const live::Module& module = module_of(*own.binary);
  live::KernelLaunch launch{module.launch_of(own.name), &module};
  launch.grid = launch.cluster;
  if (arguments != nullptr) take_arguments(launch, arguments);
  own.info = profiler.describe(launch);
  own.attributes = attributes_of(own, module, gpu());
  own.prototype = std::move(launch);
  return own;
}

const live::Allocation& Runtime::variable(const void* shadow) {
  const auto found = registry().variables.find(shadow);
  if (found == registry().variables.end()) {
    // A managed variable is named by its own memory.
    const live::Allocation* managed = memory().holding(address_of(shadow));
    require(managed != nullptr && managed->address == address_of(shadow) && managed->host_addresses_it() &&
                !managed->variable.empty(),
            Status::invalid_symbol);
    return *managed;
  }
  const std::vector<live::ModuleVariable>& all = module_of(*found->second.binary).variables();
  const auto variable = std::ranges::find(all, found->second.name, &live::ModuleVariable::name);
  require(variable != all.end(), Status::invalid_symbol);
  return *variable->memory;
}

void Runtime::wait_for(const Mark& mark) {
  timeline.wait_for(mark);
  flush_printed();
}

void Runtime::wait_for_all() {
  timeline.wait_for_all();
  flush_printed();
}

void Runtime::keep_printed(std::string_view text) {
  constexpr std::size_t most_kept = 8 << 20;
  if ((printed_ += text).size() > most_kept) flush_printed();
}

void Runtime::flush_printed() {
  if (printed_.empty()) return;
  std::ignore = std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  printed_.clear();
}

void Runtime::leave_result() const { program::leave_result(folder, order, profiler.report()); }

std::unique_lock<std::recursive_mutex> lock_api() { return std::unique_lock(process().mutex); }
Registry& registry() { return process().registry; }

Status& last_error() {
  thread_local Status status = Status::success;
  return status;
}

Status serve_always(const std::function<void(Runtime&)>& body) {
  const auto lock = lock_api();
  try {
    body(started_runtime());
    return Status::success;
  } catch (const Refusal& refusal) {
    return last_error() = refusal.status;
  } catch (const std::exception& error) {
    stop_program(failure_of(error));
  }
}

Status serve(const std::function<void(Runtime&)>& body) {
  return serve_always([&](Runtime& runtime) {
    require(runtime.failure == Status::success, runtime.failure);
    body(runtime);
  });
}

void stop_program(const Failure& failure) {
  finish();
  std::ignore = std::fflush(nullptr);
  cli::print_error(failure.message);
  _exit(static_cast<int>(cli::status_of(failure)));
}

void stop_for_lack(const std::string& what) {
  stop_program({text_of("the program uses {}, which warpcast's CUDA runtime lacks; leave that part out, or run it on a "
                        "GPU. docs/programs.md lists what there is",
                        what),
                /*missing=*/true});
}

}  // namespace warpcast::cudart

// A program's own destructors may call the API, so nothing of ours is destroyed at exit.
// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier): the linker's names
extern "C" int __real___cxa_thread_atexit(void (*destructor)(void*), void* object, void* library);

extern "C" int __wrap___cxa_thread_atexit(void (*destructor)(void*), void* object, void* library) {
  return gettid() == getpid() ? 0 : __real___cxa_thread_atexit(destructor, object, library);
}

extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
