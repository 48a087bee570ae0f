#include "tests/traces/formats/replay.hpp"

#include <algorithm>

#include "traces/support/error.hpp"

namespace warpcast::testing {
namespace {

void append(const WarpTrace& chunk, Replayed& launch, std::vector<Executed>& warp) {
  std::size_t next = 0;
  for (const SegmentId id : chunk.segments) {
    const Segment& segment = launch.program.segments.at(id);
    launch.input_instructions += segment.input_instructions;
    for (const Instruction& instruction : segment.instructions) {
      Executed& executed = warp.emplace_back(Executed{instruction});
      for (bool more = instruction.unit == Unit::memory || instruction.unit == Unit::barrier; more;) {
        const Access& access = executed.accesses.emplace_back(chunk.accesses.at(next++));
        LaneAddresses& lanes = executed.lanes.emplace_back();
        if (access.form == Access::Form::texels) {
          std::copy_n(&chunk.words.at(access.first_word), warp_size, lanes.begin());
        } else {
          expand(access, chunk.words.data(), lanes);
        }
        more = (access.flags & Access::continued) != 0;
      }
    }
  }
  if (next != chunk.accesses.size()) throw std::logic_error("a chunk has accesses that no instruction takes");
}

Replayed replay_launch(KernelTrace& trace) {
  Replayed launch{trace.info(), *trace.program()};
  std::vector<WarpTrace> chunks(launch.info.warps_per_block());
  launch.warps.resize(launch.info.grid.count() * chunks.size());
  for (std::uint64_t block = 0; block < launch.info.grid.count(); ++block) {
    const std::unique_ptr<BlockStream> stream = trace.open(block);
    for (bool more = true; more;) {
      more = stream->next(chunks);
      for (std::size_t n = 0; n < chunks.size(); ++n)
        append(chunks[n], launch, launch.warps[block * chunks.size() + n]);
    }
  }
  for (const std::string& note : trace.finish()) launch.notes += note + "\n";
  return launch;
}

}  // namespace

std::vector<Replayed> replay(const TraceFile& file, const TraceOptions& options) {
  std::vector<Replayed> launches;
  for (const std::unique_ptr<Workload>& workload : file.workloads(options))
    while (const std::optional<Step> step = workload->next())
      if (const auto* trace = std::get_if<std::unique_ptr<KernelTrace>>(&*step))
        launches.push_back(replay_launch(**trace));
  return launches;
}

Replayed replay_text(std::string bytes, const TraceOptions& options) {
  return replay(TraceFile("t", std::move(bytes)), options).at(0);
}

std::string dump_of(const TraceFile& file) {
  std::string text;
  for (const std::unique_ptr<Workload>& workload : file.workloads())
    dump_trace(*workload, [&](std::string_view more) { text += more; });
  return text;
}

std::string dump_of(std::string bytes) { return dump_of(TraceFile("t", std::move(bytes))); }

std::string refusal_of(std::string bytes) {
  try {
    static_cast<void>(replay_text(std::move(bytes)));
    return "accepted";
  } catch (const InputError& error) {
    return error.what();
  }
}

std::string replaced(const std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t start = 0;
  for (std::size_t at = 0; (at = text.find(from, start)) != std::string::npos; start = at + from.size())
    result.append(text, start, at - start).append(to);
  if (start == 0) throw std::logic_error("nothing to replace");
  return result.append(text, start);
}

}  // namespace warpcast::testing
