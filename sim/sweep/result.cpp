#include "sim/sweep/result.hpp"

#include <algorithm>
#include <tuple>

namespace warpcast {

std::optional<double> SweepRow::error_percent() const {
  if (!ok() || !measured_us || *measured_us <= 0) return std::nullopt;
  return (time_us / *measured_us - 1) * 100;
}

void Sweep::rank() {
  const auto key = [](const SweepRow& row) {
    return std::tuple(!row.ok(), !row.hazards.empty(), !row.unmet.empty(), row.time_us, row.point, row.case_index);
  };
  std::sort(rows.begin(), rows.end(), [&](const SweepRow& a, const SweepRow& b) { return key(a) < key(b); });
}

std::optional<std::uint64_t> Sweep::rank_of(const SweepRow& row) const {
  if (!row.ok() || !rows.front().is_sound()) return std::nullopt;
  return &row - rows.data() + 1;
}

}  // namespace warpcast
