// A case made ready to run on the GPU, any number of times.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "gpu/runtime/case_memory.hpp"
#include "gpu/runtime/context.hpp"

namespace warpcast::gpu {

// Only one may exist at a time, because cases share their modules' variables. All work is queued, never waited for.
class DeviceCase {
 public:
  DeviceCase(Context& context, const Case& work);

  [[nodiscard]] const Case& work() const { return work_; }
  [[nodiscard]] CaseMemory& memory() { return memory_; }
  [[nodiscard]] std::size_t steps() const { return work_.steps.size(); }
  // The most that one of its kernels uses.
  [[nodiscard]] unsigned registers() const;
  [[nodiscard]] std::vector<std::string> notes() const;

  // What must precede a step and is no part of its time: symbols, kernel attributes, stale CUDA arrays.
  void prepare(std::size_t step);
  void issue(std::size_t step);
  void run();

  // Runs the case once, and keeps the first contents of whatever that run changed and a later run would be steered by.
  void rehearse();
  // Puts those back, and prepares the first step.
  void rewind();
  // After rewind(): all the steps.
  void resume();

 private:
  struct SymbolValue {
    DeviceSpan variable;
    DevicePointer contents = 0;
  };
  struct ReadyLaunch {
    Kernel* kernel = nullptr;
    std::vector<std::vector<std::byte>> arguments;
    std::vector<SymbolValue> symbols;
  };
  struct Kept {
    std::optional<std::uint32_t> buffer;  // else a module's variable
    Snapshot first;
  };

  CachedModule& module_of(const Launch& launch);
  ReadyLaunch make_ready(const Launch& launch);
  [[nodiscard]] std::vector<Kept> steering_inputs();

  Context& context_;
  const Case& work_;
  CaseMemory memory_;
  std::map<const ptx::Module*, std::shared_ptr<CachedModule>> modules_;
  std::map<std::uint32_t, DeviceMemory> symbol_contents_;  // by buffer
  std::vector<ReadyLaunch> launches_;                      // beside Case::steps
  std::vector<Reference> indirect_;                        // in buffers, and to buffers that have a CUDA array
  std::vector<Kept> kept_;
};

}  // namespace warpcast::gpu
