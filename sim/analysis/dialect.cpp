#include "sim/analysis/dialect.hpp"

#include <algorithm>

#include "traces/case/case.hpp"

namespace warpcast {
namespace {

// The first entry of the kind whose `cue` is in the advice for CUDA replaces that.
struct Phrase {
  std::string_view kind, cue, advice;
};

constexpr Phrase triton_phrases[] = {
    {"uncoalesced", "",
     "let the last axis of the tile run along the tensor's contiguous one; where the offsets are consecutive and the "
     "compiler cannot see it, say so with tl.max_contiguous and tl.multiple_of"},
    {"misaligned", "",
     "make the strides and the first offset multiples of 32 elements, and say so with tl.multiple_of"},
    {"partial-store", "", "let the stored tile cover at least 32 consecutive bytes along its last axis"},
    {"bank-conflict", "",
     "Triton lays out shared memory itself: try other tile sizes or num_warps, or avoid the tl.trans or change of "
     "layout on this line"},
    {"idle-lanes", "", "use a larger tile or a lower num_warps, so that each thread has an element"},
    {"atomic-contention", "", "reduce the tile with tl.sum first, and make one tl.atomic_add a program"},
    {"cache-thrash", "small enough for L2",
     "order the programs in groups that share their tiles, as GROUP_SIZE_M does"},
    {"cache-thrash", "", "use larger tiles, or load what is used once with eviction_policy=\"evict_first\""},
    {"low-occupancy", "registers", "use smaller tiles, or a higher num_warps for the same tile"},
    {"low-occupancy", "shared memory", "lower num_stages, or use smaller tiles"},
    {"low-occupancy", "more blocks", "use smaller tiles, so that there are more programs, or a higher num_warps"},
    {"low-occupancy", "", "use a higher num_warps, with a tile as much larger"},
    {"dispatch-bound", "", "use a larger tile, so that there are fewer programs"},
    {"register-spill", "", "use smaller tiles, or a higher num_warps for the same tile"},
    {"redundant-access", "",
     "keep the value in a variable through the loop, with one tl.load before it and one tl.store after"},
    {"slow-instruction", "0.5f", "keep the operands in tl.float32"},
    {"slow-instruction", "divisor", "make the divisor a tl.constexpr, best a power of two"},
    {"slow-instruction", "", "if a few bits of accuracy can go, use tl.fdiv, tl.rsqrt and libdevice's fast_ functions"},
    {"dependent-chain", "unroll", "use a larger tile for each turn, or tl.range(..., num_stages=4)"},
    {"dependent-chain", "", "use a larger tile or a lower num_warps, so that each thread has several elements"},
    {"barrier-wait", "", "accumulate a whole tile in the loop and reduce it once after, or use a lower num_warps"},
    {"tail-wave", "", "choose tile sizes that make the programs fill whole waves, or smaller tiles"},
};

constexpr Phrase sketch_phrases[] = {
    {"redundant-access", "", "keep the value in a 'let' or 'var', and access the array once outside the loop"},
    {"dependent-chain", "unroll", "load the values of 4 turns before using any, in a loop with 4 times the step"},
    {"barrier-wait", "", "do more work between one 'sync' and the next"},
    {"cache-thrash", ".cg", "work in tiles that fit, or keep fewer warps resident"},
    {"low-occupancy", "__launch_bounds__", "declare fewer 'registers', or give each thread several independent loads"},
};

}  // namespace

Dialect dialect_of(const Prediction& prediction, const Launch* source) {
  if (source != nullptr && source->as_written) return Dialect::sketch;
  const bool python =
      std::ranges::any_of(prediction.lines, [](const LineTime& one) { return one.line.file.ends_with(".py"); });
  // Numba compiles Python too, with CUDA's own notions, and mangles its kernels' names.
  const bool mangled = prediction.launch.kernel.starts_with("_Z");
  const bool triton_memory = source != nullptr && std::ranges::any_of(source->module->variables, [](const auto& own) {
                               return own.name == "global_smem";
                             });
  return (python && !mangled) || triton_memory ? Dialect::triton : Dialect::cuda;
}

void translate_advice(Finding& finding, Dialect dialect) {
  if (dialect == Dialect::cuda) return;
  using Phrases = std::span<const Phrase>;
  for (const Phrase& phrase : dialect == Dialect::triton ? Phrases(triton_phrases) : Phrases(sketch_phrases)) {
    if (phrase.kind != finding.kind || finding.advice.find(phrase.cue) == std::string::npos) continue;
    finding.advice = phrase.advice;
    return;
  }
}

}  // namespace warpcast
