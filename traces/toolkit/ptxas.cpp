#include "traces/toolkit/ptxas.hpp"

#include <algorithm>
#include <charconv>

#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/toolkit/cache.hpp"
#include "traces/toolkit/diagnostics.hpp"
#include "traces/toolkit/flags.hpp"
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

// An error reads "line 12; error   : Feature 'cp.async' requires .target sm_80 or higher".
Assembly read_failure(std::string_view report) {
  constexpr std::string_view line_mark = "line ";
  Assembly assembly{.failure = text_of("ptxas failed ({})", first_error(report))};
  for (const std::string& line : split_at(report, "\n")) {
    const std::size_t colon = line.find(": ");
    if (!line.starts_with(line_mark) || line.find("; error") > colon || line.find("sm_", colon) == std::string::npos)
      continue;
    Assembly::Complaint& complaint = assembly.lacking.emplace_back(Assembly::Complaint{0, line.substr(colon + 2)});
    std::from_chars(line.data() + line_mark.size(), line.data() + colon, complaint.line);
  }
  return assembly;
}

// What ptxas said, a zero byte, and the cubin.
std::string output_of(const Tool& ptxas, const std::string& text, Architecture target) {
  const std::string key = ptxas.identity + "\n-lineinfo " + target.name() + "\n" + text;
  if (auto cached = read_cached(key)) return std::move(*cached);
  const TemporaryFolder folder;
  const std::string input = folder.write("kernel.ptx", text).string();
  const Outcome outcome = run_program(
      ptxas.path, {"-v", "-lineinfo", target.name("-arch=sm_"), "-o", input + ".cubin", input}, folder.path());
  std::string report(outcome.succeeded ? "" : failed_mark);
  for (const std::string& line : split_at(outcome.output, "\n")) {
    const std::size_t name = line.find(input + ", ");
    report += line.substr(name == std::string::npos ? 0 : name + input.size() + 2) + "\n";
  }
  report += '\0';
  if (outcome.succeeded && stamp_of(input + ".cubin")) report += read_binary_file(input + ".cubin", UINT64_MAX);
  // An interrupted run says nothing, and may well succeed the next time.
  if (outcome.succeeded || !outcome.output.empty()) write_cached(key, {}, report);
  return report;
}

}  // namespace

Assembly assemble(const ptx::Module& module, Architecture wanted) try {
  const auto ptxas = find_tool("ptxas");
  if (!ptxas) return {};
  const Architecture target = nearest_target(*ptxas, wanted);
  const std::string output = output_of(*ptxas, retargeted(module.text, target), target);
  const std::string_view report = output.c_str();
  Assembly assembly =
      report.starts_with(failed_mark) ? read_failure(report.substr(failed_mark.size())) : read_report(report);
  assembly.target = target;
  assembly.cubin = output.substr(report.size() + 1);
  return assembly;
} catch (const MissingError& error) {
  return {.failure = error.cause()};
}

}  // namespace warpcast::toolkit
