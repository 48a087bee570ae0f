#include "traces/toolkit/requirements.hpp"

#include <algorithm>

#include "traces/ptx/normalise/instructions.hpp"
#include "traces/support/format.hpp"

namespace warpcast::toolkit {
namespace {

using ptx::lists;

// A statement matches if it has one of the opcodes, one of `modifiers` and one of `also`. An empty list asks nothing.
struct Introduction {
  Requirement requirement;
  std::string_view opcodes, modifiers, also;
};

// Forms that came later than their instruction, from the PTX manual. What came before sm_61 is left to the GPU models.
constexpr Introduction introductions[] = {
    {{75}, "ex2", "f16 f16x2"},
    {{80}, "", "bf16 bf16x2 tf32 L2::cache_hint L2::256B"},
    {{80}, "prefetch", "L2::evict_last L2::evict_normal"},
    {{80}, "mma wmma", "f64 and"},
    {{80}, "mma", "sp sp::ordered_metadata m16n8k16 m16n8k32 m16n8k64 m16n8k128 m16n8k256"},
    {{80}, "min max", "f16 f16x2 NaN"},
    {{80}, "cvt", "relu f16x2"},
    {{80}, "fma", "relu"},
    {{86}, "min max", "xorsign"},
    {{89}, "", "e4m3 e5m2 e4m3x2 e5m2x2"},
    {{90}, "", "cluster shared::cluster bulk tensormap tensormap::generic s16x2 u16x2"},
    {{90}, "add sub mul set setp ex2 tanh atom red", "bf16 bf16x2"},
    {{90}, "cvt", "bf16", "f16 f64 s8 u8 s16 u16 s32 u32 s64 u64"},
    {{90}, "cvt", "tf32", "rn rz"},
    {{90}, "atom red", "v2 v4 v8 b128"},
    {{90}, "st red fence", "async"},
    {{90}, "mbarrier", "try_wait expect_tx complete_tx"},
    {{90}, "mma", "f64", "m16n8k4 m16n8k8 m16n8k16"},
    {{90}, "min max", "relu"},
    {{90}, "fma", "oob"},
    {{100}, "", "f32x2 e2m1x2 e2m3x2 e3m2x2 ue8m0x2"},
    {{100}, "ld st", "L2::evict_normal L2::evict_first L2::evict_last"},
    {{100}, "ld st", "v8", "b32 u32 s32 f32"},
    {{100}, "ld st", "v4", "b64 u64 s64 f64"},
    {{100}, "st", "bulk"},
    {{100}, "ldmatrix stmatrix", "b8 b8x16"},
    {{100}, "add sub fma", "f32", "f16 bf16"},
    {{100, 109}, "redux", "f32"},
    {{120}, "mma", "kind::f8f6f4 block_scale"},
};

bool matches(const Introduction& row, const ptx::Statement& statement) {
  const auto has_one_of = [&](std::string_view list) {
    return list.empty() || std::ranges::any_of(statement.modifiers, [&](const auto& own) { return lists(list, own); });
  };
  return (row.opcodes.empty() || lists(row.opcodes, statement.opcode)) && has_one_of(row.modifiers) &&
         has_one_of(row.also);
}

bool reads_cluster_register(const ptx::Operand& operand) {
  return operand.form == ptx::Operand::Form::special &&
         (operand.name.find("cluster") != std::string::npos || operand.name == "%aggr_smem_size");
}

}  // namespace

std::string Requirement::text() const {
  if (last == Requirement{}.last) return text_of("sm_{} or later", first);
  return first == last ? text_of("sm_{}", first) : text_of("sm_{} to sm_{}", first, last);
}

Requirement requirement_of(const ptx::Statement& statement) {
  const ptx::InstructionKind& kind = ptx::kind_named(statement.opcode);
  Requirement all{kind.first_architecture, kind.last_architecture};
  const auto add = [&](Requirement one) { all = {std::max(all.first, one.first), std::min(all.last, one.last)}; };
  for (const Introduction& row : introductions)
    if (matches(row, statement)) add(row.requirement);
  if (std::ranges::any_of(statement.operands, reads_cluster_register)) add({90});
  if (lists("min max", statement.opcode) && statement.operands.size() == 4) add({100});
  return all;
}

}  // namespace warpcast::toolkit
