#include "sim/feed/encoder.hpp"

#include <bit>
#include <cstring>

#include "sim/rules/arrays.hpp"
#include "sim/rules/banks.hpp"
#include "sim/rules/coalescer.hpp"
#include "sim/rules/copies.hpp"
#include "sim/rules/tag_banks.hpp"
#include "sim/rules/texels.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

// The rules give the same outcome wherever a pattern lies, to within this.
constexpr Address phase_period = 256;

std::uint64_t behaviour_of(const Instruction& instruction) {
  return instruction.width | static_cast<unsigned>(instruction.hint) << 8 |
         static_cast<unsigned>(instruction.atomic) << 11 | unsigned{instruction.non_coherent} << 14 |
         unsigned{instruction.asynchronous} << 15 | unsigned{instruction.matrix} << 16 |
         unsigned{instruction.prefetch} << 17 | unsigned{instruction.writes.empty()} << 18;
}

// What sets apart one site's uses of one array.
std::uint32_t treatment_of(const Instruction& instruction) {
  return instruction.l2_fetch_bytes | static_cast<unsigned>(instruction.retention) << 16 |
         static_cast<unsigned>(instruction.hint) << 20 | unsigned{instruction.non_coherent} << 24;
}

// Each active lane's distance from the first, and a hash of them.
std::uint64_t relative_offsets(const std::uint32_t* words, LaneMask active, std::array<std::uint32_t, warp_size>& out) {
  const std::uint32_t first = words[std::countr_zero(active)];
  for (unsigned n = 0; n < warp_size; ++n) out[n] = words[n] - first;
  for (LaneMask idle = ~active; idle != 0; idle &= idle - 1) out[std::countr_zero(idle)] = 0;
  return out[1] + std::uint64_t{out[7]} * 31 + std::uint64_t{out[16]} * 1021 + std::uint64_t{out[31]} * 65521;
}

// Whether a global load and a shared store follow, as the two halves of one instruction.
bool is_copy(const Access* access, const Access* end, const Program& program) {
  const auto is_half = [&](const Access& half, Space space, unsigned flags) {
    return half.active != 0 && half.flags == flags && half.form != Access::Form::texels &&
           program.sites[half.site].space == space;
  };
  return end - access >= 2 && is_half(access[0], Space::global, Access::continued) &&
         is_half(access[1], Space::shared, 0);
}

[[noreturn]] void malformed(const LaunchInfo& launch) {
  throw InputError{{launch.kernel}, "the trace's accesses do not match its instructions", "record it again"};
}

}  // namespace

void Encoder::encode(const std::vector<WarpTrace>& warps, bool last, const Program& program, const Schedules& schedules,
                     Chunk& chunk) {
  program_ = &program;
  block_ = chunk.block;
  weight_ = chunk.weight;
  sites_.resize(program.sites.size());
  tally_.segment_runs.resize(program.segments.size());
  words_.clear();
  chunk.starts.clear();
  chunk.unfinished = 0;
  for (const WarpTrace& warp : warps) {
    chunk.starts.push_back(static_cast<std::uint32_t>(words_.size()));
    encode_warp(warp, schedules, words_);
    words_.push_back(last || warp.finished ? warp_ends : chunk_ends);
    if (words_.back() == chunk_ends) ++chunk.unfinished;
  }
  chunk.words.assign(words_.begin(), words_.end());
  chunk.sizes = schedules.sizes();
  chunk.use_count = static_cast<std::uint32_t>(tally_.uses.size());
}

const TraceTally& Encoder::finish() {
  for (const auto& pattern : patterns_)
    if (pattern) retire(*pattern);
  return tally_;
}

