// The page that each command writes for --html.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "traces/support/files.hpp"

namespace warpcast {
struct Validation;
}

namespace warpcast::cli {

struct Report;
struct Sweep;
struct WarpReport;

[[nodiscard]] std::string prediction_page(const Report& report);
[[nodiscard]] std::string explanation_page(const WarpReport& report);
[[nodiscard]] std::string sweep_page(const Sweep& sweep);
[[nodiscard]] std::string validation_page(const Validation& validation);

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
