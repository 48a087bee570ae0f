#include "traces/formats/text/staged.hpp"

#include <algorithm>
#include <numeric>

#include "traces/formats/io/chunk_codec.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_extent_bytes = std::size_t{16} << 10;
constexpr std::size_t most_kept_bytes = std::size_t{96} << 20;

class StagedBlock final : public BlockStream {
 public:
  StagedBlock(const StagedLaunch& launch, std::uint64_t block)
      : launch_(launch), pieces_(launch.pieces(block, held_)), warps_(launch.info.warps_per_block()) {
    held_from_ = UINT64_MAX;
    for (std::size_t i = 0; i < pieces_.size(); ++i) {
      Cursor& warp = warps_[pieces_[i].warp];
      if (warp.end == 0) warp.next = i;
      warp.end = i + 1;
      held_from_ = std::min(held_from_, pieces_[i].offset);
    }
  }

  bool next(std::vector<WarpTrace>& warps) override {
    // A warp that is barriers ahead of another would only pile up unread.
    std::uint64_t fewest_barriers = UINT64_MAX;
    for (const Cursor& warp : warps_)
      if (warp.next != warp.end) fewest_barriers = std::min(fewest_barriers, warp.barriers);
    warps.resize(warps_.size());
    bool more = false;
    std::string scratch;
    for (std::size_t n = 0; n < warps_.size(); ++n) {
      Cursor& warp = warps_[n];
      warps[n].clear();
      if (warp.next != warp.end && warp.barriers == fewest_barriers) {
        const StagedLaunch::Piece& piece = pieces_[warp.next++];
        launch_.decode(held_.empty() ? launch_.store().view(piece.offset, piece.size, scratch)
                                     : std::string_view(held_).substr(piece.offset - held_from_, piece.size),
                       warps[n]);
        warp.barriers += piece.barriers;
      }
      warps[n].finished = warp.next == warp.end;
      more |= !warps[n].finished;
    }
    return more;
  }

 private:
  struct Cursor {
    std::size_t next = 0, end = 0;
    std::uint64_t barriers = 0;
  };

  const StagedLaunch& launch_;
  std::string held_;
  std::uint64_t held_from_ = 0;
  std::vector<StagedLaunch::Piece> pieces_;
  std::vector<Cursor> warps_;
};

class StagedTrace final : public KernelTrace {
 public:
  explicit StagedTrace(std::shared_ptr<const StagedLaunch> launch) : launch_(std::move(launch)) {}

  [[nodiscard]] const LaunchInfo& info() const override { return launch_->info; }
  [[nodiscard]] std::shared_ptr<const Program> program() const override { return launch_->program; }
  [[nodiscard]] bool concurrent() const override { return true; }
  [[nodiscard]] bool worth_sampling() const override { return false; }
  [[nodiscard]] std::unique_ptr<BlockStream> open(std::uint64_t block) override {
    return std::make_unique<StagedBlock>(*launch_, block);
  }
  std::vector<std::string> finish() override { return launch_->notes; }

 private:
  std::shared_ptr<const StagedLaunch> launch_;
};

class StagedWorkload final : public Workload {
 public:
  StagedWorkload(std::string name, bool apart, std::function<std::vector<StagedStep>()> list_steps)
      : name_(std::move(name)), apart_(apart), list_steps_(std::move(list_steps)) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] bool reports_each_launch() const override { return apart_; }
  void rewind() override { next_ = 0; }

  [[nodiscard]] std::optional<Step> next() override {
    if (steps_.empty()) steps_ = list_steps_();
    if (next_ == steps_.size()) return std::nullopt;
    StagedStep& step = steps_[next_];
    if (const auto* transfer = std::get_if<Transfer>(&step)) {
      ++next_;
      return Step(*transfer);
    }
    std::shared_ptr<const StagedLaunch> launch = std::get<LaunchLoader>(step)();
    if (next_ >= first_unloaded_ && (kept_bytes_ == 0 || kept_bytes_ + launch->memory_bytes() <= most_kept_bytes)) {
      kept_bytes_ += launch->memory_bytes();
      step = LaunchLoader([launch] { return launch; });
    }
    first_unloaded_ = std::max(first_unloaded_, ++next_);
    return Step(std::make_unique<StagedTrace>(std::move(launch)));
  }

 private:
  std::string name_;
  bool apart_;
  std::function<std::vector<StagedStep>()> list_steps_;
  std::vector<StagedStep> steps_;
  std::size_t next_ = 0, first_unloaded_ = 0, kept_bytes_ = 0;
};

void sort_by_warp(std::vector<StagedLaunch::Piece>& pieces) {
  const auto by_warp = [](const auto& a, const auto& b) { return a.warp < b.warp; };
  if (!std::is_sorted(pieces.begin(), pieces.end(), by_warp)) std::stable_sort(pieces.begin(), pieces.end(), by_warp);
}

