#include "validate/compare/card.hpp"

#include <algorithm>
#include <cmath>

#include "models/catalog.hpp"
#include "models/names.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

// Of what the measurement tells.
std::vector<std::string> card_differences(const Device& device, const GpuModel& gpu) {
  constexpr double clock_tolerance = 0.1, least_sustained_share = 0.75;
  std::vector<std::string> found;
  if (device.major != 0 && device.compute_capability() != gpu.compute_capability)
    found.push_back(text_of("compute capability {}, not {}", device.compute_capability(), gpu.compute_capability));
  if (device.sms != 0 && device.sms != gpu.sm.count)
    found.push_back(text_of("{} SMs, not {}", device.sms, gpu.sm.count));
  if (device.l2_bytes != 0 && device.l2_bytes != gpu.l2.size)
    found.push_back(text_of("{} of L2, not {}", format_bytes(static_cast<double>(device.l2_bytes)),
                            format_bytes(static_cast<double>(gpu.l2.size))));
  const double megahertz = static_cast<double>(device.attribute("clock_rate")) / 1e3;
  if (megahertz > 0 && std::abs(gpu.sm.clock_mhz / megahertz - 1) > clock_tolerance)
    found.push_back(text_of("a clock of {:.0f} MHz, not {:.0f}", megahertz, gpu.sm.clock_mhz));
  // Each pin moves two bits a cycle, and the driver gives the clock in kHz.
  const double peak_gbs = static_cast<double>(device.attribute("memory_clock_rate")) *
                          static_cast<double>(device.attribute("global_memory_bus_width")) * 2 / 8 / 1e6;
  if (peak_gbs > 0 && (gpu.dram.bandwidth_gbs > peak_gbs || gpu.dram.bandwidth_gbs < least_sustained_share * peak_gbs))
    found.push_back(
        text_of("a DRAM peak of {:.0f} GB/s, where the model sustains {:.0f}", peak_gbs, gpu.dram.bandwidth_gbs));
  return found;
}

}  // namespace

std::string model_for(const Device& device) {
  if (const std::optional<std::string> named = model_named_in(device.name)) return *named;
  if (device.major == 0) return std::string(default_model);
  return nearest_builtin_model(static_cast<int>(device.major), static_cast<int>(device.minor));
}

std::string stand_in_note(const Device& device, const GpuModel& gpu, bool chosen) {
  const std::vector<std::string> differences = card_differences(device, gpu);
  // A model of the user's own may be called anything.
  const bool builtin = std::ranges::count(builtin_model_names(), gpu.name) > 0;
  if (differences.empty() && !(device.name.empty() ? !chosen : builtin && !describes(device.name, gpu))) return "";
  return text_of("{} stands in for {}, which {}; choose a model with --gpu, or make one with warpcast calibrate",
                 gpu.name, device.name.empty() ? "a GPU that the file does not name" : device.name,
                 differences.empty()
                     ? text_of("{} the model's {}", device.name.empty() ? "may not be" : "is not", gpu.description)
                     : "has " + joined(differences, "; "));
}

}  // namespace warpcast
