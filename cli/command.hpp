// A command as data: its options drive parsing, --help, the man page and completion alike.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "traces/support/failure.hpp"

namespace warpcast::cli {

enum class ExitStatus : std::uint8_t { done = 0, check_failed = 1, bad_input = 2, missing = 3 };

[[nodiscard]] inline ExitStatus status_of(const Failure& failure) {
  return failure.missing ? ExitStatus::missing : ExitStatus::bad_input;
}

enum class Repeat : std::uint8_t { once, many };

enum class Writes : std::uint8_t {
  nothing,
  file,    // replaces the file that its value names, which must be none of the inputs
  update,  // reads that file and changes it
};

struct Option {
  std::string_view name;   // "gpu", or "output,o" with a short form
  std::string_view value;  // "FILE", or "cold|warm" to allow only those; empty for a flag
  std::string_view help;
  Repeat repeat = Repeat::once;
  Writes writes = Writes::nothing;

  [[nodiscard]] std::string long_name() const { return std::string(name.substr(0, name.find(','))); }
  [[nodiscard]] std::optional<char> letter() const;
  [[nodiscard]] std::vector<std::string> choices() const;  // empty where any value will do
};

struct OptionGroup {
  std::string_view title;
  std::vector<Option> options;
};

// What the user typed, under the options' long names. A value of the wrong form throws InputError.
struct Arguments {
  std::vector<std::string> operands;
  std::vector<std::string> passed;  // for the program that the command runs
  std::map<std::string, std::vector<std::string>, std::less<>> options;

  [[nodiscard]] bool has(std::string_view name) const { return options.contains(name); }
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
  [[nodiscard]] std::optional<double> number(std::string_view name) const;  // finite and not negative
  [[nodiscard]] std::optional<std::uint64_t> count(
      std::string_view name, std::uint64_t most = std::numeric_limits<std::uint64_t>::max()) const;
  [[nodiscard]] std::optional<std::uint64_t> bytes(std::string_view name) const;
};

struct Command {
  std::string_view name;
  std::string_view operands;  // as in the usage line: "INPUT", "[NAME]"
  std::size_t least_operands = 0, most_operands = 0;
  std::string_view summary;      // one line
  std::string_view description;  // a paragraph
  std::vector<OptionGroup> groups;
  std::vector<std::string_view> examples;
  std::function<ExitStatus(const Arguments&)> run;
  // Of a command that runs a program: whether an operand leaves the words after it to us.
  std::function<bool(const std::string& operand)> is_own_operand;

  [[nodiscard]] std::vector<Option> options() const;  // of every group, and --help
};

// In the order that --help lists them.
[[nodiscard]] std::vector<Command> all_commands();

// `words` are those after the command's name. Throws InputError.
[[nodiscard]] Arguments parse_arguments(const Command& command, std::vector<std::string> words);

// The whole program: `words` are those after its name.
[[nodiscard]] ExitStatus run_program(const std::vector<std::string>& words);

}  // namespace warpcast::cli
