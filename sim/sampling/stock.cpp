#include "sim/sampling/stock.hpp"

#include <atomic>
#include <thread>

#include "sim/sampling/block_meter.hpp"
#include "traces/support/error.hpp"
#include "traces/support/parallel.hpp"

namespace warpcast {
namespace {

constexpr std::uint64_t warps_a_stock_batch = 512, chunks_between_stock_reports = 256;

using HotAddresses = std::array<double, StockCounts::address_sets>;

class Stocktaker {
 public:
  explicit Stocktaker(const Stocktaking& setting)
      : setting_(setting),
        grid_(setting.trace.info().grid.count()),
        program_(setting.trace.program()),
        schedules_(setting.gpu) {
    schedules_.update(*program_);
  }

  Needs needs_of(BlockStream& stream) {
    return meter().measure(stream, setting_.sieve, [] {});
  }

  Stock take() {
    stock_.by_block.resize(grid_);
    stock_.touches.resize(grid_);
    if (const Census* census = setting_.census) {
      std::vector<std::vector<std::uint64_t>> members(census->kinds.size());
      for (std::uint64_t block = 0; block < grid_; ++block) members[census->kind_of[block]].push_back(block);
      std::erase_if(members, [](const auto& own) { return own.empty(); });
      std::ranges::sort(members);
      for_each(members.size(), 1, [&](Hand& hand, std::uint64_t kind) { take_kind(hand, members[kind]); });
    } else {
      for_each(grid_, warps_a_stock_batch / setting_.trace.info().warps_per_block(),
               [&](Hand& hand, std::uint64_t block) { take_block(hand, block); });
    }
    for (const Needs& needs : stock_.by_block) stock_.counts.needs.add(needs);
    stock_.counts.hottest = *std::ranges::max_element(hot_);
    stock_.sieve = setting_.sieve;
    stock_.uses = uses_.from(0);
    return std::move(stock_);
  }

 private:
  struct Hand {
    BlockMeter meter;
    StockCounts counts;
    HotAddresses hot{};
  };

  BlockMeter meter() { return {setting_, *program_, schedules_, uses_}; }

  // Each thread takes a batch at a time, in rising order, so that the first fault is among those that are met.
  template <class Work>
  void for_each(std::uint64_t count, std::uint64_t batch, const Work& work) {
    const unsigned threads = setting_.options.threads != 0 ? setting_.options.threads : usable_cores();
    std::atomic<std::uint64_t> next = 0;
    std::mutex mutex;
    std::map<std::uint64_t, std::exception_ptr> failures;
    parallel_for(std::min<std::uint64_t>(threads, (count - 1) / batch + 1), threads, [&](std::size_t /*thread*/) {
      Hand hand{meter()};
      std::uint64_t index = 0;
      try {
        for (std::uint64_t first = next.fetch_add(batch); first < count; first = next.fetch_add(batch)) {
          done_ = static_cast<double>(first) / static_cast<double>(count);
          for (index = first; index < std::min(count, first + batch); ++index) work(hand, index);
        }
      } catch (...) {
        next = count;
        const std::lock_guard lock(mutex);
        failures[index] = std::current_exception();
      }
      const std::lock_guard lock(mutex);
      stock_.counts.add(hand.counts, 1);
      stock_.counts.add(hand.meter.counts(), 1);
      std::ranges::transform(hot_, hand.hot, hot_.begin(), std::plus{});
    });
    if (!failures.empty()) std::rethrow_exception(failures.begin()->second);
  }

  void take_block(Hand& hand, std::uint64_t block) {
    stock_.by_block[block] = hand.meter.measure(*setting_.trace.open(block), setting_.sieve, report_);
    for (const LineTouch& touch : hand.meter.touches()) keep(hand, block, touch);
  }

  void take_kind(Hand& hand, const std::vector<std::uint64_t>& members) {
    const Census& census = *setting_.census;
    const Census::Kind& kind = census.kinds[census.kind_of[members[0]]];
    BlockMeter own = meter();
    const Needs needs = own.measure(*setting_.open_model(kind.model), Sieve(), report_);
    hand.counts.add(own.counts(), static_cast<double>(members.size()));
    for (const std::uint64_t block : members) stock_.by_block[block] = needs;

    const std::vector<SiteUse> uses = uses_.from(0);
    const std::vector<std::uint32_t>& arrays = kind.arrays;
    std::vector<std::vector<LineTouch>> by_column(arrays.size() + 1);
    for (const LineTouch& touch : own.touches())
      by_column[std::ranges::find(arrays, uses[touch.use].array) - arrays.begin()].push_back(touch);
    std::vector<LineTouch> passed;
    for (std::size_t column = 0; column < by_column.size(); ++column) {
      // Those with one anchor touch the same lines.
      std::vector<std::pair<Address, std::uint64_t>> anchored;
      for (const std::uint64_t block : members)
        anchored.emplace_back(column < arrays.size() ? census.anchors_of(block)[column] : 0, block);
      const Address from = column < arrays.size() ? kind.model_anchors[column] : 0;
      if (!std::ranges::is_sorted(anchored)) std::ranges::sort(anchored);
      for (std::size_t n = 0; n < anchored.size(); ++n) {
        const auto [anchor, block] = anchored[n];
        if (n == 0 || anchor != anchored[n - 1].first) sift(by_column[column], Shift(from, anchor), passed);
        for (const LineTouch& touch : passed) keep(hand, block, touch);
      }
    }
  }

  void sift(const std::vector<LineTouch>& touches, Shift shift, std::vector<LineTouch>& passed) const {
    const Sieve sieve = setting_.sieve;
    passed.clear();
    for (const LineTouch& touch : touches)
      if (touch.op == Op::atomic || sieve.passes(shift.of(touch.line)))
        passed.push_back({shift.of(touch.line), touch.time, touch.use, shift.of_words(touch.words),
                          shift.of(touch.sectors), touch.op});
  }

  void keep(Hand& hand, std::uint64_t block, const LineTouch& touch) {
    if (touch.op == Op::atomic) ++hand.hot[scramble(number_of(touch.line)) % hand.hot.size()];
    if (setting_.sieve.passes(touch.line)) stock_.touches[block].push_back(touch);
  }

  void report() {
    if (setting_.options.progress && std::this_thread::get_id() == caller_ &&
        ++chunks_ % chunks_between_stock_reports == 0)
      setting_.options.progress(done_);
  }

  const Stocktaking& setting_;
  const std::uint64_t grid_;
  const std::shared_ptr<const Program> program_;
  Schedules schedules_;
  SiteUses uses_;
  Stock stock_;
  HotAddresses hot_{};
  const std::thread::id caller_ = std::this_thread::get_id();
  const std::function<void()> report_ = [this] { report(); };
  std::atomic<double> done_ = 0;
  std::uint64_t chunks_ = 0;
};

}  // namespace

void StockCounts::add(const StockCounts& other, double weight) {
  needs.add(other.needs, weight);
  segment_runs.resize(std::max(segment_runs.size(), other.segment_runs.size()));
  for (std::size_t i = 0; i < other.segment_runs.size(); ++i) segment_runs[i] += weight * other.segment_runs[i];
  for (const auto& [key, counts] : other.sites) sites[key].add(counts, weight);
  hottest += weight * other.hottest;
  has_local |= other.has_local;
}

Stock take_stock(const Stocktaking& setting) { return Stocktaker(setting).take(); }

Needs needs_of_block(BlockStream& stream, const Stocktaking& setting) { return Stocktaker(setting).needs_of(stream); }

}  // namespace warpcast
