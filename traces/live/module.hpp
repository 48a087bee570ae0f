// The device code of one source file of a program, loaded for one GPU, with its variables in device memory.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "traces/launch/options.hpp"
#include "traces/launch/sources.hpp"
#include "traces/live/device_memory.hpp"

namespace warpcast::live {

struct ModuleSource {
  launch::SourceFile file;                   // PTX, or a cubin if there is none
  std::shared_ptr<const std::string> cubin;  // one that was made from that PTX
  toolkit::Architecture target;
};

// Takes what the GPU's driver would, and else what comes nearest. Throws InputError, naming `origin`.
[[nodiscard]] ModuleSource choose_code(std::string_view fat_binary, toolkit::Architecture gpu, CodeChoice code,
                                       const std::string& origin);

[[nodiscard]] bool calls_through_pointer(const ptx::Module& module, const ptx::Function& kernel);

struct ModuleVariable {
  std::string name;
  const Allocation* memory = nullptr;
  std::vector<std::byte> first_contents;  // zeros follow

  [[nodiscard]] bool changed() const;
};

class Module {
 public:
  // Throws InputError or MissingError. The variables that are named `managed` get memory that the host can address.
  Module(ModuleSource source, toolkit::Architecture gpu, CodeChoice code, DeviceMemory& memory,
         const std::set<std::string>& managed = {});

  // A launch of the kernel that lacks only its shape and its arguments. Throws InputError if the GPU cannot run it.
  [[nodiscard]] Launch launch_of(const std::string& kernel) const;
  [[nodiscard]] const ptx::Module& code() const { return built_->compiled.module; }
  [[nodiscard]] const ModuleSource& source() const { return source_; }
  [[nodiscard]] const std::vector<ModuleVariable>& variables() const { return variables_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return built_->notes; }
  void reset_variables() const;

 private:
  void add_variables(DeviceMemory& memory, const std::set<std::string>& managed);

  ModuleSource source_;
  toolkit::Architecture gpu_;
  bool needs_machine_code_;
  std::shared_ptr<const launch::Built> built_;
  std::vector<ModuleVariable> variables_;
};

// A launch as a program makes it. Its pointers are bare addresses, with no references.
struct KernelLaunch : Launch {
  const Module* owner = nullptr;
};

}  // namespace warpcast::live
