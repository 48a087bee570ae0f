// Replays a trace into plain values that tests can compare.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "traces/formats/trace_file.hpp"

namespace warpcast::testing {

struct Executed {
  Instruction instruction;
  std::vector<Access> accesses;
  std::vector<LaneAddresses> lanes;  // beside `accesses`; for texels, the first coordinate
};

struct Replayed {
  LaunchInfo info;
  Program program;
  std::vector<std::vector<Executed>> warps;  // of all blocks, in order
  std::uint64_t input_instructions = 0;
  std::string notes;

  [[nodiscard]] const Site& site_of(const Executed& executed, std::size_t access = 0) const {
    return program.sites.at(executed.accesses.at(access).site);
  }
};

[[nodiscard]] std::vector<Replayed> replay(const TraceFile& file, const TraceOptions& options = {});
// The first launch of a file named "t".
[[nodiscard]] Replayed replay_text(std::string bytes, const TraceOptions& options = {});
[[nodiscard]] std::string dump_of(const TraceFile& file);
[[nodiscard]] std::string dump_of(std::string bytes);
// The message of the InputError that replaying throws, or "accepted".
[[nodiscard]] std::string refusal_of(std::string bytes);

[[nodiscard]] std::string replaced(const std::string& text, std::string_view from, std::string_view to);

}  // namespace warpcast::testing
