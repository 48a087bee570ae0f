// A named kernel of a source, made ready for one GPU.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "traces/launch/sources.hpp"

namespace warpcast::launch {

struct BuiltKernel {
  std::shared_ptr<const Built> built;
  const ptx::Function* function = nullptr;
  std::vector<std::string> notes;
};

// Throws InputError if it does not compile, if no one kernel has that name, or if the GPU lacks what it needs.
[[nodiscard]] BuiltKernel build_kernel(const Sources& sources, const SourceFile& source,
                                       const toolkit::CompileRequest& request, const Text& name);

}  // namespace warpcast::launch
