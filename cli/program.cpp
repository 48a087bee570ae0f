// Chooses the command, and turns whatever it throws into a message and an exit status.
#include <algorithm>
#include <exception>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "models/catalog.hpp"
#include "sim/report/text.hpp"
#include "traces/support/error.hpp"
#include "traces/support/failure.hpp"
#include "traces/support/format.hpp"
#include "traces/support/input_guard.hpp"
#include "traces/support/text.hpp"
#include "traces/support/version.hpp"

namespace warpcast::cli {
namespace {

const Command& find_command(const std::vector<Command>& commands, const std::string& name) {
  const auto found = std::ranges::find(commands, name, &Command::name);
  if (found != commands.end()) return *found;
  if (name.starts_with('-') && name.size() > 1)
    throw InputError({}, text_of("'{}' is not a command", name), "the command comes first; see 'warpcast --help'");
  std::vector<std::string> names;
  for (const Command& command : commands) names.emplace_back(command.name);
  const bool looks_like_file = name.find_first_of("./") != std::string::npos;
  throw InputError({}, text_of("'{}' is not a command", name),
                   looks_like_file ? text_of("try 'warpcast predict {}'", name) : suggest_name(name, names));
}

ExitStatus run_command(const Command& command, const Arguments& arguments) try {
  std::vector<std::filesystem::path> replaced, updated;
  for (const Option& option : command.options())
    if (const auto path = arguments.value(option.long_name()); path && option.writes != Writes::nothing)
      (option.writes == Writes::file ? replaced : updated).emplace_back(*path);
  const InputGuard guard(replaced, updated);
  return command.run(arguments);
} catch (const Cancelled& cancelled) {
  std::rethrow_if_nested(cancelled);
  throw;
}

ExitStatus dispatch(const std::vector<std::string>& words) {
  const report::PageWidth width(output_columns());
  const std::vector<Command> commands = all_commands();
  if (words.empty()) {
    print_status(program_help(commands));
    return ExitStatus::bad_input;
  }
  const std::string& first = words.front();
  if (first == "--version") {
    print(text_of("warpcast {}\n", version()));
  } else if (first == "--help" || first == "-h" || first == "help") {
    print(words.size() > 1 ? command_help(find_command(commands, words[1])) : program_help(commands));
  } else if (first == "--man-page") {
    print_data(man_page(commands));
  } else if (first == "--bash-completion") {
    print_data(bash_completion(commands, builtin_model_names()));
  } else {
    const Command& command = find_command(commands, first);
    const Arguments arguments = parse_arguments(command, {words.begin() + 1, words.end()});
    if (!arguments.has("help")) return run_command(command, arguments);
    print(command_help(command));
  }
  return ExitStatus::done;
}

}  // namespace

ExitStatus run_program(const std::vector<std::string>& words) {
  reserve_standard_streams();
  try {
    return dispatch(words);
  } catch (const std::exception& error) {
    const Failure failure = failure_of(error);
    print_error(failure.message);
    return status_of(failure);
  }
}

}  // namespace warpcast::cli
