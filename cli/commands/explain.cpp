#include <limits>

#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"
#include "cli/output.hpp"
#include "sim/forecast.hpp"
#include "sim/render.hpp"

namespace warpcast::cli {
namespace {

WarpChoice warp_choice(const Arguments& arguments) {
  WarpChoice choice;
  choice.launch = arguments.count("launch").value_or(0);
  choice.block = arguments.count("in-block").value_or(0);
  choice.occurrence = arguments.count("turn").value_or(0);
  if (const auto warp = arguments.count("warp", std::numeric_limits<std::uint32_t>::max()))
    choice.warp = static_cast<std::uint32_t>(*warp);
  return choice;
}

ExitStatus run_explain(const Arguments& arguments) {
  FileOutput html(arguments, "html");
  const WarpReport report = explain_warp(open_input(arguments), request_of(arguments, {}),
                                         {warp_choice(arguments), arguments.values("site")});
  html.write([&] { return to_html(report); });
  print_result(report, arguments);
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
