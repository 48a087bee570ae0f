// Times a launch from short versions of it, where the rest was shown to be more of the same.
#pragma once

#include <optional>
#include <variant>

#include "sim/sampling/short_plan.hpp"

namespace warpcast {

struct ShortOutcome {
  Totals totals;
  ShortPlan plan;
};

// How to time a launch that they do not stand for. Gangs too may lack what they lack.
enum class Otherwise : std::uint8_t { any_way, whole };

// Each version runs on a GPU of its own, whose L2 starts as `cache` says. Throws what a faulty block does.
[[nodiscard]] std::variant<ShortOutcome, Otherwise> time_short_versions(Study& study, const BlockNeeds& block,
                                                                        CacheState cache);

// For the same launch with one thing changed. Only the time holds.
[[nodiscard]] std::optional<Totals> follow_plan(Study& study, ShortPlan plan, CacheState cache);

}  // namespace warpcast
