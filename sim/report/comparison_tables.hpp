// What the text and the page of a comparison both show.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "sim/report/comparison.hpp"
#include "sim/report/table.hpp"

namespace warpcast::report {

[[nodiscard]] Table changed_cases_table(const std::vector<CaseChange>& changes);

// These are for a case that ran on both sides. A fact is a label and its text.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> changed_facts(const CaseChange& change);
[[nodiscard]] Table changed_sites_table(const CaseChange& change);
[[nodiscard]] Table changed_counters_table(const CaseChange& change);

}  // namespace warpcast::report