void Encoder::encode_warp(const WarpTrace& warp, const Schedules& schedules, std::vector<Word>& out) {
  const Access* access = warp.accesses.data();
  const Access* const end = access + warp.accesses.size();
  std::size_t waits = 0;
  for (const SegmentId segment : warp.segments) {
    const Schedule& schedule = schedules.of(segment);
    tally_.segment_runs[segment] += weight_;
    if (!schedule.turns.empty()) out.push_back(reinterpret_cast<std::uintptr_t>(schedule.turns.data()));
    for (const Instruction& instruction : schedule.traced) {
      if (instruction.asynchronous && is_copy(access, end, *program_)) {
        encode_copy(access[0], access[1], warp, instruction, out);
        access += 2;
        continue;
      }
      bool continued = false;
      do {
        if (access == end) malformed(launch_);
        if (instruction.unit == Unit::barrier) {
          out.push_back(access->active == 0 ? barrier_not_taken
                                            : (access->base & 15) | Word{access->stride & 0xFFFFU} << 4);
        } else if (instruction.queue == Queue::bulk) {
          encode_bulk(*access, warp, instruction, !continued || program_->sites[access[-1].site].space == Space::shared,
                      out);
          continued = (access->flags & Access::continued) != 0;
        } else {
          const std::size_t place = out.size();
          const bool waiting = (access->flags & Access::waits) != 0;
          if (waiting && waits == warp.waits.size()) malformed(launch_);
          encode_access(*access, warp, instruction, waiting ? &warp.waits[waits++] : nullptr, out);
          if (access->ranks != 0) make_remote(*access, warp, out[place]);
          continued = (access->flags & Access::continued) != 0;
        }
        ++access;
      } while (continued);
    }
  }
}

[[gnu::always_inline]] inline std::uint32_t Encoder::use_of(SiteId site, const Instruction& instruction,
                                                            Address address) {
  for (const LatestUse& latest : sites_[site].uses)
    if (address - latest.base < latest.bytes && treatment_of(instruction) == latest.treatment) return latest.use;
  return change_use(site, instruction, address);
}

[[gnu::noinline]] std::uint32_t Encoder::change_use(SiteId site, const Instruction& instruction, Address address) {
  auto& [latest, earlier] = sites_[site].uses;
  earlier = latest;
  const ArraySpan array = array_at(launch_, program_->sites[site].space, address);
  const bool incoherent = reads_incoherently(program_->sites[site], instruction);
  latest = {array.base, array.bytes, treatment_of(instruction),
            uses_.number_of({site, array.index, retention_of(instruction), instruction.l2_fetch_bytes, incoherent})};
  if (latest.use >= most_sites)
    throw InputError{
        {launch_.kernel}, "the kernel has more than " + std::to_string(most_sites) + " access sites", "split it up"};
  if (latest.use >= tally_.uses.size()) tally_.uses.resize(latest.use + 1);
  return latest.use;
}

// Lanes that data has scattered never do, but are tried now and then.
inline bool Encoder::may_repeat(SiteId site) {
  const std::uint32_t strangers = ++sites_[site].strangers;
  return strangers < patterns_.size() || strangers % 67 == 0;
}

