// The names of one function body: registers, variables and labels in nested braces.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "traces/ptx/parse/declarations.hpp"

namespace warpcast::ptx {

// The outermost scope holds the module's registers, and the next the parameters.
class Scopes {
 public:
  Scopes(Lexer& lexer, Function& function) : lexer_(lexer), function_(function) {}

  void open();
  void close();
  [[nodiscard]] bool in_braces() const { return scopes_.size() > 2; }

  void declare_registers(const Declarator& declarator);
  // A name that always means this operand: a variable, or a table of branch or call targets.
  void declare(std::string_view name, Operand meaning);
  void declare_label(const Token& name);
  [[nodiscard]] std::optional<Operand> find(std::string_view name);
  [[nodiscard]] std::vector<Declarator> used_module_registers() const;

  // Labels may be used before they are defined, so these operands hold a stand-in until resolve_labels().
  [[nodiscard]] Operand use_label(const Token& name);
  void resolve_labels();

 private:
  struct Family {
    Type type;
    std::uint32_t lanes = 1, count = 0;
  };
  struct Scope {
    std::unordered_map<std::string_view, Operand> meanings;
    std::unordered_map<std::string_view, Family> unused, families;
    std::unordered_map<std::string_view, std::uint32_t> labels;
    std::vector<std::uint32_t> open_uses;
  };
  struct LabelUse {
    Token name;
    std::uint32_t target = 0;
  };

  [[nodiscard]] static const Family* family_of(const Scope& scope, std::string_view name);
  Operand allocate(const Family& family);
  void resolve(Operand& operand) const;

  Lexer& lexer_;
  Function& function_;
  std::vector<Scope> scopes_{1};
  std::vector<LabelUse> uses_;
};

}  // namespace warpcast::ptx
