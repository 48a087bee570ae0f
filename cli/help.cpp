#include "cli/help.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "sim/report/table.hpp"
#include "sim/report/text.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/support/version.hpp"

namespace warpcast::cli {
namespace {

using namespace report;

constexpr std::string_view purpose = "predict what a CUDA kernel will cost on an NVIDIA GPU, and why, without a GPU";
constexpr std::string_view inputs =
    "INPUT is a launch file (.toml), CUDA source (.cu, .cuh), PTX (.ptx), a sketch (.sketch, or text after -e) or a "
    "trace; - is standard input. Results go to standard output, progress and errors to standard error.";
constexpr std::array<std::string_view, 4> exit_statuses = {
    "Done", "The mean error exceeds --max-error, or an expect fails",
    "Bad input, a kernel that faults or deadlocks included", "Something needed is missing: a GPU, the CUDA toolkit"};
constexpr std::array<Option, 4> program_options = {{{"help,h", "", "Show this help"},
                                                    {"version", "", "Show the version"},
                                                    {"man-page", "", "Print the manual as a man page"},
                                                    {"bash-completion", "", "Print a completion script for bash"}}};
constexpr std::size_t help_width = 100, help_column = 32;

std::string spelling(const Option& option) {
  const std::string brief = option.letter() ? text_of("-{}, ", *option.letter()) : "";
  return text_of("{}--{}{}{}", brief, option.long_name(), option.value.empty() ? "" : " ", option.value);
}

std::string help_of(const Option& option) {
  return text_of("{}{}", option.help, option.repeat == Repeat::many ? " (repeatable)" : "");
}

std::string usage(const Command& command) {
  return text_of("warpcast {} {}{}[options]", command.name, command.operands, command.operands.empty() ? "" : " ");
}

std::string option_lines(std::span<const Option> options) {
  std::string text;
  for (const Option& option : options) {
    std::string lead = "  " + spelling(option) + " ";
    if (lead.size() > help_column) text += std::exchange(lead, "") + '\n';
    text += wrapped(padded(lead, help_column), help_of(option), help_width);
  }
  return text;
}

std::string roff(std::string_view text) {
  std::string result = "\\&";
  for (const char letter : text)
    result += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : letter == '\'' ? "\\(aq" : std::string(1, letter);
  return result + '\n';
}

std::string roff_options(std::span<const Option> options) {
  std::string text;
  for (const Option& option : options) text += ".TP\n.B\n" + roff(spelling(option)) + roff(help_of(option));
  return text;
}

// A group is described under the first command that has it.
std::string roff_command(const Command& command, std::vector<std::string>& described) {
  std::string text = ".SS\n" + roff(usage(command)) + roff(text_of("{}. {}", command.summary, command.description));
  std::vector<std::string> earlier;
  for (const OptionGroup& group : command.groups) {
    const std::string options = roff_options(group.options);
    if (group.options.size() > 2 && std::ranges::find(described, options) != described.end()) {
      earlier.emplace_back(group.title);
      continue;
    }
    described.push_back(options);
    text += ".PP\n.I\n" + roff(group.title) + options;
  }
  if (!earlier.empty())
    text += ".PP\n" + roff("Also takes these groups of options, as above: " + joined(earlier) + ".");
  for (const std::string_view example : command.examples) text += ".PP\n.EX\n" + roff(example) + ".EE\n";
  return text;
}

std::string option_words(std::span<const Option> options) {
  std::vector<std::string> words;
  for (const Option& option : options) words.push_back("--" + option.long_name());
  return joined(words, " ");
}

std::string completion_case(const Command& command) {
  const std::vector<Option> options = command.options();
  std::string text = text_of("    {})\n      options='{}'\n", command.name, option_words(options));
  if (command.name == "gpus") text += "      values=$gpus\n";
  for (const Option& option : options)
    if (const std::vector<std::string> choices = option.choices(); !choices.empty())
      text += text_of("      [[ $previous == --{} ]] && values='{}'\n", option.long_name(), joined(choices, " "));
  return text + "      ;;\n";
}

}  // namespace

std::string program_help(std::span<const Command> commands) {
  Table list{{{}, {}}}, statuses{{{}, {}}};
  for (const Command& command : commands)
    list.rows.push_back({std::string(command.name), std::string(command.summary)});
  for (const std::string_view meaning : exit_statuses)
    statuses.rows.push_back({std::to_string(statuses.rows.size()), std::string(meaning)});
  return text_of("warpcast: {}\n\nUsage: warpcast COMMAND [INPUT] [options]\n", purpose) + heading("Commands") +
         table_text(list, 2) + "\n" + wrapped("", inputs, help_width) + heading("Options") +
         option_lines(program_options) + heading("Exit status") + table_text(statuses, 2) +
         "\nTry:  warpcast explain -e 'shared f32 t[32][32]; load t[lane][0]'\n      warpcast COMMAND --help\n";
}

std::string command_help(const Command& command) {
  std::string text = "Usage: " + usage(command) + "\n\n" +
                     wrapped("", text_of("{}. {}", command.summary, command.description), help_width);
  if (command.operands.find("INPUT") != std::string_view::npos) text += "\n" + wrapped("", inputs, help_width);
  for (const OptionGroup& group : command.groups) text += heading(group.title) + option_lines(group.options);
  if (!command.examples.empty()) text += heading("Examples");
  for (const std::string_view example : command.examples) text += text_of("  {}\n", example);
  return text;
}

std::string man_page(std::span<const Command> commands) {
  std::string text =
      text_of(".TH WARPCAST 1 \"\" \"warpcast {}\" \"User Commands\"\n.SH NAME\nwarpcast \\- {}\n", version(), purpose);
  text += ".SH SYNOPSIS\n.B warpcast\n.I COMMAND\n[\\fIINPUT\\fR] [\\fIoptions\\fR]\n.SH DESCRIPTION\n" + roff(inputs);
  text += ".SH OPTIONS\n" + roff_options(program_options) + ".SH COMMANDS\n";
  std::vector<std::string> described;
  for (const Command& command : commands) text += roff_command(command, described);
  text += ".SH EXIT STATUS\n";
  for (std::size_t status = 0; status < exit_statuses.size(); ++status)
    text += text_of(".TP\n.B {}\n", status) + roff(exit_statuses[status]);
  return text + ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nWhen set, a terminal gets no colour.\n";
}

std::string bash_completion(std::span<const Command> commands, std::span<const std::string> gpus) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.emplace_back(command.name);
    cases += completion_case(command);
  }
  return text_of(R"script(# bash completion for warpcast
_warpcast() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD - 1]}}
  local gpus='{}' options='' values=''
  if ((COMP_CWORD == 1)); then
    options='{}'
    values='{}'
  fi
  ((COMP_CWORD > 1)) && case ${{COMP_WORDS[1]}} in
{}  esac
  [[ $previous == --gpu || $previous == --base ]] && values=$gpus
  [[ $current == -* ]] && values=$options
  mapfile -t COMPREPLY < <(compgen -W "$values" -- "$current")
}}
complete -o default -F _warpcast warpcast
)script",
                 joined(gpus, " "), option_words(program_options), joined(names, " "), cases);
}

}  // namespace warpcast::cli
