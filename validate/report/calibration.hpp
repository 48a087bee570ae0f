// A calibration as text, as JSON, and as the tables that its page shares with the text.
#pragma once

#include <string>

#include "sim/report/table.hpp"
#include "validate/calibrate/calibrate.hpp"

namespace warpcast::report {

[[nodiscard]] std::string calibration_title(const Calibration& calibration);

// The values that were found, beside the base's.
[[nodiscard]] Table calibrated_values_table(const Calibration& calibration);
// The probes on which the model is off by at least so much; with 0, those that failed too.
[[nodiscard]] Table probes_table(const Calibration& calibration, double least_error_percent);
// Over the probes that have both costs.
[[nodiscard]] double mean_probe_error_percent(const Calibration& calibration);

[[nodiscard]] std::string calibration_text(const Calibration& calibration);
[[nodiscard]] std::string calibration_json(const Calibration& calibration);
[[nodiscard]] std::string calibration_page(const Calibration& calibration);

}  // namespace warpcast::report
