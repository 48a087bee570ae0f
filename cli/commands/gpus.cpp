
#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "models/catalog.hpp"
#include "sim/report/prediction_json.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

using Kind = Column::Kind;

std::string list_text(const std::vector<GpuModel>& gpus) {
  Table table{{{"Name"},
               {"GPU"},
               {"CC", Kind::number},
               {"SMs", Kind::number},
               {"L2", Kind::number},
               {"DRAM GB/s", Kind::number},
               {"Checked on hardware"}}};
  for (const GpuModel& gpu : gpus)
    table.rows.push_back({gpu.name, gpu.description, gpu.compute_capability, count_cell(gpu.sm.count),
                          bytes_cell(gpu.l2.size), number_cell(gpu.dram.bandwidth_gbs),
                          gpu.checked_on_hardware ? styled(Style::good, "yes") : "no"});
  return table_text(table) + "\n'warpcast gpus NAME' shows each value and its origin.\n";
}

std::string origin_text(const Provenance& provenance) {
  return std::string(name_of(provenance.origin)) +
         (provenance.uncertainty ? text_of(" ±{:.2g}%", *provenance.uncertainty * 100) : "");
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

Json model_value_json(const ModelValue& value) {
  return {{"key", value.key},
          {"value", value.text},
          {"number", json_number(value.number)},
          {"origin", name_of(value.provenance.origin)},
          {"evidence", value.provenance.evidence},
          {"uncertainty", json_number(value.provenance.uncertainty)},
          {"meaning", value.meaning}};
}

std::string models_json(const std::vector<GpuModel>& gpus, const std::vector<std::string>& overrides, bool values) {
  Json json = json_header("gpus");
  json["gpus"] = json_array(gpus, [&](const GpuModel& gpu) {
    Json one = gpu_json(label_of(gpu, overrides));
    one["compute_capability"] = gpu.compute_capability;
    if (values) one["values"] = json_array(model_values(gpu), model_value_json);
    return one;
  });
  return json_text(json);
}

ExitStatus run_gpus(const Arguments& arguments) {
  const bool listing = arguments.operands.empty();
  if (arguments.has("toml") && (listing || arguments.has("json")))
    throw InputError({}, "--toml prints one model, and no JSON", "try 'warpcast gpus h100 --toml'");
  const std::vector<std::string> overrides = arguments.values("set");
  std::vector<GpuModel> gpus;
  for (const std::string& name : listing ? builtin_model_names() : arguments.operands)
    gpus.push_back(load_model(name, overrides));
  if (arguments.has("json"))
    print_data(models_json(gpus, overrides, !listing));
  else if (arguments.has("toml"))
    print_data(model_toml(gpus.front()));
  else
    print(listing ? list_text(gpus) : model_text(gpus.front(), label_of(gpus.front(), overrides)));
  return ExitStatus::done;
}

}  // namespace

Command gpus_command() {
  return {"gpus",
          "[NAME]",
          0,
          1,
          "List the GPU models, or show one with the origin of each number",
          "NAME may also be a model file. The keys are those that --set takes.",
          {{"Options", {json_option, {"toml", "", "Print the model as a file to edit"}, gpu_group().options.back()}}},
          {"warpcast gpus", "warpcast gpus a100 --toml > mine.toml"},
          run_gpus};
}

}  // namespace warpcast::cli