std::uint32_t Encoder::encode_access(const Access& access, const WarpTrace& warp, const Instruction& instruction,
                                     const Wait* wait, std::vector<Word>& out) {
  const auto put = [&](WarpRequest request) {
    request.continued = (access.flags & Access::continued) != 0;
    request.signals = (access.flags & Access::signals) != 0;
    request.waits = wait != nullptr;
    out.push_back(std::bit_cast<Word>(request));
    if (wait == nullptr) return;
    out.push_back(wait->block * most_sites + wait->writer % most_sites);
    out.push_back(Word{access.site} << 40 | Word{wait->warp & 0xFFU} << 32 | wait->signal);
  };
  if (access.active == 0) {
    put({});
    return 0;
  }
  if (access.form == Access::Form::texels && access.base >= launch_.images.size()) malformed(launch_);
  const Address origin = first_address(access, warp.words.data(), launch_) & address_mask;
  const std::uint32_t use = use_of(access.site, instruction, origin);
  const Shape* shape = &fresh_;
  Word moved = 0;
  if (access.form == Access::Form::strided || (access.form == Access::Form::offsets && may_repeat(access.site))) {
    Pattern& pattern = pattern_of(access, warp, instruction, use, origin);
    const Word distance = (origin / line_bytes - pattern.origin / line_bytes) << line_shift;
    // An atomic's very turns depend on the tag banks.
    if (distance == 0 || !pattern.shape.hashed || pattern.shape.request.kind < WarpRequest::atomic) {
      pattern.uses += weight_;
      shape = &pattern.shape;
      moved = distance;
    }
  }
  SiteTally& tally = tally_.uses[use];
  if (shape == &fresh_) {
    work_out(access, warp, instruction, use, fresh_);
    tally.add(fresh_.tally, weight_);
  }
  std::uint64_t& first = shape->wasteful ? tally.first_wasteful_block : tally.first_block;
  if (block_ < first) first = block_;

  WarpRequest request = shape->request;
  if (moved != 0 && shape->hashed) request.tag_passes = recount_tag_passes(*shape, moved);
  put(request);
  if (moved == 0) {
    out.insert(out.end(), shape->lines.begin(), shape->lines.end());
    return use;
  }
  for (const Word *line = shape->lines.data(), *end = line + shape->lines.size(); line != end; ++line) {
    out.push_back(*line + moved);
    if ((*line & partly_written) != 0) out.push_back(*++line);
  }
  return use;
}

unsigned Encoder::recount_tag_passes(const Shape& shape, Word moved) {
  TagPasses passes(gpu_.coalescer);
  for (const Word *line = shape.lines.data(), *end = line + shape.lines.size(); line != end; ++line) {
    passes.add(number_of(line_of(*line + moved)));
    if ((*line & partly_written) != 0) ++line;
  }
  const unsigned count = passes.count();
  tally_.uses[shape.request.use].tag_passes += (std::uint64_t{count} - shape.tally.tag_passes) * weight_;
  return std::min(count, 63U);
}

// Each half is first encoded as if it were alone, and then corrected.
void Encoder::encode_copy(const Access& load, const Access& store, const WarpTrace& warp,
                          const Instruction& instruction, std::vector<Word>& out) {
  LaneAddresses from, to;
  expand(load, warp.words.data(), from);
  expand(store, warp.words.data(), to);
  const bool bypasses = instruction.hint == CacheHint::l2_only;
  const LaneMask lanes = load.active & store.active;
  const CopyCost cost =
      bypasses ? copy_past_l1(from, to, lanes, copied_lines_) : copy_through_l1(from, to, lanes, instruction.width);
  const auto correct = [&](std::size_t at, unsigned passes) {
    auto request = std::bit_cast<WarpRequest>(out[at]);
    request.data_passes = passes;
    request.lines = out.size() - at - 1;
    out[at] = std::bit_cast<Word>(request);
  };

  const std::size_t read = out.size();
  const std::uint32_t reader = encode_access(load, warp, instruction, nullptr, out);
  unsigned sectors = 0;
  for (std::size_t i = read + 1; i < out.size(); ++i) sectors += sectors_of(out[i]).count();
  const unsigned repeated = std::max(cost.sectors, sectors) - sectors;
  tally_.uses[reader].transactions += repeated * weight_;
  tally_.uses[reader].bytes_moved += repeated * weight_ * sector_bytes;
  if (bypasses) {
    out.resize(read + 1);
    for (const LineRequest& line : copied_lines_)
      out.push_back((line.line & address_mask / line_bytes) << line_shift | line.sectors);
  }
  correct(read, bypasses ? 0 : 1);

  const std::size_t written = out.size();
  const std::uint32_t writer = encode_access(store, warp, instruction, nullptr, out);
  const unsigned alone = std::bit_cast<WarpRequest>(out[written]).data_passes;
  tally_.uses[writer].wavefronts += (std::max(cost.wavefronts, alone) - alone) * weight_;
  // What comes from L2 is written through the fill port, and not by the data pipe.
  correct(written, bypasses ? 0 : std::max(cost.wavefronts, alone));
}

