#include "traces/formats/wct/checks.hpp"

#include <algorithm>
#include <bit>

#include "traces/formats/io/launch_shape.hpp"

namespace warpcast::wct {
namespace {

constexpr Register most_registers = 1 << 22;
constexpr unsigned most_width = 32, barriers = 16, most_fetch_bytes = 256, most_run_bytes = 1 << 20;

bool is_sound(const Image& image) {
  return image.dimensions >= 1 && image.dimensions <= 3 && image.texel_bytes >= 1 && image.texel_bytes <= most_width &&
         image.width != 0 && image.height != 0 && image.depth != 0;
}

bool is_sound(const Instruction& instruction) {
  const auto fits = [](Register number) { return number < most_registers; };
  const unsigned fetch = instruction.l2_fetch_bytes;
  return instruction.width <= most_width && fetch <= most_fetch_bytes && std::popcount(fetch) <= 1 &&
         std::all_of(instruction.reads.begin(), instruction.reads.end(), fits) &&
         std::all_of(instruction.writes.begin(), instruction.writes.end(), fits);
}

bool fits_program(const Instruction& instruction, const Program& program) {
  constexpr unsigned counters = 6, longest_stall = 15;
  if (instruction.line != no_line && instruction.line >= program.lines.size()) return false;
  if (!instruction.encoding) return true;
  const Encoding& bits = *instruction.encoding;
  const auto is_counter = [](unsigned number) { return number < counters || number == Encoding::no_counter; };
  return bits.address / Encoding::bytes < program.listing.size() && bits.stall <= longest_stall &&
         bits.waits >> counters == 0 && is_counter(bits.write_counter) && is_counter(bits.read_counter) &&
         is_counter(bits.awaited_counter);
}

bool has_whole_clusters(const LaunchInfo& launch) {
  const auto divides = [](std::uint32_t part, std::uint32_t whole) {
    return part != 0 && part <= most_cluster_blocks && whole % part == 0;
  };
  const Dim3 cluster = launch.cluster, grid = launch.grid;
  return divides(cluster.x, grid.x) && divides(cluster.y, grid.y) && divides(cluster.z, grid.z) &&
         cluster.count() <= most_cluster_blocks;
}

}  // namespace

void check_launch(const LaunchRecord& launch, const ByteReader& place) {
  place.require(has_possible_shape(launch.info), "no GPU launches this grid and block");
  place.require(has_whole_clusters(launch.info), "no GPU launches this grid in these clusters");
  place.require(launch.info.barriers <= barriers, "a block has more barriers than any GPU");
  for (const Image& image : launch.info.images) place.require(is_sound(image), "a texture has an impossible shape");
  std::uint64_t end = 0, offset = 0;
  for (const Frame& frame : launch.frames) {
    const bool follows = frame.first_block == end || (end != 0 && frame.first_block == end - 1);
    place.require(follows && frame.offset > offset && frame.last_block - frame.first_block < most_record_bytes,
                  "the frames are out of order");
    end = frame.last_block + 1;
    offset = frame.offset;
  }
  place.require(end == launch.info.grid.count(), "the frames do not cover the grid");
}

CheckedProgram::CheckedProgram(Program program, const ByteReader& place) : program_(std::move(program)) {
  for (const Segment& segment : program_.segments) {
    std::vector<Unit>& traced = traced_.emplace_back();
    for (const Instruction& instruction : segment.instructions) {
      const bool is_barrier = instruction.unit == Unit::barrier;
      place.require(wct::is_sound(instruction) && fits_program(instruction, program_) &&
                        (!is_barrier || &instruction == &segment.instructions.back()),
                    "an instruction is impossible");
      if (is_barrier || instruction.unit == Unit::memory) traced.push_back(instruction.unit);
    }
  }
}

bool CheckedProgram::is_sound(const Access& access, const WarpTrace& chunk, const LaunchInfo& launch) const {
  if (access.site >= program_.sites.size()) return false;
  if (access.active == 0) return true;
  if (access.run > most_run_bytes || access.ranks >> launch.cluster_size() != 0) return false;
  const Space space = program_.sites[access.site].space;
  const bool has_texels = access.form == Access::Form::texels;
  if (has_texels != (space == Space::texture || space == Space::surface)) return false;
  if (has_texels && access.base >= launch.images.size()) return false;
  const std::uint64_t rows = has_texels ? launch.images[access.base].dimensions : static_cast<unsigned>(access.form);
  return rows == 0 || access.first_word + rows * warp_size <= chunk.words.size();
}

void CheckedProgram::check(const WarpTrace& chunk, const LaunchInfo& launch, const ByteReader& place) const {
  std::size_t next = 0, waits = 0;
  for (const SegmentId segment : chunk.segments) {
    place.require(segment < traced_.size(), "a warp runs code that the program lacks");
    for (const Unit unit : traced_[segment]) {
      for (bool more = true; more;) {
        place.require(next < chunk.accesses.size(), "an instruction has no access");
        const Access& access = chunk.accesses[next++];
        more = (access.flags & Access::continued) != 0;
        waits += (access.flags & Access::waits) != 0 ? 1 : 0;
        place.require(unit == Unit::memory ? is_sound(access, chunk, launch)
                                           : !more && (access.active == 0 || access.base < barriers),
                      "an access is impossible");
      }
    }
  }
  place.require(next == chunk.accesses.size() && waits == chunk.waits.size(), "an access has no instruction");
  for (const Wait& wait : chunk.waits)
    place.require(
        wait.block < launch.grid.count() && wait.warp < launch.warps_per_block() && wait.writer < program_.sites.size(),
        "a warp waits for one that does not exist");
}

}  // namespace warpcast::wct
