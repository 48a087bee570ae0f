// Everything that describes the command line, made from the tables that parse it.
#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace warpcast::cli {

[[nodiscard]] std::string program_help(std::span<const Command> commands);
[[nodiscard]] std::string command_help(const Command& command);
[[nodiscard]] std::string man_page(std::span<const Command> commands);
[[nodiscard]] std::string bash_completion(std::span<const Command> commands, std::span<const std::string> gpus);

}  // namespace warpcast::cli
