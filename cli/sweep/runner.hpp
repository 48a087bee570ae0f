// Predicts, and perhaps measures, each point of a sweep.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cli/report/report.hpp"
#include "cli/sweep/journal.hpp"
#include "cli/sweep/space.hpp"
#include "gpu/measure.hpp"

namespace warpcast::cli {

struct SweepOptions {
  bool exact = false;
  unsigned threads = 0;
  Shard shard;
  std::vector<std::string> counters;  // patterns, beyond the usual few
  std::optional<MeasureOptions> measure;
};

class SweepRunner {
 public:
  // Throws InputError for what would fail at every point.
  SweepRunner(Input input, SweepSpace space, SweepOptions options);

  // All but its rows.
  [[nodiscard]] const Sweep& outline() const { return outline_; }
  // A point that fails is a row. Throws MissingError without the toolkit or the GPU that the sweep needs.
  [[nodiscard]] Sweep run(Journal& journal);

 private:
  [[nodiscard]] GpuModel model_of(const Setting& setting);
  [[nodiscard]] std::vector<GpuLabel> gpu_labels();
  [[nodiscard]] std::string identity(const std::vector<GpuLabel>& gpus) const;
  [[nodiscard]] std::vector<SavedRow> predict_point(std::uint64_t point, unsigned threads, Journal& journal);
  void predict_case(const InputCase& one, const Setting& setting, unsigned threads, Journal& journal, SavedRow& saved);
  [[nodiscard]] std::vector<SavedRow> predict_all(Journal& journal);
  void measure_all(std::vector<SavedRow>& rows, Journal& journal) const;

  Input input_;
  SweepSpace space_;
  SweepOptions options_;
  Sweep outline_;
  std::mutex mutex_;
  std::map<std::string, GpuModel> models_;
};

}  // namespace warpcast::cli
