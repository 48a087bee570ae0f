#include "traces/sass/operand_text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "traces/support/text.hpp"

namespace warpcast::sass {
namespace {

using Form = Operand::Form;

bool drop_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// Splits at separators that are outside all brackets. "c[0x0] [0x160]" is one piece.
std::vector<std::string_view> outer_pieces(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char letter = at < text.size() ? text[at] : '\0';
    depth += (letter == '[' || letter == '(' || letter == '{') - (letter == ']' || letter == ')' || letter == '}');
    const bool separates = depth == 0 && separators.find(letter) != std::string_view::npos;
    if (at < text.size() && (!separates || (at > 0 && text.substr(at - 1, 3) == "] ["))) continue;
    if (const std::string_view piece = trimmed(text.substr(start, at - start)); !piece.empty()) pieces.push_back(piece);
    start = at + 1;
  }
  return pieces;
}

template <class Number>
std::optional<Number> whole_number(std::string_view text, auto... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> hexadecimal(std::string_view text) {
  const bool negative = drop_prefix(text, "-");
  const auto size = drop_prefix(text, "0x") ? whole_number<std::uint64_t>(text, 16) : std::nullopt;
  if (!size) return std::nullopt;
  return static_cast<std::int64_t>(negative ? 0 - *size : *size);
}

std::optional<double> decimal(std::string_view text) {
  drop_prefix(text, "+");
  if (!text.ends_with("QNAN") && !text.ends_with("SNAN")) return whole_number<double>(text);
  return std::copysign(std::numeric_limits<double>::quiet_NaN(), text.starts_with('-') ? -1.0 : 1.0);
}

void add_offset(Operand& operand, std::int64_t offset) {
  operand.value =
      static_cast<std::int64_t>(static_cast<std::uint64_t>(operand.value) + static_cast<std::uint64_t>(offset));
}

void read_suffixes(std::string_view text, Operand& operand) {
  for (const std::string_view suffix : outer_pieces(text, ".|"))
    if (suffix == "reuse")
      operand.reuse = true;
    else
      operand.suffixes.emplace_back(suffix);
}

bool read_register(std::string_view text, Operand& operand) {
  struct File {
    std::string_view prefix, last_name;
    Form form;
    std::uint32_t count;
  };
  static constexpr File files[] = {{"R", "Z", Form::reg, Operand::zero},
                                   {"UR", "Z", Form::uniform, Operand::zero},
                                   {"P", "T", Form::predicate, Operand::always},
                                   {"UP", "T", Form::uniform_predicate, Operand::always},
                                   {"B", "", Form::barrier, 64},
                                   {"SB", "", Form::counter, 6}};
  const std::string_view name = text.substr(0, text.find_first_of(".|"));
  for (const File& file : files) {
    std::string_view rest = name;
    if (!drop_prefix(rest, file.prefix) || rest.empty()) continue;
    const std::uint32_t index = whole_number<std::uint32_t>(rest).value_or(file.count);
    if (index >= file.count && rest != file.last_name) continue;
    operand.form = file.form;
    operand.index = index;
    read_suffixes(text.substr(name.size()), operand);
    return true;
  }
  return false;
}

// `(name), `((name + 0x10)), 32@lo(name) or 32@hi((name + .L_x_0@srel)). A second name becomes a part.
bool read_symbol(std::string_view text, Operand& operand) {
  const std::string_view half = text.starts_with("32@") ? text.substr(3, 2) : "";
  if (!text.ends_with(')') || !drop_prefix(text, half.empty() ? "`" : text.substr(0, 5))) return false;
  while (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  operand.form = Form::symbol;
  if (!half.empty()) operand.suffixes.emplace_back(half);
  for (const std::string_view term : outer_pieces(text, "+")) {
    const std::string name(term.substr(0, term.find("@srel")));
    if (const auto offset = hexadecimal(term))
      add_offset(operand, *offset);
    else if (operand.name.empty())
      operand.name = name;
    else
      operand.parts.push_back({.form = Form::symbol, .name = name});
  }
  return true;
}

bool read_sum(std::string_view text, Operand& operand) {
  return std::ranges::all_of(outer_pieces(text, "+"), [&](std::string_view term) {
    const auto offset = hexadecimal(term);
    if (offset) add_offset(operand, *offset);
    if (offset) return true;
    Operand& part = operand.parts.emplace_back();
    return read_register(term, part) || read_symbol(term, part);
  });
}

std::optional<std::string_view> take_bracket(std::string_view& text) {
  text = trimmed(text);
  const std::size_t end = text.find(']');
  if (!text.starts_with('[') || end == std::string_view::npos) return std::nullopt;
  const std::string_view inside = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  return inside;
}

// The first of two brackets names a bank or a descriptor.
bool read_selector(std::string_view name, std::string_view selector, Operand& operand) {
  operand.form = name == "desc" ? Form::address : Form::constant;
  if (const auto bank = hexadecimal(selector); bank && name == "c") {
    operand.index = static_cast<std::uint32_t>(*bank);
    return true;
  }
  Operand descriptor;
  if (!read_register(selector, descriptor) || descriptor.form != Form::uniform) return false;
  operand.descriptor = descriptor.index;
  return name == "desc" || name == "cx";
}

bool read_bracketed(std::string_view text, Operand& operand) {
  const std::string_view name = text.substr(0, text.find('['));
  text.remove_prefix(name.size());
  const auto first = take_bracket(text);
  const auto second = take_bracket(text);
  if (!first || (second && !read_selector(name, *first, operand))) return false;
  if (!second) {
    operand.form = name.empty() ? Form::address : Form::descriptor;
    operand.name = name;
  }
  read_suffixes(text, operand);
  return read_sum(second.value_or(*first), operand);
}

Operand read_operand(const std::string_view whole) {
  if (const auto value = hexadecimal(whole)) return {.form = Form::integer, .value = *value};
  if (const auto real = decimal(whole)) return {.form = Form::real, .real = *real};
  if (whole.starts_with("SR")) return {.form = Form::special, .name = std::string(whole)};
  std::string_view text = whole;
  Operand operand;
  operand.inverted = drop_prefix(text, "!") || drop_prefix(text, "~");
  operand.negated = drop_prefix(text, "-");
  operand.absolute = drop_prefix(text, "|");
  if (read_register(text, operand) || read_symbol(text, operand) || read_bracketed(text, operand)) return operand;
  return {.name = std::string(whole)};
}

}  // namespace

std::vector<Operand> read_operands(std::string_view text) {
  std::vector<Operand> operands;
  // Some versions spell the control bits out, as "&wr=0x2 ?trans1".
  for (const std::string_view piece : outer_pieces(text, ", "))
    if (piece[0] != '&' && piece[0] != '?') operands.push_back(read_operand(piece));
  return operands;
}

bool Operand::has(std::string_view suffix) const { return std::ranges::find(suffixes, suffix) != suffixes.end(); }

const Operand* Operand::part(Form wanted) const {
  const auto found = std::ranges::find(parts, wanted, &Operand::form);
  return found == parts.end() ? nullptr : &*found;
}

}  // namespace warpcast::sass
