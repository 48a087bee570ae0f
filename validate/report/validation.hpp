// A validation as tables, text, JSON and HTML.
#pragma once

#include <string>

#include "sim/report/table.hpp"
#include "validate/compare/validation.hpp"

namespace warpcast::report {

[[nodiscard]] std::string validation_title(const Validation& validation);
[[nodiscard]] Table validation_summary_table(const Validation& validation);  // a label and a figure in each row
[[nodiscard]] Table validation_cases_table(const Validation& validation);
[[nodiscard]] Table validation_counters_table(const Validation& validation);  // each counter over all cases
[[nodiscard]] Table case_counters_table(const CaseValidation& row);

// `counters` adds their table.
[[nodiscard]] std::string validation_text(const Validation& validation, bool counters = false);
[[nodiscard]] std::string validation_json(const Validation& validation);
[[nodiscard]] std::string validation_page(const Validation& validation);

}  // namespace warpcast::report
