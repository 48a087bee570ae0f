// Numbers a launch's site uses as they are met. Any thread may ask, so the numbers differ from run to run.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "sim/core/site_use.hpp"

namespace warpcast {

class SiteUses {
 public:
  [[nodiscard]] std::uint32_t number_of(const SiteUse& use) {
    const std::lock_guard lock(mutex_);
    const auto [found, fresh] = numbers_.try_emplace(use, static_cast<std::uint32_t>(uses_.size()));
    if (fresh) uses_.push_back(use);
    return found->second;
  }

  [[nodiscard]] std::vector<SiteUse> from(std::size_t first) const {
    const std::lock_guard lock(mutex_);
    return {uses_.begin() + static_cast<std::ptrdiff_t>(first), uses_.end()};
  }

 private:
  mutable std::mutex mutex_;
  std::map<SiteUse, std::uint32_t> numbers_;
  std::vector<SiteUse> uses_;
};

}  // namespace warpcast
