#include "traces/ptx/imitate/sites.hpp"

#include <algorithm>

#include "traces/support/format.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::ptx {
namespace {

Op op_of(const Node& node) {
  if (node.is(Opcode::mbarrier) && (node.has("try_wait") || node.has("test_wait"))) return Op::load;
  if (node.is(Opcode::mbarrier) && (node.has("init") || node.has("inval"))) return Op::store;
  if (node.is(Opcode::tensormap) || (node.is(Opcode::st) && node.lands_later())) return Op::store;
  if (node.effect == Effect::load || node.is(Opcode::prefetch)) return Op::load;
  return node.effect == Effect::store ? Op::store : Op::atomic;
}

std::vector<Space> spaces_of(const Node& node) {
  if (node.takes(Path::texture)) return {Space::texture};
  if (node.takes(Path::surface)) return {Space::surface};
  if (node.takes(Path::shared)) return {Space::shared};
  switch (node.space) {
    case StateSpace::global: return {Space::global};
    case StateSpace::shared: return {Space::shared};
    case StateSpace::local: return {Space::local};
    case StateSpace::constant: return {Space::constant};
    default: return {Space::global, Space::shared, Space::local, Space::constant};
  }
}

// What an instruction that goes from one space to another does in each. A bulk copy names its destination first.
std::vector<std::pair<Space, Op>> halves_of(const Node& node) {
  if (node.has("cp_fenceproxy")) return {{Space::shared, Op::load}, {Space::global, Op::store}};
  const Op write = node.has("reduce") ? Op::atomic : Op::store;
  if (!node.is_bulk() || node.has("prefetch") || (node.space == StateSpace::shared && node.has("global")))
    return {{Space::global, Op::load}, {Space::shared, Op::store}};
  if (node.space == StateSpace::global) return {{Space::global, write}, {Space::shared, Op::load}};
  return {{Space::shared, write}};
}

bool accesses(const Node& node) {
  return std::ranges::any_of(node.machine, [](const Instruction& own) { return own.unit == Unit::memory; });
}

}  // namespace

Sites::Sites(const Code& code, const Module& module) : module_(module), code_(code), texts_(module) {
  std::vector<const Node*> nodes;
  for (const Block& block : code.blocks)
    for (const Node& node : block.nodes)
      if (accesses(node)) nodes.push_back(&node);
  std::ranges::stable_sort(nodes, {}, &Node::origin);
  for (const Node* node : nodes) {
    for (const Key& key : keys_of(*node)) {
      if (!ids_.emplace(key, static_cast<SiteId>(sites_.size())).second) continue;
      const auto& [file, line, column, space, op, callers] = key;
      sites_.push_back({std::string(file), line, column, space, op, text_of_line(node->statement), callers});
    }
  }
}

std::vector<std::string> Sites::callers_of(const Node& node) const {
  std::vector<std::string> callers;
  const auto add = [&](std::string_view path, std::uint32_t line) {
    if (callers.size() < max_nesting) callers.push_back(text_of("{}:{}", base_name(path), line));
  };
  const auto add_inlined = [&](SourcePosition at) {
    while (at.caller != 0 && callers.size() < max_nesting) {
      at = module_.inlined_at[at.caller - 1];
      add(module_.files[at.file], at.line);
    }
  };
  add_inlined(node.statement.position);
  for (std::uint32_t n = code_.call_by_origin[node.origin]; n != no_index; n = code_.calls[n].outer) {
    const InlinedCall& call = code_.calls[n];
    if (call.position.line == 0)
      add(module_.origin, call.line);
    else
      add(module_.files[call.position.file], call.position.line);
    add_inlined(call.position);
  }
  return callers;
}

std::vector<Sites::Key> Sites::keys_of(const Node& node) const {
  const Statement& statement = node.statement;
  const SourcePosition& at = statement.position;
  const std::vector<std::string> callers = callers_of(node);
  const auto key = [&](Space space, Op op) {
    return at.line != 0 ? Key{base_name(module_.files[at.file]), at.line, at.column, space, op, callers}
                        : Key{base_name(module_.origin), statement.line, statement.column, space, op, callers};
  };
  std::vector<Key> keys;
  if (node.is_bulk() || node.has("cp_fenceproxy") || (node.is(Opcode::cp) && node.effect == Effect::store)) {
    for (const auto& [space, op] : halves_of(node)) keys.push_back(key(space, op));
  } else {
    for (const Space space : spaces_of(node)) keys.push_back(key(space, op_of(node)));
  }
  return keys;
}

std::string Sites::text_of_line(const Statement& statement) {
  const SourcePosition& at = statement.position;
  return at.line != 0 ? texts_.of_file(at.file, at.line) : texts_.of_ptx(statement.line);
}

kernel::Tracing Sites::tracing_of(const Node& node) const {
  kernel::Tracing tracing{.traced = std::ranges::any_of(node.machine, is_traced), .meets = node.meets};
  if (accesses(node))
    for (const Key& key : keys_of(node)) tracing.site[static_cast<std::size_t>(std::get<Space>(key))] = ids_.at(key);
  return tracing;
}

}  // namespace warpcast::ptx
