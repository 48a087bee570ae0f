// Which model stands behind a result, and how far it can be trusted.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/gpu_model.hpp"

namespace warpcast {

struct GpuLabel {
  std::string name, title, hash;
  bool checked = false;  // against hardware
  std::vector<std::string> overrides;
  std::uint64_t l2_bytes = 0;
  double dram_gbs = 0;

  [[nodiscard]] std::string sentence() const;
};

[[nodiscard]] GpuLabel label_of(const GpuModel& gpu, std::vector<std::string> overrides = {});

// Which of these models were checked on hardware.
[[nodiscard]] std::string standing_text(const std::vector<GpuLabel>& gpus);

}  // namespace warpcast
