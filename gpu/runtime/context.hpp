// A worker's hold on the GPU, with the modules that it has compiled.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gpu/runtime/driver.hpp"
#include "traces/case/case.hpp"
#include "traces/toolkit/architecture.hpp"

namespace warpcast::gpu {

struct DeviceSpan {
  DevicePointer start = 0;
  std::uint64_t bytes = 0;
};

// A copy of some device memory, to put back later.
class Snapshot {
 public:
  explicit Snapshot(DeviceSpan span);
  void restore() const;  // queued behind earlier work
  [[nodiscard]] DeviceSpan span() const { return span_; }
  [[nodiscard]] DevicePointer copy() const { return copy_.get(); }

 private:
  DeviceSpan span_;
  DeviceMemory copy_;
};

// A function, and the attributes that it was last given.
class Kernel {
 public:
  explicit Kernel(Handle function);
  void configure(std::uint32_t shared_bytes, std::optional<std::uint32_t> carveout_percent);
  [[nodiscard]] int launch(Dim3 grid, Dim3 block, std::uint32_t shared_bytes, bool cooperative, void** arguments) const;
  [[nodiscard]] int launch(const Launch& whole, void** arguments) const;
  [[nodiscard]] unsigned registers() const;

 private:
  static constexpr int drivers_choice = -1;

  Handle function_;
  int shared_limit_ = 0, carveout_ = drivers_choice;
};

// A cubin, or PTX that the driver compiles.
class DeviceModule {
 public:
  DeviceModule(const std::string& image, const std::string& origin);
  [[nodiscard]] Kernel& kernel(const std::string& name);
  // Empty if the compiler dropped the variable.
  [[nodiscard]] std::optional<DeviceSpan> variable(const std::string& name) const;

 private:
  Owned<Handle, &Driver::module_unload> module_;
  std::map<std::string, Kernel> kernels_;
};

// A user's module, which outlives the case that first needed it.
struct CachedModule {
  // Kept on the host: memory held on the GPU would shift later cases' buffers, and with them their cache sets.
  struct Variable {
    DeviceSpan span;
    bool writable = false;
    std::vector<std::byte> first;
  };

  // The machine code that a prediction of the launch would time, or else its PTX.
  CachedModule(const Launch& launch, toolkit::Architecture gpu);
  void reset_variables() const;

  std::string note;  // why the PTX was loaded, if there is a cubin
  DeviceModule code;
  std::vector<Variable> variables;
};

class Context {
 public:
  // CUPTI holds on to each kernel that it has patched, and crashes in a later launch if its module was unloaded.
  enum class Modules : std::uint8_t { keep_recent, keep_all };

  explicit Context(unsigned ordinal, Modules kept = Modules::keep_recent);

  [[nodiscard]] unsigned ordinal() const { return ordinal_; }
  [[nodiscard]] Handle handle() const { return primary_.context; }
  [[nodiscard]] std::shared_ptr<CachedModule> module(const Launch& launch);

 private:
  struct Primary {
    explicit Primary(unsigned ordinal);
    Primary(const Primary&) = delete;
    Primary& operator=(const Primary&) = delete;
    ~Primary();

    int device;
    Handle context = nullptr;
  };

  unsigned ordinal_;
  Modules kept_;
  Primary primary_;
  toolkit::Architecture architecture_;
  std::map<std::string, std::shared_ptr<CachedModule>> modules_;  // by their cubin or text
};

}  // namespace warpcast::gpu