Encoder::Pattern& Encoder::pattern_of(const Access& access, const WarpTrace& warp, const Instruction& instruction,
                                      std::uint32_t use, Address origin) {
  const bool strided = access.form == Access::Form::strided;
  std::array<std::uint32_t, warp_size> offsets;
  const std::uint64_t spread = strided
                                   ? static_cast<std::uint32_t>(access.stride)
                                   : relative_offsets(warp.words.data() + access.first_word, access.active, offsets);

  // Local frames are interleaved and constant lines are short, so there a pattern holds for one place only.
  const Space space = program_->sites[access.site].space;
  const Address phase = space == Space::local || space == Space::constant ? origin % (1U << 24) : origin % phase_period;
  const std::uint64_t key = behaviour_of(instruction) | std::uint64_t{use} << 20 | phase << 40;
  const std::uint64_t placing = spread << 32 | access.active;
  auto& entry =
      patterns_[(key * 0x9E3779B97F4A7C15 + placing * 0xC2B2AE3D27D4EB4F + spread * 0x165667B19E3779F9) >> 54];
  if (!entry) entry = std::make_unique<Pattern>();
  Pattern& pattern = *entry;
  if (pattern.key != key || pattern.placing != placing || pattern.strided != strided ||
      (!strided && std::memcmp(offsets.data(), pattern.offsets.data(), sizeof offsets) != 0)) {
    retire(pattern);
    work_out(access, warp, instruction, use, pattern.shape);
    pattern.key = key;
    pattern.placing = placing;
    pattern.strided = strided;
    pattern.origin = origin;
    if (!strided) pattern.offsets = offsets;
  } else if (!strided) {
    sites_[access.site].strangers = 0;
  }
  return pattern;
}

void Encoder::retire(Pattern& pattern) {
  if (pattern.uses != 0) tally_.uses[pattern.shape.request.use].add(pattern.shape.tally, pattern.uses);
  pattern.uses = 0;
}

void Encoder::work_out(const Access& access, const WarpTrace& warp, const Instruction& instruction, std::uint32_t use,
                       Shape& shape) {
  const Site& site = program_->sites[access.site];
  shape.request = {};
  shape.request.use = use;
  shape.lines.clear();
  shape.hashed = false;
  shape.tally = {.instructions = 1, .active_lanes = static_cast<std::uint64_t>(std::popcount(access.active))};
  shape.tally.width = instruction.width;

  if (access.form == Access::Form::texels) {
    const Image& image = launch_.images[access.base];
    fetch_texels(access, warp.words.data(), image, instruction, site.space, site.op, gpu_.layout, footprint_);
    shape.request.variant = image.dimensions > 1;
    take_footprint(site, route_of(site.space, site.op, instruction, gpu_), instruction, shape);
    return;
  }
  LaneAddresses lanes;
  expand(access, warp.words.data(), lanes);
  for (Address& lane : lanes) lane &= address_mask;
  if (site.space == Space::shared || site.space == Space::constant) {
    work_out_banks(access, lanes, instruction, shape);
    return;
  }
  const Route route = route_of(site.space, site.op, instruction, gpu_);
  (site.space == Space::local ? coalesce_local : coalesce)(lanes, access.active, instruction.width, site.op, route,
                                                           gpu_.coalescer, footprint_);
  take_footprint(site, route, instruction, shape);
  const std::vector<LineRequest>& lines = footprint_.lines;
  shape.hashed = gpu_.coalescer.rule == Coalescing::sectors && site.space != Space::local &&
                 std::ranges::any_of(lines, [&](const LineRequest& one) { return one.line != lines.front().line; });
}

