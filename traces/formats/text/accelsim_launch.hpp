// One launch of an Accel-Sim trace: its header and its instruction lines, whichever container they come in.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "traces/formats/io/lines.hpp"
#include "traces/formats/text/launch_builder.hpp"

namespace warpcast {

struct AccelSimHeader {
  std::string kernel;
  std::optional<std::array<std::uint32_t, 3>> grid, block;
  std::optional<std::uint32_t> registers;
  std::uint32_t shared_bytes = 0, version = 0;
  Windows windows;
  bool line_info = false;

  // Takes "-key = value". Returns false for a line of any other form.
  bool read(std::string_view line);
};

// Every method throws BadLine.
class AccelSimLaunch {
 public:
  AccelSimLaunch(const AccelSimHeader& header, const std::string& file, const Limits& limits);

  // Where lines are grouped by block and warp.
  void begin_block(const std::array<std::uint32_t, 3>& index);
  void begin_warp(std::uint64_t warp);
  void add_line(std::string_view line);
  void end_warp() { builder_.flush(warp_); }

  // Where they are as the tracer wrote them, each naming its block and warp.
  void add_raw_line(std::string_view line);

  [[nodiscard]] std::shared_ptr<const StagedLaunch> finish();

 private:
  // The text of an operation's lines before and after the mask. Lines that repeat it need no parsing.
  struct Spelling {
    std::string place, body;
    bool has_addresses = false;
    // Its latest line up to any addresses. Most lines repeat even that, and cost one comparison.
    std::string last_text;
    LaneMask last_active = 0;
  };

  void add_instruction(OpenWarp& warp, Words& words, bool raw);
  [[nodiscard]] OperationId recognise(OperationId expected, Words& words);
  void check_tail(Words& words) const;
  [[nodiscard]] OperationId look_up(Words& words, LaneMask& active);
  void add_addresses(OpenWarp& warp, OperationId operation, LaneMask active, Words& words);
  void add_transfer(OpenWarp& warp, OperationId operation, Words& words);

  AccelSimHeader header_;
  LaunchBuilder builder_;
  OpenWarp warp_;
  std::vector<Spelling> spellings_;
  std::unordered_map<std::string, OperationId> operations_;
  std::string key_;
  std::map<std::uint64_t, std::uint64_t> seen_blocks_;  // ranges, from first to end
  std::uint32_t seen_warps_ = 0;
  std::uint64_t blocks_ = 0, warps_ = 0;
  unsigned raw_columns_ = 0;
};

}  // namespace warpcast
