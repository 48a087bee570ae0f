#include "models/checks.hpp"

#include <string_view>
#include <utility>

#include "models/catalog.hpp"

namespace warpcast {
namespace {

// validate/published/check.py repeats each check.
constexpr std::pair<std::string_view, double> mean_errors[] = {
    {"a100", 2.4},    {"a40", 1.3},     {"b200", 4.7},    {"h100-pcie", 2.0}, {"l40", 1.8},
    {"rtx3090", 2.7}, {"rtx4090", 3.8}, {"rtx5090", 2.3}, {"t4", 0.4},        {"v100", 3.2}};

}  // namespace

std::optional<double> mean_error_percent(const GpuLabel& gpu) {
  for (const auto& [name, percent] : mean_errors)
    if (name == gpu.name && gpu.overrides.empty() && gpu.hash == model_hash(load_model(name))) return percent;
  return std::nullopt;
}

}  // namespace warpcast
