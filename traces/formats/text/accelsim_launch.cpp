#include "traces/formats/text/accelsim_launch.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "traces/formats/text/sass.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t newest_version = 6, most_barriers = 16;
// Generated traces may give every line a PC of its own.
constexpr std::size_t most_placed_operations = 1 << 16;
constexpr std::uint64_t most_transfer_bytes = 1 << 18;

// What `now` has read since `start` was left.
std::string_view read_since(std::string_view start, const Words& now) {
  return trimmed(start.substr(0, start.size() - now.rest().size()));
}

LaneMask read_mask(Words& words) {
  if (words.take("ffffffff")) return all_lanes;
  const std::uint64_t mask = words.hex("a lane mask");
  if (mask > all_lanes) throw BadLine{"the lane mask has more than 32 bits"};
  return static_cast<LaneMask>(mask);
}

enum class AddressList : std::uint8_t { each, stride, steps };

AddressList read_address_mode(Words& words) {
  return static_cast<AddressList>(words.decimal("an address mode from 0 to 2", 2));
}

LaneAddresses read_lanes(Words& words, AddressList mode, LaneMask active) {
  Address address = mode == AddressList::each ? 0 : words.hex("an address");
  const std::uint64_t stride = mode == AddressList::stride ? words.signed_decimal("a stride") : 0;
  LaneAddresses lanes{};
  for (LaneMask rest = active; rest != 0; rest &= rest - 1, address += stride) {
    if (mode == AddressList::each) address = words.hex("an address for each active lane");
    if (mode == AddressList::steps && rest != active)
      address += words.signed_decimal("a step for each further active lane");
    lanes[static_cast<unsigned>(std::countr_zero(rest))] = address;
  }
  return lanes;
}

// From the destination count to the memory width. Lists the registers only if `whole`.
SassLine read_body(Words& words, bool whole) {
  SassLine line;
  const auto read_registers = [&](std::vector<std::string_view>& names) {
    for (std::uint64_t count = words.decimal("a register count", 64); count != 0; --count) {
      const std::string_view name = words.word("a register");
      if (whole) names.push_back(name);
    }
  };
  read_registers(line.writes);
  line.opcode = words.word("an opcode");
  read_registers(line.reads);
  // GMMA has no addresses, and may have a commit flag where others have the width.
  line.has_addresses = words.decimal("a memory width", 1024) != 0 && line.opcode.find("GMMA") == std::string_view::npos;
  if (whole && !line.has_addresses && !words.empty()) {
    const std::string_view digits = words.rest().substr(0, words.rest().find_first_not_of("0123456789"));
    if (!digits.empty() && digits.size() < 7) line.immediate = static_cast<std::uint32_t>(Words(digits).decimal(""));
  }
  return line;
}

// The header does not say how many columns stand before the PC, but the mask follows it.
unsigned count_raw_columns(std::string_view line, bool line_info) {
  Words words(line);
  std::size_t previous_size = 0;
  for (unsigned column = 0; column < 16 && !words.empty(); ++column) {
    const std::size_t size = words.word("").size();
    const unsigned own = line_info ? 2 : 1;
    if (column >= 4 + own && size == 8 && previous_size >= 4) return column - own;
    previous_size = size;
  }
  throw BadLine{"expected #BEGIN_TB, or an instruction that starts with its block and warp; found " +
                quoted_word(line)};
}

}  // namespace

bool AccelSimHeader::read(std::string_view line) {
  line = trimmed(line);
  const std::size_t equals = line.find('=');
  if (!line.starts_with('-') || equals == std::string_view::npos) return false;
  const std::string key = lower_case(trimmed(line.substr(1, equals - 1)));
  const std::string_view value = trimmed(line.substr(equals + 1));
  const auto number = [](std::string_view text, const char* what) {
    return static_cast<std::uint32_t>(Words(text).decimal(what, INT32_MAX));
  };
  const auto window = [&] {
    const Address base = Words(value).hex("an address");
    return base == 0 ? std::nullopt : std::optional(base);
  };
  if (key == "kernel name") kernel = value;
  if (key == "grid dim") grid = parse_triple(value, "the grid's size");
  if (key == "block dim") block = parse_triple(value, "the block's size");
  if (key == "shmem") shared_bytes = number(value, "a number of bytes");
  if (key == "nregs") registers = number(value, "a number of registers");
  if (key == "shmem base_addr") windows.shared = window();
  if (key == "local mem base_addr") windows.local = window();
  if (key == "accelsim tracer version") version = number(value.substr(0, value.find('.')), "a version");
  if (key == "enable lineinfo") line_info = number(value, "0 or 1") != 0;
  return true;
}

