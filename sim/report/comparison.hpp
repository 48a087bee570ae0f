// Two results, before and after, paired case by case and site by site.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/report/report.hpp"

namespace warpcast::report {

// A figure that either side may lack.
struct Change {
  std::optional<double> before, after;

  [[nodiscard]] std::optional<double> percent() const;
};

struct SiteChange {
  const SiteCost* before = nullptr;  // null for a site that only the other side has
  const SiteCost* after = nullptr;
  std::string_view unit;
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
  std::vector<SiteChange> sites;
  std::vector<FigureChange> counters;  // those that differ
  std::vector<const Finding*> findings_gone, findings_new;
};

// Times closer than `threshold_percent` are inconclusive. The result points into both reports.
[[nodiscard]] std::vector<CaseChange> compare_reports(const Report& before, const Report& after,
                                                      double threshold_percent);

[[nodiscard]] std::string comparison_text(const std::vector<CaseChange>& changes);

}  // namespace warpcast::report
