// What `predict` found: the one result that text, JSON and HTML render.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/failure.hpp"
#include "cli/report/warp_report.hpp"
#include "sim/analysis/cache_report.hpp"
#include "sim/core/prediction.hpp"

namespace warpcast::cli {

// What a report says of the model behind it.
struct GpuLabel {
  std::string name, title, hash;
  bool checked = false;  // against hardware
  std::vector<std::string> overrides;
  std::uint64_t l2_bytes = 0;
  double dram_gbs = 0;

  [[nodiscard]] std::string sentence() const;
};

[[nodiscard]] GpuLabel label_of(const GpuModel& gpu, std::vector<std::string> overrides = {});

// Which of these models were checked on hardware.
[[nodiscard]] std::string standing_text(const std::vector<GpuLabel>& gpus);

struct ExpectationResult {
  std::string source, condition, values;
  bool holds = false;

  [[nodiscard]] std::string sentence() const;
};

struct CaseReport {
  GpuLabel gpu;
  Prediction prediction;  // of a failed case, only the name
  std::optional<Failure> failure;
  std::vector<ExpectationResult> expectations;
  std::optional<CacheReport> caches;
  std::vector<SiteExplanation> warps;  // of the costliest sites, for HTML
  bool searched = false;               // for findings
  bool measured = false;               // on a real GPU, for `compare`: only the time and the counters are known
};

struct Report {
  std::string input;
  std::vector<GpuLabel> gpus;
  bool warm = false;
  std::vector<CaseReport> cases;
};

}  // namespace warpcast::cli
