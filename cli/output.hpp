// Where a command's result goes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "sim/render.hpp"
#include "traces/support/files.hpp"

namespace warpcast::cli {

// Opens the file that an option names at once, so that a bad path is refused before the work and not after it.
class FileOutput {
 public:
  FileOutput(const Arguments& arguments, std::string_view option) {
    if (const std::optional<std::string> path = arguments.value(option)) file_.emplace(*path);
  }

  // Does nothing if the option was not given.
  void write(const std::function<std::string()>& content) {
    if (!file_) return;
    file_->write(content());
    file_->commit();
  }

 private:
  std::optional<OutputFile> file_;
};

// As standard output can show it.
[[nodiscard]] inline TextOptions text_options() { return {output_has_colour(), output_columns()}; }

template <class Result>
void print_result(const Result& result, const Arguments& arguments, const TextOptions& options = text_options()) {
  print_data(arguments.has("json") ? to_json(result) : to_text(result, options));
}

}  // namespace warpcast::cli
