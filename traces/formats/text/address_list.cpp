// Makes warp instructions of an address list's rows, which are single threads' accesses in any order.
#include <algorithm>
#include <map>
#include <tuple>

#include "traces/formats/io/launch_shape.hpp"
#include "traces/formats/io/lines.hpp"
#include "traces/formats/text/address_rows.hpp"
#include "traces/formats/text/bare_accesses.hpp"
#include "traces/formats/text/readers.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t default_block_threads = 256;
constexpr std::size_t most_waiting = 1 << 16;

struct WarpPlace {
  std::uint64_t block = 0;
  std::uint32_t warp = 0;
  bool operator==(const WarpPlace&) const = default;
};

// A lane's n-th access of some kind belongs to its warp's n-th instruction of that kind.
class InstructionGatherer {
 public:
  InstructionGatherer(LaunchBuilder& builder, BareAccesses& accesses) : builder_(builder), accesses_(accesses) {}

  static constexpr unsigned next_lane = warp_size;  // rows take the lanes in turn

  void add(WarpPlace place, unsigned given_lane, BareAccesses::Kind kind, std::uint64_t step, Address address) {
    const Key key{place.block, place.warp, kind, step};
    if (waiting_.size() >= most_waiting && may_flush(place)) flush();
    if (group_ == nullptr || key != key_) group_ = &groups_[key_ = key];
    const unsigned lane = given_lane == next_lane ? group_->rows % warp_size : given_lane;
    ++group_->rows;
    const std::uint32_t turn = group_->turns[lane]++;
    if (turn == group_->instructions.size()) {
      group_->instructions.push_back(static_cast<std::uint32_t>(waiting_.size()));
      waiting_.push_back({place, kind});
    }
    Waiting& instruction = waiting_[group_->instructions[turn]];
    instruction.active |= LaneMask{1} << lane;
    instruction.lanes[lane] = address;
    last_ = place;
  }

  void flush() {
    for (const Waiting& each : waiting_)
      accesses_.add(builder_.mixed_warp(each.place.block, each.place.warp), each.kind, each.active, each.lanes);
    waiting_.clear();
    groups_.clear();
    group_ = nullptr;
  }

 private:
  using Key = std::tuple<std::uint64_t, std::uint32_t, BareAccesses::Kind, std::uint64_t>;

  struct Group {
    std::array<std::uint32_t, warp_size> turns{};
    std::vector<std::uint32_t> instructions;
    std::uint32_t rows = 0;
  };
  struct Waiting {
    WarpPlace place;
    BareAccesses::Kind kind = 0;
    LaneMask active = 0;
    LaneAddresses lanes{};
  };

  // Best between two warps or after a full instruction, where nothing is likely to be torn apart.
  bool may_flush(WarpPlace place) {
    if (place == last_ && waiting_.size() < 2 * most_waiting - warp_size) return false;
    const bool whole = waiting_.back().active == all_lanes;
    if (place == last_ && !whole && waiting_.size() < 2 * most_waiting) return false;
    if (!whole)
      builder_.note(text_of("rows that lie more than {} instructions apart were not joined into one", most_waiting));
    return true;
  }

  LaunchBuilder& builder_;
  BareAccesses& accesses_;
  std::map<Key, Group> groups_;
  std::deque<Waiting> waiting_;
  Key key_;
  Group* group_ = nullptr;
  WarpPlace last_;
};

class AddressListReader {
 public:
  AddressListReader(const std::string& file, const std::string& name, const Limits& limits,
                    std::optional<Dim3> given_block)
      : builder_(std::make_shared<RawFile>(file), limits), given_block_(given_block) {
    LaunchInfo& info = builder_.launch().info;
    info.kernel = name;
    info.registers_estimated = true;
    info.registers = 16;  // few enough for any GPU to run any block
    const Dim3 block = given_block.value_or(Dim3{default_block_threads});
    set_shape(info, {1, 1, 1}, {block.x, block.y, block.z});
    block_warps_ = info.warps_per_block();
  }

  void note(const std::string& text) { builder_.note(text); }

  void add(const AddressRow& row) {
    const BareAccesses::Kind kind = kind_of(row);
    const bool placed = row.warp || row.thread;
    if (row.block != counted_block_) std::fill(counts_.begin(), counts_.end(), 0);
    counted_block_ = row.block;
    std::uint64_t& count = counts_[kind];
    if (!placed && !std::exchange(noted_order_, true))
      builder_.note(row.addresses.size() > 1
                        ? "the list names no threads: each line was taken as one warp's lanes"
                        : "the list names no threads: each 32 addresses in turn were taken as a warp");
    if (row.lane && *row.lane >= warp_size) throw BadLine{text_of("there is no lane {}", *row.lane), "use 0 to 31"};
    for (const Address address : row.addresses) {
      // Without a warp, a lane that does not rise starts the next one.
      if (row.lane && !placed) count += (*row.lane - count) % warp_size;
      const std::uint64_t thread = row.thread.value_or(count++);
      auto lane = static_cast<unsigned>(row.lane.value_or(thread % warp_size));
      if (row.warp && !row.lane && !row.thread) lane = InstructionGatherer::next_lane;
      gatherer_.add(place_of(row, row.warp.value_or(thread / warp_size)), lane, kind, row.step, address);
    }
    if (row.addresses.size() > 1) count += (0 - count) % warp_size;
  }

