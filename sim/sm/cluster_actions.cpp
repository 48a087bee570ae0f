// Clusters: their dispatch, their barrier, and the way to another block's shared memory.
#include "sim/sm/engine.hpp"

namespace warpcast {

void Engine::start_clusters(Tick time, Tick latency) {
  while (next_ordinal_ != plan_.size()) {
    const std::vector<std::uint32_t> slots = async_->places.take();
    if (slots.empty()) return;
    AsyncState::Cluster& cluster = async_->clusters[plan_.block(next_ordinal_) / cluster_size_];
    cluster = {.live_warps = cluster_size_ * warps_per_block_,
               .arrived = std::vector<bool>(cluster_size_ * warps_per_block_)};
    // The dispatcher takes one more turn for the cluster itself.
    dispatcher_.reserve(time, block_interval());
    for (const std::uint32_t slot : slots) {
      cluster.sms.push_back(blocks_[slot].sm);
      blocks_[slot].cluster = &cluster;
      start_block(slot, time, latency == no_time ? latency : latency + ticks(gpu_.cluster.launch_latency));
    }
  }
}

// A block that was launched alone is a cluster of one.
AsyncState::Cluster& Engine::cluster_of(Block& block) {
  if (block.cluster == nullptr) {
    block.cluster = &async().clusters[block.number];
    *block.cluster = {
        .sms = {block.sm}, .live_warps = block.live_warps, .arrived = std::vector<bool>(warps_per_block_)};
  }
  return *block.cluster;
}

std::size_t Engine::place_in_cluster(const Warp& warp) const {
  return blocks_[warp.block].number % cluster_size_ * warps_per_block_ + warp.index;
}

void Engine::meet_cluster(const Issue& issue) {
  AsyncState::Cluster& cluster = cluster_of(blocks_[issue.warp.block]);
  auto arrived = cluster.arrived[place_in_cluster(issue.warp)];
  if (const bool waits = issue.turn.amount == 0; waits && arrived) {
    cluster.waiting.emplace_back(issue.slot, issue.turn.id);
    park(issue.warp);
  } else if (waits) {
    hold(issue.warp, issue.turn.id, Stall::barrier, cluster.released);
  } else if (!arrived) {
    arrived = true;
    ++cluster.arrivals;
    const Tick interval = ticks(gpu_.issue.barrier_interval);
    cluster.counted = std::max({cluster.counted, issue.time + interval,
                                barrier_counters_[issue.scheduler.sm].reserve(wheel_.now(), interval)});
    release_if_complete(cluster);
  }
}

void Engine::leave_cluster(const Warp& warp) {
  Block& block = blocks_[warp.block];
  AsyncState::Cluster& cluster = *block.cluster;
  if (cluster.arrived[place_in_cluster(warp)]) --cluster.arrivals;
  if (--cluster.live_warps == 0) {
    async_->clusters.erase(block.number / cluster_size_);
    block.cluster = nullptr;
    return;
  }
  cluster.counted = std::max(cluster.counted, warp.time);
  release_if_complete(cluster);
}

void Engine::release_if_complete(AsyncState::Cluster& cluster) {
  if (cluster.arrivals != cluster.live_warps) return;
  cluster.released = std::max(cluster.counted, wheel_.now()) + ticks(gpu_.cluster.barrier_latency);
  cluster.arrivals = 0;
  cluster.arrived.assign(cluster.arrived.size(), false);
  for (const auto& [slot, instruction] : std::exchange(cluster.waiting, {})) {
    hold(warps_[slot], instruction, Stall::barrier, cluster.released);
    wake(slot);
  }
}

// Returns when both SMs' ports are through with it.
Tick Engine::cross_to(const Issue& issue, std::uint32_t rank, Tick at, Tick time) {
  const std::vector<std::uint32_t>& sms = cluster_of(blocks_[issue.warp.block]).sms;
  return std::max({at + time, async_->sms[issue.scheduler.sm].to_others.reserve(wheel_.now(), time),
                   async_->sms[sms[rank % sms.size()]].from_others.reserve(wheel_.now(), time)});
}

Answer Engine::reach_other_block(const Issue& issue, WarpRequest request, Tick at) {
  const Tick time = one_cycle * request.data_passes / remote_steps_a_cycle;
  const Tick through = cross_to(issue, static_cast<std::uint32_t>(request.lines), at, time);
  return {through + ticks(gpu_.cluster.latency), through - time, through};
}

}  // namespace warpcast
