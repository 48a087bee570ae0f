#include "traces/ptx/normalise/inlining.hpp"

#include <algorithm>
#include <utility>

#include "traces/ptx/normalise/builder.hpp"
#include "traces/ptx/normalise/call_graph.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"

namespace warpcast::ptx {
namespace {

// Far more than any GPU has of these spaces, and small enough for 32-bit offsets.
constexpr std::uint64_t most_space_bytes = std::uint64_t{1} << 30;

template <class AnyOperand, class Visit>
void for_each_operand(AnyOperand& operand, Visit&& visit) {
  visit(operand);
  for (auto& part : operand.parts) for_each_operand(part, visit);
}

// One inlined copy of a function.
struct Frame {
  const Function* function = nullptr;
  std::uint32_t depth = 0, local_end = 0;
  Register first_register = 0;
  std::vector<std::uint32_t> variables;  // into the lowered function's
  std::vector<BlockId> labels;           // by statement
  BlockId after = no_index;              // where ret goes
  const Frame* caller = nullptr;
  std::uint32_t call = no_index;  // into Code::calls
};

class Inliner {
 public:
  Inliner(const Module& module, const Function& kernel, LoweredKernel& lowered)
      : module_(module),
        kernel_(kernel),
        lowered_(lowered),
        calls_(module, static_cast<std::uint32_t>(&kernel - module.functions.data())),
        shared_of_(module.functions.size()) {}

  Code run() {
    lay_out_module();
    current_ = code_.add_block();
    // Each warp ends once, wherever its lanes do.
    code_.blocks[current_].weight = 1;
    Frame frame{.function = &kernel_};
    for (std::uint32_t n = 0; n < kernel_.parameter_count; ++n) frame.variables.push_back(n);
    expand(std::move(frame));
    if (cut_recursion_)
      lowered_.notes.push_back(text_of("Recursion is followed {} calls deep; a deeper call traps.", calls_.deepest()));
    return std::move(code_);
  }

 private:
  std::uint32_t place(const Variable& variable, std::uint32_t& end) const {
    const std::uint64_t start = (std::uint64_t{end} + variable.alignment - 1) / variable.alignment * variable.alignment;
    if (start + variable.bytes > most_space_bytes)
      throw InputError({module_.origin, kernel_.line}, text_of("'{}' is too large for its state space", variable.name),
                       "make it smaller, or keep it in global memory");
    end = static_cast<std::uint32_t>(start + variable.bytes);
    return static_cast<std::uint32_t>(start);
  }

  std::uint32_t add_variable(const Variable& variable, std::uint32_t offset) {
    lowered_.function.variables.push_back(variable);
    lowered_.variable_offsets.push_back(offset);
    return static_cast<std::uint32_t>(lowered_.variable_offsets.size() - 1);
  }

  void lay_out_module() {
    for (std::uint32_t n = 0; n < kernel_.parameter_count; ++n)
      add_variable(kernel_.variables[n], place(kernel_.variables[n], parameter_end_));
    std::vector<bool> used(module_.variables.size());
    for (const std::uint32_t index : calls_.reachable()) lay_out_function(index, used);
    std::vector<std::uint32_t>& offsets = lowered_.module_variable_offsets;
    offsets.assign(module_.variables.size(), no_index);
    Variable dynamic{.alignment = 16};
    for (std::size_t n = 0; n < offsets.size(); ++n) {
      const Variable& variable = module_.variables[n];
      if (variable.space == StateSpace::constant) offsets[n] = place(variable, lowered_.constant_bytes);
      if (variable.space == StateSpace::local && used[n]) offsets[n] = place(variable, lowered_.local_bytes);
      if (variable.space != StateSpace::shared || !used[n]) continue;
      if (variable.external)
        dynamic.alignment = std::max(dynamic.alignment, variable.alignment);
      else
        offsets[n] = place(variable, lowered_.static_shared_bytes);
    }
    std::uint32_t end = lowered_.static_shared_bytes;
    lowered_.dynamic_shared_offset = place(dynamic, end);
    for (std::size_t n = 0; n < offsets.size(); ++n)
      if (used[n] && is_dynamic(module_.variables[n])) offsets[n] = end;
    for (std::size_t n = 0; n < lowered_.variable_offsets.size(); ++n)
      if (is_dynamic(lowered_.function.variables[n])) lowered_.variable_offsets[n] = end;
  }

