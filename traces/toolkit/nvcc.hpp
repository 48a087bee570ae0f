// CUDA source to PTX.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "traces/language/expression.hpp"
#include "traces/ptx/parse/module.hpp"
#include "traces/toolkit/architecture.hpp"

namespace warpcast::toolkit {

struct CompileRequest {
  std::filesystem::path source;  // as the user named it
  Definitions macros;
  std::vector<std::filesystem::path> include_dirs, includes;
  std::vector<std::string> flags;
  std::optional<Architecture> arch;  // the user's choice; else a flag's, else the GPU's
  std::optional<Architecture> gpu;
  std::string instance;                      // a kernel template to instantiate: "k<128, 16>"
  bool machine_code = true;                  // whether it is wanted
  std::shared_ptr<const std::string> cubin;  // one that was made from this very PTX

  // Equal for requests that give equal results from the same text.
  [[nodiscard]] std::string key() const;
};

struct Compiled {
  ptx::Module module;
  std::string instance;  // the instantiated kernel's name in the PTX
};

// Starts no process if the cache has the result. Throws InputError with nvcc's first error, or MissingError.
[[nodiscard]] Compiled compile(const CompileRequest& request, const std::string& text);

}  // namespace warpcast::toolkit
