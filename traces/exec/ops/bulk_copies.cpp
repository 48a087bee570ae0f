#include "traces/exec/ops/bulk_copies.hpp"

#include <algorithm>
#include <cstring>

#include "traces/exec/ops/boxes.hpp"
#include "traces/exec/ops/context.hpp"
#include "traces/exec/ops/mbarrier.hpp"
#include "traces/exec/ops/memory.hpp"
#include "traces/exec/ops/memory_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

constexpr Word piece_bytes = 16;  // what a swizzle keeps together

// One lane's copy, checked.
class BulkCopy {
 public:
  BulkCopy(const MicroOp& op, Context& context, unsigned lane)
      : op_(op), context_(context), lane_(lane), form_(std::bit_cast<BulkForm>(op.immediate)) {
    if (form_.rank == 0)
      take_stretch();
    else
      take_box();
    if (form_.kind != BulkKind::prefetch) place_in_shared();
    if (!box_.rows.empty()) find_buffer();
  }

  // Each Access is left continued.
  void trace() const {
    const std::array<SiteId, 6>& sites = context_.launch->outline->tracing[op_.statement].site;
    std::vector<Access>& accesses = context_.trace->accesses;
    const std::size_t first = accesses.size();
    for (const Box::Row& row : box_.rows) {
      if (accesses.size() != first && extends(accesses.back(), row)) continue;
      accesses.push_back(
          {.base = row.global, .active = 1, .site = sites[0], .flags = Access::continued, .run = row.bytes});
    }
    if (form_.kind == BulkKind::prefetch) return;
    accesses.push_back({.base = shared_,
                        .stride = static_cast<std::int32_t>(box_.swizzle),
                        .active = box_.extent() != 0 ? 1U : 0U,
                        .site = sites[static_cast<int>(Space::shared)],
                        .flags = Access::continued,
                        .ranks = static_cast<std::uint16_t>(ranks_ == own_rank() ? 0 : ranks_),
                        .run = box_.extent()});
  }

  void tell_mbarriers() const {
    if (!lands_in_shared()) return;
    const Word place = shared_place(bulk_input::mbarrier, 8, 8);
    const Wait signal = op_.traced ? make_signal(op_, context_) : Wait{};
    for_receivers([&](BlockState& block) {
      Wide word = 0;
      std::memcpy(&word, &block.shared[place], sizeof word);
      Mbarrier barrier = Mbarrier::of(word);
      const bool completes = barrier.update(0, 0 - Wide{box_.bytes()}, 0);
      word = barrier.word();
      std::memcpy(&block.shared[place], &word, sizeof word);
      if (op_.traced) block.mbarriers[place].add({signal, Arrivals::Kind::landing}, completes);
    });
  }

  void move() const {
    if (form_.kind == BulkKind::store) return store();
    std::vector<std::byte> image(box_.extent());
    if (form_.kind == BulkKind::between_blocks)
      std::copy_n(context_.block->shared.data() + source_, image.size(), image.data());
    else
      load(image);
    for_receivers([&](BlockState& block) {
      for (Word row = 0; row < box_.count; ++row) {
        for (Word at = row * box_.pitch; at < row * box_.pitch + box_.row_bytes; at += piece_bytes) {
          const Word to = swizzled(shared_ + at, box_.swizzle);
          combine(&block.shared[to], &image[at]);
          if (!block.shared_written.empty()) std::fill_n(block.shared_written.begin() + to, piece_bytes, true);
        }
      }
    });
  }

 private:
  [[nodiscard]] Wide input(unsigned n) const { return context_.read(op_.input(n), lane_); }
  [[nodiscard]] Word own_rank() const { return Word{1} << context_.block->rank; }
  [[nodiscard]] bool lands_in_shared() const {
    return form_.kind == BulkKind::load || form_.kind == BulkKind::between_blocks;
  }
  [[noreturn]] void fault(const std::string& did, const std::string& remedy) const {
    context_.fault(op_.statement, lane_, did, remedy);
  }
  template <class Visit>
  void for_receivers(Visit visit) const {
    for_lanes(ranks_, [&](unsigned rank) { visit(context_.block->cluster->blocks[rank]); });
  }

  void take_stretch() {
    const auto bytes = static_cast<Word>(input(bulk_input::extent));
    const Address far = input(bulk_input::far);
    if (bytes % piece_bytes != 0 || far % piece_bytes != 0)
      fault(text_of("makes a misaligned bulk copy of {} bytes at {:#x}", bytes, far),
            "its size and its addresses must be multiples of 16");
    box_.row_bytes = box_.pitch = bytes;
    type_ = form_.type;
    if (form_.kind == BulkKind::between_blocks)
      source_ = shared_place(bulk_input::far, bytes, piece_bytes);
    else if (bytes != 0)
      box_.rows.push_back({far, 0, bytes});
  }

