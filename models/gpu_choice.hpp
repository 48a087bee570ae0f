// The models that a request asks for, and what its result says of them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/gpu_model.hpp"

namespace warpcast {

// As after --gpu and --set.
struct GpuChoice {
  std::vector<std::string> names;      // each a built-in name, a model file, a list of those with commas, or "all"
  std::vector<std::string> overrides;  // "l2.size=32MiB"

  [[nodiscard]] std::vector<std::string> each_name() const;  // with no name, the default model's
  // These throw InputError; the second also if several are named.
  [[nodiscard]] std::vector<GpuModel> load() const;
  [[nodiscard]] GpuModel load_one() const;
};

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
