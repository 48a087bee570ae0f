#include "traces/ptx/normalise/call_graph.hpp"

#include <algorithm>
#include <set>
#include <string_view>

#include "traces/ptx/normalise/instructions.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::ptx {
namespace {

constexpr std::uint64_t most_statements = 1'000'000;
// Recursion unfolds until it has added this many statements.
constexpr std::uint64_t most_recursive_statements = 40'000;

bool is_call(const Statement& statement) { return kind_named(statement.opcode).opcode == Opcode::call; }

}  // namespace

Call::Call(const Statement& statement) {
  std::size_t lists_after = 0;
  for (const Operand& operand : statement.operands) {
    if (operand.form == Operand::Form::list)
      (callee == nullptr ? results : lists_after++ == 0 ? arguments : listed_targets) = operand.parts;
    else if (callee == nullptr)
      callee = &operand;
  }
  if (!arguments.empty() && arguments.front().form == Operand::Form::function) arguments.swap(listed_targets);
}

CallGraph::CallGraph(const Module& module, std::uint32_t kernel)
    : module_(module), reachable_{kernel}, callees_(module.functions.size()) {
  find_address_taken();
  std::vector<bool> seen(module.functions.size());
  seen[kernel] = true;
  for (std::size_t n = 0; n < reachable_.size(); ++n) {
    const std::uint32_t caller = reachable_[n];
    for (const Statement& statement : module.functions[caller].body) {
      if (!is_call(statement)) continue;
      for (const std::uint32_t callee : targets(Call(statement))) {
        callees_[caller].push_back(callee);
        if (!seen[callee]) reachable_.push_back(callee);
        seen[callee] = true;
      }
    }
  }
  choose_depth();
}

void CallGraph::find_address_taken() {
  std::set<std::string_view> names;
  for (const Variable& variable : module_.variables)
    for (const Variable::Pointer& pointer : variable.pointers) names.insert(pointer.target);
  for (const Function& function : module_.functions)
    for (const Statement& statement : function.body)
      for (const Operand& operand : statement.operands)
        if (operand.form == Operand::Form::function && !is_call(statement))
          names.insert(module_.functions[operand.index].name);
  for (std::uint32_t index = 0; index < module_.functions.size(); ++index)
    if (names.contains(module_.functions[index].name)) address_taken_.push_back(index);
}

std::vector<std::uint32_t> CallGraph::targets(const Call& call) const {
  if (call.callee == nullptr) return {};
  const bool direct = call.callee->form == Operand::Form::function;
  std::vector<std::uint32_t> found = direct ? std::vector{call.callee->index} : address_taken_;
  for (const Operand& listed : call.listed_targets)
    if (!direct && listed.form == Operand::Form::function && std::ranges::count(found, listed.index) == 0)
      found.push_back(listed.index);
  std::erase_if(found, [&](std::uint32_t index) {
    const Function& function = module_.functions[index];
    return !function.defined || function.kernel || function.parameter_count != call.arguments.size() ||
           (function.return_count != call.results.size() && !(direct && call.results.empty()));
  });
  return found;
}

void CallGraph::choose_depth() {
  // sizes[f]: the statements of f with calls unfolded `deepest_` levels.
  std::vector<std::uint64_t> sizes(module_.functions.size()), deeper = sizes;
  std::uint64_t written = 0;
  for (const std::uint32_t f : reachable_) written += sizes[f] = module_.functions[f].body.size() + 1;
  const std::uint32_t kernel = reachable_.front();
  for (; deepest_ < max_nesting; ++deepest_, sizes.swap(deeper)) {
    for (const std::uint32_t f : reachable_) {
      deeper[f] = module_.functions[f].body.size() + 1;
      for (const std::uint32_t callee : callees_[f])
        deeper[f] = std::min(deeper[f] + sizes[callee], 2 * most_statements);
    }
    // Without recursion no chain of calls is as long as the number of functions.
    const bool recursing = deepest_ + 1 >= reachable_.size();
    if (deeper[kernel] > most_statements && !recursing)
      throw InputError({module_.origin, module_.functions[kernel].line},
                       text_of("with its calls inlined the kernel has over {} instructions", most_statements),
                       "split it into smaller kernels");
    if (deeper[kernel] == sizes[kernel]) return;
    if (recursing && deeper[kernel] > std::min(written + most_recursive_statements, most_statements)) return;
  }
}

}  // namespace warpcast::ptx
