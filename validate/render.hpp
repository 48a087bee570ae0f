// Measurements, validations and calibrations as the command line prints them.
#pragma once

#include <string>
#include <string_view>

#include "gpu/measurement.hpp"
#include "sim/render.hpp"
#include "validate/calibrate/calibrate.hpp"
#include "validate/compare/validation.hpp"

namespace warpcast {

[[nodiscard]] std::string to_text(const Measurement& measurement, const TextOptions& options = {});
[[nodiscard]] std::string to_text(const Validation& validation, const TextOptions& options = {});
[[nodiscard]] std::string to_text(const Calibration& calibration, const TextOptions& options = {});

[[nodiscard]] std::string to_json(const Measurement& measurement);
[[nodiscard]] std::string to_json(const Validation& validation);
[[nodiscard]] std::string to_json(const Calibration& calibration);

[[nodiscard]] std::string to_html(const Validation& validation);
[[nodiscard]] std::string to_html(const Calibration& calibration);

// The JSON of a report or of a measurement, as far as compare() needs it. Throws InputError, naming `origin`.
[[nodiscard]] Report report_from_json(std::string_view text, const std::string& origin);

}  // namespace warpcast
