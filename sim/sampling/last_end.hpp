// When the last SM is done with a launch's blocks, by a rough measure of what each asks of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <queue>
#include <vector>

namespace warpcast {

// The first wave goes round the SMs, and each later block to the one with the least to do.
template <class Demand>
[[nodiscard]] double last_end(std::uint64_t blocks, std::uint32_t sms, std::uint32_t blocks_per_sm,
                              const Demand& demand_at) {
  std::vector<double> loads(sms);
  const std::uint64_t first_wave = std::min(blocks, std::uint64_t{sms} * blocks_per_sm);
  for (std::uint64_t place = 0; place < first_wave; ++place) loads[place % sms] += demand_at(place);
  double last = *std::ranges::max_element(loads);
  std::priority_queue least(std::greater<>{}, std::move(loads));
  for (std::uint64_t place = first_wave; place < blocks; ++place) {
    const double load = least.top() + demand_at(place);
    least.pop();
    least.push(load);
    last = std::max(last, load);
  }
  return last;
}

}  // namespace warpcast
