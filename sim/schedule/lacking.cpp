#include "sim/schedule/lacking.hpp"

#include <algorithm>
#include <set>

#include "sim/schedule/tensor_rate.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

struct Feature {
  bool FeatureSpec::*present;
  std::string_view name, costing;
  bool (*used_by)(const Program&);
};

template <class Test>
bool any_instruction(const Program& program, Test test) {
  return std::ranges::any_of(program.segments,
                             [&](const Segment& segment) { return std::ranges::any_of(segment.instructions, test); });
}

template <Unit Wanted>
bool uses_unit(const Program& program) {
  return any_instruction(program, [](const Instruction& one) { return one.unit == Wanted; });
}

template <Space Wanted>
bool uses_atomics(const Program& program) {
  return std::ranges::any_of(program.sites,
                             [](const Site& site) { return site.space == Wanted && site.op == Op::atomic; });
}

bool uses_float_atomics(const Program& program) {
  return any_instruction(program, [](const Instruction& one) { return one.atomic == AtomicKind::floating; });
}

bool uses_surfaces(const Program& program) {
  return std::ranges::any_of(program.sites, [](const Site& site) { return site.space == Space::surface; });
}

template <bool Stores>
bool moves_matrices(const Program& program) {
  return any_instruction(program, [](const Instruction& one) { return one.matrix && one.writes.empty() == Stores; });
}

bool uses_async_copies(const Program& program) {
  return any_instruction(program, [](const Instruction& one) { return one.asynchronous; });
}

constexpr Feature optional_features[] = {
    {&FeatureSpec::global_atomics, "global atomics", "updates at the memory, at l2.atomic_interval",
     uses_atomics<Space::global>},
    {&FeatureSpec::shared_atomics, "shared atomics", "a load and a store for each turn", uses_atomics<Space::shared>},
    {&FeatureSpec::float_atomics, "float atomics", "if its atomics could add floats", uses_float_atomics},
    {&FeatureSpec::doubles, "doubles", "single instructions, at issue.fp64_interval", uses_unit<Unit::fp64>},
    {&FeatureSpec::halves, "16-bit float instructions", "single instructions, at issue.half_interval",
     uses_unit<Unit::half>},
    {&FeatureSpec::surfaces, "surfaces", "ordinary accesses to a CUDA array", uses_surfaces},
    {&FeatureSpec::shuffles, "warp shuffles", "passes through the shared-memory banks", uses_unit<Unit::shuffle>},
    {&FeatureSpec::sleep, "sleeps (nanosleep)", "pauses of their length", uses_unit<Unit::sleep>},
    {&FeatureSpec::matrix_loads, "matrix loads (ldmatrix)", "shared loads of 16 bytes a row", moves_matrices<false>},
    {&FeatureSpec::matrix_stores, "matrix stores (stmatrix)", "shared stores of 16 bytes a row", moves_matrices<true>},
    {&FeatureSpec::async_copies, "asynchronous copies (cp.async)",
     "global loads and shared stores that the warp does not wait for", uses_async_copies},
};

std::string lacking_note(const GpuModel& gpu, std::string_view name, std::string_view costing) {
  return text_of("{} has no {}; they are costed as {}", gpu.name, name, costing);
}

std::string_view tensor_costing(Unit unit) {
  if (unit == Unit::tensor) return "products of as many bits of f16";
  return unit == Unit::fp64 ? "ordinary multiply-adds of doubles" : "ordinary multiply-adds of floats";
}

}  // namespace

std::vector<std::string> lacking_notes(const Program& program, const GpuModel& gpu) {
  std::vector<std::string> notes;
  for (const Feature& feature : optional_features)
    if (!(gpu.has.*feature.present) && feature.used_by(program))
      notes.push_back(lacking_note(gpu, feature.name, feature.costing));
  const auto note_if = [&](bool lacked, std::string_view name, std::string_view costing, auto test) {
    if (lacked && any_instruction(program, test)) notes.push_back(lacking_note(gpu, name, costing));
  };
  note_if(!gpu.warpgroup.present, "warpgroup products (wgmma)", "mma that the warp does not wait for",
          [](const Instruction& one) { return one.queue == Queue::products; });
  note_if(!gpu.copy.present, "bulk copies (TMA)", "those of the GPU that its model is based on",
          [](const Instruction& one) { return one.queue == Queue::bulk; });
  if (!gpu.retired.empty())
    notes.push_back(
        text_of("{} gives {}, which mechanisms have replaced; calibrate it again", gpu.name, joined(gpu.retired)));
  std::set<TensorType> named;
  for (const Segment& segment : program.segments) {
    for (const Instruction& one : segment.instructions) {
      if (one.unit != Unit::tensor) continue;
      const TensorCost cost = tensor_cost(one, gpu);
      if (cost.native || !named.insert(one.tensor_input).second) continue;
      notes.push_back(lacking_note(gpu, text_of("tensor-core products (mma) of {}", tensor_type_name(one.tensor_input)),
                                   tensor_costing(cost.unit)));
    }
  }
  return notes;
}

}  // namespace warpcast
