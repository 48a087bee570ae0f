// A module's kernels and variables by the names that their author knows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "traces/language/tokens.hpp"
#include "traces/ptx/parse/module.hpp"

namespace warpcast::launch {

struct Signature {
  std::string name;                     // "ns::k<128, float>"
  std::vector<std::string> parameters;  // C++ types; empty if the name is not mangled
};

[[nodiscard]] Signature signature_of(const std::string& mangled);

// Whether this is a template's name with arguments, and no pattern.
[[nodiscard]] bool names_an_instance(std::string_view kernel);

// By its name in the PTX or in C++, with or without namespace, template arguments or parameter types, or by a pattern.
// An empty name finds the only kernel. Throws InputError unless exactly one matches.
[[nodiscard]] const ptx::Function& find_kernel(const ptx::Module& module, const Text& name);
// The shortest name that find_kernel() takes for it.
[[nodiscard]] std::string short_name(const ptx::Module& module, const ptx::Function& kernel);
// A __constant__ or __device__ variable.
[[nodiscard]] const ptx::Variable& find_symbol(const ptx::Module& module, const Text& name);

}  // namespace warpcast::launch
