// What is known of each PTX instruction, in one table.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

// Instructions that nothing needs to tell apart share one.
// clang-format off
enum class Opcode : std::uint8_t {
  mov, add, sub, mul, mad, fma, div, rem, neg, abs, min, max, bit_and, bit_or, bit_xor, bit_not, shl, shr, setp, selp,
  cvt, cvta, ld, st, atom,
  bra, brx, exit, trap, call, ret,
  arithmetic, with_carry, rcp, sqrt, sine, tanh, bfe, lop3, video, set, slct, testp, isspacep,
  prefetch, cp, mbarrier, ldmatrix, stmatrix, createpolicy,
  tex, tld4, suld, sust, image_query,
  shfl, vote, match, redux, elect, activemask, mma, wmma, movmatrix, barrier,
  fence, nanosleep, breakpoint, advice,
  wgmma, tensormap, rank, tensor_memory, unsupported,
  other,
};
// clang-format on

enum class Effect : std::uint8_t {
  pure,        // may be moved, shared or dropped
  collective,  // depends on which lanes run it: may be dropped, but stays in its block
  carry,       // uses the carry flag: keeps its order among its kind
  load,
  store,
  atomic,
  fence,  // no memory access passes it: barriers, waits, clocks, calls and unknown opcodes
};

// The way to memory that an instruction takes.
enum class Path : std::uint8_t { by_space, read_only, shared, texture, surface };

// How the machine instructions of a statement follow from its types.
enum class CostClass : std::uint8_t { plain, product, quotient, special, comparison, ordering, selection };

struct Cost {
  CostClass kind = CostClass::plain;
  // For integers of up to 32 bits and of 64, a letter for each machine instruction; recipes.hpp explains them.
  std::string_view narrow = "A", wide = "aA";
};

struct InstructionKind {
  std::string_view names;  // this and the lists below are separated by spaces
  Opcode opcode = Opcode::other;
  Effect effect = Effect::fence;
  std::uint8_t operands = 0;  // the least that the passes need to reason about it
  Cost cost;
  std::string modifiers;  // beside types: those that change its result
  std::string hints;      // those that change only its order, its caching or its precision
  Path path = Path::by_space;
  unsigned first_architecture = 0, last_architecture = ~0U;
  bool has_result = true;
};

// That of an unknown name has Opcode::other.
[[nodiscard]] const InstructionKind& kind_named(std::string_view name);

// Whether a list of words that spaces separate holds this one.
[[nodiscard]] bool lists(std::string_view list, std::string_view word);

// What a report must say if the statement's timing leaves out something that it asks for.
[[nodiscard]] std::optional<std::string_view> approximation_of(const Statement& statement);

// "ld.global.f32".
[[nodiscard]] std::string spelling_of(const Statement& statement);

}  // namespace warpcast::ptx
