#include "sim/analysis/shared_races.hpp"

#include <algorithm>

#include "sim/core/hashing.hpp"
#include "sim/rules/lanes.hpp"

namespace warpcast {
namespace {

constexpr std::uint32_t mbarrier_bytes = 8, most_shared_bytes = 16 << 20;

std::uint32_t first_offset(const SharedUse::Touch& touch) { return touch.offsets[lowest_of(touch.active)]; }

// An mbarrier that is tested outside a spin-wait shows only as atomics and loads of eight bytes.
void acquire_at_mbarriers(std::span<SharedUse> uses) {
  std::set<std::uint32_t> arrived_at;
  for (const SharedUse& use : uses)
    for (const SharedUse::Touch& touch : use.touches)
      if (touch.op == Op::atomic && touch.width == mbarrier_bytes) arrived_at.insert(first_offset(touch));
  if (arrived_at.empty()) return;
  for (SharedUse& use : uses) {
    const auto test = std::ranges::find_if(use.touches, [&](const SharedUse::Touch& touch) {
      return touch.op == Op::load && touch.width == mbarrier_bytes && arrived_at.contains(first_offset(touch));
    });
    use.acquired = std::min(use.acquired, static_cast<std::size_t>(test - use.touches.begin()));
  }
}

}  // namespace

void SharedUse::add(const Access& access, const Instruction& instruction, Op op, const std::uint32_t* words) {
  LaneAddresses lanes;
  expand(access, words, lanes);
  Touch touch{access.site, op, instruction.width};
  for_each_bit(access.active, [&](unsigned lane) {
    if (lanes[lane] >= most_shared_bytes) return;
    touch.active |= 1U << lane;
    touch.offsets[lane] = static_cast<std::uint32_t>(lanes[lane]);
    hash += mixed(touches.size() * warp_size + lane, lanes[lane] << 32 | access.site);
  });
  if (touch.active != 0) touches.push_back(touch);
  raises_flag = raises_flag || (fenced && op == Op::store);
}

template <class Visit>
void SharedRaces::for_each_word(const SharedUse& use, std::uint32_t warp, std::size_t index, const Visit& visit) {
  const SharedUse::Touch& touch = use.touches[index];
  Write own{touch.site, touch.op, 0, index < use.released, index >= use.acquired, 1U << warp};
  std::uint32_t before = most_shared_bytes;
  for_each_bit(touch.active, [&](unsigned lane) {
    const std::uint32_t first = touch.offsets[lane], end = first + touch.width;
    if (std::exchange(before, first) == first) return;
    own.threads[0] = warp * warp_size + lane;
    if (words_.size() <= end / word_bytes) words_.resize(end / word_bytes + 1);
    for (std::uint32_t at = first / word_bytes * word_bytes; at < end; at += word_bytes) {
      own.bytes =
          static_cast<std::uint8_t>((1U << std::min(end - at, word_bytes)) - (1U << (std::max(first, at) - at)));
      visit(own, at / word_bytes);
    }
  });
}

void SharedRaces::compare(const Write& own, std::uint32_t word) {
  for (std::uint32_t at = words_[word].first_write; at != 0; at = writes_[at - 1].next) {
    const Write& other = writes_[at - 1];
    if ((other.warps & ~own.warps) == 0 || (other.bytes & own.bytes) == 0) continue;
    if ((own.op == Op::atomic && other.op == Op::atomic) || (own.released && other.acquired) ||
        (own.acquired && other.released))
      continue;
    const std::uint32_t thread = other.threads[other.threads[0] / warp_size == own.threads[0] / warp_size ? 1 : 0];
    conflicts_.add({{other.site, thread},
                    {own.site, own.threads[0]},
                    Address{word} * word_bytes + lowest_of(other.bytes & own.bytes),
                    block_,
                    own.op == Op::store ? threads_differ(launch_, thread, own.threads[0]) : 0});
  }
}

void SharedRaces::note(const Write& own, Word& word) {
  for (std::uint32_t at = word.first_write; at != 0; at = writes_[at - 1].next) {
    Write& other = writes_[at - 1];
    if (other.site != own.site || other.bytes != own.bytes || other.released != own.released ||
        other.acquired != own.acquired)
      continue;
    if (count_of(other.warps) == 1) other.threads[1] = own.threads[0];
    other.warps |= own.warps;
    return;
  }
  writes_.emplace_back(own).next = word.first_write;
  word.first_write = static_cast<std::uint32_t>(writes_.size());
}

void SharedRaces::note_peeks(const SharedUse& use) {
  const SharedUse::Touch* load = nullptr;
  for (const SharedUse::Touch& touch : use.touches) {
    if (touch.op == Op::load) load = &touch;
    if (touch.op == Op::atomic && load != nullptr && load->offsets[lowest_of(touch.active)] == first_offset(touch))
      conflicts_.peeks.insert(load->site);
  }
}

void SharedRaces::check(std::uint64_t block, std::span<SharedUse> uses) {
  std::uint64_t hash = 0;
  for (const SharedUse& use : uses) hash = mixed(mixed(mixed(hash, use.hash), use.released), use.acquired);
  if (std::ranges::any_of(uses, &SharedUse::raises_flag) || !checked_.insert(hash).second) return;
  acquire_at_mbarriers(uses);
  block_ = block;
  ++round_;
  writes_.clear();
  const auto for_all = [&](bool loads_too, const auto& visit) {
    for (std::uint32_t warp = 0; warp < uses.size(); ++warp)
      for (std::size_t n = 0; n < uses[warp].touches.size(); ++n)
        if (loads_too || uses[warp].touches[n].op != Op::load) for_each_word(uses[warp], warp, n, visit);
  };
  for_all(false, [&](const Write& own, std::uint32_t word) {
    if (words_[word].round != round_) words_[word] = {round_};
    compare(own, word);
    note(own, words_[word]);
  });
  if (writes_.empty()) return;
  // A warp that reads back what it stored gets a wrong value only if the stores differ, which they answer for.
  for_all(true, [&](const Write& own, std::uint32_t word) {
    if (words_[word].round != round_) return;
    if (own.op == Op::store) words_[word].stored_by |= own.warps;
    if (own.op == Op::load && (words_[word].stored_by & own.warps) == 0) compare(own, word);
  });
  for (const SharedUse& use : uses) note_peeks(use);
}

}  // namespace warpcast
