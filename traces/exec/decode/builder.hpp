// What the translation of every instruction shares: reading modifiers and operands, and adding nodes.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "traces/exec/decode/translate.hpp"
#include "traces/exec/ops/warp_ops.hpp"
#include "traces/ptx/normalise/instructions.hpp"

namespace warpcast::exec {

using ptx::Opcode;

struct TypeName {
  Type type = Type::u32;
  bool pairs = false;
  bool doubled = false;  // b128: two 64-bit halves

  // As a register holds it.
  [[nodiscard]] Type whole() const { return pairs ? Type::u32 : type; }
};

class Builder {
 public:
  Builder(const ptx::Module& module, const ptx::LoweredKernel& lowered, const Linkage& linkage);

  void begin(std::uint32_t index);
  // Refuses any modifier that the instruction does not have, or that changes its result and was not taken.
  void finish() const;
  // Takes back what the statement has added, and leaves the error for the first thread that comes to it.
  void postpone(const InputError& refusal);
  [[noreturn]] void refuse(const std::string& why, const std::string& remedy = "check it against the PTX ISA") const;

  [[nodiscard]] const ptx::Statement& statement() const { return lowered.function.body[index_]; }
  [[nodiscard]] const kernel::Tracing& tracing() const { return lowered.tracing[index_]; }
  [[nodiscard]] bool is(Opcode wanted) const { return opcode() == wanted; }
  [[nodiscard]] Opcode opcode() const { return kind_->opcode; }
  bool take(std::string_view modifier);
  // The position of the choice that is present.
  std::optional<unsigned> take_one(std::initializer_list<std::string_view> choices);
  unsigned need_one(std::initializer_list<std::string_view> choices);
  std::optional<TypeName> take_type();
  TypeName need_type();
  // The type, with the rounding and clamping modifiers.
  Mode take_mode(TypeName type);
  unsigned take_vector();
  std::optional<Area> take_area();

  [[nodiscard]] const ptx::Operand& operand(std::size_t n) const;
  [[nodiscard]] std::size_t operand_count() const { return statement().operands.size(); }
  void expect_operands(std::size_t least, std::size_t most) const;
  // A list's parts, or the operand alone; there must be this many.
  [[nodiscard]] std::vector<ptx::Operand> elements(const ptx::Operand& list, std::size_t count) const;
  // The two halves of a 128-bit register.
  std::vector<ptx::Operand> halves(const ptx::Operand& whole);
  // Looks through registers that are only ever set by one mov.
  [[nodiscard]] const ptx::Operand& resolved(const ptx::Operand& given) const;

  Reg source(const ptx::Operand& given, Type type);
  Reg source(std::size_t n, Type type) { return source(operand(n), type); }
  Reg constant(Wide value, Type type = Type::u32);
  // Gives the value to a destination, under the statement's guard.
  void assign(const ptx::Operand& destination, Reg value, Type type);
  void assign(Reg value, Type type) { assign(operand(0), value, type); }
  void assign_carry(Reg value);
  [[nodiscard]] Reg carry() const { return carry_; }

  // Ends the block before this one here, with the lanes of `members` waiting for each other.
  void meet(Reg members);
  // Stands for what the lanes leave for each other at exchanges of this kind, so that all who give are live if one
  // takes.
  Reg exchange_token();

  Reg temporary(Width width);
  Node& add(Handler run, Role role, std::vector<Reg> outputs, std::vector<Reg> inputs);
  // As add(), under the statement's guard.
  Node& add_guarded(Handler run, Role role, std::vector<Reg> outputs, std::vector<Reg> inputs);
  Node& add_guarded(Node node);
  Reg vector(VectorOp op, Type type, std::vector<Reg> inputs, Wide immediate = 0);
  Reg function(LaneFunction compute, const Mode& mode, Type result, std::vector<Reg> inputs);
  // By its name in the table of integer operations.
  Reg integer(std::string_view name, Type type, Type result, std::vector<Reg> inputs);
  Reg special(Special which, Type type, std::uint8_t varies, Wide immediate = 0);
  Reg negated(Reg predicate);
  // From the low bits of a register that are of type `from`, to a register of `width`.
  Reg extended_to(Reg value, Type from, Width width);
  [[nodiscard]] Width width(Reg reg) const { return graph.registers[reg]; }
  [[nodiscard]] Node& last() { return graph.nodes.back(); }
  Origins named_origin(bool parameter, std::uint32_t index) { return graph.named_origin(parameter, index); }
  // A load may give the pointers in that parameter; those in any, if the operand does not show which it points to.
  void expose_parameter(const ptx::Operand& pointer);
  // A kernel parameter's offset in the parameter space, or a call's in the thread's frame.
  [[nodiscard]] std::pair<Area, Wide> place_of(const ptx::Operand& variable) const;

  Graph graph;
  const ptx::Module& module;
  const ptx::LoweredKernel& lowered;
  const Linkage& linkage;

 private:
  Reg special_register(const std::string& name);
  Reg variable_address(const ptx::Operand& variable, Type type);
  void guard(Node& node) const;

  std::uint32_t index_ = 0;
  const ptx::InstructionKind* kind_ = nullptr;
  std::size_t first_node_ = 0, first_register_ = 0;  // of the statement
  std::vector<bool> taken_;
  Reg carry_ = 0;
  std::vector<std::uint32_t> only_definition_;
  std::map<Reg, Reg> high_halves_;
  std::map<std::pair<Wide, Width>, Reg> constants_;
  std::map<std::string, Reg> specials_, exchange_tokens_;
  std::vector<bool> shared_between_statements_;
};

// Each returns false if the opcode is not of its family.
bool translate_arithmetic(Builder& builder);
bool translate_move(Builder& builder);
bool translate_memory(Builder& builder);
bool translate_image(Builder& builder);
bool translate_collective(Builder& builder);
bool translate_warpgroup(Builder& builder);

}  // namespace warpcast::exec
