// The state behind the API, and the way into it that every function takes.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "cli/cudart/timeline.hpp"
#include "sim/program/handover.hpp"
#include "traces/support/failure.hpp"

namespace warpcast::cudart {

// One source file's device code. It is loaded when it is first needed.
struct FatBinary {
  const void* data = nullptr;
  std::map<std::string, void**> managed;  // variables, and where the host keeps their addresses
  std::unique_ptr<live::Module> module;
};

struct Function {
  FatBinary* binary = nullptr;
  std::string name;
  std::optional<live::KernelLaunch> prototype;
  LaunchInfo info;
  FunctionAttributes attributes;
  bool warned = false;  // of a launch that was refused
};

struct Variable {
  FatBinary* binary = nullptr;
  std::string name;
};

// What a program announces before main(). Keeping it apart costs a process that never uses CUDA nothing.
struct Registry {
  std::deque<FatBinary> binaries;
  std::map<const void*, Function> functions;  // by their stubs on the host
  std::map<const void*, Variable> variables;
};

struct Array {
  static constexpr unsigned layered = 1, for_surfaces = 2, cubemap = 4;

  const live::Allocation* memory = nullptr;
  Channels channels{};
  Extent extent;  // as given: 0 for a dimension that it lacks
  unsigned flags = 0;
  Texture texture;  // with nothing of its sampling
};

class Runtime {
 public:
  explicit Runtime(std::filesystem::path folder);

  [[nodiscard]] const GpuModel& gpu() const { return profiler.gpu; }
  [[nodiscard]] live::DeviceMemory& memory() { return profiler.device.memory; }

  // These load the code if need be.
  live::Module& module_of(FatBinary& binary);
  Function& function(const void* stub, void** arguments = nullptr);  // those of a launch spare a second translation
  const live::Allocation& variable(const void* shadow);

  void submit(const void* stream, Work work) { timeline.submit(timeline.stream(stream), std::move(work)); }
  // The host waits, and what kernels have printed appears.
  void wait_for(const Mark& mark);
  void wait_for_all();
  void keep_printed(std::string_view text);
  void flush_printed();
  void leave_result() const;

  const std::filesystem::path folder;
  const program::RunOrder order;
  program::Profiler profiler;
  Timeline timeline;
  Handles<Array> arrays;
  std::map<std::uint64_t, std::pair<Resource, Sampling>> images;  // by handle
  Handles<Graph> graphs, executables;
  std::map<int, std::size_t> limits;  // that the program has set
  unsigned device_flags = 0;
  Status failure = Status::success;  // a failed assert spoils every later call

 private:
  std::string printed_;
};

// While it lives, no other thread is in the API.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_api();
[[nodiscard]] Registry& registry();
[[nodiscard]] Status& last_error();  // of this thread

// Runs the body of a function of the API. A Refusal becomes its status; any other error ends the program.
Status serve(const std::function<void(Runtime&)>& body);
// The same for one that works even after a failed assert.
Status serve_always(const std::function<void(Runtime&)>& body);

// Ends the program with the message, and with warpcast's exit status for it.
[[noreturn]] void stop_program(const Failure& failure);
[[noreturn]] void stop_for_lack(const std::string& what);

template <class T, class Value>
void give(T* out, const Value& value) {
  require(out != nullptr);
  *out = value;
}

template <class T>
[[nodiscard]] const T& given(const T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

[[nodiscard]] inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
// NOLINTNEXTLINE(performance-no-int-to-ptr): the host has nothing at a device address
[[nodiscard]] inline void* pointer_to(Address address) { return reinterpret_cast<void*>(address); }

inline void require_device(int ordinal) { require(ordinal == 0, Status::invalid_device); }

void take_arguments(Launch& launch, void** arguments);

// Each checks its description now, and does the work when it is run.
[[nodiscard]] Work kernel_work(Runtime& runtime, const void* stub, const LaunchConfiguration& shape, void** arguments);
[[nodiscard]] Work copy_work(Runtime& runtime, const CopyDescription& copy);
[[nodiscard]] Work fill_work(Runtime& runtime, const FillDescription& fill);
[[nodiscard]] Work host_work(Runtime& runtime, HostNode call);

[[nodiscard]] CopyDescription linear_copy(void* to, const void* from, std::size_t bytes, Direction direction);

}  // namespace warpcast::cudart
