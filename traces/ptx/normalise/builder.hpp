// Writes a run of new nodes in place of one.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "traces/ptx/normalise/code.hpp"

namespace warpcast::ptx {

class Builder {
 public:
  Builder(Code& code, const Node& like, std::vector<Node>& out) : code_(code), like_(like), out_(out) {}

  Node& add(std::string_view name, std::vector<Operand> operands) {
    return out_.emplace_back(make_node(like_, name, std::move(operands)));
  }

  // Into a new register.
  Operand compute(std::string_view name, std::vector<Operand> inputs, Type type = {}) {
    const Operand result = reg(code_.add_register(type));
    inputs.insert(inputs.begin(), result);
    add(name, std::move(inputs));
    return result;
  }

  Operand special(const char* name) { return compute("mov.u32", {{.form = Form::special, .name = name}}); }

 private:
  Code& code_;
  const Node& like_;
  std::vector<Node>& out_;
};

[[nodiscard]] inline Operand list_of(std::vector<Operand> parts) {
  return {.form = Form::list, .parts = std::move(parts)};
}

}  // namespace warpcast::ptx
