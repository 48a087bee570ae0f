#include "models/gpu_label.hpp"

#include "models/catalog.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {

std::string GpuLabel::sentence() const {
  return text_of("{}{}{}; model {}checked on hardware", title.empty() ? name : title, overrides.empty() ? "" : " with ",
                 joined(overrides), checked ? "" : "not ");
}

GpuLabel label_of(const GpuModel& gpu, std::vector<std::string> overrides) {
  return {gpu.name,    gpu.description,       model_hash(gpu), gpu.checked_on_hardware, std::move(overrides),
          gpu.l2.size, gpu.dram.bandwidth_gbs};
}

std::string standing_text(const std::vector<GpuLabel>& gpus) {
  if (gpus.size() == 1) return text_of("{}: {}.", gpus.front().name, gpus.front().sentence());
  std::vector<std::string> checked, unchecked, sentences;
  for (const GpuLabel& gpu : gpus) (gpu.checked ? checked : unchecked).push_back(gpu.name);
  if (!checked.empty()) sentences.push_back(text_of("Models checked on hardware: {}.", joined(checked)));
  if (!unchecked.empty()) sentences.push_back(text_of("Models not checked on hardware: {}.", joined(unchecked)));
  return joined(sentences, " ");
}

}  // namespace warpcast
