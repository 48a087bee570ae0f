#include "sim/memory/uplinks.hpp"

#include <bit>

namespace warpcast {
namespace {

// The wait at the SM's port passes beside those farther on.
Reply after(Tick sending, Reply reply) {
  return {reply.done + std::max(no_time, sending - reply.queue), std::max(sending, reply.queue)};
}

}  // namespace

Uplinks::Uplinks(const GpuModel& gpu, Network& network)
    : network_(&network),
      sms_(gpu.sm.count),
      pending_stores_(gpu.sm.count),
      pending_reads_(gpu.sm.count),
      merged_lines_(gpu.l1.merged_store_lines),
      miss_(ticks(gpu.l1.miss_interval)),
      fill_sector_(ticks(sector_bytes / gpu.l1.fill_bytes_per_cycle / gpu.l1.sms_per_fill_port)),
      store_sector_(ticks(sector_bytes / gpu.l1.store_bytes_per_cycle)),
      merge_window_(ticks(gpu.l1.store_merge_window)) {
  for (std::uint32_t i = 0; i < sms_.size(); ++i)
    sms_[i].fill_port = i / gpu.l1.sms_per_fill_port * gpu.l1.sms_per_fill_port;
}

inline bool Uplinks::joins_earlier_read(const Caller& caller, LineId line, Sectors sectors, Tick filling) {
  const Sm& sm = sms_[caller.sm];
  PendingRead& pending = pending_reads_[caller.sm][place_of(line)];
  const auto tag = static_cast<std::uint32_t>(number_of(line));
  const bool joins = pending.tag == tag && pending.leaves > caller.at && !(pending.sectors & sectors).any() &&
                     static_cast<std::uint16_t>(sm.reads_made - pending.number) < merged_lines_;
  if (!joins) pending = {.tag = tag, .number = sm.reads_made};
  pending.leaves = std::max({caller.at, caller.now + filling, sm.misses.free_at()}) + merge_window_;
  pending.sectors |= sectors;
  return joins;
}

Tick Uplinks::fetch(const Caller& caller, LineId line, Sectors sectors) {
  Sm& sm = sms_[caller.sm];
  const Bytes bytes = sectors.bytes() * caller.blocks();
  counts_.fetched += bytes;
  caller.account->l2 += bytes;
  const Tick filling = sms_[sm.fill_port].fills.queue(caller.now, fill_sector_ * sectors.count());
  const bool merged = sectors != whole_line && joins_earlier_read(caller, line, sectors, filling);
  sm.reads_made += merged ? 0 : 1;
  const Tick held = std::max(filling, sm.misses.queue(caller.now, merged ? no_time : miss_));
  return arrival_of(network_->read(caller, {line, sectors, merged}, held), caller, held);
}

inline void Uplinks::count_stored(const Caller& caller, Sectors sectors) {
  counts_.stored += sectors.bytes() * caller.blocks();
  caller.account->l2 += sectors.bytes() * caller.blocks();
}

Reply Uplinks::store(const Caller& caller, LineId line, Sectors sectors, std::uint32_t words, unsigned spacing) {
  Sm& sm = sms_[caller.sm];
  PendingStore& pending = pending_stores_[caller.sm][place_of(line)];
  if (pending.line == line && pending.leaves >= caller.at && !pending.atomic && !caller.past_l2 &&
      std::max(sm.stores_made - pending.number, spacing) < merged_lines_)
    return join_store(caller, pending, sectors, words);
  count_stored(caller, sectors);
  // A byte mask travels as one more sector.
  const unsigned flits = sectors.count() + (words != sectors.words() ? 1 : 0);
  const Tick sending = sm.stores.queue(caller.now, std::max(miss_, store_sector_ * flits));
  const Reply reply = after(sending, network_->write(caller, {line, words, sectors, sectors}));
  // A backlog in L2 keeps it there. That at a flag is one slice's alone, and does not reach back to the SM.
  const Tick kept = std::popcount(words) > 1 || sectors.count() > 1 ? reply.queue : sending;
  const Tick leaves = std::max(caller.at, caller.now + kept) + merge_window_;
  pending = {line, leaves, reply.done, sm.stores_made++, words, sectors};
  return reply;
}

// The earlier store has been timed, so what the two spare together is given back.
inline Reply Uplinks::join_store(const Caller& caller, PendingStore& earlier, Sectors sectors, std::uint32_t words) {
  const Sectors sent = sectors.without(earlier.sectors);
  const bool was_partial = earlier.words != earlier.sectors.words();
  earlier.sectors |= sectors;
  earlier.words |= words;
  earlier.leaves = std::max(earlier.leaves, caller.at + merge_window_);
  const bool completes = was_partial && earlier.words == earlier.sectors.words();
  count_stored(caller, sent);
  const Tick sending =
      sms_[caller.sm].stores.queue(caller.now, store_sector_ * sent.count() - (completes ? store_sector_ : no_time));
  const Reply reply = network_->write(caller, {earlier.line, words, sectors, sent, /*merged=*/true, completes});
  return {earlier.done, sent.any() ? std::max(reply.queue, sending) : no_time};
}

Reply Uplinks::update(const Caller& caller, const Update& update) {
  counts_.updated += update.sectors.bytes() * caller.blocks();
  caller.account->l2 += update.sectors.bytes() * caller.blocks();
  Sm& sm = sms_[caller.sm];
  // A lone sector's mask fits the header.
  const unsigned sectors = update.sectors.count(), flits = sectors + (update.work.partial && sectors > 1 ? 1 : 0);
  const Tick sending = sm.stores.queue(caller.now, std::max(miss_, store_sector_ * flits));
  PendingStore& pending = pending_stores_[caller.sm][place_of(update.line)];
  Update sent = update;
  sent.work.repeats =
      pending.line == update.line && (pending.sectors & update.sectors).any() && pending.leaves >= caller.now + sending;
  pending = {
      .line = update.line, .leaves = sm.stores.free_at() + merge_window_, .sectors = update.sectors, .atomic = true};
  return after(sending, network_->update(caller, sent));
}

}  // namespace warpcast
