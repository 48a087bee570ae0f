// Any workload as text for people.
#include <algorithm>

#include "traces/formats/trace_file.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

using Sink = std::function<void(std::string_view)>;

std::string_view name_of(Unit unit) {
  constexpr std::string_view names[] = {
      "alu",        "fma",     "multiply",         "wide_multiply", "move",    "half",    "fp64",  "special",
      "tensor",     "uniform", "special_register", "parameter",     "shuffle", "control", "fence", "async_commit",
      "async_wait", "sleep",   "barrier",          "memory",        "guard",   "none"};
  static_assert(std::size(names) == static_cast<std::size_t>(Unit::none) + 1);
  return names[static_cast<int>(unit)];
}

std::string_view name_of(TensorType type) {
  constexpr std::string_view names[] = {"f16", "bf16", "tf32", "f32", "f64", "f8", "i8", "i4", "b1", "i32"};
  static_assert(std::size(names) == static_cast<std::size_t>(TensorType::i32) + 1);
  return names[static_cast<int>(type)];
}

std::string describe(const Instruction& instruction) {
  constexpr std::string_view retentions[] = {"", ", L2 evicts first", ", L2 evicts last"};
  constexpr std::string_view hints[] = {"", " ca", " read-only", " l2-only", " streaming", " no-allocate", " keep"};
  std::string text(name_of(instruction.unit));
  for (const Register number : instruction.writes) text += text_of(" r{}", number);
  if (!instruction.reads.empty()) text += " <-";
  for (const Register number : instruction.reads) text += text_of(" r{}", number);
  if (instruction.width != 0)
    text += text_of(", {} bytes{}", instruction.width, hints[static_cast<int>(instruction.hint)]);
  if (instruction.amount != 0) text += text_of(", amount {}", instruction.amount);
  if (instruction.unit == Unit::tensor)
    text += text_of(", {} into {}", name_of(instruction.tensor_input), name_of(instruction.tensor_sum));
  text += retentions[static_cast<int>(instruction.retention)];
  if (instruction.l2_fetch_bytes != 0) text += text_of(", L2 fetches {} bytes", instruction.l2_fetch_bytes);
  if (instruction.value_unused) text += ", value unused";
  if (instruction.asynchronous) text += ", asynchronous";
  if (instruction.matrix) text += ", matrix";
  if (instruction.prefetch) text += ", prefetch";
  if (instruction.arrive_only) text += ", arrive only";
  return text;
}

std::string describe_lanes(const Access& access, const WarpTrace& chunk, const LaunchInfo& launch) {
  if (access.form == Access::Form::strided) return text_of(" 0x{:x} stride {}", access.base, access.stride);
  const bool texels = access.form == Access::Form::texels;
  std::string text = texels ? text_of(" image {}", access.base) : "";
  LaneAddresses lanes{};
  if (!texels) expand(access, chunk.words.data(), lanes);
  for (unsigned n = 0; n < warp_size; ++n) {
    if ((access.active >> n & 1) == 0) continue;
    if (!texels) text += text_of(" 0x{:x}", lanes[n]);
    for (unsigned axis = 0; texels && axis < launch.images[access.base].dimensions; ++axis)
      text += text_of("{}{}", axis == 0 ? ' ' : ',',
                      static_cast<std::int32_t>(chunk.words[access.first_word + axis * warp_size + n]));
  }
  return text;
}

class ChunkPrinter {
 public:
  ChunkPrinter(const WarpTrace& chunk, const Program& program, const LaunchInfo& launch)
      : chunk_(chunk), program_(program), launch_(launch) {}

  std::string print() {
    for (const SegmentId segment : chunk_.segments) {
      text_ += text_of("      segment {}\n", segment);
      for (const Instruction& instruction : program_.segments[segment].instructions) {
        if (instruction.unit == Unit::barrier) print_barrier(chunk_.accesses[next_access_++]);
        for (bool more = instruction.unit == Unit::memory; more;) {
          const Access& access = chunk_.accesses[next_access_++];
          print_access(access);
          more = (access.flags & Access::continued) != 0;
        }
      }
    }
    return std::move(text_);
  }

 private:
  void print_barrier(const Access& access) {
    text_ += text_of("        barrier {} lanes {:08x}{}\n", access.base, access.active,
                     access.stride == 0 ? "" : text_of(" of {} threads", access.stride));
  }

  void print_access(const Access& access) {
    if (access.active == 0) {
      text_ += "        no lane";
    } else {
      const Site& site = program_.sites[access.site];
      text_ += text_of("        {} {} {} lanes {:08x}{}", site.source(), name_of(site.space), name_of(site.op),
                       access.active, describe_lanes(access, chunk_, launch_));
    }
    if ((access.flags & Access::signals) != 0) text_ += ", signals";
    if ((access.flags & Access::waits) != 0) {
      const Wait& wait = chunk_.waits[next_wait_++];
      text_ += text_of(", waits for signal {} of warp {} of block {}", wait.signal, wait.warp, wait.block);
    }
    text_ += '\n';
  }

