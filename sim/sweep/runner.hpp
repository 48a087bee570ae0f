// Predicts, and perhaps measures, each point of a sweep.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "models/gpu_label.hpp"
#include "sim/sweep/journal.hpp"
#include "sim/sweep/space.hpp"

namespace warpcast::sweeps {

struct MeasuredTimes {
  std::string error;
  std::optional<double> cold_us, warm_us;
};

// Times the cases, warm too if asked, and calls `report` after each, in order. Returns its warnings.
using Measurer =
    std::function<std::vector<std::string>(const std::vector<std::shared_ptr<const Case>>& cases, bool warm,
                                           const std::function<void(const MeasuredTimes&)>& report)>;

struct SweepOptions {
  bool exact = false;
  unsigned threads = 0;
  Shard shard;
  std::vector<std::string> counters;  // patterns, beyond the usual few
  Measurer measure;
  Monitor monitor;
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
  // What the points of one run share.
  struct Run {
    Journal& journal;
    Activity activity;
    unsigned threads = 1;  // for each point
    std::size_t points = 0;
    std::atomic<std::size_t> done = 0;

    void report() { activity.update(done.load(), points); }
  };

  [[nodiscard]] GpuModel model_of(const Setting& setting);
  [[nodiscard]] std::vector<GpuLabel> gpu_labels();
  [[nodiscard]] std::string identity(const std::vector<GpuLabel>& gpus) const;
  [[nodiscard]] std::vector<SavedRow> predict_point(std::uint64_t point, Run& run);
  void predict_case(const InputCase& one, const Setting& setting, Run& run, SavedRow& saved);
  [[nodiscard]] std::vector<SavedRow> predict_all(Journal& journal);
  void measure_all(std::vector<SavedRow>& rows, Journal& journal) const;

  Input input_;
  SweepSpace space_;
  SweepOptions options_;
  Sweep outline_;
  std::mutex mutex_;
  std::map<std::string, GpuModel> models_;
};

}  // namespace warpcast::sweeps
