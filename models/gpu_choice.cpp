#include "models/gpu_choice.hpp"

#include <algorithm>
#include <filesystem>

#include "models/catalog.hpp"
#include "models/checks.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

void add_gpus(std::vector<std::string>& names, std::string_view list) {
  // A model file's path may itself hold a comma.
  std::error_code ignored;
  const std::size_t comma = std::filesystem::is_regular_file(list, ignored) ? std::string_view::npos : list.find(',');
  const std::string name(trimmed(list.substr(0, comma)));
  for (const std::string& one : lower_case(name) == "all" ? builtin_model_names() : std::vector{name})
    if (std::ranges::find(names, one) == names.end()) names.push_back(one);
  if (comma != std::string_view::npos) add_gpus(names, list.substr(comma + 1));
}

}  // namespace

std::vector<std::string> GpuChoice::each_name() const {
  std::vector<std::string> each;
  for (const std::string& list : names) add_gpus(each, list);
  if (each.empty()) each.emplace_back(default_model);
  return each;
}

std::vector<GpuModel> GpuChoice::load() const {
  std::vector<GpuModel> gpus;
  for (const std::string& name : each_name()) gpus.push_back(load_model(name, overrides));
  return gpus;
}

GpuModel GpuChoice::load_one() const {
  const std::vector<std::string> each = each_name();
  if (each.size() > 1) throw InputError({}, "this command takes one GPU", "give one name after --gpu");
  return load_model(each.front(), overrides);
}

std::string GpuLabel::sentence() const {
  const auto percent = mean_error_percent(*this);
  const std::string error = percent ? text_of(" (mean error {:.1f}%)", *percent) : "";
  const std::string check = checked   ? "checked on hardware"
                            : percent ? "not checked on hardware; tuned to published timings"
                                      : "not checked on hardware or against published timings";
  return text_of("{}{}{}; model {}{}", title.empty() ? name : title, overrides.empty() ? "" : " with ",
                 joined(overrides), check, error);
}

GpuLabel label_of(const GpuModel& gpu, std::vector<std::string> overrides) {
  return {gpu.name,    gpu.description,       model_hash(gpu), gpu.checked_on_hardware, std::move(overrides),
          gpu.l2.size, gpu.dram.bandwidth_gbs};
}

std::string standing_text(const std::vector<GpuLabel>& gpus) {
  if (gpus.size() == 1) return text_of("{}: {}.", gpus.front().name, gpus.front().sentence());
  std::vector<std::string> checked, unchecked, tuned, sentences;
  for (const GpuLabel& gpu : gpus) {
    (gpu.checked ? checked : unchecked).push_back(gpu.name);
    if (const auto percent = mean_error_percent(gpu); percent && !gpu.checked)
      tuned.push_back(text_of("{} {:.1f}%", gpu.name, *percent));
  }
  if (!checked.empty()) sentences.push_back(text_of("Models checked on hardware: {}.", joined(checked)));
  if (!unchecked.empty()) sentences.push_back(text_of("Models not checked on hardware: {}.", joined(unchecked)));
  if (!tuned.empty())
    sentences.push_back(text_of("Mean error on the published timings that they were tuned to: {}.", joined(tuned)));
  return joined(sentences, " ");
}

}  // namespace warpcast
