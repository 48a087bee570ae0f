#include "sim/memory/memory_system.hpp"

#include <cassert>

#include "sim/core/checked.hpp"

namespace warpcast {

MemorySystem::MemorySystem(const GpuModel& gpu, Sieve sieve, double share)
    : sieve_(sieve),
      gpu_(sieve.part_of(gpu)),
      dram_(gpu_, static_cast<unsigned>(sieve.one_in() / share)),
      l2_(gpu_, dram_, sieve.one_in()),
      crossbar_(gpu, l2_, sieve.one_in()),
      followers_(gpu, sieve, crossbar_, l2_),
      uplinks_(gpu, crossbar_) {}

void MemorySystem::begin_launch(std::uint32_t timed_sms) {
  followers_.begin_launch(timed_sms);
  uplinks_.connect(timed_sms < gpu_.sm.count ? static_cast<Network&>(followers_) : crossbar_);
}

void MemorySystem::fill_with_writes() {
  if (gpu_.paths.global_in_l2) l2_.fill_with_writes();
}

Tick MemorySystem::transfer(Tick now, const Transfer& transfer) {
  const std::uint64_t lines = (transfer.bytes + line_bytes - 1) / line_bytes;
  const LineId to = line_at(transfer.to);
  // Only the end of a long transfer leaves a mark on L2; the rest runs at DRAM's speed.
  const std::uint64_t followed = std::min(lines, gpu_.l2.size / line_bytes), skipped = lines - followed;
  const bool cached = l2_.present() && gpu_.paths.global_in_l2;
  if (!transfer.from) {
    for (std::uint64_t i = skipped; cached && i < lines; ++i) l2_.upload(now, to + i);
    return now;
  }
  const double cycles_a_byte = gpu_.sm.clock_mhz / 1000 / gpu_.dram.bandwidth_gbs;
  now += ticks(2 * cycles_a_byte * static_cast<double>((cached ? skipped : lines) * line_bytes));
  Tick done = now;
  Account account;
  for (std::uint64_t i = skipped; cached && i < lines; ++i) {
    const Caller caller{now, now, static_cast<std::uint32_t>(i / 32 % gpu_.sm.count), false, &account};
    const std::uint32_t side = crossbar_.side_of(caller.sm);
    const Reply read = l2_.read(caller, side, {line_at(*transfer.from) + i, whole_line});
    const Reply written = l2_.write(caller, side, {to + i, whole_line.words(), whole_line, whole_line});
    copied_ += whole_line.bytes();
    done = std::max({done, read.done, written.done});
    now += std::max(no_time, std::max(read.queue, written.queue) - ticks(gpu_.l2.store_queue));
  }
  return done;
}

void MemorySystem::check_conservation() const {
  if (!checked_build) return;
  [[maybe_unused]] const Uplinks::Counts& sent = uplinks_.counts();
  [[maybe_unused]] const L2::Counts& l2 = l2_.counts();
  if (one_in() == 1) {
    assert(sent.fetched + copied_ + l2.read_ahead == crossbar_.merged() + l2.read + l2.read_past &&
           "a read is merged or reaches L2");
    assert(sent.stored + copied_ == l2.written + l2.written_past && "a write reaches L2");
    assert(sent.updated == l2.updated + l2.updated_past && "an atomic reaches L2");
  }
  assert(l2.read == l2.hit + l2.missed && "a look-up in L2 hits or misses");
  assert(l2.fetched + l2.completed == dram_.bytes_read() && "DRAM reads what L2 asks for");
  assert(l2.cleaned == dram_.bytes_written() && "DRAM writes what L2 gives up");
  assert(l2.cleaned <= l2.dirtied && l2.dirtied.count() <= l2.cleaned.count() + l2_.capacity_bytes() &&
         "what is written stays in L2 or goes to DRAM");
}

}  // namespace warpcast
