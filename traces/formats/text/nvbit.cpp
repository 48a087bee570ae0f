// The output of NVBit's mem_trace: a line for each launch and each memory instruction, among the program's own.
#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "traces/formats/io/launch_shape.hpp"
#include "traces/formats/io/lines.hpp"
#include "traces/formats/text/bare_accesses.hpp"
#include "traces/formats/text/readers.hpp"
#include "traces/formats/text/sass.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::string_view marker = "MEMTRACE: CTX 0x", separator = " - ";
constexpr std::size_t npos = std::string_view::npos;

// What follows " - KEY " up to the next separator.
std::string_view field(std::string_view line, std::string_view key) {
  const std::size_t at = line.find(key);
  if (at == npos) throw BadLine{text_of("the line has no '{}'", trimmed(key.substr(separator.size())))};
  line.remove_prefix(at + key.size());
  return line.substr(0, line.find(separator));
}

// Idle lanes show as zero, which in shared and local memory is an offset too: there a zero counts if it is lane 0's,
// the only one, or every lane's.
LaneMask active_lanes(const LaneAddresses& lanes, Space space) {
  LaneMask zeros = 0;
  for (unsigned n = 0; n < warp_size; ++n) zeros |= LaneMask{lanes[n] == 0} << n;
  if (space != Space::shared && space != Space::local) return ~zeros;
  return zeros == all_lanes || std::has_single_bit(zeros) ? all_lanes : ~zeros | 1;
}

class NvbitLaunch {
 public:
  NvbitLaunch(const std::shared_ptr<RawFile>& store, const Limits& limits, std::uint64_t id) : builder_(store, limits) {
    builder_.launch().warps_are_slots = true;
    builder_.launch().info.kernel = text_of("launch {}", id);
    builder_.launch().info.registers_estimated = true;
  }

  void announce(std::string_view line) {
    LaunchInfo& info = builder_.launch().info;
    constexpr std::string_view name_key = " - Kernel name ";
    const std::size_t name = line.find(name_key), rest = line.rfind(" - grid launch id ");
    if (name != npos && name + name_key.size() < rest)
      info.kernel = line.substr(name + name_key.size(), rest - name - name_key.size());
    line.remove_prefix(rest);
    set_shape(info, parse_triple(field(line, " - grid size "), "the grid's size"),
              parse_triple(field(line, " - block size "), "the block's size"));
    info.registers = static_cast<std::uint32_t>(Words(field(line, " - nregs ")).decimal("a count", INT32_MAX));
    info.dynamic_shared_bytes =
        static_cast<std::uint32_t>(Words(field(line, " - shmem ")).decimal("a size", INT32_MAX));
    info.registers_estimated = false;
    announced_ = true;
  }

  void add(std::string_view line) {
    const std::size_t last = line.rfind(separator), before = last == 0 ? npos : line.rfind(separator, last - 1);
    if (before == npos || before + separator.size() > last) throw BadLine{"the line has no opcode and addresses"};
    const std::string_view head = line.substr(0, last);
    const std::uint64_t block = number_of(parse_triple(field(head, " - CTA "), "the block's number"));
    const auto slot = static_cast<std::uint32_t>(Words(field(head, " - warp ")).decimal("a warp's number", INT32_MAX));
    LaneAddresses lanes;
    Words words(line.substr(last + separator.size()));
    for (Address& address : lanes) address = words.hex("an address for each of 32 lanes");
    if (!words.empty()) throw BadLine{"the line goes on after its 32 addresses: " + quoted_word(words.rest())};

    const std::optional<BareAccesses::Kind> kind = kind_of(trimmed(head.substr(before + separator.size())));
    if (!kind) return;
    OpenWarp& warp = builder_.mixed_warp(block, slot);
    const Operation& operation = accesses_.operation(*kind);
    if (operation.instruction.asynchronous && !warp.copy_target) {
      warp.copy_target = std::make_unique<LaneAddresses>(lanes);
      return;
    }
    accesses_.add(warp, *kind, active_lanes(lanes, operation.site.space), lanes);
  }

  void pause() { builder_.close_mixed_warps(); }

  std::shared_ptr<const StagedLaunch> finish() {
    LaunchInfo& info = builder_.launch().info;
    if (announced_) {
      if (builder_.seal() == 0) builder_.note("the trace has no access of this launch");
      return builder_.result();
    }
    builder_.note("the trace has no LAUNCH line for this launch: its grid and block were taken from the warps seen");
    info.grid = {static_cast<std::uint32_t>(unannounced_blocks_.size())};
    info.block = {most_block_threads};
    builder_.seal();
    std::uint32_t warps = 1;
    std::string unused;
    for (std::uint64_t block = 0; block < info.grid.x; ++block)
      for (const StagedLaunch::Piece& piece : builder_.launch().pieces(block, unused))
        warps = std::max(warps, piece.warp + 1);
    info.block = {warps * warp_size};
    return builder_.result();
  }

 private:
  std::uint64_t number_of(const std::array<std::uint32_t, 3>& index) {
    if (announced_) return block_number(index, builder_.launch().info.grid);
    return unannounced_blocks_.try_emplace(index, unannounced_blocks_.size()).first->second;
  }