AccelSimLaunch::AccelSimLaunch(const AccelSimHeader& header, const std::string& file, const Limits& limits)
    : header_(header), builder_(std::make_shared<RawFile>(file), limits, header.windows) {
  if (!header.grid || !header.block)
    throw BadLine{text_of("the header has no '-{} dim' line", header.grid ? "block" : "grid")};
  LaunchInfo& info = builder_.launch().info;
  set_shape(info, *header.grid, *header.block);
  info.kernel = header.kernel.empty() ? "kernel" : header.kernel;
  info.registers = header.registers.value_or(info.registers);
  info.registers_estimated = !header.registers;
  info.dynamic_shared_bytes = header.shared_bytes;
  if (header.version > newest_version)
    builder_.note(text_of("tracer version {} is unknown; it was read as version {}", header.version, newest_version));
}

void AccelSimLaunch::begin_block(const std::array<std::uint32_t, 3>& index) {
  const std::uint64_t block = block_number(index, builder_.launch().info.grid);
  const auto after = seen_blocks_.upper_bound(block);
  std::uint64_t* end = after == seen_blocks_.begin() ? nullptr : &std::prev(after)->second;
  if (end != nullptr && block < *end)
    throw BadLine{text_of("block {},{},{} appears twice", index[0], index[1], index[2])};
  (end != nullptr && block == *end ? *end : seen_blocks_[block]) = block + 1;
  warp_.block = block;
  seen_warps_ = 0;
  ++blocks_;
}

void AccelSimLaunch::begin_warp(std::uint64_t warp) {
  const std::uint32_t warps = builder_.launch().info.warps_per_block();
  if (warp >= warps) throw BadLine{text_of("there is no warp {} in a block of {} warps", warp, warps)};
  if ((seen_warps_ >> warp & 1) != 0) throw BadLine{text_of("warp {} appears twice in its block", warp)};
  seen_warps_ |= 1U << warp;
  warp_.warp = static_cast<std::uint32_t>(warp);
  ++warps_;
}

void AccelSimLaunch::add_line(std::string_view line) {
  Words words(line);
  for (int column = 0; header_.version < 3 && column < 4; ++column) words.decimal("a block or warp number");
  add_instruction(warp_, words, false);
}

void AccelSimLaunch::add_raw_line(std::string_view line) {
  if (raw_columns_ == 0) raw_columns_ = count_raw_columns(line, header_.line_info);
  Words words(line);
  const LaunchInfo& info = builder_.launch().info;
  std::array<std::uint32_t, 3> index{};
  for (std::uint32_t& value : index) value = static_cast<std::uint32_t>(words.decimal("a block number", INT32_MAX));
  const auto warp = static_cast<std::uint32_t>(words.decimal("a warp of the block", info.warps_per_block() - 1));
  for (unsigned column = 4; column < raw_columns_; ++column) words.signed_decimal("a number");
  add_instruction(builder_.mixed_warp(block_number(index, info.grid), warp), words, true);
}

OperationId AccelSimLaunch::look_up(Words& words, LaneMask& active) {
  const std::string_view start = words.rest();
  const std::uint64_t source_line = header_.line_info ? words.decimal("a source line", UINT32_MAX) : 0;
  const std::uint64_t pc = words.hex("a PC");
  std::string_view place = read_since(start, words);
  active = read_mask(words);
  const std::string_view rest = words.rest();
  read_body(words, false);
  const std::string_view body = read_since(rest, words);

  auto known = operations_.find(key_.assign(place).append("\n").append(body));
  if (known == operations_.end() && spellings_.size() >= most_placed_operations) {
    place = "?";
    known = operations_.find(key_.assign(body));
  }
  if (known != operations_.end()) return known->second;

  Words again(rest);
  SassLine line = read_body(again, true);
  line.has_copy_target = raw_columns_ != 0 && line.has_addresses;
  Operation operation = decode_sass(line);
  if (operation.instruction.unit == Unit::barrier) {
    std::uint32_t& barriers = builder_.launch().info.barriers;
    barriers = std::max(barriers, line.immediate < most_barriers ? line.immediate + 1 : 1);
  }
  operation.position = pc;
  operation.site.file = source_line != 0 ? builder_.launch().info.kernel.substr(0, 200) : text_of("0x{:04x}", pc);
  operation.site.line = static_cast<std::uint32_t>(source_line);
  if (place == "?") {
    builder_.note(text_of("past the first {} PCs, sites are summed by opcode", most_placed_operations));
    operation.position = UINT64_MAX;
    operation.site.file = line.opcode;
    operation.site.line = 0;
  }
  const OperationId id = builder_.define(std::move(operation));
  spellings_.push_back({std::string(place), std::string(body), line.has_addresses});
  operations_.emplace(key_, id);
  return id;
}

OperationId AccelSimLaunch::recognise(OperationId expected, Words& words) {
  const Words start = words;
  OperationId id = expected;
  LaneMask active = 0;
  const bool same_place = id != no_operation && spellings_[id].place != "?" && words.take(spellings_[id].place);
  if (same_place) active = read_mask(words);
  if (!same_place || !words.take(spellings_[id].body)) id = look_up(words = start, active);
  Spelling& spelling = spellings_[id];
  if (!spelling.has_addresses) check_tail(words);
  spelling.last_text = read_since(start.rest(), words);
  spelling.last_active = active;
  return id;
}

