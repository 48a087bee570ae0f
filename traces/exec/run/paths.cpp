#include "traces/exec/run/paths.hpp"

#include <algorithm>

namespace warpcast::exec {

void Paths::retire(LaneMask lanes) {
  alive_ &= ~lanes;
  if (alive_ == 0) return stack_.clear();
  for (Path& path : stack_) path.lanes &= ~lanes;
  std::erase_if(stack_, [](const Path& path) { return path.lanes == 0; });
}

std::uint32_t Paths::split(std::uint32_t reconverge) {
  const std::uint32_t join = top().join;
  if (reconverge == none || reconverge == join) {
    stack_.pop_back();
    return join;
  }
  return top().block = reconverge;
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
