#include "cli/commands/list.hpp"
#include "cli/console.hpp"
#include "cli/options.hpp"

namespace warpcast::cli {
namespace {

ExitStatus run_init(const Arguments& arguments) {
  print_data(open_input(arguments).launch_template(input_options(arguments)));
  return ExitStatus::done;
}

}  // namespace

Command init_command() {
  return {"init",
          "INPUT",
          0,
          1,
          "Print a launch file to fill in",
          "It has a case for each kernel of a .cu or .ptx, with each parameter's type.",
          with_input_groups({}),
          {"warpcast init k.cu > k.toml"},
          run_init};
}

}  // namespace warpcast::cli
