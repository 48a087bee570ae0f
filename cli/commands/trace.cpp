#include <algorithm>
#include <utility>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "sim/report/text.hpp"
#include "traces/formats/trace_file.hpp"
#include "traces/support/failure.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

constexpr std::size_t printed_together = 1 << 16;

void dump(Workload& workload, std::uint64_t most_blocks) {
  std::string text;
  const auto write = [&](std::string_view more) {
    if ((text += more).size() >= printed_together) print(std::exchange(text, {}));
  };
  dump_trace(workload, write, most_blocks);
  print(text);
}

void check_options(const Arguments& arguments) {
  if (!arguments.has("output") && !arguments.has("dump"))
    throw InputError({}, "'trace' needs somewhere to put the trace", "add -o FILE.wct, or --dump to read it");
  if (arguments.has("blocks") && !arguments.has("dump"))
    throw InputError({}, "--blocks only shortens a dump; a recording has every block", "add --dump");
  if (arguments.value("output") == "-" && arguments.has("dump"))
    throw InputError({}, "both the recording and its dump would go to standard output", "name a file after -o");
}

ExitStatus run_trace(const Arguments& arguments) {
  check_options(arguments);
  const std::uint64_t most_blocks = arguments.count("blocks").value_or(UINT64_MAX);
  const GpuModel gpu = gpu_choice(arguments).load_one();
  const std::vector<InputCase> cases = open_input(arguments).cases(input_options(arguments));
  const std::optional<std::string> path = arguments.value("output");
  std::optional<WctWriter> writer;
  if (path) writer.emplace(*path == "-" ? "/dev/stdout" : *path);

  ExitStatus status = ExitStatus::done;
  std::size_t recorded = 0;
  for (const InputCase& one : cases) {
    try {
      const std::unique_ptr<Workload> workload = one.load(gpu.compute_capability).workload();
      if (writer) {
        const ProgressLine line;
        Activity progress(line.monitor(), "recording");
        writer->add(*workload, [&](double fraction) { progress.update(fraction, one.name); });
        ++recorded;
      }
      if (arguments.has("dump")) dump(*workload, most_blocks);
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      const Failure failure = failure_of(error);
      print_error(cases.size() == 1 ? failure.message : text_of("{}: {}", one.name, failure.message));
      status = std::max(status, status_of(failure));
    }
  }
  if (recorded == 0) return status;
  const RecordedSize size = writer->commit();
  print_status(text_of("{}: {}, {} in {}", *path, counted(recorded, "case"),
                       counted(size.warp_instructions, "warp instruction"),
                       format_bytes(static_cast<double>(size.bytes))));
  return status;
}

}  // namespace

Command trace_command() {
  const OptionGroup output = {
      "Output",
      {{"output,o", "FILE", "Record every block of every case here, as .wct", Repeat::once, Writes::file},
       {"dump", "", "Print the trace as text, warp by warp"},
       {"blocks", "N", "Dump only the first N blocks of each launch"}}};
  return {
      "trace",
      "INPUT",
      0,
      1,
      "Record what a kernel does, to replay on any model",
      "Runs the input, or reads another tool's trace, and writes a compact .wct file. Predicting from that needs no "
      "toolkit, and gives exactly what --exact gives from the source on the GPU that it was compiled for.",
      with_input_groups({output, {"GPU", {{"gpu", "NAME", "The GPU to compile for (default h100), or a model file"}}}}),
      {"warpcast trace kernels.toml -o kernels.wct", "warpcast trace kernels.wct --dump --blocks 1"},
      run_trace};
}

}  // namespace warpcast::cli
