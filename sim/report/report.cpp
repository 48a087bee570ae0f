#include "sim/report/report.hpp"

#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"

namespace warpcast {

std::string ExpectationResult::sentence() const {
  return text_of("{}: expect {}{}", source, condition, values.empty() ? "" : " (" + values + ")");
}

std::string Report::title_of(const CaseReport& one) const {
  return with_readable_names(one.prediction.name) + (gpus.size() > 1 ? " on " + one.gpu.name : "");
}

}  // namespace warpcast
