// What surrounds a sketch's instructions: the kernel's parameters, its variables, and who a thread is.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "traces/sketch/compile.hpp"
#include "traces/sketch/integers.hpp"

namespace warpcast::sketch {

class KernelFrame {
 public:
  KernelFrame(Code& code, Integers& integers, const Sketch& sketch, const Layout& layout, const Spread& spread,
              const std::string& origin);

  [[nodiscard]] Operand parameter(Slot slot, Range range = {});
  [[nodiscard]] Operand zero() { return parameter({.bytes = 4}); }
  // The address of a shared, local or constant array in its own space.
  [[nodiscard]] Sum offset_of(std::size_t array);
  // Has the executor check that the access which is written there stays within its array.
  void check_index(std::size_t array, const Place& place);
  // What the executor is told of the access that is written there.
  [[nodiscard]] ptx::SketchedAccess& access_at(const Place& place);

  // threadIdx.x, lane, tid and the like, and parameters that are not constants.
  [[nodiscard]] std::optional<Sum> built_in(std::string_view name);
  [[nodiscard]] static std::vector<std::string> built_in_names();

  void use_tensor_cores() { uses_tensor_cores_ = true; }
  [[nodiscard]] CompiledSketch finish() &&;

 private:
  [[nodiscard]] Sum size(const std::string& name);
  [[nodiscard]] Sum index(bool of_thread, char axis);
  [[nodiscard]] Sum flat_index(bool of_thread);
  [[nodiscard]] std::size_t slot_number(const Slot& slot) const;
  // The variable that holds a shared, local or constant array, and how far into it that starts.
  [[nodiscard]] std::pair<std::string, std::uint64_t> holder_of(std::size_t array) const;
  void place_shared_arrays(const Sketch& sketch);
  [[nodiscard]] std::string declarations(bool in_kernel) const;

  Code& code_;
  Integers& integers_;
  const Layout& layout_;
  const Spread& spread_;
  CompiledSketch result_;
  std::map<std::size_t, std::uint64_t> dynamic_offsets_;  // of the shared arrays that are not static
  bool uses_tensor_cores_ = false;
};

}  // namespace warpcast::sketch
