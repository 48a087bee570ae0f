// Prediction against measurement: the one result that text, JSON and HTML render.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast {

// Whether the executor leaves in memory what the GPU does.
struct OutputCheck {
  enum class Verdict : std::uint8_t {
    equal,            // bit for bit
    close,            // floats, within the tolerance
    undefined,        // they differ, and the kernel reads memory that nothing wrote
    order_dependent,  // they differ, and the result depends on the order of threads
    different,
    failed,  // one side could not run the case
  };

  Verdict verdict = Verdict::equal;
  std::string detail;  // the first difference, or the reason
  std::uint64_t bytes_compared = 0;
  std::uint64_t steps_left_out = 0;  // at the end of a long sequence

  [[nodiscard]] bool wrong() const { return verdict == Verdict::different || verdict == Verdict::failed; }
};

[[nodiscard]] constexpr std::string_view name_of(OutputCheck::Verdict verdict) {
  constexpr std::string_view names[] = {"equal", "close", "undefined", "order-dependent", "different", "failed"};
  return names[static_cast<int>(verdict)];
}

struct CounterError {
  std::string name;
  double predicted = 0, measured = 0;
  double error_percent = 0;  // signed; 100 where only the measured count is zero
};

struct CaseValidation {
  std::string name;
  std::string source;  // the input that holds the case
  std::string error;   // why there is nothing to compare; the figures below then mean nothing
  double predicted_us = 0, measured_us = 0;
  double error_percent = 0;  // signed: above zero, the prediction is too slow
  double spread = 0;         // of the measurement, over its median
  std::string limiter;
  bool sampled = false;
  std::vector<CounterError> counters;  // those that both sides have, and that either counts
  // Whether all requests, sectors and shared wavefronts are within 0.5%; empty where none was measured.
  std::optional<bool> counts_exact;
  std::optional<double> instruction_error_percent;  // of smsp__inst_executed.sum; signed
  // Of the two sides' stall reasons, from cold: the sum, over reasons, of the smaller share.
  std::optional<double> stall_overlap_percent;
  std::optional<OutputCheck> outputs;

  [[nodiscard]] bool ok() const { return error.empty(); }
  // False also where only the outputs were checked.
  [[nodiscard]] bool timed() const { return ok() && measured_us > 0; }
};

// One counter over the cases in which either side counts something.
struct CounterSummary {
  std::string name;
  std::size_t cases = 0, within_half_percent = 0;
  double mean_error_percent = 0, bias_percent = 0;  // the mean of absolute errors, and of signed ones
  std::string worst_case;
  double worst_error_percent = 0;
};

// So many out of so many.
struct Tally {
  std::size_t good = 0, all = 0;

  [[nodiscard]] double percent() const {
    return all == 0 ? 0 : 100.0 * static_cast<double>(good) / static_cast<double>(all);
  }
};

struct ValidationSummary {
  std::size_t compared = 0, failed = 0;
  double mean_error_percent = 0, median_error_percent = 0;  // of absolute errors
  double bias_percent = 0;                                  // the mean of signed errors
  std::optional<double> rank_correlation;                   // Spearman's
  Tally within_15_percent;
  // Pairs from one input whose names share their first word and whose measured times differ by over 10%.
  Tally pairs_ranked;
  Tally counts_exact;
  Tally instructions_within_1_percent;
  std::optional<double> stall_overlap_percent;  // the mean over cases
  // Mean absolute errors over the cases that move more than 16 MiB there.
  std::optional<double> dram_error_percent, l1_fill_error_percent;
  Tally outputs_agree;             // all but `different` and `failed`
  std::vector<std::size_t> worst;  // into Validation::cases, the largest error first; ten at most
  std::vector<CounterSummary> counters;
};

struct Validation {
  std::string gpu;     // the model, or the measurements that stand in for one
  std::string device;  // what was measured
  bool warm = false, live = false;
  std::vector<CaseValidation> cases;
  ValidationSummary summary;
  std::vector<std::string> notes;
};

// Requests, sectors and shared wavefronts: what follows from the addresses alone, whatever the caches hold.
[[nodiscard]] bool is_exact_count(std::string_view counter);

[[nodiscard]] ValidationSummary summarize(const std::vector<CaseValidation>& cases);

}  // namespace warpcast
