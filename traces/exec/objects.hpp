// The things in a case that a pointer can lead to: its buffers, in their own order, then the variables of its modules.
#pragma once

#include <map>
#include <vector>

#include "traces/case/case.hpp"
#include "traces/exec/ops/memory.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::exec {

using Object = std::uint32_t;  // into Memory

class Objects {
 public:
  struct ModuleObjects {
    std::vector<Object> objects;  // beside Module::variables; for the global and constant ones
    std::vector<Address> places;  // likewise; for the global ones
  };

  Objects(const Case& work, const Limits& limits);

  [[nodiscard]] const ModuleObjects& of(const ptx::Module& module) const { return modules_.at(&module); }
  [[nodiscard]] Object target_of(const Reference& reference) const;
  [[nodiscard]] std::uint64_t value_of(const Reference& reference) const;
  // Throws InputError if the module has no such variable.
  [[nodiscard]] Object variable_named(const Launch& launch, const std::string& name) const;
  // Where a trace sees the buffer: a CUDA array has room of its own.
  [[nodiscard]] Address traced_address(std::uint32_t buffer) const;
  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }

  Memory memory;
  Object workspace = 0;          // what the driver gives a cooperative launch to synchronise its grid with
  std::vector<bool> pointed_to;  // from the first contents of memory

 private:
  void add_buffers();
  void add_module(const Launch& launch);
  void link(const ptx::Module& module, const ModuleObjects& own);
  Address reserve(std::uint64_t bytes);

  const Case& work_;
  std::map<const ptx::Module*, ModuleObjects> modules_;
  std::vector<Region> regions_;
  Address free_address_ = Address{1} << 32;
};

}  // namespace warpcast::exec
