#include "traces/launch/suitability.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "traces/ptx/normalise/call_graph.hpp"
#include "traces/ptx/normalise/instructions.hpp"
#include "traces/support/format.hpp"
#include "traces/toolkit/requirements.hpp"

namespace warpcast::launch {
namespace {

using toolkit::Architecture;

Place statement_place(const ptx::Module& module, const ptx::Statement& statement) {
  const ptx::SourcePosition& position = statement.position;
  if (position.line == 0 || position.file >= module.files.size()) return {module.origin, statement.line};
  return {std::filesystem::path(module.files[position.file]).filename().string(), position.line};
}

[[noreturn]] void refuse_for(Architecture gpu, const Place& place, std::string_view what) {
  throw InputError{place, text_of("a GPU of compute capability {}.{} lacks {}", gpu.number / 10, gpu.number % 10, what),
                   "choose another with --gpu, or guard that code with __CUDA_ARCH__"};
}

// The simulator sees these for what they are, and says itself how it costs them.
bool is_named_by_simulator(const ptx::Statement& statement) {
  return statement.opcode == "cp" || statement.opcode == "stmatrix" || statement.opcode.ends_with("mma");
}

void check_complaints(const Built& built, const ptx::Function& function, Architecture gpu) {
  const ptx::Module& module = built.compiled.module;
  for (const toolkit::Assembly::Complaint& complaint : built.assembly.lacking) {
    if (function.body.empty() || complaint.line < function.line || complaint.line > function.body.back().line) continue;
    const auto found = std::ranges::find(function.body, complaint.line, &ptx::Statement::line);
    if (found == function.body.end())
      refuse_for(gpu, {module.origin, complaint.line}, text_of("this ({})", complaint.text));
    refuse_for(gpu, statement_place(module, *found), text_of("{} ({})", spelling_of(*found), complaint.text));
  }
}

}  // namespace

std::vector<std::string> check_instructions(const Built& built, const ptx::Function& kernel, Architecture gpu) {
  const ptx::Module& module = built.compiled.module;
  const bool strict = gpu.number >= first_strict_architecture;
  if (strict && kernel.cluster && gpu.number < 90)
    refuse_for(gpu, {module.origin, kernel.line}, "clusters (.reqnctapercluster), which need sm_90 or later");
  std::vector<std::string> notes;
  std::set<std::string> noted;
  const ptx::CallGraph calls(module, static_cast<std::uint32_t>(&kernel - module.functions.data()));
  for (const std::uint32_t index : calls.reachable()) {
    for (const ptx::Statement& statement : module.functions[index].body) {
      const toolkit::Requirement needs = toolkit::requirement_of(statement);
      if (needs.met_by(gpu)) continue;
      const std::string what = text_of("{}, which needs {}", spelling_of(statement), needs.text());
      if (strict) refuse_for(gpu, statement_place(module, statement), what);
      if (!is_named_by_simulator(statement) && noted.insert(statement.opcode).second)
        notes.push_back(text_of("this GPU lacks {}; it is costed as the instructions that an H100 runs for it", what));
    }
    if (strict && built.assembly.target && built.assembly.target->number == gpu.number)
      check_complaints(built, module.functions[index], gpu);
  }
  return notes;
}

}  // namespace warpcast::launch