  const WarpTrace& chunk_;
  const Program& program_;
  const LaunchInfo& launch_;
  std::size_t next_access_ = 0, next_wait_ = 0;
  std::string text_;
};

// "  @0050 LDG.E R2, desc[UR4][R2.64]  stall 4 waits 0 result 2  k.cu:14"
std::string machine_text(const Instruction& instruction, const Program& program) {
  if (!instruction.encoding) return "";
  const Encoding& bits = *instruction.encoding;
  std::string text =
      text_of("  @{:04x} {}  stall {}{}{}", bits.address, program.listing.at(bits.address / Encoding::bytes),
              bits.stall, bits.yields ? " yields" : "", bits.waits != 0 ? " waits" : "");
  for (unsigned counter = 0; bits.waits >> counter != 0; ++counter)
    if ((bits.waits >> counter & 1) != 0) text += text_of(" {}", counter);
  if (bits.write_counter != Encoding::no_counter) text += text_of(" result {}", bits.write_counter);
  if (bits.read_counter != Encoding::no_counter) text += text_of(" sources {}", bits.read_counter);
  return instruction.line == no_line ? text : text + "  " + program.lines[instruction.line].source();
}

void dump_header(const LaunchInfo& launch, const Sink& write) {
  write(text_of("launch {}\n  grid {},{},{}  block {},{},{}  registers {}  shared bytes {}  local bytes {}\n",
                launch.kernel, launch.grid.x, launch.grid.y, launch.grid.z, launch.block.x, launch.block.y,
                launch.block.z, launch.registers,
                std::uint64_t{launch.static_shared_bytes} + launch.dynamic_shared_bytes, launch.local_bytes));
  for (const Region& region : launch.regions)
    write(
        text_of("  {} array {} at 0x{:x}, {} bytes\n", name_of(region.space), region.name, region.base, region.bytes));
  for (std::size_t n = 0; n < launch.images.size(); ++n) {
    const Image& image = launch.images[n];
    write(text_of("  image {} at 0x{:x}, {} by {} by {} texels of {} bytes\n", n, image.base, image.width, image.height,
                  image.depth, image.texel_bytes));
  }
}

void dump_launch(KernelTrace& trace, const Sink& write, std::uint64_t most_blocks) {
  const LaunchInfo& launch = trace.info();
  dump_header(launch, write);
  std::vector<WarpTrace> warps(launch.warps_per_block());
  for (std::uint64_t block = 0; block < std::min(most_blocks, launch.grid.count()); ++block) {
    write(text_of("  block {}\n", block));
    const std::unique_ptr<BlockStream> stream = trace.open(block);
    for (bool more = true; more;) {
      more = stream->next(warps);
      for (std::size_t n = 0; n < warps.size(); ++n)
        if (!warps[n].segments.empty())
          write(text_of("    warp {}\n{}", n, ChunkPrinter(warps[n], *trace.program(), launch).print()));
    }
  }
  if (most_blocks < launch.grid.count()) write(text_of("  ({} more blocks)\n", launch.grid.count() - most_blocks));
  const std::shared_ptr<const Program> program = trace.program();
  if (!program->architecture.empty()) write(text_of("  machine code for {}\n", program->architecture));
  for (std::size_t n = 0; n < program->segments.size(); ++n) {
    write(text_of("  segment {}, for {} input instructions\n", n, program->segments[n].input_instructions));
    for (const Instruction& instruction : program->segments[n].instructions)
      write(text_of("    {}{}\n", describe(instruction), machine_text(instruction, *program)));
  }
  for (const std::string& note : trace.finish()) write(text_of("  note: {}\n", note));
}

}  // namespace

void dump_trace(Workload& workload, const Sink& write, std::uint64_t most_blocks) {
  workload.rewind();
  write(text_of("case {}\n", workload.name()));
  while (const std::optional<Step> step = workload.next()) {
    const auto* transfer = std::get_if<Transfer>(&*step);
    if (transfer == nullptr) {
      dump_launch(*std::get<std::unique_ptr<KernelTrace>>(*step), write, most_blocks);
    } else if (transfer->from) {
      write(text_of("copy {} bytes from 0x{:x} to 0x{:x}\n", transfer->bytes, *transfer->from, transfer->to));
    } else {
      write(text_of("upload {} bytes to 0x{:x}\n", transfer->bytes, transfer->to));
    }
  }
}

}  // namespace warpcast