// Slots keep their order. A warp that the GPU moved has two, and the surplus joins the last warp.
void rank_slots(std::vector<StagedLaunch::Piece>& pieces, std::uint32_t warps) {
  std::uint32_t slot = pieces.empty() ? 0 : pieces.front().warp, rank = 0;
  for (StagedLaunch::Piece& piece : pieces) {
    if (piece.warp != slot && rank + 1 < warps) ++rank;
    slot = piece.warp;
    piece.warp = rank;
  }
}

}  // namespace

void StagedLaunch::add(std::uint64_t block, std::uint32_t warp, const WarpTrace& chunk, std::uint32_t barriers) {
  header_.clear();
  body_.clear();
  ChunkCodec().write(chunk, body_);
  put_varint(header_, warp);
  put_varint(header_, barriers);
  put_varint(header_, body_.size());
  const std::uint64_t offset = store_->size(), size = header_.size() + body_.size();
  store_->append(header_);
  store_->append(body_);
  Extent* last = extents_.empty() ? nullptr : &extents_.back();
  if (last != nullptr && last->block == block && std::uint64_t{last->offset} + last->size == offset &&
      last->size + size <= most_extent_bytes) {
    last->size += size;
  } else {
    extents_.push_back({block, offset, size});
  }
}

std::uint64_t StagedLaunch::seal(const std::vector<std::uint64_t>& site_keys) {
  std::vector<SiteId> order(site_keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](SiteId a, SiteId b) { return site_keys[a] < site_keys[b]; });
  std::vector<Site> sites;
  sorted_site_.resize(order.size());
  for (const SiteId site : order) {
    sorted_site_[site] = static_cast<SiteId>(sites.size());
    sites.push_back(std::move(program->sites[site]));
  }
  program->sites = std::move(sites);

  const auto in_order = [](const Extent& a, const Extent& b) {
    return a.block != b.block ? a.block < b.block : a.offset < b.offset;
  };
  if (!std::is_sorted(extents_.begin(), extents_.end(), in_order))
    std::sort(extents_.begin(), extents_.end(), in_order);
  std::uint64_t blocks = 0;
  for (std::size_t i = 0; i < extents_.size(); ++i) blocks += i == 0 || extents_[i].block != extents_[i - 1].block;
  return blocks;
}

std::vector<StagedLaunch::Piece> StagedLaunch::pieces(std::uint64_t block, std::string& held) const {
  std::vector<Piece> found;
  found.reserve(info.warps_per_block());
  std::string scratch;
  auto extent =
      std::partition_point(extents_.begin(), extents_.end(), [&](const Extent& e) { return e.block < block; });
  for (bool first = true; extent != extents_.end() && extent->block == block; first = false) {
    const std::string_view bytes = store_->view(extent->offset, extent->size, scratch);
    for (ByteReader in(bytes, store_->name(), 0); in.left() != 0;) {
      const std::uint32_t warp = in.varint32(), barriers = in.varint32(), size = in.varint32();
      found.push_back({extent->offset + (bytes.size() - in.left()), size, warp, barriers});
      in.bytes(size);
    }
    const std::uint64_t start = extent->offset;
    const bool last = ++extent == extents_.end() || extent->block != block;
    if (first && last && bytes.size() <= most_extent_bytes) held = bytes.substr(found.front().offset - start);
  }
  sort_by_warp(found);
  if (warps_are_slots) rank_slots(found, info.warps_per_block());
  return found;
}

void StagedLaunch::decode(std::string_view bytes, WarpTrace& chunk) const {
  ByteReader in(bytes, store_->name(), 0);
  ChunkCodec().read(in, chunk);
  for (Access& access : chunk.accesses) {
    if (access.site == no_site) {
      access.site = 0;
      continue;
    }
    access.site = sorted_site_[access.site];
    if (local_base != 0 && access.active != 0 && program->sites[access.site].space == Space::local)
      access.base -= local_base;
  }
}

std::size_t StagedLaunch::memory_bytes() const {
  std::size_t bytes = sizeof(*this) + store_->memory_bytes() + extents_.size() * sizeof(Extent);
  for (const Segment& segment : program->segments) bytes += 2 * segment.instructions.size() * sizeof(Instruction);
  return bytes + program->sites.size() * sizeof(Site);
}

std::unique_ptr<Workload> staged_workload(std::string name, bool reports_each_launch,
                                          std::function<std::vector<StagedStep>()> list_steps) {
  return std::make_unique<StagedWorkload>(std::move(name), reports_each_launch, std::move(list_steps));
}

}  // namespace warpcast