  std::optional<BareAccesses::Kind> kind_of(std::string_view opcode) {
    if (const auto known = kinds_.find(opcode); known != kinds_.end()) return known->second;
    Operation operation = decode_sass({.opcode = opcode, .has_addresses = true, .has_copy_target = true});
    if (operation.instruction.unit != Unit::memory || operation.bulk) {
      builder_.note(text_of("{} is not modelled: its lines were left out", opcode));
      return std::nullopt;
    }
    builder_.note("the trace has no PCs and no lane masks: sites are opcodes, and an address of 0 marks an idle lane");
    if (operation.generic) builder_.note("generic addresses were taken to be global");
    operation.site.file = opcode;
    return kinds_.emplace(opcode, accesses_.define(operation)).first->second;
  }

  LaunchBuilder builder_;
  BareAccesses accesses_{builder_};
  std::map<std::string, BareAccesses::Kind, std::less<>> kinds_;
  std::map<std::array<std::uint32_t, 3>, std::uint64_t> unannounced_blocks_;
  bool announced_ = false;
};

// What follows the context on a line about a launch or an access.
std::optional<std::string_view> record_in(std::string_view line) {
  const std::size_t start = line.find(marker);
  if (start == npos) return std::nullopt;
  line.remove_prefix(start + marker.size());
  const std::size_t end = line.find_first_not_of("0123456789abcdefABCDEF");
  // With TOOL_VERBOSE there are other lines about a context.
  if (end != npos && line[end] == ',') return std::nullopt;
  return line.substr(std::min(end, line.size()));
}

bool is_launch(std::string_view record) { return record.starts_with(" - LAUNCH"); }

std::uint64_t launch_number(std::string_view record) {
  return Words(field(record, is_launch(record) ? " - grid launch id " : " - grid_launch_id "))
      .decimal("a launch's number");
}

// Version 1.5 counts a launch before it prints the LAUNCH line, whose number is then one more than its accesses carry.
// Reads only until the numbers tell, as a launch is always announced before its accesses. If they never do, a log
// that starts with launch 1, or has that version's banner, is shifted.
bool numbers_are_shifted(LineReader& lines) {
  std::set<std::uint64_t> announced;
  bool old_banner = false;
  for (std::string_view line; lines.next(line) && !lines.line_is_open();) {
    const std::optional<std::string_view> record = record_in(line);
    old_banner |= !record && line.find("Binary Instrumentation Tool v1.5") != npos;
    if (!record) continue;
    const std::uint64_t number = launch_number(*record);
    if (is_launch(*record)) {
      if (number == 0) return false;
      announced.insert(number);
    } else if (!announced.contains(number + 1) || !announced.contains(number)) {
      return announced.contains(number + 1);
    }
  }
  return old_banner || announced.contains(1);
}

// A thread of the tool's own prints the accesses, so they may still come after the next launch's line.
class NvbitReader {
 public:
  NvbitReader(const std::string& file, const Limits& limits, bool shifted)
      : store_(std::make_shared<RawFile>(file)), limits_(limits), id_shift_(shifted ? 1 : 0) {}

  void read(std::string_view line, bool is_open) {
    if (is_launch(line)) return start_launch(launch_number(line)).announce(line);
    if (is_open && trimmed(line).size() - trimmed(line).rfind('x') != 17)
      throw BadLine{"the trace is cut off inside this line", "copy or record it again"};
    NvbitLaunch& launch = launch_of(launch_number(line));
    if (current_ != nullptr && current_ != &launch) current_->pause();
    current_ = &launch;
    launch.add(line);
  }

  std::vector<StagedStep> finish() {
    if (launches_.empty()) throw BadLine{"there is no MEMTRACE line", "check that the program launched a kernel"};
    std::vector<StagedStep> steps;
    for (std::unique_ptr<NvbitLaunch>& launch : launches_) {
      steps.emplace_back([staged = launch->finish()] { return staged; });
      launch.reset();
    }
    return steps;
  }

 private:
  NvbitLaunch& start_launch(std::uint64_t id) {
    if (launches_.size() >= limits_.launches)
      throw BadLine{text_of("the trace has more than {} launches", limits_.launches), "raise that with --max-launches"};
    return *(by_id_[id] = launches_.emplace_back(std::make_unique<NvbitLaunch>(store_, limits_, id)).get());
  }

  NvbitLaunch& launch_of(std::uint64_t id) {
    const auto known = by_id_.find(id + id_shift_);
    return known != by_id_.end() ? *known->second : start_launch(id + id_shift_);
  }

  std::shared_ptr<RawFile> store_;
  Limits limits_;
  std::uint64_t id_shift_;
  std::vector<std::unique_ptr<NvbitLaunch>> launches_;
  std::map<std::uint64_t, NvbitLaunch*> by_id_;
  NvbitLaunch* current_ = nullptr;
};

}  // namespace

bool looks_like_nvbit(std::string_view head) {
  // The tool's own source has the marker too, with a format after it.
  const std::size_t at = head.find(marker);
  if (at != npos && head.substr(at + marker.size()).find_first_not_of("0123456789abcdef") >= 4) return true;
  return head.find("--- NVBit (NVidia Binary Instrumentation Tool") != npos;
}

std::vector<StagedStep> read_nvbit(const SharedFile& file, const Limits& limits) {
  std::optional<LineReader> lines(std::in_place, file);
  try {
    NvbitReader reader(file->name(), limits, numbers_are_shifted(*lines));
    lines.emplace(file);
    for (std::string_view line; lines->next(line);)
      if (const std::optional<std::string_view> record = record_in(line)) reader.read(*record, lines->line_is_open());
    return reader.finish();
  } catch (const BadLine& bad) {
    throw InputError{lines->place(), bad.cause, bad.remedy};
  }
}

}  // namespace warpcast