// From version 6 on, forks put anything there.
void AccelSimLaunch::check_tail(Words& words) const {
  while (!words.empty() && header_.version < newest_version) words.signed_decimal("an immediate or the line's end");
}

void AccelSimLaunch::add_instruction(OpenWarp& warp, Words& words, bool raw) {
  OperationId id = builder_.expected(warp);
  if (id == no_operation || !words.take(spellings_[id].last_text)) id = recognise(id, words);
  const LaneMask active = spellings_[id].last_active;
  const Operation& operation = builder_.operation(id);
  const bool has_copy_target = raw && operation.instruction.asynchronous && spellings_[id].has_addresses;
  if (has_copy_target && !warp.copy_target) {
    warp.copy_target = std::make_unique<LaneAddresses>(read_lanes(words, read_address_mode(words), active));
    return;
  }
  builder_.issue(warp, id);
  if (operation.instruction.unit == Unit::barrier) {
    warp.trace.accesses.push_back({.active = active, .site = no_site});
    warp.barriers += active != 0 ? 1 : 0;
  }
  if (spellings_[id].has_addresses && operation.bulk) {
    add_transfer(warp, id, words);
  } else if (spellings_[id].has_addresses) {
    add_addresses(warp, id, active, words);
  } else if (operation.instruction.unit == Unit::memory) {
    builder_.accesses().add_strided(warp.trace, id, active, 0, operation.instruction.width);
  }
  if (has_copy_target) builder_.accesses().set_copy_target(warp.trace, id, *std::exchange(warp.copy_target, nullptr));
  check_tail(words);
}

void AccelSimLaunch::add_addresses(OpenWarp& warp, OperationId operation, LaneMask active, Words& words) {
  const bool modelled = builder_.operation(operation).instruction.unit == Unit::memory;
  const AddressList mode = read_address_mode(words);
  if (mode == AddressList::stride) {
    const Address first = words.hex("an address");
    const std::uint64_t stride = words.signed_decimal("a stride");
    if (modelled) builder_.accesses().add_strided(warp.trace, operation, active, first, stride);
    return;
  }
  const LaneAddresses lanes = read_lanes(words, mode, active);
  if (modelled) builder_.accesses().add(warp.trace, operation, active, lanes);
}

// Each address starts an equal share of the bytes, which becomes lanes of 16.
void AccelSimLaunch::add_transfer(OpenWarp& warp, OperationId operation, Words& words) {
  words.hex("the transfer's barrier");
  if (words.decimal("a multicast flag", 1) != 0) words.hex("a block mask");
  const std::uint64_t bytes = words.decimal("the transfer's size", most_transfer_bytes);
  const std::uint64_t outside = std::min(bytes, words.decimal("a number of bytes"));
  const std::uint64_t mode = words.decimal("address mode 3 or 4", 4);
  if (mode < 3) throw BadLine{"a transfer needs address mode 3 or 4"};
  Address address = mode == 4 ? words.hex("an address") : 0;
  const std::uint64_t count = words.decimal("a number of addresses", most_transfer_bytes / 16);
  LaneAddresses lanes{};
  unsigned filled = 0;
  for (std::uint64_t n = 0; n < count; ++n) {
    if (mode == 3) address = words.hex("an address");
    if (mode == 4 && n != 0) address += words.signed_decimal("a step");
    for (std::uint64_t offset = 0; offset == 0 || offset < (bytes - outside) / count; offset += 16) {
      if (filled == warp_size) {
        builder_.accesses().add(warp.trace, operation, all_lanes, lanes);
        warp.trace.accesses.back().flags = Access::continued;
        filled = 0;
      }
      lanes[filled++] = address + offset;
    }
  }
  builder_.accesses().add(warp.trace, operation, static_cast<LaneMask>((std::uint64_t{1} << filled) - 1), lanes);
}

std::shared_ptr<const StagedLaunch> AccelSimLaunch::finish() {
  const LaunchInfo& info = builder_.launch().info;
  const std::uint64_t blocks = std::max(builder_.seal(), blocks_);
  if (blocks == 0) throw BadLine{"the trace ends before its first block"};
  if (blocks < info.grid.count())
    builder_.note(text_of("the trace has only {} of the grid's {} blocks; the missing ones were taken to do nothing",
                          blocks, info.grid.count()));
  if (warps_ < blocks_ * info.warps_per_block())
    builder_.note(text_of("the trace has only {} of its blocks' {} warps; the missing ones were taken to do nothing",
                          warps_, blocks_ * info.warps_per_block()));
  return builder_.result();
}

}  // namespace warpcast
