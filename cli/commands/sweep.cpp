#include <algorithm>
#include <charconv>
#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/hardware.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "sim/sweep.hpp"
#include "sim/sweep/rows.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/validate.hpp"

namespace warpcast::cli {
namespace {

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

SweepOptions options_of(const Arguments& arguments) {
  SweepOptions options{.where = arguments.values("where"),
                       .counters = arguments.values("counter"),
                       .shard = shard_of(arguments),
                       .state_file = arguments.value("resume")};
  if (const auto file = arguments.value("points"))
    options.points = {read_text_file(*file, limits_of(arguments).file_bytes), *file};
  for (const std::string& axis : arguments.values("axis")) options.axes.push_back(parse_axis(axis));
  for (const std::string& plotted : arguments.values("plot"))
    if (std::ranges::count(sweeps::predicted_columns, plotted) == 0) options.counters.push_back(plotted);
  if (arguments.has("measure")) options.measure = gpu_measurer(measure_options(arguments));
  return options;
}

// Checks its options and opens its file before the work, which may take hours.
class SweepOutput {
 public:
  explicit SweepOutput(const Arguments& arguments)
      : most_rows_(arguments.count("top").value_or(UINT64_MAX)),
        plotted_(arguments.values("plot")),
        html_(arguments, "html"),
        svg_(arguments, "svg") {
    if (arguments.has("json") && arguments.has("csv"))
      throw InputError({}, "both --json and --csv are given", "keep one");
    const std::string path = arguments.value("output").value_or("-");
    picture_ = lower_case(path).ends_with(".svg") && !arguments.has("json") && !arguments.has("csv");
    if (!plotted_.empty() && !picture_ && !arguments.has("html") && !arguments.has("svg"))
      throw InputError({}, "--plot has nowhere to draw", "add --svg FILE or --html FILE");
    if (path != "-") file_.emplace(path);
    csv_ = arguments.has("csv") || (!arguments.has("json") && lower_case(path).ends_with(".csv"));
    json_ = !csv_ && (arguments.has("json") || lower_case(path).ends_with(".json"));
  }

  void write(const Sweep& sweep) {
    html_.write([&] { return to_html(sweep, plotted_); });
    svg_.write([&] { return to_svg(sweep, plotted_); });
    TextOptions options = file_ ? TextOptions() : text_options();
    options.most_rows = most_rows_;
    const std::string text = picture_ ? to_svg(sweep, plotted_)
                             : csv_   ? to_csv(sweep)
                             : json_  ? to_json(sweep)
                                      : to_text(sweep, options);
    if (!file_) return print_data(text);
    file_->write(text);
    file_->commit();
  }

 private:
  std::uint64_t most_rows_;
  std::vector<std::string> plotted_;
  FileOutput html_, svg_;
  std::optional<OutputFile> file_;
  bool csv_ = false, json_ = false, picture_ = false;
};

Sweep merged(const Arguments& arguments) {
  for (const char* option : {"axis", "where", "points", "shard", "resume", "measure", "sketch", "expect"})
    if (arguments.has(option))
      throw InputError({}, text_of("--merge runs nothing, so --{} has no meaning", option),
                       "name only the shards' files");
  std::vector<SweepPart> parts;
  for (const std::string& file : arguments.operands)
    std::ranges::move(sweeps_from_json(read_text_file(file, limits_of(arguments).file_bytes), file),
                      std::back_inserter(parts));
  return merge_sweeps(std::move(parts));
}

// A sweep looks for the points that meet its expectations, so they fail only if no point of the whole sweep does.
ExitStatus sweep_status(const Sweep& sweep) {
  const auto meets = [](const SweepRow& row) { return row.ok() && row.unmet.empty(); };
  const bool none = std::ranges::any_of(sweep.rows, &SweepRow::ok) && std::ranges::none_of(sweep.rows, meets);
  return none && sweep.shard.count == 1 ? ExitStatus::check_failed : ExitStatus::done;
}

ExitStatus run_sweep_command(const Arguments& arguments) {
  SweepOutput output(arguments);
  if (arguments.has("merge")) {
    const Sweep sweep = merged(arguments);
    output.write(sweep);
    return sweep_status(sweep);
  }
  if (arguments.operands.size() > 1)
    throw InputError({}, text_of("'sweep' does not expect '{}'", arguments.operands[1]),
                     "quote a value that has spaces; to join shards, add --merge");
  const Input input = open_input(arguments);
  SweepOptions options = options_of(arguments);
  options.store = [&](const Sweep& sweep) { output.write(sweep); };
  const ProgressLine line;
  return sweep_status(run_sweep(input, request_of(arguments, line.monitor()), options));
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
       {"where", "CONDITION", "Only the points where this holds: 'bx*by<=1024'", Repeat::many},
       expect_option}};
  const OptionGroup long_sweeps = {
      "Long sweeps",
      {{"resume", "FILE", "Keep finished rows here, and use those already there (default: in the cache, until done)",
        Repeat::once, Writes::update},
       {"shard", "I/N", "Only the I-th of N equal parts"},
       {"merge", "", "The operands are the JSON of every shard: print what one run gives"}}};
  const OptionGroup output = {
      "Output",
      {json_option,
       html_option,
       {"csv", "", "Print CSV instead of text"},
       {"output,o", "FILE", "Write the results here; .csv, .json or .svg chooses the form", Repeat::once, Writes::file},
       {"top", "N", "Show only the first N rows of the table"},
       {"counter", "NAME", "Add this counter to CSV and JSON; * matches anything", Repeat::many},
       {"svg", "FILE", "Also write the curves as one SVG picture", Repeat::once, Writes::file},
       {"plot", "NAME", "Draw this counter or column in place of the time", Repeat::many}}};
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
      run_sweep_command};
}

}  // namespace warpcast::cli
