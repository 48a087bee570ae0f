#include "tests/cli/transcript.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <string_view>

#include "traces/support/text.hpp"

namespace warpcast::testing {
namespace {

constexpr double tolerance = 0.15;

struct Figure {
  enum class Kind { exact, time, modelled, percent };
  double value = 0;
  Kind kind = Kind::exact;
};

// A line as its words, with # for each figure.
struct Reading {
  std::string words;
  std::vector<Figure> figures;
};

bool is_digit(std::string_view text, std::size_t at) {
  return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at])) != 0;
}
bool is_gap(const std::string& line) { return trimmed(line) == "..."; }

Figure take_figure(std::string_view& rest) {
  std::string digits;
  while (is_digit(rest, 0) || (is_digit(rest, 1) && (rest[0] == ',' || rest[0] == '.' || digits.empty()))) {
    if (rest[0] != ',') digits += rest[0];
    rest.remove_prefix(1);
  }
  const double value = std::stod(digits);
  if (rest.starts_with('%')) return {value, Figure::Kind::percent};
  for (const auto& [unit, scale] : {std::pair<std::string_view, double>{" µs", 1}, {" ms", 1e3}}) {
    if (!rest.starts_with(unit)) continue;
    rest.remove_prefix(unit.size());
    return {value * scale, Figure::Kind::time};
  }
  const bool ratio = rest.starts_with("×") && digits.find('.') != std::string::npos;
  const bool modelled = ratio || rest.starts_with(" cycles") || rest.starts_with(" MiB") || rest.starts_with(" KiB");
  return {value, modelled ? Figure::Kind::modelled : Figure::Kind::exact};
}

Reading read_line(std::string_view rest) {
  const bool has_share = rest.find('%') != std::string_view::npos;
  Reading reading;
  while (!rest.empty()) {
    const std::size_t bar = rest.starts_with("█") ? 3 : rest.starts_with("·") ? 2 : 0;
    const bool sign = (rest[0] == '+' || rest[0] == '-') && is_digit(rest, 1);
    if (is_digit(rest, 0) || sign) {
      reading.figures.push_back(take_figure(rest));
      reading.words += '#';
    } else if (bar > 0 && has_share) {
      rest.remove_prefix(bar);
    } else {
      if (rest[0] != ' ') reading.words += rest[0];
      rest.remove_prefix(1);
    }
  }
  return reading;
}

std::size_t add_command(std::vector<ShownCommand>& commands, const Lines& page, std::size_t line, bool quotes) {
  constexpr std::string_view status_comment = "# exit status ";
  std::string script = page[line].substr(page[line].starts_with("$ ") ? 2 : 0);
  while (script.ends_with('\\') && line + 1 < page.size()) script += "\n" + page[++line];
  const std::size_t comment = script.find(status_comment);
  const int status = comment == std::string::npos ? 0 : std::stoi(script.substr(comment + status_comment.size()));
  commands.push_back({script, status, line + 1, quotes ? std::optional(Lines{}) : std::nullopt});
  return line;
}

}  // namespace

std::vector<ShownCommand> shown_commands(const Lines& page) {
  std::vector<ShownCommand> commands;
  std::string_view fence;
  for (std::size_t line = 0; line < page.size(); ++line) {
    const std::string_view text = trimmed(page[line]);
    const bool quotes = fence == "```console", lists = fence == "```sh" || fence == "```bash";
    if (text.starts_with("```"))
      fence = fence.empty() ? text : "";
    else if ((quotes && text.starts_with("$ ")) || (lists && !text.empty() && !text.starts_with('#')))
      line = add_command(commands, page, line, quotes);
    else if (quotes && !commands.empty() && commands.back().output)
      commands.back().output->push_back(page[line]);
  }
  return commands;
}

bool same_line(const std::string& quoted, const std::string& actual, bool recorded_times) {
  const Reading want = read_line(quoted), got = read_line(actual);
  if (want.words != got.words || want.figures.size() != got.figures.size()) return false;
  int times = 0;
  for (std::size_t i = 0; i < want.figures.size(); ++i) {
    const Figure& figure = want.figures[i];
    const bool recorded = figure.kind == Figure::Kind::time && ++times > 1 && recorded_times;
    const double room = figure.kind == Figure::Kind::exact || recorded ? 0
                        : figure.kind == Figure::Kind::percent         ? 100 * tolerance
                                                                       : std::abs(figure.value) * tolerance;
    if (std::abs(figure.value - got.figures[i].value) > room) return false;
  }
  return true;
}

std::optional<std::string> first_difference(const ShownCommand& command, const Lines& actual) {
  if (!command.output) return std::nullopt;
  const bool recorded_times = command.script.find("warpcast validate") != std::string::npos;
  auto next = actual.begin();
  bool skipping = false;
  for (const std::string& line : *command.output) {
    const auto matches = [&](const std::string& other) { return same_line(line, other, recorded_times); };
    if (!is_gap(line) && skipping) next = std::find_if(next, actual.end(), matches);
    skipping = is_gap(line);
    if (!skipping && (next == actual.end() || !matches(*next++))) return "the output lacks: " + line;
  }
  return skipping || next == actual.end() ? std::nullopt : std::optional("the page lacks: " + *next);
}

Lines requoted(const Lines& quoted, const Lines& actual) {
  if (std::ranges::none_of(quoted, is_gap)) return actual;
  Lines result;
  auto next = actual.begin();
  for (const std::string& line : quoted) {
    const std::string words = read_line(line).words;
    const auto found =
        std::find_if(next, actual.end(), [&](const std::string& other) { return read_line(other).words == words; });
    result.push_back(found == actual.end() ? line : *found);
    if (found != actual.end()) next = found + 1;
  }
  return result;
}

}  // namespace warpcast::testing
