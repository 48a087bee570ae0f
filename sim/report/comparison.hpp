// Two results, before and after, paired case by case and site by site.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/report/report.hpp"

namespace warpcast {

// A figure that either side may lack.
struct Change {
  std::optional<double> before, after;
  bool same_unit = true;

  [[nodiscard]] std::optional<double> percent() const;
};

struct SiteChange {
  const SiteCost* before = nullptr;  // null for a site that only the other side has
  const SiteCost* after = nullptr;
  std::string_view unit;  // before, if the two differ
  Change work;
};

struct FigureChange {
  std::string name;
  Change change;
};

struct CaseChange {
  const CaseReport* before = nullptr;  // null for a case that only the other side has
  const CaseReport* after = nullptr;
  std::string name;
  std::string_view verdict;  // faster, slower, same, inconclusive, failed, added or removed
  Change time_us;
  std::optional<double> speedup;
  std::string explanation;  // the resource and the stall that account for most of a difference, if any do
  std::vector<SiteChange> sites;
  std::vector<FigureChange> counters;  // those that differ
  std::vector<const Finding*> findings_gone, findings_new;
};

struct Comparison {
  std::shared_ptr<const Report> before, after;
  std::vector<CaseChange> cases;  // they point into those two
};

inline constexpr double default_threshold_percent = 2;

// Times closer than `threshold_percent` are inconclusive.
[[nodiscard]] Comparison compare(Report before, Report after, double threshold_percent = default_threshold_percent);

}  // namespace warpcast
