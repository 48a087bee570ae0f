#include "sim/sampling/block_meter.hpp"

#include <bit>

#include "sim/feed/site_counts.hpp"

namespace warpcast {

BlockMeter::BlockMeter(const Stocktaking& setting, const Program& program, const Schedules& schedules, SiteUses& uses)
    : gpu_(setting.gpu),
      program_(program),
      schedules_(schedules),
      uses_(uses),
      encoder_(setting.gpu, setting.trace.info(), uses),
      warps_(setting.trace.info().warps_per_block()),
      l1_(setting.occupancy.l1_bytes / line_bytes / setting.occupancy.blocks_per_sm + 1) {}

const Needs& BlockMeter::measure(BlockStream& stream, Sieve sieve, const std::function<void()>& pulled) {
  sieve_ = sieve;
  needs_ = {};
  touches_.clear();
  std::ranges::fill(l1_, 0);
  for (bool more = true; more;) {
    more = stream.next(warps_);
    encoder_.encode(warps_, !more, program_, schedules_, chunk_);
    const double start = least_cycles(needs_, gpu_);
    const std::size_t first_of_chunk = touches_.size();
    // The warps of a chunk run side by side, so each one's touches are spread over all of it.
    for (std::size_t warp = 0; warp < warps_.size(); ++warp) {
      const double before = needs_[Need::lines];
      const std::size_t first = touches_.size();
      read_warp(warps_[warp], chunk_.words.data() + chunk_.starts[warp]);
      for (LineTouch& touch : std::span(touches_).subspan(first))
        touch.time = static_cast<float>((touch.time - before) / (needs_[Need::lines] - before));
    }
    const double length = least_cycles(needs_, gpu_) - start;
    for (LineTouch& touch : std::span(touches_).subspan(first_of_chunk))
      touch.time = static_cast<float>(start + touch.time * length);
    pulled();
  }
  const auto life = static_cast<float>(least_cycles(needs_, gpu_));
  for (LineTouch& touch : touches_) touch.time /= life;
  return needs_;
}

// See stream.hpp.
void BlockMeter::read_warp(const WarpTrace& warp, const Word* word) {
  for (const SegmentId segment : warp.segments) {
    const Schedule& schedule = schedules_.of(segment);
    needs_[Need::instructions] += static_cast<double>(schedule.fixed.size());
    if (!schedule.turns.empty()) ++word;
    for (const Instruction& instruction : schedule.traced) {
      for (bool more = true; more;) {
        const auto request = std::bit_cast<WarpRequest>(*word++);
        if (instruction.unit == Unit::barrier) break;
        if (request.waits) word += 2;
        if (instruction.queue == Queue::bulk && request.kind == WarpRequest::shared) ++word;
        word = read_request(request, word);
        more = request.continued;
      }
    }
  }
}

[[gnu::noinline]] void BlockMeter::add_touch(WarpRequest request, Op op, Word line, std::uint32_t words,
                                             unsigned place) {
  touches_.push_back({line_of(line), static_cast<float>(needs_[Need::lines] + place),
                      static_cast<std::uint32_t>(request.use), words, sectors_of(line), op});
}

inline void BlockMeter::read_cached_lines(WarpRequest request, const Word* word) {
  const Sieve sieve = sieve_;
  Word* const l1 = l1_.data();
  const auto places = static_cast<std::uint32_t>(l1_.size());
  unsigned lines = 0, sectors = 0;
  for (const Word line : std::span(word, request.lines)) {
    Word& held = l1[scale_to(static_cast<std::uint32_t>((line >> line_shift) * 0x9E3779B97F4A7C15 >> 32), places)];
    const Word before = line_of(held ^ line) == LineId{} ? held : 0, missing = line & ~(before & whole_line.mask());
    held = before | line;
    if (!sectors_of(missing).any()) continue;
    if (sieve.passes(line_of(line))) [[unlikely]]
      add_touch(request, Op::load, missing, 0, lines);
    ++lines;
    sectors += static_cast<unsigned>(std::popcount(missing & whole_line.mask()));
  }
  needs_[Need::lines] += lines;
  needs_[Need::sectors] += sectors;
}

inline const Word* BlockMeter::read_request(WarpRequest request, const Word* word) {
  needs_[Need::requests] += 1;
  needs_[Need::passes] += static_cast<double>(std::max<Word>(request.data_passes, request.tag_passes));
  if (request.kind < WarpRequest::load) return request.kind == WarpRequest::constant ? word + request.lines : word;
  const Op op = request.kind == WarpRequest::load    ? Op::load
                : request.kind == WarpRequest::store ? Op::store
                                                     : Op::atomic;
  has_local_ |= request.local != 0;
  if (op == Op::load && !request.local && static_cast<Route::Cache>(request.cache) != Route::Cache::none) {
    read_cached_lines(request, word);
    return word + request.lines;
  }
  unsigned lines = 0, sectors = 0;
  for (unsigned i = 0; i < request.lines; ++i) {
    const Word line = *word++;
    const auto words = (line & partly_written) != 0 ? static_cast<std::uint32_t>(*word++) : sectors_of(line).words();
    if (request.local) continue;
    if (op == Op::atomic || sieve_.passes(line_of(line))) add_touch(request, op, line, words, lines);
    ++lines;
    sectors += sectors_of(line).count();
  }
  needs_[Need::lines] += lines;
  needs_[Need::sectors] += sectors;
  if (op == Op::atomic) needs_[Need::atomics] += lines;
  return word;
}

StockCounts BlockMeter::counts() {
  const TraceTally& tally = encoder_.finish();
  StockCounts counts{.has_local = has_local_};
  for (const std::uint64_t runs : tally.segment_runs) counts.segment_runs.push_back(static_cast<double>(runs));
  const std::vector<SiteUse> uses = uses_.from(0);
  for (std::size_t use = 0; use < tally.uses.size(); ++use)
    counts.sites[{uses[use].site, uses[use].array}].add(counts_of(tally.uses[use]));
  return counts;
}

}  // namespace warpcast
