#include "sim/memory/uplinks.hpp"

#include "sim/core/hashing.hpp"

namespace warpcast {

Uplinks::Uplinks(const GpuModel& gpu, Network& network)
    : network_(&network),
      sms_(gpu.sm.count),
      pending_(gpu.sm.count),
      merged_lines_(gpu.l1.merged_store_lines),
      schedulers_(gpu.sm.schedulers),
      miss_(ticks(gpu.l1.miss_interval)),
      fill_sector_(ticks(sector_bytes / gpu.l1.fill_bytes_per_cycle / gpu.l1.sms_per_fill_port)),
      store_sector_(ticks(sector_bytes / gpu.l1.store_bytes_per_cycle)),
      merge_window_(ticks(gpu.l1.store_merge_window)),
      crowding_(ticks(gpu.l1.store_crowding)) {
  for (std::uint32_t i = 0; i < sms_.size(); ++i)
    sms_[i].fill_port = i / gpu.l1.sms_per_fill_port * gpu.l1.sms_per_fill_port;
}

Tick Uplinks::fetch(const Caller& caller, LineId line, Sectors sectors) {
  Sm& sm = sms_[caller.sm];
  const Bytes bytes = sectors.bytes() * caller.blocks();
  counts_.fetched += bytes;
  caller.account->l2 += bytes;
  const Tick held = std::max(sm.misses.queue(caller.now, miss_),
                             sms_[sm.fill_port].fills.queue(caller.now, fill_sector_ * sectors.count()));
  return arrival_of(network_->read(caller, line, sectors, held), caller, held);
}

// Once stores queue up, those of a varying number of warps alternate, on average one from each scheduler, and each
// warp has its share of the buffer.
unsigned Uplinks::merging_reach(const Caller& caller, unsigned lines) {
  unsigned reach = caller.past_l2 ? 0 : merged_lines_;
  if (drained_at(caller.sm) > caller.at + crowding_)
    reach /= (schedulers_ + 1) / 2 + scale_to(++stores_made_ * 0x9E3779B9U, schedulers_ + 1);
  return lines <= reach ? reach : 0;
}

Reply Uplinks::store(const Caller& caller, LineId line, Sectors sectors, std::uint32_t words, unsigned reach) {
  Sm& sm = sms_[caller.sm];
  auto& buffer = pending_[caller.sm];
  PendingStore* joined = nullptr;
  for (unsigned age = 1; age <= reach && joined == nullptr; ++age) {
    PendingStore& pending = buffer[(sm.next_store - age) % buffer.size()];
    if (pending.line == line && pending.leaves >= caller.at) joined = &pending;
  }
  const Sectors sent = joined != nullptr ? sectors.without(joined->sectors) : sectors;
  counts_.stored += sent.bytes() * caller.blocks();
  caller.account->l2 += sent.bytes() * caller.blocks();
  // A byte mask travels as one more sector.
  const Tick time = joined != nullptr
                        ? store_sector_ * sent.count()
                        : std::max(miss_, store_sector_ * (sent.count() + (words != sectors.words() ? 1 : 0)));
  const Tick sending = sm.stores.queue(caller.now, time);
  Reply reply = network_->write(caller, {line, words, sectors, sent, joined != nullptr});
  if (joined != nullptr) {
    joined->sectors |= sectors;
    joined->leaves = std::max(joined->leaves, caller.at + merge_window_);
    return {joined->done, sent.any() ? std::max(reply.queue, sending) : no_time};
  }
  reply.done += std::max(no_time, sending - reply.queue);
  reply.queue = std::max(reply.queue, sending);
  buffer[sm.next_store++ % buffer.size()] = {line, std::max(caller.at, caller.now + sending) + merge_window_,
                                             reply.done, sectors};
  return reply;
}

Reply Uplinks::update(const Caller& caller, const Update& update) {
  counts_.updated += update.sectors.bytes() * caller.blocks();
  caller.account->l2 += update.sectors.bytes() * caller.blocks();
  const Tick sending =
      sms_[caller.sm].stores.queue(caller.now, std::max(miss_, store_sector_ * update.sectors.count()));
  const Reply reply = network_->update(caller, update);
  return {reply.done + std::max(no_time, sending - reply.queue), std::max(sending, reply.queue)};
}

}  // namespace warpcast