void Encoder::work_out_banks(const Access& access, const LaneAddresses& lanes, const Instruction& instruction,
                             Shape& shape) {
  const Site& site = program_->sites[access.site];
  BankCost cost;
  if (site.space == Space::shared) {
    cost = shared_passes(lanes, access.active, instruction, site.op, gpu_.banks);
    shape.request.kind = site.op == Op::atomic ? WarpRequest::shared_atomic : WarpRequest::shared;
    if (site.op == Op::atomic && instruction.atomic == AtomicKind::floating) {
      // Each turn serves one lane a bank, as each pass of an integer atomic does.
      const Instruction plain{.unit = Unit::memory, .width = 4};
      shape.request.tag_passes =
          std::min(shared_passes(lanes, access.active, plain, site.op, gpu_.banks).wavefronts, 63U);
    }
  } else {
    cost = constant_passes(lanes, access.active, instruction.width, gpu_.banks);
    shape.request.kind = WarpRequest::constant;
    shape.request.variant = instruction.amount != 0;
    const int line_bits = std::countr_zero(gpu_.constant.line);
    for (LaneMask rest = access.active; rest != 0; rest &= rest - 1) {
      const Word line = lanes[std::countr_zero(rest)] >> line_bits << line_shift;
      if (std::find(shape.lines.rbegin(), shape.lines.rend(), line) == shape.lines.rend()) shape.lines.push_back(line);
    }
    shape.request.lines = shape.lines.size();
  }
  shape.request.data_passes = std::min(cost.wavefronts, 2047U);
  shape.tally.requests = 1;
  shape.tally.wavefronts = cost.wavefronts;
  shape.tally.ideal_wavefronts = cost.ideal_wavefronts;
  shape.tally.bytes_used = cost.bytes_used;
  shape.wasteful = cost.wavefronts > cost.ideal_wavefronts;
}

void Encoder::take_footprint(const Site& site, const Route& route, const Instruction& instruction, Shape& shape) const {
  constexpr std::size_t most_lines = (1U << 14) - 1;
  if (footprint_.lines.size() > most_lines)
    throw InputError{{site.file, site.line},
                     "one access touches more than " + std::to_string(most_lines) + " lines",
                     "choose smaller texture blocks"};
  WarpRequest& request = shape.request;
  request.kind = site.op == Op::load    ? WarpRequest::load
                 : site.op == Op::store ? WarpRequest::store
                                        : WarpRequest::atomic;
  if (site.op == Op::atomic && instruction.atomic == AtomicKind::floating) {
    request.kind = WarpRequest::float_atomic;
    request.variant |= instruction.width == sizeof(double);
  }
  request.cache = static_cast<Word>(route.cache);
  request.keep = static_cast<Word>(route.keep);
  request.texture_unit = route.texture_unit;
  request.l2 = route.l2;
  request.local = site.space == Space::local;
  request.lines = footprint_.lines.size();
  request.data_passes = std::min(footprint_.data_passes, 2047U);
  request.tag_passes = std::min(footprint_.tag_passes, 63U);
  shape.lines.resize(footprint_.lines.size() * (site.op == Op::load ? 1 : 2));
  Word* word = shape.lines.data();
  for (const LineRequest& line : footprint_.lines) {
    const bool partly = site.op != Op::load && line.words != Sectors(line.sectors).words();
    *word++ = line.line << line_shift | (partly ? partly_written : 0) | line.sectors;
    if (partly) *word++ = line.words;
  }
  shape.lines.resize(word - shape.lines.data());
  shape.wasteful = footprint_.transactions > footprint_.ideal_transactions;
  SiteTally& tally = shape.tally;
  tally.requests = footprint_.requests;
  tally.transactions = footprint_.transactions;
  tally.ideal_transactions = footprint_.ideal_transactions;
  tally.bytes_used = footprint_.bytes_used;
  tally.bytes_moved = footprint_.bytes_moved;
  tally.partial_sectors = footprint_.partial_sectors;
  tally.tag_passes = footprint_.tag_passes;
  tally.data_passes = footprint_.data_passes;
  if (site.op == Op::atomic && instruction.writes.empty()) {
    tally.reductions = footprint_.requests;
    tally.reduction_transactions = footprint_.transactions;
  }
}

}  // namespace warpcast
