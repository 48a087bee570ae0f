// The commands that a Markdown page shows, and the output that it quotes for them.
//
// In a ```console block, a line that starts with "$ " is a command and the lines below it are its standard output;
// "..." stands for lines left out. In a ```sh block every line is a command. A comment "# exit status N" gives a status
// other than 0.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpcast::testing {

using Lines = std::vector<std::string>;

struct ShownCommand {
  std::string script;
  int status = 0;
  std::size_t output_line = 0;  // where the quoted output starts in the page, from 0
  std::optional<Lines> output;  // none in a ```sh block
};

[[nodiscard]] std::vector<ShownCommand> shown_commands(const Lines& page);

// Counts must be equal. What follows from the timing model may be off by 15%, and a percentage by 15 points; of a
// `validate` line's times only the first is predicted. Spacing and bars are ignored.
[[nodiscard]] bool same_line(const std::string& quoted, const std::string& actual, bool recorded_times = false);

// The first quoted line that the output lacks, or the first of the output that is not quoted.
[[nodiscard]] std::optional<std::string> first_difference(const ShownCommand& command, const Lines& actual);

// What to quote instead: all of the output, or where lines were left out, today's form of those that were kept.
[[nodiscard]] Lines requoted(const Lines& quoted, const Lines& actual);

}  // namespace warpcast::testing