  void take_box() {
    const TensorMap map = TensorMap::decoded(read_map());
    std::optional<std::string> flaw = map.flaw();
    if (!flaw && map.rank != form_.rank) flaw = text_of("it has {} dimensions, and the copy {}", map.rank, form_.rank);
    if (!flaw && extent_of_boxes(map) > rank_offset_mask) flaw = "its box is larger than any shared memory";
    if (flaw)
      fault("uses a tensor map that is not valid: " + *flaw,
            "pass one like tensormap(f16[M,K], box=[64, 64]), or check how the kernel builds it");
    std::array<std::int64_t, TensorMap::most_rank> corner{};
    for (unsigned n = 0; n < map.rank; ++n) corner[n] = static_cast<std::int32_t>(input(bulk_input::extent + n));
    if (map.interleave == 0 && corner[0] * map.element_bytes() % piece_bytes != 0)
      fault(text_of("copies a misaligned box, from element {} of its rows", corner[0]),
            "a box must start a multiple of 16 bytes into a row");
    if (form_.kind == BulkKind::store && std::ranges::min(corner) < 0)
      fault("stores a box at a negative coordinate", "only a load may start outside the array");
    cut_box(map, corner, box_);
    // A store writes whole pieces, even past the end of a row.
    for (Box::Row& row : box_.rows) row.bytes += form_.kind == BulkKind::store ? (0 - row.bytes) % piece_bytes : 0;
    constexpr Type types[] = {Type::u8,  Type::u16, Type::u32, Type::s32,  Type::u64,  Type::s64, Type::f16,
                              Type::f32, Type::f32, Type::f64, Type::bf16, Type::tf32, Type::tf32};
    type_ = types[static_cast<int>(map.element)];
    fills_nan_ = map.fills_nan;
  }

  [[nodiscard]] TensorMap::Bytes read_map() const {
    const Address generic = input(bulk_input::far);
    const Area area = area_of(generic);
    if (area == Area::shared || area == Area::local || !context_.holds(generic, TensorMap::bytes) ||
        (area == Area::global && generic % TensorMap::alignment != 0))
      fault("looks for a tensor map at " + context_.describe(generic),
            "a map lies at a multiple of 64 bytes, in global or constant memory or in a __grid_constant__ parameter");
    LaunchState& launch = *context_.launch;
    TensorMap::Bytes bytes;
    if (area != Area::global) {
      const std::vector<std::byte>& from = area == Area::constant ? launch.constants : launch.parameters;
      std::copy_n(&from[static_cast<Word>(generic)], bytes.size(), bytes.begin());
      return bytes;
    }
    Allocation& holder = *launch.memory->find(generic);
    launch.memory->read(holder, generic - holder.address, bytes);
    context_.block->cluster->own_writes.lay_over(generic, bytes);
    return bytes;
  }

  // Within its block.
  [[nodiscard]] Word shared_place(unsigned operand, Word bytes, Word alignment) const {
    const Word place = static_cast<Word>(input(operand)) & rank_offset_mask;
    if (!context_.holds(window_of(Area::shared) + place, bytes))
      fault(text_of("is out of bounds: its bulk copy takes {} bytes at {}", bytes,
                    context_.describe(window_of(Area::shared) + place)),
            "check the address and the size, and the dynamic shared bytes (--shared)");
    if (place % alignment != 0)
      fault(text_of("makes a misaligned bulk copy at byte {} of shared memory", place),
            text_of("the address must be a multiple of {}", alignment));
    return place;
  }

  void place_in_shared() {
    shared_ = shared_place(bulk_input::shared, box_.extent(), form_.rank == 0 ? piece_bytes : 128);
    const Word size = context_.launch->info->cluster_size(),
               rank = static_cast<Word>(input(bulk_input::shared)) >> rank_shift;
    ranks_ = !lands_in_shared() ? own_rank()
             : form_.multicast  ? static_cast<std::uint16_t>(input(bulk_input::ranks))
                                : Word{1} << std::min(rank, most_cluster_blocks);
    if (ranks_ >> size != 0)
      fault(text_of("copies to the block of rank {}, in a cluster of {}", std::bit_width(ranks_) - 1, size),
            "check the rank or the multicast mask, and the size of the cluster (--cluster)");
  }

