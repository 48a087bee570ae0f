#include "traces/exec/machine/translate.hpp"

#include <algorithm>
#include <cstring>

#include "traces/exec/decode/translate.hpp"
#include "traces/exec/machine/passes.hpp"

namespace warpcast::exec::machine {
namespace {

Survey survey_kernel(const Binary& binary, const Blocks& blocks, const ptx::LoweredKernel& outline, Places& places,
                     Isa isa) {
  const Survey blank{std::max(binary.kernel.frame_bytes, binary.kernel.stack_bytes)};
  Lifted lifted;
  Lifter(binary, blocks, outline, places, blank, isa, lifted).run();
  places.sort_sites();
  // The cubin cannot say how deep a recursion goes. What is added keeps the frames' alignment.
  return {blank.stack_top + static_cast<Word>((15 - lifted.lowest_stack) / 16 * 16), std::move(lifted.written)};
}

// The simulator keeps a time for each, so the other files follow the vector registers without a gap.
void number_registers(std::vector<Segment>& segments) {
  const auto for_all = [&](auto visit) {
    for (Segment& segment : segments) {
      for (Instruction& instruction : segment.instructions) {
        std::ranges::for_each(instruction.reads, visit);
        std::ranges::for_each(instruction.writes, visit);
      }
    }
  };
  Register count = 0;
  for_all([&](Register reg) { count = reg < variable::first_uniform ? std::max(count, reg + 1) : count; });
  std::map<Register, Register> others;
  for_all([&](Register& reg) {
    if (reg >= variable::first_uniform) reg = others.try_emplace(reg, count + others.size()).first->second;
  });
}

// A wait for bulk copies is known by the counter that closes their groups.
void name_bulk_waits(std::vector<Segment>& segments) {
  std::array<std::uint8_t, 2> counters{};  // of cp.async, and of bulk copies
  for (const Segment& segment : segments)
    for (const Instruction& own : segment.instructions)
      if (own.unit == Unit::async_commit && own.queue <= Queue::bulk && own.encoding)
        counters[own.queue == Queue::bulk] |=
            static_cast<std::uint8_t>(1 << own.encoding->write_counter | 1 << own.encoding->read_counter);
  for (Segment& segment : segments)
    for (Instruction& own : segment.instructions)
      if (own.unit == Unit::async_wait && own.queue == Queue::copies && own.encoding &&
          ((counters[1] & ~counters[0]) >> own.encoding->awaited_counter & 1) != 0)
        own.queue = Queue::bulk_reads;
}

std::shared_ptr<const Program> make_program(const Binary& binary, Lifted& lifted, Places& places) {
  Program program{std::move(lifted.segments), std::move(places.sites), std::move(places.lines),
                  binary.cubin.architecture};
  // Parting costs no instruction of its own.
  program.segments.emplace_back();
  number_registers(program.segments);
  name_bulk_waits(program.segments);
  for (const sass::Statement& statement : binary.listing.statements) program.listing.push_back(statement.text);
  return std::make_shared<const Program>(std::move(program));
}

std::vector<FunctionPointer> function_pointers(const Binary& binary) {
  std::vector<FunctionPointer> found;
  for (const sass::Variable& held : binary.cubin.variables) {
    const std::uint32_t variable = binary.variable_named(held.name);
    if (variable == no_index) continue;
    for (const ptx::Variable::Pointer& pointer : binary.module.variables[variable].pointers) {
      if (binary.variable_named(pointer.target) != no_index) continue;
      found.push_back({variable, pointer.offset});
      if (pointer.offset + sizeof(Wide) <= held.initial.size())
        std::memcpy(&found.back().value, &held.initial[pointer.offset], sizeof(Wide));
    }
  }
  return found;
}

}  // namespace

Translation translate(const Launch& launch, std::span<const Address> variable_places, Isa isa) {
  const Binary binary(launch, variable_places);
  Translation result;
  ptx::LoweredKernel& lowered = result.lowered;
  const Blocks blocks = find_blocks(binary.listing, binary.pointed_to(), lowered);
  Places places(binary, blocks);
  const Survey survey = survey_kernel(binary, blocks, lowered, places, isa);
  binary.lay_out(lowered, survey.stack_top);
  Lifted lifted;
  Lifter(binary, blocks, lowered, places, survey, isa, lifted).run();
  find_spin_waits(lifted, blocks, lowered);
  // The turns of a spin-wait are not timed at all.
  if (std::ranges::any_of(lifted.sleeps_for_a_register, [&](BlockId id) { return !lowered.blocks[id].spins; }))
    lifted.notes.emplace("A nanosleep whose length is in a register is taken as 100 ns.");
  for (const CodeSpan& span : blocks.spans)
    for (std::uint32_t n = span.first; n < std::max(span.end, span.first + 1); ++n)
      lowered.lines.push_back(places.position(n, span.call));
  lowered.files = places.files;
  lowered.tracing = std::move(lifted.tracing);
  lowered.notes.assign(lifted.notes.begin(), lifted.notes.end());
  lowered.program = make_program(binary, lifted, places);
  result.graph = emit_graph(lifted, blocks, pointer_offsets(launch, lowered), isa);
  result.graph.parameter_bytes = binary.parameter_bytes;
  result.graph.frame_bytes = survey.stack_top;
  result.graph.constants = binary.constants;
  if (!binary.pointed_to().empty()) result.function_pointers = function_pointers(binary);
  return result;
}

}  // namespace warpcast::exec::machine
