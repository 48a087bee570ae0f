// The files that commands write.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "traces/support/files.hpp"

namespace warpcast::cli {

// Opens the file of --html at once, so that a bad path is refused before the work and not after it.
class HtmlOutput {
 public:
  explicit HtmlOutput(const Arguments& arguments) {
    if (const std::optional<std::string> path = arguments.value("html")) file_.emplace(*path);
  }

  [[nodiscard]] bool wanted() const { return file_.has_value(); }

  void write(const std::function<std::string()>& page) {
    if (!file_) return;
    file_->write(page());
    file_->commit();
  }

 private:
  std::optional<OutputFile> file_;
};

}  // namespace warpcast::cli
