#include "models/checks.hpp"

#include <string_view>
#include <utility>

#include "models/catalog.hpp"

namespace warpcast {
namespace {

// validate/published/check.py repeats each check.
constexpr std::pair<std::string_view, double> mean_errors[] = {
    {"a40", 2.6}, {"b200", 3.9}, {"rtx4090", 2.7}, {"rtx5090", 2.2}, {"t4", 0.1}};

}  // namespace

std::optional<double> mean_error_percent(const GpuLabel& gpu) {
  for (const auto& [name, percent] : mean_errors)
    if (name == gpu.name && gpu.overrides.empty() && gpu.hash == model_hash(load_model(name))) return percent;
  return std::nullopt;
}

}  // namespace warpcast
