#include <charconv>
#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/sweep_output.hpp"
#include "sim/report/text.hpp"
#include "sim/sweep/merge.hpp"
#include "sim/sweep/runner.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cli {
namespace {

using namespace report;
using namespace sweeps;

// 0 stands for N, so that job arrays may count from either 0 or 1.
Shard shard_of(const Arguments& arguments) {
  const std::string text = arguments.value("shard").value_or("1/1");
  const char* end = text.data() + text.size();
  Shard shard;
  auto read = std::from_chars(text.data(), end, shard.index);
  const bool has_index = read.ec == std::errc() && *read.ptr == '/';
  if (has_index) read = std::from_chars(read.ptr + 1, end, shard.count);
  if (!has_index || read.ec != std::errc() || read.ptr != end || shard.count == 0 || shard.index > shard.count)
    throw InputError({}, text_of("'{}' is no value for --shard", text), "write I/N, with I from 1 to N");
  if (shard.index == 0) shard.index = shard.count;
  return shard;
}

SweepSpace space_of(const Input& input, const Arguments& arguments) {
  const std::vector<std::string> gpus = gpu_names(arguments);
  SweepSpace space(
      input, {input_options(arguments), gpus.front(), arguments.values("set"), simulation_options(arguments).cache});
  if (const auto file = arguments.value("points"))
    space.add_listed_points(read_text_file(*file, limits_of(arguments).file_bytes), *file);
  for (const std::string& axis : arguments.values("axis")) space.add_axis(axis);
  if (gpus.size() > 1) space.add_axis("gpu", gpus);
  space.restrict_to(arguments.values("where"));
  return space;
}

SweepOptions options_of(const Arguments& arguments, const Monitor& monitor) {
  const SimulationOptions simulation = simulation_options(arguments);
  SweepOptions options{simulation.exact, simulation.threads, shard_of(arguments), arguments.values("counter")};
  options.monitor = monitor;
  if (arguments.has("measure")) {
    MeasureOptions hardware = measure_options(arguments);
    hardware.counters = false;
    static_cast<void>(describe_device(hardware.device));
    options.measure = [hardware](const auto& cases, bool warm, const auto& report) mutable {
      hardware.warm = warm;
      hardware.progress = [&](const Measurement& so_far, std::size_t) {
        report({so_far.cases.back().error, so_far.cases.back().time_us, so_far.cases.back().warm_time_us});
      };
      return measure(cases, hardware).notes;
    };
  }
  return options;
}

// Checks its options and opens its file before the work, which may take hours.
class SweepOutput {
 public:
  explicit SweepOutput(const Arguments& arguments)
      : most_rows_(arguments.count("top").value_or(UINT64_MAX)), html_(arguments) {
    if (arguments.has("json") && arguments.has("csv"))
      throw InputError({}, "both --json and --csv are given", "keep one");
    const std::string path = arguments.value("output").value_or("-");
    if (path != "-") file_.emplace(path);
    csv_ = arguments.has("csv") || (!arguments.has("json") && lower_case(path).ends_with(".csv"));
    json_ = !csv_ && (arguments.has("json") || lower_case(path).ends_with(".json"));
  }

  void write(const Sweep& sweep) {
    html_.write([&] { return sweep_page(sweep); });
    const bool is_data = csv_ || json_;
    const std::string text = is_data ? (csv_ ? sweep_csv(sweep) : sweep_json(sweep)) : sweep_text(sweep, most_rows_);
    if (!file_) return is_data ? print_data(text) : print(text);
    file_->write(is_data ? text : for_terminal(text));
    file_->commit();
  }

 private:
  std::uint64_t most_rows_;
  HtmlOutput html_;
  std::optional<OutputFile> file_;
  bool csv_ = false, json_ = false;
};

Sweep merged(const Arguments& arguments) {
  for (const char* option : {"axis", "where", "points", "shard", "resume", "measure", "sketch"})
    if (arguments.has(option))
      throw InputError({}, text_of("--merge runs nothing, so --{} has no meaning", option),
                       "name only the shards' files");
  std::vector<Part> parts;
  for (const std::string& file : arguments.operands)
    for (Sweep& part : parse_sweeps(read_text_file(file, limits_of(arguments).file_bytes), file))
      parts.push_back({file, std::move(part)});
  return merge_shards(std::move(parts));
}

ExitStatus run_sweep(const Arguments& arguments) {
  SweepOutput output(arguments);
  if (arguments.has("merge")) {
    output.write(merged(arguments));
    return ExitStatus::done;
  }
  if (arguments.operands.size() > 1)
    throw InputError({}, text_of("'sweep' does not expect '{}'", arguments.operands[1]),
                     "quote a value that has spaces; to join shards, add --merge");
  const Input input = open_input(arguments);
  const ProgressLine line;
  SweepRunner runner(input, space_of(input, arguments), options_of(arguments, line.monitor()));
  Journal journal(runner.outline(), arguments.value("resume"));
  if (journal.earlier_rows() != 0)
    print_status(text_of("resuming, with {} from an earlier run", counted(journal.earlier_rows(), "row")));
  output.write(runner.run(journal));
  journal.finish();
  return ExitStatus::done;
}

OptionGroup measuring_group() {
  OptionGroup group = hardware_group();
  std::erase_if(group.options, [](const Option& option) { return option.name == "timing-only"; });
  group.options.insert(group.options.begin(), {"measure", "", "Also time each point on the GPU in this machine"});
  return group;
}

}  // namespace

Command sweep_command() {
  const OptionGroup points = {
      "Points",
      {{"axis", "NAME=VALUES",
        "A parameter, macro, place.ARRAY, model value, gpu, block, grid, shared, kernel, case, arch or cache; and its "
        "values: 1,2,4 or 16..272:16 (the end is left out) or 1..=64:*2",
        Repeat::many},
       {"points", "FILE", "Points listed as CSV, a column for each axis"},
       {"where", "CONDITION", "Only the points where this holds: 'bx*by<=1024'", Repeat::many}}};
  const OptionGroup long_sweeps = {
      "Long sweeps",
      {{"resume", "FILE", "Keep finished rows here, and use those already there (default: in the cache, until done)"},
       {"shard", "I/N", "Only the I-th of N equal parts"},
       {"merge", "", "The operands are the JSON of every shard: print what one run gives"}}};
  const OptionGroup output = {
      "Output",
      {json_option,
       html_option,
       {"csv", "", "Print CSV instead of text"},
       {"output,o", "FILE", "Write the results here; .csv or .json chooses the form"},
       {"top", "N", "Show only the first N rows of the table"},
       {"counter", "NAME", "Add this counter to CSV and JSON; * matches anything", Repeat::many}}};
  return {
      "sweep",
      "INPUT",
      0,
      std::numeric_limits<std::size_t>::max(),
      "Predict every combination of some choices, and rank them",
      "Crosses the axes and predicts each point, several at once. A point that fails is a row with its reason. After "
      "an interruption, the same command goes on where it stopped.",
      with_input_groups({points, output, long_sweeps, gpu_group(Repeat::many), simulation_group(), measuring_group()}),
      {"warpcast sweep transpose.sketch --axis pad=0,1 --axis gpu=a100,h100",
       "warpcast sweep tiles.toml --axis bx=16..272:16 --axis 'by=1..=16:*2' --where 'bx*by<=1024' --csv",
       "warpcast sweep --merge part-*.json"},
      run_sweep};
}

}  // namespace warpcast::cli
