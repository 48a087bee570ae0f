#include "sim/sm/warpgroup_units.hpp"

namespace warpcast {
namespace {

constexpr Tick power_window = one_cycle * 2048;

}  // namespace

double PowerMeter::stretch(Tick now, Bytes fetched) {
  if (window_start_ != never && now - window_start_ < power_window) return stretch_;
  if (window_start_ != never) {
    const auto bytes = static_cast<double>(fetched.count() - fetched_before_.count());
    const double work = work_ + gpu_.power.fill_load * bytes / gpu_.l1.fill_bytes_per_cycle;
    load_ += (work / (cycles_of(now - window_start_) * gpu_.sm.count) - load_) / 2;
    stretch_ = 1 + gpu_.power.clock_loss * std::max(0.0, load_ - gpu_.power.free_load);
  }
  window_start_ = now;
  fetched_before_ = fetched;
  work_ = 0;
  return stretch_;
}

WarpgroupUnits::WarpgroupUnits(const GpuModel& gpu, L1& l1, std::uint32_t sms) : l1_(l1), sms_(sms), power_(gpu) {}

Tick WarpgroupUnits::start(std::uint32_t id, Tick now, Tick at, const Product& product, Bytes fetched) {
  Sm& sm = sms_[id];
  const double stretch = power_.stretch(now, fetched);
  const Tick time = stretched(product.time, stretch), passes = stretched(product.passes, stretch);
  const Tick lead = stretched(product.lead_passes, stretch);
  const Tick reading = std::max({at, sm.banks_free_at, sm.free_at - lead});
  sm.banks_free_at = reading + passes;
  sm.free_at = std::max(reading + lead + time, sm.banks_free_at);
  sm.busy += time;
  sm.claims.push_back({reading, reading + std::max(time, passes), passes});
  power_.add_product(product.time, product.load);
  return sm.free_at;
}

void WarpgroupUnits::book_claims(std::uint32_t sm, Tick now) {
  std::deque<Claim>& claims = sms_[sm].claims;
  for (; !claims.empty() && claims.front().end <= now; claims.pop_front())
    l1_.lend_banks(sm, claims.front().start, claims.front().passes);
  if (claims.empty() || claims.front().start >= now) return;
  Claim& current = claims.front();
  const Tick done = current.passes * (now - current.start).steps() / (current.end - current.start).steps();
  l1_.lend_banks(sm, current.start, done);
  current = {now, current.end, current.passes - done};
}

Tick WarpgroupUnits::busiest() const { return std::ranges::max(sms_, {}, &Sm::busy).busy; }

}  // namespace warpcast
