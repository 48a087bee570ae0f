#include "traces/exec/run/paths.hpp"

#include <algorithm>
#include <utility>

namespace warpcast::exec {

void Paths::retire(LaneMask lanes) {
  alive_ &= ~lanes;
  if (alive_ == 0) return stack_.clear();
  for (Path& path : stack_) path.lanes &= ~lanes;
  std::erase_if(stack_, [](const Path& path) { return path.lanes == 0; });
}

Paths::Path* Paths::waiting_at(std::uint32_t block) {
  const LaneMask lanes = top().lanes;
  for (std::size_t n = stack_.size() - 1; n-- > 0;)
    if (stack_[n].block == block && (stack_[n].lanes & lanes) != 0) return &stack_[n];
  return nullptr;
}

std::uint32_t Paths::split(std::span<const std::uint32_t> early, std::uint32_t reconverge) {
  const Path own = top();
  const auto awaited = [&](std::uint32_t block) { return block == own.join || waiting_at(block) != nullptr; };
  const auto fresh_end = std::ranges::find_if(early, awaited);
  const bool reconverges = fresh_end == early.end() && reconverge != none && !awaited(reconverge);
  stack_.pop_back();
  std::uint32_t join = own.join;
  const auto wait_at = [&](std::uint32_t block) { stack_.push_back({block, std::exchange(join, block), own.lanes}); };
  if (reconverges) wait_at(reconverge);
  std::for_each(std::reverse_iterator(fresh_end), early.rend(), wait_at);
  return join;
}

bool Paths::break_out() {
  Path* const waiting = waiting_at(top().block);
  if (waiting == nullptr) return false;
  const LaneMask lanes = top().lanes;
  for (Path& path : std::span(waiting + 1, &top() + 1)) path.lanes &= ~lanes;
  std::erase_if(stack_, [](const Path& path) { return path.lanes == 0; });
  return true;
}

void Paths::send(LaneMask lanes, std::uint32_t block, std::uint32_t join) {
  if (block == none)
    retire(lanes);
  else if (block != join)
    stack_.push_back({block, join, lanes});
}

bool Paths::pick(LaneMask blocked, bool overtake) {
  LaneMask above = 0;
  for (std::size_t n = stack_.size(); n-- > 0;) {
    const Path path = stack_[n];
    const LaneMask free = path.lanes & ~above & ~blocked;
    above |= path.lanes;
    if (free == 0 || (free != path.lanes && !overtake)) continue;
    stack_[n].lanes &= ~free;
    if (stack_[n].lanes == 0) stack_.erase(stack_.begin() + static_cast<std::ptrdiff_t>(n));
    stack_.push_back({path.block, path.join, free});
    return true;
  }
  return false;
}

void Paths::merge_top(LaneMask waiting) {
  const Path mine = top();
  LaneMask above = mine.lanes;
  for (std::size_t n = stack_.size() - 1; n-- > 0;) {
    const Path other = stack_[n];
    const bool matches = other.block == mine.block && (other.lanes & above) == 0 && (other.lanes & ~waiting) == 0;
    above |= other.lanes;
    if (!matches) continue;
    // The lanes leave their own ancestors for those of the other path.
    for (Path& path : stack_)
      path.lanes = (path.lanes & other.lanes) != 0 ? path.lanes | mine.lanes : path.lanes & ~mine.lanes;
    std::rotate(stack_.begin() + static_cast<std::ptrdiff_t>(n), stack_.begin() + static_cast<std::ptrdiff_t>(n) + 1,
                stack_.end());
    std::erase_if(stack_, [](const Path& path) { return path.lanes == 0; });
    return;
  }
}

}  // namespace warpcast::exec
