#include "sim/memory/followers.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace warpcast {

Followers::Followers(const GpuModel& gpu, Sieve sieve, Crossbar& crossbar, L2& l2)
    : sieve_(sieve),
      crossbar_(crossbar),
      l2_(l2),
      slice_requests_(gpu.l2.slices),
      slices_(gpu.l2, gpu.l2.slices),
      sms_(gpu.sm.count),
      write_latency_(ticks(gpu.l2.latency + gpu.l2.far_latency)),
      miss_latency_(ticks(gpu.l2.latency + gpu.l2.far_latency / 2 + gpu.dram.latency)) {}

void Followers::begin_launch(std::uint32_t timed_sms) {
  timed_sms_ = timed_sms;
  end_ = no_time;
  waited_.assign(timed_sms, no_time);
  excess_.assign(sms_ + timed_sms, no_time);
  std::ranges::fill(slice_requests_, 0);
}

Tick Followers::finish() {
  while (made_ != queued_) make_oldest();
  return end_;
}

Reply Followers::read(const Caller& caller, Read read, Tick held) {
  const Reply reply = relay(
      caller,
      {.held = held, .write = {.line = read.line, .sectors = read.sectors, .merged = read.merged}, .kind = Kind::read});
  waited_[caller.sm] += reply.done - caller.at;
  return reply;
}

Reply Followers::write(const Caller& caller, const Write& write) {
  return relay(caller, {.write = write, .kind = Kind::write});
}

Reply Followers::update(const Caller& caller, const Update& update) {
  return relay(caller,
               {.write = {.line = update.line, .sectors = update.sectors}, .kind = Kind::update, .work = update.work});
}

[[gnu::always_inline]] inline void Followers::foresee(const Repeat& request, bool near) {
  l2_.foresee(crossbar_.side_of(sm_at(request.seat)), request.write.line, request.kind != Kind::read, near);
}

Reply Followers::relay(const Caller& caller, Repeat request) {
  const auto shift_of = [&](unsigned member) { return member == 0 ? Shift() : caller.followers[member - 1]; };
  const Write own = request.write;
  std::array<unsigned, largest_gang + 1> members;
  unsigned passed = 0;
  for (unsigned member = 0; member < caller.blocks(); ++member) {
    const LineId line = shift_of(member).of(own.line);
    members[passed] = member;
    if (sieve_.one_in() != 1) ++slice_requests_[slices_(line)];
    passed += sieve_.passes(line) ? 1 : 0;
  }
  Account& account = *caller.account;
  account.offered += caller.blocks();
  account.passed += passed;
  // With none to go by, the site's latest answer stands in.
  if (passed == 0) {
    const Reply latest = account.latest.value_or(Reply{miss_latency_});
    return {caller.at + latest.done, latest.queue};
  }

  request.now = caller.now;
  request.at = caller.at;
  request.account = &account;
  request.past_l2 = caller.past_l2;
  const auto of_member = [&](Repeat& repeat, unsigned i) -> Repeat& {
    const Shift shift = shift_of(members[i]);
    repeat.seat = caller.sm + members[i] * timed_sms_;
    repeat.write = {sieve_.packed(shift.of(own.line)),
                    shift.of_words(own.words),
                    shift.of(own.sectors),
                    shift.of(own.sent),
                    own.merged,
                    own.completes};
    return repeat;
  };
  foresee(of_member(request, 0), false);
  // Ports must be reserved in the order of time.
  while (made_ != queued_ &&
         (queued_ - made_ + passed > queue_length || caller.now != queue_[made_ % queue_length].now))
    make_oldest();
  const Reply reply = make(request);
  account.latest = {reply.done - caller.at, reply.queue};
  request.expected = reply.done;
  for (unsigned i = 1; i < passed; ++i) {
    foresee(of_member(queue_[queued_++ % queue_length] = request, i), false);
    if (queued_ - made_ > queue_length / 4) foresee(queue_[(queued_ - 1 - queue_length / 4) % queue_length], true);
  }
  return reply;
}

inline Reply Followers::make(const Repeat& request) {
  const Caller caller{request.now, request.at, sm_at(request.seat), request.past_l2, request.account};
  const Write& write = request.write;
  if (request.kind == Kind::read)
    return crossbar_.read(caller, {write.line, write.sectors, write.merged}, request.held);
  if (request.kind == Kind::write) return crossbar_.write(caller, write);
  return crossbar_.update(caller, {write.line, write.sectors, request.work});
}

void Followers::make_oldest() {
  const Repeat& request = queue_[made_++ % queue_length];
  const Tick done = make(request).done;
  if (request.kind == Kind::read) excess_[request.seat] += done - request.expected;
  // The launch overhead covers a last write's way to an idle L2.
  end_ = std::max(end_, request.kind == Kind::read ? done : done - write_latency_);
}

// The slowest SM ends a launch of one wave, and the mean sets the pace of a long one.
double Followers::disagreement(Tick elapsed, std::uint32_t warps_an_sm) const {
  const Tick longest = *std::ranges::max_element(waited_);
  Tick longest_seat = longest, all;
  for (std::size_t seat = 0; seat < excess_.size(); ++seat) {
    longest_seat = std::max(longest_seat, waited_[seat % timed_sms_] + excess_[seat] * sieve_.one_in());
    all += excess_[seat] * sieve_.one_in();
  }
  // Warps that wait for less than all of the time lose less than all of the difference.
  return std::max(cycles_of(longest_seat - longest), std::abs(cycles_of(all)) / sms_) /
         std::max(cycles_of(longest), cycles_of(elapsed) * warps_an_sm);
}

std::pair<double, double> Followers::slice_requests() const {
  return {static_cast<double>(*std::ranges::max_element(slice_requests_)),
          std::accumulate(slice_requests_.begin(), slice_requests_.end(), 0.0) /
              static_cast<double>(slice_requests_.size())};
}

}  // namespace warpcast
