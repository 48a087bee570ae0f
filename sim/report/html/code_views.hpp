// Where the warps' time goes. Each is empty where the prediction has nothing to show.
#pragma once

#include <string>

#include "sim/report/report.hpp"

namespace warpcast::report {

[[nodiscard]] std::string stalls_html(const Prediction& prediction);
[[nodiscard]] std::string roofline_html(const CaseReport& one);
// Source lines beside machine instructions, linked, with the heat on both.
[[nodiscard]] std::string code_html(const Prediction& prediction);
[[nodiscard]] std::string timeline_html(const Prediction& prediction);

}  // namespace warpcast::report