  std::shared_ptr<const StagedLaunch> finish() {
    if (counts_.empty()) throw BadLine{"the list has no address", "add a row"};
    gatherer_.flush();
    LaunchInfo& info = builder_.launch().info;
    info.grid = {static_cast<std::uint32_t>(highest_.block + 1)};
    if (!given_block_) {
      info.block = {(highest_.warp + 1) * warp_size};
      builder_.note(text_of("blocks were taken to have {} threads; --block sets that", info.block.x));
    }
    builder_.seal();
    return builder_.result();
  }

 private:
  WarpPlace place_of(const AddressRow& row, std::uint64_t warp) {
    const std::uint32_t warps = row.block && !given_block_ ? most_block_warps : block_warps_;
    const bool counted = !row.warp && !row.thread;
    if (row.block && !counted && warp >= warps)
      throw BadLine{text_of("a block of {} threads has no warp {}", warps * warp_size, warp),
                    "count threads and warps within their block, or drop the block column"};
    const WarpPlace place{row.block.value_or(warp / warps), static_cast<std::uint32_t>(warp % warps)};
    if (place.block >= INT32_MAX) throw BadLine{text_of("no grid has a block {}", place.block), "check the row"};
    highest_ = {std::max(highest_.block, place.block), std::max(highest_.warp, place.warp)};
    return place;
  }

  BareAccesses::Kind kind_of(const AddressRow& row) {
    const auto known = kinds_.find(std::tie(row.site, row.op, row.space, row.width));
    if (known != kinds_.end()) return known->second;
    const bool read_only = row.space == Space::constant || row.space == Space::texture;
    if ((read_only && row.op != Op::load) || (row.space == Space::local && row.op == Op::atomic))
      throw BadLine{text_of("{} memory allows no {}", name_of(row.space), name_of(row.op)), "use global or shared"};
    if (kinds_.size() == most_kinds)
      throw BadLine{text_of("the list has more than {} sites", most_kinds), "give accesses that repeat the same site"};
    Operation operation;
    operation.instruction.unit = Unit::memory;
    operation.instruction.width = row.width;
    operation.site.file = row.site.empty() ? builder_.launch().info.kernel : row.site;
    operation.site.space = row.space;
    operation.site.op = row.op;
    operation.site.text = text_of("{} {} of {} bytes a thread", name_of(row.space), name_of(row.op), row.width);
    counts_.push_back(0);
    return kinds_[{row.site, row.op, row.space, row.width}] = accesses_.define(operation);
  }

  static constexpr std::size_t most_kinds = 10'000;

  LaunchBuilder builder_;
  BareAccesses accesses_{builder_};
  InstructionGatherer gatherer_{builder_, accesses_};
  std::map<std::tuple<std::string, Op, Space, std::uint8_t>, BareAccesses::Kind, std::less<>> kinds_;
  std::vector<std::uint64_t> counts_;  // rows of each kind, in the block if there is that column
  std::optional<std::uint64_t> counted_block_;
  std::optional<Dim3> given_block_;
  std::uint32_t block_warps_ = 1;
  WarpPlace highest_;
  bool noted_order_ = false;
};

}  // namespace

bool looks_like_addresses(std::string_view head) { return AddressLayout::find(head).has_value(); }

std::shared_ptr<const StagedLaunch> read_addresses(const SharedFile& file, const std::string& name,
                                                   const Limits& limits, std::optional<Dim3> given_block) {
  LineReader lines(file);
  try {
    std::optional<AddressLayout> layout = AddressLayout::find(head_of(file));
    if (!layout) throw BadLine{"the file is no longer an address list", "wait until it is written"};
    AddressListReader reader(file->name(), name, limits, given_block);
    std::string_view line;
    for (std::size_t skipped = 0; skipped < layout->lines_to_skip() && lines.next(line);)
      skipped += trimmed(line).empty() ? 0 : 1;
    for (const std::string& note : layout->check()) reader.note(note);
    for (AddressRow row; lines.next(line);)
      if (layout->read(line, row)) reader.add(row);
    return reader.finish();
  } catch (const BadLine& bad) {
    throw InputError{lines.place(), bad.cause, bad.remedy};
  }
}

}  // namespace warpcast
