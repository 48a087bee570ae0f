#include "cli/report/report.hpp"

#include "models/catalog.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cli {

std::string GpuLabel::sentence() const {
  return text_of("{}{}{}; model {}checked on hardware", title.empty() ? name : title, overrides.empty() ? "" : " with ",
                 joined(overrides), checked ? "" : "not ");
}

GpuLabel label_of(const GpuModel& gpu, std::vector<std::string> overrides) {
  return {gpu.name,    gpu.description,       model_hash(gpu), gpu.checked_on_hardware, std::move(overrides),
          gpu.l2.size, gpu.dram.bandwidth_gbs};
}

std::string ExpectationResult::sentence() const {
  return text_of("{}: expect {}{}", source, condition, values.empty() ? "" : " (" + values + ")");
}

}  // namespace warpcast::cli
