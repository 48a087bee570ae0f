// Where a statement came from, for messages.
#pragma once

#include "traces/ptx/parse/module.hpp"
#include "traces/support/error.hpp"

namespace warpcast::exec {

// The CUDA line where there is one, else the line of the PTX.
[[nodiscard]] inline Place source_place(const ptx::Module& module, const ptx::Statement& statement) {
  const ptx::SourcePosition& position = statement.position;
  if (position.line == 0 || position.file >= module.files.size()) return {module.origin, statement.line};
  const std::string& path = module.files[position.file];
  return {path.substr(path.find_last_of('/') + 1), position.line};
}

}  // namespace warpcast::exec
