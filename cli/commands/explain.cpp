#include <algorithm>
#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "sim/report/html/pages.hpp"
#include "sim/report/text.hpp"
#include "sim/report/warp_output.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

constexpr std::size_t most_drawn = 4;

WarpChoice warp_choice(const Arguments& arguments) {
  WarpChoice choice;
  choice.launch = arguments.count("launch").value_or(0);
  choice.block = arguments.count("in-block").value_or(0);
  choice.occurrence = arguments.count("turn").value_or(0);
  if (const auto warp = arguments.count("warp", std::numeric_limits<std::uint32_t>::max()))
    choice.warp = static_cast<std::uint32_t>(*warp);
  return choice;
}

std::vector<std::string> names_of(const CapturedAccess& access) {
  std::vector<std::string> names = {std::to_string(access.site_id), access.site.source()};
  if (!access.array.empty()) names.push_back(access.array);
  return names;
}

bool is_named(const CapturedAccess& access, const std::string& wanted) {
  return wanted == "all" ||
         std::ranges::any_of(names_of(access), [&](const std::string& name) { return matches_pattern(wanted, name); });
}

void keep_sites(std::vector<CapturedAccess>& accesses, const std::vector<std::string>& wanted) {
  for (const std::string& name : wanted) {
    if (std::ranges::any_of(accesses, [&](const CapturedAccess& access) { return is_named(access, name); })) continue;
    std::vector<std::string> valid;
    for (const CapturedAccess& access : accesses)
      for (const std::string& own : names_of(access))
        if (std::ranges::find(valid, own) == valid.end()) valid.push_back(own);
    throw InputError({}, text_of("this warp reaches no site '{}'", name), suggest_name(name, valid));
  }
  std::erase_if(accesses, [&](const CapturedAccess& access) {
    return std::ranges::none_of(wanted, [&](const std::string& name) { return is_named(access, name); });
  });
}

WarpReport explain_input(const Arguments& arguments) {
  const std::vector<GpuModel> gpus = gpus_of(arguments);
  const WarpChoice choice = warp_choice(arguments);
  const Input input = open_input(arguments);
  const LoadedCase loaded = input.load(input_options(arguments), gpus[0].compute_capability);
  std::vector<CapturedAccess> accesses = capture_accesses(*loaded.workload(), choice);
  if (accesses.empty())
    throw InputError({input.origin()}, text_of("the chosen warp of block {} makes no such memory access", choice.block),
                     "choose another with --in-block, --warp or --turn");
  if (arguments.has("site")) keep_sites(accesses, arguments.values("site"));
  WarpReport report{loaded.name};
  for (const GpuModel& gpu : gpus) report.gpus.push_back(label_of(gpu, arguments.values("set")));
  for (const CapturedAccess& access : accesses) report.sites.push_back(explain_site(access, gpus));
  if (!arguments.has("site")) draw_only_worst(report.sites, most_drawn);
  return report;
}

ExitStatus run_explain(const Arguments& arguments) {
  HtmlOutput html(arguments);
  const WarpReport report = explain_input(arguments);
  html.write([&] { return explanation_page(report); });
  if (arguments.has("json"))
    print_data(warp_json(report));
  else
    print(warp_text(report));
  return ExitStatus::done;
}

}  // namespace

Command explain_command() {
  const OptionGroup choice = {
      "Which access",
      {{"site", "SITE", "A site's number, its FILE:LINE, an array's name, or all", Repeat::many},
       {"in-block", "N", "The block, counted from 0 with x first (default 0)"},
       {"warp", "N", "The warp of that block (default: the first that reaches each site)"},
       {"turn", "N", "Which time that the warp executes the site, from 0"},
       {"launch", "N", "The launch of a sequence or a trace, from 0"}}};
  return {"explain",
          "INPUT",
          0,
          1,
          "Draw one warp, lane by lane: sectors, banks, texels",
          "It shows which bytes are wasted and which rule of the GPU applies. Several GPUs stand side by side.",
          with_input_groups({choice, {"Output", {json_option, html_option}}, gpu_group(Repeat::many)}),
          {"warpcast explain -e 'shared f32 t[32][32]; load t[lane][0]'",
           "warpcast explain -e 'global f32 a[64]; load a[lane + 1]' --gpu 8800gtx,gtx280,h100"},
          run_explain};
}

}  // namespace warpcast::cli
