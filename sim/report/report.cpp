#include "sim/report/report.hpp"

#include "traces/support/format.hpp"

namespace warpcast {

std::string ExpectationResult::sentence() const {
  return text_of("{}: expect {}{}", source, condition, values.empty() ? "" : " (" + values + ")");
}

}  // namespace warpcast
