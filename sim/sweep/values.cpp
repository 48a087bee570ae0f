#include "sim/sweep/values.hpp"

#include <cmath>
#include <set>

#include "traces/formats/io/csv.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sweeps {
namespace {

constexpr std::size_t npos = std::string_view::npos;

[[noreturn]] void refuse(std::string_view axis, const std::string& cause, const std::string& remedy) {
  throw InputError({text_of("--axis {}", axis)}, cause, remedy);
}

std::vector<std::string_view> split_list(std::string_view text) {
  std::vector<std::string_view> items;
  std::size_t start = 0, depth = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char letter = at == text.size() ? '\0' : text[at];
    if (text.substr(at).starts_with("<<")) {
      ++at;  // a shift
    } else if (std::string_view("([{<").find(letter) != npos) {
      ++depth;
    } else if (std::string_view(")]}>").find(letter) != npos && depth != 0) {
      --depth;
    } else if (at == text.size() || (letter == ',' && depth == 0)) {
      items.push_back(trimmed(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  return items;
}

// Twelve digits hide what adding 0.1 again and again leaves over.
std::string spelled(double number, bool is_size) {
  if (number != std::floor(number)) return text_of("{:.12g}", number);
  const auto whole = static_cast<std::int64_t>(number);
  for (const auto& [shift, unit] : {std::pair{30, "GiB"}, {20, "MiB"}, {10, "KiB"}})
    if (is_size && whole != 0 && whole % (std::int64_t{1} << shift) == 0) return text_of("{}{}", whole >> shift, unit);
  return std::to_string(whole);
}

struct Range {
  double from = 0, end = 0, step = 1;
  bool inclusive = false, multiplies = false, is_size = false;

  [[nodiscard]] double at(std::size_t n) const {
    return multiplies ? from * std::pow(step, static_cast<double>(n)) : from + step * static_cast<double>(n);
  }

  [[nodiscard]] bool holds(double value) const {
    const double left = step > (multiplies ? 1 : 0) ? end - value : value - end;
    const double slack = 1e-9 * std::abs(multiplies ? end : step);
    return inclusive ? left >= -slack : left > slack;
  }
};

// Empty for a word that only happens to hold two dots, such as ../gpu.toml.
std::optional<Range> parse_range(std::string_view axis, std::string_view item) {
  const std::size_t dots = item.find("..");
  if (dots == npos || !axis_number(std::string(trimmed(item.substr(0, dots))))) return std::nullopt;
  const auto number = [&](std::string_view text) {
    const std::optional<double> value = axis_number(std::string(trimmed(text)));
    if (!value || std::abs(*value) > 0x1p53)
      refuse(axis, text_of("'{}' in the range '{}' is no number", text, item), "write FROM..END or FROM..END:STEP");
    return *value;
  };
  Range range{.from = number(item.substr(0, dots)), .is_size = lower_case(item).find('b') != npos};
  std::string_view rest = item.substr(dots + 2);
  range.inclusive = rest.starts_with('=');
  rest.remove_prefix(range.inclusive ? 1 : 0);
  const std::size_t colon = rest.find(':');
  range.end = number(rest.substr(0, colon));
  if (colon == npos) return range;
  rest = trimmed(rest.substr(colon + 1));
  range.multiplies = rest.starts_with('*');
  range.step = number(rest.substr(range.multiplies ? 1 : 0));
  if (range.multiplies ? range.step <= 0 || range.step == 1 || range.from <= 0 || range.end <= 0 : range.step == 0)
    refuse(axis, text_of("the range '{}' never reaches its end", item), "change its step");
  return range;
}

}  // namespace

std::vector<std::string> axis_values(std::string_view axis, std::string_view text) {
  text = trimmed(text);
  if (text.size() >= 2 && text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::vector<std::string> values;
  std::set<std::string> seen;
  std::size_t made = 0;
  const auto add = [&](const std::string& value) {
    if (++made > most_sweep_points)
      refuse(axis, text_of("there are more than {} values", most_sweep_points), "take larger steps");
    if (seen.insert(value).second) values.push_back(value);
  };
  for (const std::string_view item : split_list(text)) {
    if (item.empty()) refuse(axis, "a value is empty", text_of("write {}=1,2,4", axis));
    const std::optional<Range> range = parse_range(axis, item);
    if (!range) add(std::string(item));
    if (range && !range->holds(range->from))
      refuse(axis, text_of("the range '{}' is empty", item),
             "its end is left out, and counting down needs a step below 0");
    for (std::size_t n = 0; range && range->holds(range->at(n)); ++n) add(spelled(range->at(n), range->is_size));
  }
  return values;
}

std::optional<double> axis_number(const std::string& value) {
  if (value.find_first_of(",' ") == std::string::npos)
    if (const std::optional<double> number = parse_csv_number(value, DecimalMark::point)) return number;
  if (value.empty() || (value.back() | 0x20) != 'b') return std::nullopt;
  const std::optional<std::uint64_t> bytes = parse_bytes(value);
  return bytes ? std::optional(static_cast<double>(*bytes)) : std::nullopt;
}

bool is_axis_name(std::string_view text) {
  const auto fits = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; };
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 && std::ranges::all_of(text, fits);
}

}  // namespace warpcast::sweeps
