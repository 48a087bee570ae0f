#include "traces/ptx/parse/scopes.hpp"

#include <charconv>
#include <string>
#include <utility>

namespace warpcast::ptx {

void Scopes::open() {
  lexer_.check_nesting(static_cast<int>(scopes_.size()));
  scopes_.emplace_back();
}

void Scopes::close() {
  const Scope closed = std::move(scopes_.back());
  scopes_.pop_back();
  for (const std::uint32_t use : closed.open_uses) {
    const auto label = closed.labels.find(uses_[use].name.text);
    if (label != closed.labels.end())
      uses_[use].target = label->second;
    else
      scopes_.back().open_uses.push_back(use);
  }
}

void Scopes::declare_registers(const Declarator& declarator) {
  Scope& scope = scopes_.back();
  scope.meanings.erase(declarator.name.text);
  (declarator.family ? scope.families : scope.unused)[declarator.name.text] = {
      declarator.variable.type, declarator.lanes, declarator.family.value_or(0)};
}

void Scopes::declare(std::string_view name, Operand meaning) { scopes_.back().meanings[name] = std::move(meaning); }

void Scopes::declare_label(const Token& name) {
  if (!scopes_.back().labels.emplace(name.text, static_cast<std::uint32_t>(function_.body.size())).second)
    lexer_.fail(name, "the label '" + std::string(name.text) + "' is defined twice", "rename one");
}

const Scopes::Family* Scopes::family_of(const Scope& scope, std::string_view name) {
  if (const auto single = scope.unused.find(name); single != scope.unused.end()) return &single->second;
  // A family's own name may end in digits, so each split is tried.
  for (std::size_t digits = 1; digits <= 10 && digits < name.size(); ++digits) {
    const std::size_t split = name.size() - digits;
    if (name[split] < '0' || name[split] > '9') break;
    std::uint64_t number = 0;
    std::from_chars(name.data() + split, name.data() + name.size(), number);
    const auto family = scope.families.find(name.substr(0, split));
    if (family != scope.families.end() && number < family->second.count) return &family->second;
  }
  return nullptr;
}

Operand Scopes::allocate(const Family& family) {
  Operand vector{.form = Operand::Form::list};
  for (std::uint32_t lane = 0; lane < family.lanes; ++lane) {
    vector.parts.push_back(
        {.form = Operand::Form::reg, .index = static_cast<std::uint32_t>(function_.registers.size())});
    function_.registers.push_back(family.type);
  }
  return family.lanes == 1 ? vector.parts.front() : vector;
}

std::optional<Operand> Scopes::find(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto known = scope->meanings.find(name); known != scope->meanings.end()) return known->second;
    if (const Family* family = family_of(*scope, name)) return scope->meanings[name] = allocate(*family);
  }
  return std::nullopt;
}

std::vector<Declarator> Scopes::used_module_registers() const {
  std::vector<Declarator> used;
  for (const auto& [name, meaning] : scopes_.front().meanings) {
    const Family& family = *family_of(scopes_.front(), name);
    const Variable variable{.name = std::string(name),
                            .space = StateSpace::param,
                            .type = family.type,
                            .bytes = std::uint64_t{family.type.bytes} * family.lanes,
                            .alignment = family.type.bytes * family.lanes};
    used.push_back({variable, {.text = name}, family.lanes, true});
  }
  return used;
}

Operand Scopes::use_label(const Token& name) {
  const auto use = static_cast<std::uint32_t>(uses_.size());
  uses_.push_back({name});
  scopes_.back().open_uses.push_back(use);
  return {.form = Operand::Form::label, .index = use};
}

void Scopes::resolve(Operand& operand) const {
  if (operand.form == Operand::Form::label) operand.index = uses_[operand.index].target;
  for (Operand& part : operand.parts) resolve(part);
}

void Scopes::resolve_labels() {
  if (!scopes_.back().open_uses.empty()) {
    const Token& name = uses_[scopes_.back().open_uses.front()].name;
    lexer_.fail(name, "the label '" + std::string(name.text) + "' is not defined", "define it or correct the name");
  }
  for (Statement& statement : function_.body)
    for (Operand& operand : statement.operands) resolve(operand);
}

}  // namespace warpcast::ptx
