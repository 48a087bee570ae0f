// Fits arguments to a kernel's parameters, and to the variables that --symbol names.
#pragma once

#include <string>
#include <vector>

#include "traces/launch/argument.hpp"
#include "traces/launch/kernels.hpp"

namespace warpcast::launch {

struct Parameter {
  ptx::Variable variable;
  std::string cpp_type;  // where the kernel's mangled name tells

  // The type of a scalar, unless the PTX gives only a width.
  [[nodiscard]] std::optional<ScalarType> scalar_type() const;
  [[nodiscard]] bool is_pointer() const { return variable.pointer || cpp_type.ends_with('*'); }
  // "float const*", "u32", "24 bytes".
  [[nodiscard]] std::string type_name() const;
};

[[nodiscard]] std::vector<Parameter> parameters_of(const ptx::Function& kernel);

// Throws InputError at `place` for a wrong count, and at an argument's own for a wrong type.
[[nodiscard]] std::vector<Argument> fit_arguments(const std::vector<Given>& given,
                                                  const std::vector<Parameter>& parameters, const Text& kernel,
                                                  Arguments& arguments);

// The buffer that holds the variable's first contents.
[[nodiscard]] std::uint32_t fit_symbol(const Given& given, const ptx::Variable& variable, Arguments& arguments);

}  // namespace warpcast::launch
