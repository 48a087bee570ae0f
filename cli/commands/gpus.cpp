
#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "models/catalog.hpp"
#include "sim/render.hpp"

namespace warpcast::cli {
namespace {

ExitStatus run_gpus(const Arguments& arguments) {
  const bool listing = arguments.operands.empty();
  if (arguments.has("toml") && (listing || arguments.has("json")))
    throw InputError({}, "--toml prints one model, and no JSON", "try 'warpcast gpus h100 --toml'");
  ModelList list{{}, arguments.values("set"), !listing};
  for (const std::string& name : listing ? builtin_model_names() : arguments.operands)
    list.gpus.push_back(load_model(name, list.overrides));
  if (arguments.has("toml"))
    print_data(model_toml(list.gpus.front()));
  else
    print_result(list, arguments);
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
