// Says who waits for what, in a block that cannot go on.
#include <algorithm>
#include <cstring>

#include "traces/exec/ops/mbarrier.hpp"
#include "traces/exec/run/block.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

bool is_spinning(const Warp& warp) { return warp.status < Warp::Status::at_barrier && warp.last_poll != none; }

std::string what_mbarrier_lacks(const BlockState& block, Word offset) {
  Wide word = 0;
  std::memcpy(&word, &block.shared[offset], sizeof word);
  const Mbarrier barrier = Mbarrier::of(word);
  const std::string name = text_of("the mbarrier at byte {} of shared memory", offset);
  if (barrier.expected == 0 && barrier.pending == 0) return name + ", which was not initialised";
  const std::int64_t bytes = barrier.bytes_due();
  return text_of("{}, which lacks {} of its {} arrivals and {}", name, barrier.pending, barrier.expected,
                 bytes >= 0 ? text_of("{} bytes", bytes) : text_of("got {} bytes more than it expects", -bytes));
}

}  // namespace

bool Block::spins() const { return std::ranges::any_of(warps_, is_spinning); }

void Block::report_deadlock() const {
  const LaunchState& launch = instance_->state;
  const auto who = [&](const Warp& warp) {
    return text_of("warp {} of block ({},{},{})", warp.number, state_->index[0], state_->index[1], state_->index[2]);
  };
  const auto spinner = std::ranges::find_if(warps_, is_spinning);
  if (spinner != warps_.end() && spinner->last_mbarrier != none) {
    std::string cause =
        text_of("deadlock: {} waits for {}", who(*spinner), what_mbarrier_lacks(*state_, spinner->last_mbarrier));
    std::vector<Word> named{none, spinner->last_mbarrier};
    for (const Warp& warp : warps_) {
      if (!is_spinning(warp) || std::ranges::count(named, warp.last_mbarrier) != 0) continue;
      named.push_back(warp.last_mbarrier);
      cause += text_of("; warp {} waits at {} for {}", warp.number, launch.outline->place_of(warp.last_poll).text(),
                       what_mbarrier_lacks(*state_, warp.last_mbarrier));
    }
    throw InputError(launch.outline->place_of(spinner->last_poll), cause,
                     "check its count of arrivals, the bytes of expect_tx against those copied, and the parity");
  }
  if (spinner != warps_.end())
    throw InputError(
        launch.outline->place_of(spinner->last_poll),
        text_of("deadlock (inter-block-wait): {} spins in an endless loop on a value that no thread that can run will "
                "write",
                who(*spinner)),
        "check who should write it and its first contents; a block may only wait for blocks that are resident with it");
  if (const auto warp = std::ranges::find(warps_, Warp::Status::at_barrier, &Warp::status); warp != warps_.end())
    throw InputError(launch.outline->place_of(warp->barrier->statement),
                     text_of("deadlock: {} waits at a barrier that the other warps never reach", who(*warp)),
                     "check the barrier's number and thread count, and that every warp it counts comes to it");
  if (const auto warp = std::ranges::find(warps_, Warp::Status::at_cluster_barrier, &Warp::status);
      warp != warps_.end())
    throw InputError(launch.outline->place_of(warp->barrier->statement),
                     text_of("deadlock: {} waits at its cluster's barrier, where only {} of {} warps arrive",
                             who(*warp), state_->cluster->arrived_warps, state_->cluster->unfinished_warps),
                     "make every warp of every block in the cluster arrive there");
  throw InputError(launch.place, text_of("deadlock: no warp of block {} can go on", state_->number),
                   "look for an endless loop");
}

}  // namespace warpcast::exec
