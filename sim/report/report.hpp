// What `predict` and `explain` found: the results that text, JSON and HTML render.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/gpu_choice.hpp"
#include "sim/analysis/cache_report.hpp"
#include "sim/analysis/explain.hpp"
#include "sim/core/prediction.hpp"
#include "traces/support/failure.hpp"

namespace warpcast {

struct ExpectationResult {
  std::string source, condition, values;
  bool holds = false;

  [[nodiscard]] std::string sentence() const;
};

// GPUs that treat an access alike share one panel.
struct Panel {
  std::vector<std::string> gpus;
  Explanation explanation;
};

struct SiteExplanation {
  CapturedAccess access;
  std::vector<Panel> panels;
  std::vector<std::string> refusals;  // from GPUs that cannot make this access
  bool drawn = true;                  // or only listed
};

struct WarpReport {
  std::string name;
  std::vector<GpuLabel> gpus;
  std::vector<SiteExplanation> sites;
};

struct CaseReport {
  GpuLabel gpu;
  Prediction prediction;  // of a failed case, only the name
  std::optional<Failure> failure;
  std::vector<ExpectationResult> expectations;
  std::optional<CacheReport> caches;
  std::vector<SiteExplanation> warps;  // of the costliest sites, for HTML
  std::string no_warps;                // why none could be drawn
  bool searched = false;               // for findings
  bool measured = false;               // on a real GPU, for `compare`: only the time and the counters are known
};

// What the text of a prediction shows beyond the first screen.
struct Views {
  bool lines = false, sites = false, counters = false, launches = false, caches = false;
};

struct Report {
  std::string input;
  std::vector<GpuLabel> gpus;
  bool warm = false;
  std::vector<CaseReport> cases;
  bool dirty = false;  // L2 was cold, and full of writes

  [[nodiscard]] std::string title_of(const CaseReport& one) const;  // its name, and its GPU if there are several
};

}  // namespace warpcast
