#include "validate/compare/card.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "models/catalog.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words(1);
  for (const char c : lower_case(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0)
      words.back() += c;
    else if (!words.back().empty())
      words.emplace_back();
  }
  return words;
}

// Any word that the model's description lacks, such as PCIe, Ti or 80GB, names another board.
bool names_another_board(const Device& device, const GpuModel& gpu) {
  const std::string described = lower_case(gpu.description);
  const std::vector<std::string> known = words_of("NVIDIA GeForce Tesla " + gpu.description);
  return model_named_by(device) != gpu.name || std::ranges::any_of(words_of(device.name), [&](const std::string& word) {
           const bool unstated_size = word.ends_with("gb") && described.find("gb") == std::string::npos;
           return !word.empty() && !unstated_size && !word.starts_with(gpu.name) &&
                  std::ranges::count(known, word) == 0;
         });
}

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

std::optional<std::string> model_named_by(const Device& device) {
  const std::vector<std::string> words = words_of(device.name);
  for (const std::string& model : builtin_model_names()) {
    const std::string wanted = joined(words_of(model), "");
    for (std::size_t first = 0; first < words.size(); ++first) {
      std::string run;
      for (std::size_t n = first; n < words.size() && run.size() < wanted.size(); ++n) run += words[n];
      // One more letter names a board of the same chip: K40c, V100S.
      const bool variant = run.size() == wanted.size() + 1 && std::isalpha(static_cast<unsigned char>(run.back())) != 0;
      if (run == wanted || (variant && run.starts_with(wanted))) return model;
    }
  }
  return std::nullopt;
}

std::string model_for(const Device& device) {
  if (const std::optional<std::string> named = model_named_by(device)) return *named;
  if (device.major == 0) return std::string(default_model);
  return nearest_builtin_model(static_cast<int>(device.major), static_cast<int>(device.minor));
}

std::string stand_in_note(const Device& device, const GpuModel& gpu, bool chosen) {
  const std::vector<std::string> differences = card_differences(device, gpu);
  // A model of the user's own may be called anything.
  const bool builtin = std::ranges::count(builtin_model_names(), gpu.name) > 0;
  if (differences.empty() && !(device.name.empty() ? !chosen : builtin && names_another_board(device, gpu))) return "";
  return text_of("{} stands in for {}, which {}; choose a model with --gpu, or make one with warpcast calibrate",
                 gpu.name, device.name.empty() ? "a GPU that the file does not name" : device.name,
                 differences.empty()
                     ? text_of("{} the model's {}", device.name.empty() ? "may not be" : "is not", gpu.description)
                     : "has " + joined(differences, "; "));
}

}  // namespace warpcast