  static bool is_dynamic(const Variable& variable) { return variable.space == StateSpace::shared && variable.external; }

  // Shared variables exist once, however often their function is inlined.
  void lay_out_function(std::uint32_t index, std::vector<bool>& module_used) {
    const Function& function = module_.functions[index];
    std::vector<bool> used(function.variables.size());
    for (const Statement& statement : function.body)
      for (const Operand& operand : statement.operands)
        for_each_operand(operand, [&](const Operand& part) {
          if (part.form == Form::variable) used[part.index] = true;
          if (part.form == Form::module_variable) module_used[part.index] = true;
        });
    shared_of_[index].assign(used.size(), no_index);
    for (std::size_t n = 0; n < used.size(); ++n) {
      const Variable& variable = function.variables[n];
      if (variable.space == StateSpace::shared && used[n])
        shared_of_[index][n] =
            add_variable(variable, variable.external ? 0 : place(variable, lowered_.static_shared_bytes));
    }
  }

  void enter(Frame& frame) {
    const Function& function = *frame.function;
    frame.first_register = static_cast<Register>(code_.registers.size());
    code_.registers.insert(code_.registers.end(), function.registers.begin(), function.registers.end());
    if (frame.depth == 0) frame.local_end = lowered_.local_bytes;
    for (std::size_t n = frame.variables.size(); n < function.variables.size(); ++n) {
      const Variable& variable = function.variables[n];
      if (variable.space == StateSpace::local && variable.alignment > 8) code_.frame_alignment = 16;
      if (variable.space == StateSpace::shared)
        frame.variables.push_back(shared_of_[static_cast<std::size_t>(&function - module_.functions.data())][n]);
      else
        frame.variables.push_back(add_variable(
            variable, place(variable, variable.space == StateSpace::local ? frame.local_end : parameter_end_)));
    }
    lowered_.local_bytes = std::max(lowered_.local_bytes, frame.local_end);
    frame.labels.assign(function.body.size() + 1, no_index);
    for (const Statement& statement : function.body)
      for (const Operand& operand : statement.operands)
        for_each_operand(operand, [&](const Operand& part) {
          if (part.form == Form::label && frame.labels[part.index] == no_index)
            frame.labels[part.index] = code_.add_block();
        });
  }

  // Renames into the lowered function. Returns the space of a variable that became a number.
  StateSpace translate(Operand& operand, const Frame& frame) const {
    StateSpace space = StateSpace::generic;
    for (Operand& part : operand.parts) space = translate(part, frame);
    if (operand.form == Form::reg) operand.index += frame.first_register;
    if (operand.form == Form::label) operand.index = frame.labels[operand.index];
    if (operand.form != Form::variable && operand.form != Form::module_variable) return space;
    const bool own = operand.form == Form::variable;
    if (own) operand.index = frame.variables[operand.index];
    space = (own ? lowered_.function.variables : module_.variables)[operand.index].space;
    if (space == StateSpace::global || space == StateSpace::param) return StateSpace::generic;
    operand = immediate((own ? lowered_.variable_offsets : lowered_.module_variable_offsets)[operand.index] +
                        static_cast<std::uint64_t>(operand.value));
    return space;
  }

