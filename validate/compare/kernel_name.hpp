// A kernel's name, freed of the ways in which demanglers and profilers differ when they print it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpcast {

// The name as a whole, or a type or value in it.
struct NameTerm {
  std::vector<std::string> scopes;
  std::vector<std::string> words;  // sorted, so that "const float*" is "float const*"
  std::optional<std::vector<NameTerm>> arguments, parameters;
  std::string lambdas;     // the numbers of the lambdas that lead to it
  bool dependent = false;  // names a template parameter, as Nsight Compute's "T1 *" does
  bool pack = false;       // "T1..."
};

// Mangled or not.
[[nodiscard]] NameTerm parse_kernel_name(const std::string& name);

// How many namespaces and lists one name leaves out that the other has. Empty if they cannot be the same kernel.
[[nodiscard]] std::optional<unsigned> omissions(const NameTerm& launched, const NameTerm& profiled);

}  // namespace warpcast
