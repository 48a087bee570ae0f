#include "sim/report/models.hpp"

#include "models/catalog.hpp"
#include "models/checks.hpp"
#include "sim/report/prediction_json.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::report {
namespace {

std::string origin_text(const Provenance& provenance) {
  return std::string(name_of(provenance.origin)) +
         (provenance.uncertainty ? text_of(" ±{:.2g}%", *provenance.uncertainty * 100) : "");
}

Json model_value_json(const ModelValue& value) {
  return {{"key", value.key},
          {"value", value.text},
          {"number", json_number(value.number)},
          {"origin", name_of(value.provenance.origin)},
          {"evidence", value.provenance.evidence},
          {"uncertainty", json_number(value.provenance.uncertainty)},
          {"meaning", value.meaning}};
}

}  // namespace

std::string models_text(const std::vector<GpuModel>& gpus) {
  using Kind = Column::Kind;
  Table table{{{"Name"},
               {"GPU"},
               {"CC", Kind::number},
               {"SMs", Kind::number},
               {"L2", Kind::number},
               {"DRAM GB/s", Kind::number},
               {"Checked against"},
               {"Mean error", Kind::number}}};
  for (const GpuModel& gpu : gpus) {
    const auto error = mean_error_percent(label_of(gpu));
    table.rows.push_back({gpu.name, gpu.description, gpu.compute_capability, count_cell(gpu.sm.count),
                          bytes_cell(gpu.l2.size), number_cell(gpu.dram.bandwidth_gbs),
                          gpu.checked_on_hardware ? styled(Style::good, "hardware")
                          : error                 ? "published timings"
                                                  : "nothing",
                          error ? text_of("{:.1f}%", *error) : "-"});
  }
  return table_text(table) +
         "\nEach error is on cases that the model was tuned to; expect more on others.\n"
         "'warpcast gpus NAME' shows each value and its origin.\n";
}

std::string model_text(const GpuModel& gpu, const GpuLabel& label) {
  constexpr std::size_t key_width = 36, value_width = 20;
  std::string text = wrapped(styled(Style::bold, one_line(gpu.name)) + ": ",
                             text_of("{}; compute capability {}", label.sentence(), gpu.compute_capability));
  std::string section;
  for (const ModelValue& value : model_values(gpu)) {
    if (const std::string own = value.key.substr(0, value.key.find('.')); own != section)
      text += heading(section = own);
    text += wrapped(padded("  " + value.key + " ", key_width) + padded(value.text + " ", value_width),
                    styled(Style::faint, value.meaning));
    text += wrapped(padded("", key_width) + padded(origin_text(value.provenance) + " ", value_width),
                    value.provenance.evidence);
  }
  return text;
}

std::string models_json(const std::vector<GpuModel>& gpus, const std::vector<std::string>& overrides, bool values) {
  Json json = json_header("gpus");
  json["gpus"] = json_array(gpus, [&](const GpuModel& gpu) {
    Json one = gpu_json(label_of(gpu, overrides));
    one["compute_capability"] = gpu.compute_capability;
    one["mean_error_percent"] = json_number(mean_error_percent(label_of(gpu, overrides)));
    if (values) one["values"] = json_array(model_values(gpu), model_value_json);
    return one;
  });
  return json_text(json);
}

}  // namespace warpcast::report