  // In a cluster, a shared variable's address has the rank of its block on top.
  void add_rank(Operand& operand, const Statement& user) {
    const bool bracketed = operand.form == Form::address;
    Operand& offset = bracketed ? operand.parts.back() : operand;
    const Node like{.statement = {.line = user.line, .column = user.column, .position = user.position},
                    .origin = static_cast<std::uint32_t>(code_.call_by_origin.size())};
    Builder build(code_, like, block().nodes);
    const Operand start = build.compute("shl.b32", {build.special("%cluster_ctarank"), immediate(24)});
    offset = build.compute("add.s32", {start, offset});
    if (!bracketed && (user.has("u64") || user.has("b64") || user.has("s64")))
      offset = build.compute("cvt.u64.u32", {offset}, {.bytes = 8});
  }

  Node translate(Statement statement, const Frame& frame) {
    const char* named_space = nullptr;
    if (statement.guard) translate(*statement.guard, frame);
    for (Operand& operand : statement.operands) {
      const StateSpace space = translate(operand, frame);
      if (space == StateSpace::shared && lowered_.function.cluster && operand.form != Form::list)
        add_rank(operand, statement);
      if (operand.form == Form::address && space != StateSpace::generic)
        named_space = space == StateSpace::shared ? "shared" : space == StateSpace::local ? "local" : "const";
    }
    Node node = decode(std::move(statement), static_cast<std::uint32_t>(code_.call_by_origin.size()));
    code_.call_by_origin.push_back(frame.call);
    // A device function can only take the address of a parameter that lies in local memory.
    const bool through_pointer = frame.depth > 0 && node.space == StateSpace::param && node.address() != nullptr &&
                                 node.address()->parts[0].form == Form::reg;
    if (through_pointer) {
      std::erase_if(node.statement.modifiers, [](const std::string& word) { return word.starts_with("param"); });
      named_space = "local";
    }
    if (!through_pointer && (named_space == nullptr || node.space != StateSpace::generic)) return node;
    node.statement.modifiers.insert(node.statement.modifiers.begin(), named_space);
    return decode(std::move(node.statement), node.origin);
  }

  Block& block() { return code_.blocks[current_]; }

  void continue_at(BlockId target) {
    block().jump_to(target);
    current_ = target;
  }

  void expand(Frame frame) {
    enter(frame);
    const std::vector<Statement>& body = frame.function->body;
    for (std::size_t n = 0; n < body.size(); ++n) {
      if (frame.labels[n] != no_index) continue_at(frame.labels[n]);
      Node node = translate(body[n], frame);
      const bool leaves = node.opcode == Opcode::exit || (node.is(Opcode::ret) && frame.depth == 0);
      if (!leaves || node.guarded()) ++block().weight;
      block().no_unroll |= node.statement.no_unroll;
      if (node.opcode >= Opcode::bra && node.opcode <= Opcode::ret)
        transfer(std::move(node), frame);
      else
        block().nodes.push_back(std::move(node));
    }
    if (frame.labels.back() != no_index) continue_at(frame.labels.back());
    leave(frame);
  }

  void leave(const Frame& frame) {
    if (frame.depth > 0) return block().jump_to(frame.after);
    block().end = make_node(block().end, "exit", {});
  }

  void transfer(Node node, const Frame& frame) {
    const BlockId after = code_.add_block();
    if (const std::optional<Operand> guard = std::exchange(node.statement.guard, {})) {
      const BlockId taken = code_.add_block();
      block().end = node;
      block().branch(*guard, taken, after);
      current_ = taken;
    }
    block().end = node;
    if (node.opcode == Opcode::bra) block().jump_to(node.operand(0).index);
    if (node.opcode == Opcode::brx) take_table(node);
    if (node.is(Opcode::ret)) leave(frame);
    if (node.opcode == Opcode::call) call(node, frame, after);
    current_ = after;
  }

  void take_table(const Node& node) {
    for (const Operand& target : elements_of(node.operand(1))) {
      if (target.form != Form::label) break;
      block().next.push_back(target.index);
    }
    if (block().next.empty() || block().next.size() != node.operand(1).parts.size())
      throw InputError({module_.origin, node.statement.line}, "brx needs a table of labels",
                       "name a .branchtargets list");
    block().end.operand(1).parts.clear();
  }

