#include "traces/toolkit/ptxas.hpp"

#include <algorithm>
#include <charconv>

#include "traces/toolkit/cache.hpp"
#include "traces/toolkit/diagnostics.hpp"
#include "traces/toolkit/process.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::toolkit {
namespace {

constexpr std::string_view failed_mark = "failed\n";

std::uint32_t number_before(std::string_view text, std::string_view words) {
  const std::size_t end = text.find(words);
  std::uint32_t number = 0;
  if (end != std::string::npos && end > 0)
    std::from_chars(text.data() + (text.rfind(' ', end - 1) + 1), text.data() + end, number);
  return number;
}

Assembly read_report(std::string_view report) {
  constexpr std::string_view heading = "Compiling entry function '";
  Assembly assembly;
  for (std::size_t at = report.find(heading); at != std::string::npos;) {
    const std::size_t start = at + heading.size();
    at = report.find(heading, start);
    const std::string_view part = report.substr(start, at - start);
    const KernelResources resources{number_before(part, " registers"), number_before(part, " bytes stack frame"),
                                    number_before(part, " bytes spill stores"),
                                    number_before(part, " bytes spill loads")};
    if (resources.registers > 0) assembly.kernels[std::string(part.substr(0, part.find('\'')))] = resources;
  }
  return assembly;
}

std::string default_arch(const std::string& target) {
  const std::string first = target.substr(0, target.find(','));
  unsigned number = 0;
  std::from_chars(first.data() + std::min<std::size_t>(3, first.size()), first.data() + first.size(), number);
  return number < 90 ? "sm_90" : first;
}

}  // namespace

Assembly assemble(const ptx::Module& module, std::string arch) try {
  const auto ptxas = find_tool("ptxas");
  if (!ptxas) return {};
  if (arch.starts_with("compute_")) arch.replace(0, 7, "sm");
  if (arch.empty()) arch = default_arch(module.target);
  const std::string key = ptxas->identity + "\n" + arch + "\n" + module.text;
  std::optional<std::string> report = read_cached(key);
  if (!report) {
    const TemporaryFolder folder;
    const std::string input = folder.write("kernel.ptx", module.text).string();
    const Outcome outcome =
        run_program(ptxas->path, {"-v", "-arch=" + arch, "-o", input + ".cubin", input}, folder.path());
    std::string message(first_error(outcome.output));
    if (const std::size_t name = message.find(input + ", "); name != std::string::npos)
      message.erase(0, name + input.size() + 2);
    report = outcome.succeeded ? outcome.output : std::string(failed_mark) + message;
    // An interrupted run says nothing, and may well succeed the next time.
    if (outcome.succeeded || !message.empty()) write_cached(key, {}, *report);
  }
  if (report->starts_with(failed_mark)) return {.failure = "ptxas failed (" + report->substr(failed_mark.size()) + ")"};
  return read_report(*report);
} catch (const MissingError& error) {
  return {.failure = error.cause()};
}

}  // namespace warpcast::toolkit
