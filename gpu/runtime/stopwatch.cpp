#include "gpu/runtime/stopwatch.hpp"

#include <algorithm>
#include <atomic>

namespace warpcast::gpu {
namespace {

// Each thread reads 16 bytes. The ballast is all zeros, so the store never happens; it keeps the load alive.
constexpr const char* flush_ptx = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry warpcast_flush(.param .u64 ballast) {
  .reg .pred %p; .reg .b32 %r<7>; .reg .b64 %a<2>;
  ld.param.u64 %a0, [ballast];
  cvta.to.global.u64 %a0, %a0;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.u32 %r0, %r0, %r1, %r2;
  mad.wide.u32 %a1, %r0, 16, %a0;
  ld.global.v4.u32 {%r3, %r4, %r5, %r6}, [%a1];
  lop3.b32 %r3, %r3, %r4, %r5, 0xFE;
  setp.ne.u32 %p, %r3, %r6;
  @%p st.global.u32 [%a1], %r3;
  ret;
})";

// Spins until the flag is set or so many cycles have passed. With a null flag it only counts.
constexpr const char* spin_ptx = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry warpcast_spin(.param .u64 flag, .param .u64 cycles) {
  .reg .pred %polls, %p; .reg .b32 %set; .reg .b64 %flag, %end, %now;
  mov.u32 %set, 0;
  ld.param.u64 %flag, [flag];
  ld.param.u64 %end, [cycles];
  setp.ne.u64 %polls, %flag, 0;
  mov.u64 %now, %clock64;
  add.u64 %end, %end, %now;
again:
  @%polls ld.volatile.u32 %set, [%flag];
  mov.u64 %now, %clock64;
  setp.lt.u64 %p, %now, %end;
  setp.eq.and.u32 %p, %set, 0, %p;
  @%p bra again;
  ret;
})";

constexpr unsigned flush_threads = 256;
constexpr std::uint64_t flush_block_bytes = std::uint64_t{flush_threads} * 16;

// The ballast is whole pages, so that the driver puts no case's buffer in what is left of one.
constexpr std::uint64_t page_bytes = std::uint64_t{2} << 20;

// Few enough that the driver's queue takes them all while the GPU waits.
constexpr std::size_t steps_per_batch = 64;

// What a pair of events adds to the duration that Nsight Compute reports, on an H100. Its flush costs a launch a little
// more than ours does.
constexpr double cold_event_cost_us = 0.8, warm_event_cost_us = 1.05;

}  // namespace

CacheFlusher::CacheFlusher(std::uint64_t l2_bytes)
    : code_(flush_ptx, "the cache flush"),
      bytes_((5 * l2_bytes / page_bytes + 1) * page_bytes),
      ballast_(allocate(bytes_, "the cache flush")) {
  check(driver().set_bytes(ballast_.get(), 0, bytes_), "clearing");
}

void CacheFlusher::release_kept_lines() {
  synchronize();
  // It fails on a GPU that keeps none.
  static_cast<void>(driver().reset_kept_lines());
}

void CacheFlusher::flush() {
  DevicePointer ballast = ballast_.get();
  void* arguments[] = {&ballast};
  const Dim3 grid{static_cast<std::uint32_t>(bytes_ / flush_block_bytes)};
  check(code_.kernel("warpcast_flush").launch(grid, {flush_threads}, 0, false, arguments), "flushing the caches");
}

// Holds the GPU back while the host queues work, so that the host's pace is never timed. It opens by itself after
// some tens of milliseconds, in case a call that is queued behind it blocks.
class Stopwatch::Gate {
 public:
  explicit Gate(Stopwatch& owner) : flag_(*static_cast<std::uint32_t*>(owner.flag_.get())) {
    flag_.store(0);
    owner.spin(owner.flag_on_device_, 100'000'000);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() { flag_.store(1); }

 private:
  std::atomic_ref<std::uint32_t> flag_;
};

Stopwatch::Stopwatch(std::uint64_t l2_bytes)
    : flusher_(l2_bytes), code_(spin_ptx, "the stopwatch"), events_(2 * steps_per_batch) {
  check(driver().host_allocate(flag_.out(), sizeof(std::uint32_t), host_memory_mapped), "allocating host memory");
  check(driver().host_pointer(&flag_on_device_, flag_.get(), 0), "mapping host memory");
  for (Event& event : events_) check(driver().event_create(event.out(), 0), "making an event");
  // An idle GPU runs slowly at first.
  spin(0, 50'000'000);
  for (int n = 0; n < 100; ++n) flusher_.flush();
  synchronize();
}

void Stopwatch::spin(DevicePointer flag, std::uint64_t most_cycles) {
  void* arguments[] = {&flag, &most_cycles};
  check(code_.kernel("warpcast_spin").launch({}, {}, 0, false, arguments), "starting the stopwatch");
}

void Stopwatch::mark(std::size_t event) {
  check(driver().event_record(events_[event].get(), nullptr), "recording an event");
}

double Stopwatch::interval_us(std::size_t pair) const {
  float milliseconds = 0;
  check(driver().event_elapsed(&milliseconds, events_[2 * pair].get(), events_[2 * pair + 1].get()), "reading events");
  return 1e3 * milliseconds;
}

Lap Stopwatch::time(DeviceCase& work, bool flush) {
  Lap lap;
  work.rewind();
  if (flush) CacheFlusher::release_kept_lines();
  for (std::size_t first = 0; first < work.steps(); first += steps_per_batch) {
    const std::size_t count = std::min(steps_per_batch, work.steps() - first);
    {
      const Gate gate(*this);
      if (flush && first == 0) flusher_.flush();
      for (std::size_t n = 0; n < count; ++n) {
        if (first + n > 0) work.prepare(first + n);
        mark(2 * n);
        work.issue(first + n);
        mark(2 * n + 1);
      }
    }
    synchronize();
    for (std::size_t n = 0; n < count; ++n) {
      const double between = interval_us(n);
      lap.between_events_us += between;
      const double cost = flush && first + n == 0 ? cold_event_cost_us : warm_event_cost_us;
      lap.own_us += std::max(between - cost, between / 2);
    }
  }
  return lap;
}

Lap Stopwatch::cold(DeviceCase& work) { return time(work, true); }

Lap Stopwatch::warm(DeviceCase& work) { return time(work, false); }

double Stopwatch::megahertz() {
  // The difference of two spins leaves out the cost of launching them.
  constexpr std::uint64_t cycles = 400'000;
  {
    const Gate gate(*this);
    for (std::size_t pair = 0; pair < 2; ++pair) {
      mark(2 * pair);
      spin(0, pair * cycles + 1000);
      mark(2 * pair + 1);
    }
  }
  synchronize();
  return cycles / std::max(interval_us(1) - interval_us(0), 1.0);
}

}  // namespace warpcast::gpu