  void find_buffer() {
    buffer_ = context_.launch->memory->find(box_.rows[0].global);
    const auto outside = [&](const Box::Row& row) {
      return buffer_ == nullptr || row.global - buffer_->address + row.bytes > buffer_->bytes;
    };
    if (form_.kind == BulkKind::prefetch) std::erase_if(box_.rows, outside);
    if (const auto row = std::ranges::find_if(box_.rows, outside); row != box_.rows.end())
      fault(text_of("is out of bounds: its bulk copy {} {} bytes at {}", lands_in_shared() ? "reads" : "writes",
                    row->bytes, context_.describe(row->global)),
            "check the address and the size, or the sizes and strides of the tensor map");
  }

  // Makes the row the next lane of the access, if it lies where that lane would.
  static bool extends(Access& access, const Box::Row& row) {
    const auto lanes = static_cast<unsigned>(std::countr_one(access.active));
    const auto distance = static_cast<std::int64_t>(row.global - access.base);
    const std::int32_t stride = lanes == 1 ? static_cast<std::int32_t>(distance) : access.stride;
    if (lanes == warp_size || row.bytes != access.run || distance != std::int64_t{stride} * lanes) return false;
    access.stride = stride;
    access.active |= lane_bits[lanes];
    return true;
  }

  void load(std::span<std::byte> image) const {
    // One pattern is a NaN of every float type.
    for (std::size_t n = 0; fills_nan_ && n < image.size(); ++n)
      image[n] = n % 2 == 0 ? std::byte{0xF7} : std::byte{0x7F};
    for (const Box::Row& row : box_.rows) {
      const std::span<std::byte> part = image.subspan(row.offset, row.bytes);
      context_.launch->memory->read(*buffer_, row.global - buffer_->address, part);
      for (std::size_t at = 0; type_ == Type::tf32 && at < part.size(); at += sizeof(Word)) {
        Word bits = 0;
        std::memcpy(&bits, &part[at], sizeof bits);
        bits = static_cast<Word>(bits_from_real(real_of(bits, Type::f32), {.type = Type::tf32}));
        std::memcpy(&part[at], &bits, sizeof bits);
      }
    }
  }

  void store() const {
    for (const Box::Row& row : box_.rows) {
      for (Word at = 0; at < row.bytes; at += piece_bytes)
        combine(context_.edit(*buffer_, row.global - buffer_->address + at),
                &context_.block->shared[swizzled(shared_ + row.offset + at, box_.swizzle)]);
    }
  }

  // One piece.
  void combine(std::byte* to, const std::byte* from) const {
    if (form_.reduction == Reduction::none) return static_cast<void>(std::memcpy(to, from, piece_bytes));
    constexpr std::string_view names[] = {"", "add", "min", "max", ":inc", ":dec", "and", "or", "xor"};
    const Mode mode{.type = type_ == Type::tf32 ? Type::f32 : type_};
    const ScalarOp* reduction = (is_float(type_) ? float_op : integer_op)(names[static_cast<int>(form_.reduction)]);
    if (reduction == nullptr) fault("makes a bulk reduction that does not exist for its type", "check the type");
    for (Word at = 0, size = bits_of(type_) / 8; at < piece_bytes; at += size) {
      Inputs in{};
      std::memcpy(in.data(), to + at, size);
      std::memcpy(&in[1], from + at, size);
      const Wide result = evaluate(reduction->function, in, mode);
      std::memcpy(to + at, &result, size);
    }
  }

  const MicroOp& op_;
  Context& context_;
  unsigned lane_;
  BulkForm form_;
  Box box_;
  Type type_ = Type::u32;
  bool fills_nan_ = false;
  Allocation* buffer_ = nullptr;
  Word shared_ = 0, source_ = 0, ranks_ = 0;
};

}  // namespace

void start_bulk_copy(const MicroOp& op, Context& context) {
  std::vector<Access>& accesses = context.trace->accesses;
  const std::size_t before = accesses.size();
  for_lanes(context.mask, [&](unsigned lane) {
    const BulkCopy copy(op, context, lane);
    if (op.traced) copy.trace();
    copy.tell_mbarriers();
  });
  if (accesses.size() == before) return trace_nothing(op, context);
  accesses.back().flags &= ~Access::continued;
}

void move_bulk_data(const MicroOp& op, Context& context) {
  for_lanes(context.mask, [&](unsigned lane) { BulkCopy(op, context, lane).move(); });
}

}  // namespace warpcast::exec
