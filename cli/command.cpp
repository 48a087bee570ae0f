#include "cli/command.hpp"

#include <charconv>
#include <cmath>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cli {
namespace {

[[noreturn]] void refuse_value(std::string_view name, std::string_view given, const std::string& wanted) {
  throw InputError({}, text_of("'{}' is no value for --{}", given, name), "give " + wanted);
}

template <class Number>
std::optional<Number> parse_all(std::string_view text) {
  text = trimmed(text);
  Number number{};
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || rest != text.data() + text.size()) return std::nullopt;
  return number;
}

// Digits, or a whole number such as 1e9.
std::optional<std::uint64_t> parse_count(std::string_view text) {
  if (const auto exact = parse_all<std::uint64_t>(text)) return exact;
  const auto real = parse_all<double>(text);
  if (!real || !(*real >= 0 && *real < 0x1p64) || *real != std::floor(*real)) return std::nullopt;
  return static_cast<std::uint64_t>(*real);
}

}  // namespace

std::optional<char> Option::letter() const {
  return name.find(',') == std::string_view::npos ? std::nullopt : std::optional(name.back());
}

std::vector<std::string> Option::choices() const {
  std::vector<std::string> result;
  if (value.find('|') == std::string_view::npos || lower_case(value) != value) return result;
  result.emplace_back();
  for (const char letter : value) {
    if (letter == '|')
      result.emplace_back();
    else
      result.back() += letter;
  }
  return result;
}

std::optional<std::string> Arguments::value(std::string_view name) const {
  const auto found = options.find(name);
  if (found == options.end() || found->second.empty()) return std::nullopt;
  return found->second.back();
}

std::vector<std::string> Arguments::values(std::string_view name) const {
  const auto found = options.find(name);
  return found == options.end() ? std::vector<std::string>{} : found->second;
}

std::optional<double> Arguments::number(std::string_view name) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  const auto result = parse_all<double>(*text);
  if (!result || !std::isfinite(*result) || *result < 0) refuse_value(name, *text, "a number that is not negative");
  return result;
}

std::optional<std::uint64_t> Arguments::count(std::string_view name, std::uint64_t most) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  const auto result = parse_count(*text);
  if (!result) refuse_value(name, *text, "a whole number that is not negative");
  if (*result > most) refuse_value(name, *text, text_of("at most {}", most));
  return result;
}

std::optional<std::uint64_t> Arguments::bytes(std::string_view name) const {
  const auto text = value(name);
  if (!text) return std::nullopt;
  const auto result = parse_bytes(*text);
  if (!result) refuse_value(name, *text, "a size such as 4096, 48KiB or 2GiB");
  return result;
}

std::vector<Option> Command::options() const {
  std::vector<Option> result;
  for (const OptionGroup& group : groups) result.insert(result.end(), group.options.begin(), group.options.end());
  result.push_back({"help,h", "", "Show this help"});
  return result;
}

}  // namespace warpcast::cli
