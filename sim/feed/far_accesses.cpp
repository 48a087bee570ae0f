// Encodes bulk copies, and accesses to other blocks' shared memory.
#include <bit>

#include "sim/feed/encoder.hpp"
#include "sim/rules/arrays.hpp"
#include "sim/rules/clusters.hpp"
#include "traces/support/error.hpp"

namespace warpcast {
namespace {

constexpr std::size_t most_lines_a_request = (1U << 14) - 1;

// A bit for each `unit` bytes of the line that the stretch from `start` to `end` covers any of.
std::uint32_t units_covered(Address line, Address start, Address end, unsigned unit) {
  const Address first = (std::max(start, line) - line) / unit,
                last = (std::min(end, line + line_bytes) - 1 - line) / unit;
  return static_cast<std::uint32_t>((std::uint64_t{2} << last) - (std::uint64_t{1} << first));
}

// The copy engine asks for each line of each row by itself. Returns how many that makes.
std::size_t add_row(Address start, Address end, bool stores, SiteTally& tally, std::vector<Word>& out) {
  for (Address line = start - start % line_bytes; line < end; line += line_bytes) {
    const Sectors sectors(units_covered(line, start, end, sector_bytes));
    const std::uint32_t words = units_covered(line, start, end, 4);
    const bool partly = stores && words != sectors.words();
    out.push_back(line / line_bytes << line_shift | (partly ? partly_written : 0) | sectors.mask());
    if (partly) out.push_back(words);
    tally.transactions += sectors.count();
    tally.partial_sectors += partly ? sectors.without(Sectors::filled_by(words)).count() : 0;
  }
  return (end - 1) / line_bytes - start / line_bytes + 1;
}

WarpRequest::Kind kind_of_rows(Op op, const Instruction& copy) {
  if (op != Op::atomic) return op == Op::load ? WarpRequest::load : WarpRequest::store;
  return copy.atomic == AtomicKind::floating ? WarpRequest::float_atomic : WarpRequest::atomic;
}

}  // namespace

void Encoder::encode_bulk(const Access& access, const WarpTrace& warp, const Instruction& copy, bool first,
                          std::vector<Word>& out) {
  WarpRequest request{.continued = (access.flags & Access::continued) != 0,
                      .signals = (access.flags & Access::signals) != 0};
  const std::size_t place = out.size();
  out.push_back(std::bit_cast<Word>(request));
  if (access.active == 0 || access.run == 0 || access.form == Access::Form::texels) return;
  const Site& site = program_->sites[access.site];
  request.use = change_use(access.site, copy, first_address(access, warp.words.data(), launch_) & address_mask);
  const auto rows = static_cast<std::uint64_t>(std::popcount(access.active));
  const std::uint64_t copies = first || site.space == Space::shared ? 1 : 0;
  SiteTally tally{.instructions = copies, .active_lanes = copies, .requests = copies, .bytes_used = rows * access.run};
  tally.bulk_bytes = tally.bytes_used;
  tally.width = copy.width;
  tally.first_block = block_;
  if (site.space == Space::shared) {
    request.kind = WarpRequest::shared;
    out.push_back(Word{access.ranks} << 32 | access.run);
    tally.wavefronts = tally.ideal_wavefronts = (access.run + line_bytes - 1) / line_bytes;
  } else {
    LaneAddresses starts;
    expand(access, warp.words.data(), starts);
    std::size_t lines = 0;
    for_each_bit(access.active, [&](unsigned n) {
      const Address start = starts[n] & address_mask;
      if (lines <= most_lines_a_request) lines += add_row(start, start + access.run, site.op == Op::store, tally, out);
    });
    if (lines > most_lines_a_request)
      throw InputError{{site.file, site.line}, "a bulk copy is larger than any shared memory", "copy less at a time"};
    request.kind = kind_of_rows(site.op, copy);
    request.l2 = gpu_.l2.size != 0;
    request.lines = lines;
    tally.ideal_transactions = (tally.bytes_used + sector_bytes - 1) / sector_bytes;
    tally.bytes_moved = tally.transactions * sector_bytes;
    if (tally.transactions > tally.ideal_transactions) tally.first_wasteful_block = block_;
  }
  tally_.uses[request.use].add(tally, weight_);
  out[place] = std::bit_cast<Word>(request);
}

void Encoder::make_remote(const Access& access, const WarpTrace& warp, Word& word) const {
  auto request = std::bit_cast<WarpRequest>(word);
  if (request.kind != WarpRequest::shared && request.kind != WarpRequest::shared_atomic) return;
  LaneAddresses lanes;
  expand(access, warp.words.data(), lanes);
  const double cycles = remote_cycles(lanes, access.active, program_->sites[access.site].op, gpu_.cluster);
  request.l2 = 1;
  request.lines = static_cast<Word>(std::countr_zero(access.ranks));
  request.data_passes = static_cast<Word>(std::min(cycles * remote_steps_a_cycle + 0.5, 2047.0));
  request.tag_passes = 0;
  word = std::bit_cast<Word>(request);
}

}  // namespace warpcast