  void call(const Node& node, const Frame& caller, BlockId after) {
    const Call parts(node.statement);
    const std::vector<std::uint32_t> targets = calls_.targets(parts);
    if (parts.callee == nullptr || (parts.callee->form != Form::reg && targets.empty())) {
      block().nodes.push_back(node);
      return block().jump_to(after);
    }
    if (caller.depth >= calls_.deepest()) {
      cut_recursion_ |= !targets.empty();
    } else if (parts.callee->form != Form::reg) {
      return inline_call(node, parts, targets.front(), caller, after);
    } else {
      for (const std::uint32_t target : targets) {
        const BlockId chosen = code_.add_block(), other = code_.add_block();
        const Register address = code_.add_register({Kind::bits, 8}), equal = code_.add_register({Kind::predicate, 1});
        block().nodes.push_back(make_node(node, "mov.u64", {reg(address), {.form = Form::function, .index = target}}));
        block().nodes.push_back(make_node(node, "setp.eq.u64", {reg(equal), *parts.callee, reg(address)}));
        block().branch(reg(equal), chosen, other);
        current_ = chosen;
        inline_call(node, parts, target, caller, after);
        current_ = other;
      }
    }
    block().end = make_node(node, "trap", {});
  }

  // All depths of a recursion share the callers of the outermost, and so their sites.
  std::uint32_t record_call(const Node& node, const Function& callee, const Frame& caller) {
    for (const Frame* open = &caller; open != nullptr; open = open->caller)
      if (open->function == &callee) return open->call;
    code_.calls.push_back({node.statement.position, node.statement.line, caller.call});
    return static_cast<std::uint32_t>(code_.calls.size() - 1);
  }

  void inline_call(const Node& node, const Call& parts, std::uint32_t target, const Frame& caller, BlockId after) {
    const Function& callee = module_.functions[target];
    Frame frame{.function = &callee,
                .depth = caller.depth + 1,
                .local_end = caller.local_end,
                .after = code_.add_block(),
                .caller = &caller,
                .call = record_call(node, callee, caller)};
    const BlockId returned = frame.after;
    for (std::uint32_t n = 0; n < callee.parameter_count + callee.return_count; ++n) {
      const bool argument = n < callee.parameter_count;
      const std::size_t result = n - callee.parameter_count;
      const Operand given = argument                        ? parts.arguments[n]
                            : result < parts.results.size() ? parts.results[result]
                                                            : Operand{};
      const Variable& formal = callee.variables[n];
      frame.variables.push_back(given.form == Form::variable ? given.index
                                                             : add_variable(formal, place(formal, parameter_end_)));
      if (given.form == Form::variable || given.form == Form::sink) continue;
      const Operand slot{.form = Form::address, .parts = {{.form = Form::variable, .index = frame.variables.back()}}};
      const std::string type =
          formal.type.kind == Kind::predicate
              ? "pred"
              : type_name(formal.type.kind == Kind::floating && formal.type.bytes > 2 ? 'f' : 'b', formal.type.bytes);
      const std::string shape = (given.form == Form::list ? text_of("v{}.", given.parts.size()) : "") + type;
      if (argument)
        block().nodes.push_back(make_node(node, "st.param." + shape, {slot, given}));
      else
        code_.blocks[returned].nodes.push_back(make_node(node, "ld.param." + shape, {given, slot}));
    }
    expand(std::move(frame));
    code_.blocks[returned].jump_to(after);
  }

  const Module& module_;
  const Function& kernel_;
  LoweredKernel& lowered_;
  CallGraph calls_;
  Code code_;
  std::vector<std::vector<std::uint32_t>> shared_of_;  // by function and variable
  BlockId current_ = 0;
  std::uint32_t parameter_end_ = 0;
  bool cut_recursion_ = false;
};

}  // namespace

Code inline_calls(const Module& module, const Function& kernel, LoweredKernel& lowered) {
  Code code = Inliner(module, kernel, lowered).run();
  tidy(code);
  return code;
}

}  // namespace warpcast::ptx
