#include "validate/render.hpp"

#include "sim/report/text.hpp"
#include "validate/report/calibration.hpp"
#include "validate/report/measurement.hpp"
#include "validate/report/validation.hpp"

namespace warpcast {

std::string to_text(const Measurement& measurement, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour, [&] { return report::measurement_text(measurement); });
}

std::string to_text(const Validation& validation, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour,
                          [&] { return report::validation_text(validation, options.views.counters); });
}

std::string to_text(const Calibration& calibration, const TextOptions& options) {
  return report::laid_out(options.columns, options.colour, [&] { return report::calibration_text(calibration); });
}

std::string to_json(const Measurement& measurement) { return measurement_json(measurement); }
std::string to_json(const Validation& validation) { return report::validation_json(validation); }
std::string to_json(const Calibration& calibration) { return report::calibration_json(calibration); }

std::string to_html(const Validation& validation) { return report::validation_page(validation); }
std::string to_html(const Calibration& calibration) { return report::calibration_page(calibration); }

Report report_from_json(std::string_view text, const std::string& origin) { return report::parse_result(text, origin); }

}  // namespace warpcast
