#include "traces/ptx/parse/lexer.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <utility>

#include "traces/support/error.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$'; }

int precedence(const Token& token) {
  if (token.form != Token::Form::symbol) return 0;
  constexpr std::pair<std::string_view, int> table[] = {{"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4},
                                                        {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}};
  for (const auto& [text, level] : table)
    if (token.text == text) return level;
  return 0;
}

std::uint64_t apply(char operation, std::uint64_t a, std::uint64_t b) {
  const auto signed_a = static_cast<std::int64_t>(a), signed_b = static_cast<std::int64_t>(b);
  switch (operation) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << (b & 63);
    case '>': return static_cast<std::uint64_t>(signed_a >> (b & 63));
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return signed_b == -1 ? 0 - a : static_cast<std::uint64_t>(signed_a / signed_b);
  }
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string origin) : text_(text), origin_(std::move(origin)) { scan(); }

char Lexer::letter(std::size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

void Lexer::skip_space() {
  bool in_comment = false;
  while (at_ < text_.size()) {
    const char c = letter();
    if (c == '\n') {
      ++line_;
      line_start_ = ++at_;
    } else if (in_comment ? c == '*' && letter(1) == '/' : c == '/' && letter(1) == '*') {
      in_comment = !in_comment;
      at_ += 2;
    } else if (in_comment || c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\0') {
      ++at_;  // NVRTC ends its text with a zero byte
    } else if (c == '/' && letter(1) == '/') {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else {
      return;
    }
  }
  if (in_comment) fail({.line = line_}, "a comment is never closed", "end it with */");
}

void Lexer::skip_number() {
  const bool prefixed = letter() == '0' && is_word(letter(1)) && !is_digit(letter(1)) && (letter(1) | 32) != 'e';
  while (is_word(letter()) || (!prefixed && letter() == '.')) {
    const bool exponent = !prefixed && (letter() | 32) == 'e' && (letter(1) == '+' || letter(1) == '-');
    at_ += exponent ? 2 : 1;
  }
}

void Lexer::scan() {
  const std::size_t previous_end = at_;
  skip_space();
  const std::size_t start = at_;
  ahead_ = {Token::Form::end, {}, line_, static_cast<std::uint32_t>(at_ - line_start_ + 1), at_ == previous_end};
  if (at_ >= text_.size()) return;
  const char c = letter();
  if (c == '"') {
    for (++at_; letter() != '"'; at_ += letter() == '\\' && letter(1) == '\\' ? 2 : 1)
      if (at_ >= text_.size() || letter() == '\n') fail(ahead_, "a string is never closed", "end it with \"");
    ahead_.form = Token::Form::string;
    ahead_.text = text_.substr(start + 1, at_++ - start - 1);
    return;
  }
  if (is_digit(c)) {
    ahead_.form = Token::Form::number;
    skip_number();
  } else if (is_word(c) || ((c == '%' || c == '.') && is_word(letter(1)))) {
    ahead_.form = c == '.' ? Token::Form::directive : Token::Form::name;
    for (++at_; is_word(letter()) || (c == '.' && letter() == ':' && letter(1) == ':');) at_ += letter() == ':' ? 2 : 1;
  } else {
    ahead_.form = Token::Form::symbol;
    at_ += (c == '<' || c == '>') && letter(1) == c ? 2 : 1;
    if (c == '#') fail(ahead_, "PTX with preprocessor directives is not read", "run it through cpp first");
    if (c < ' ' || c > '~') fail(ahead_, "a character that PTX does not allow", "is this a PTX text file?");
  }
  ahead_.text = text_.substr(start, at_ - start);
}

Token Lexer::take() {
  const Token token = ahead_;
  scan();
  return token;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  scan();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (!accept(text)) fail_expecting("'" + std::string(text) + "'");
}

Token Lexer::expect(Token::Form form, std::string_view what) {
  if (!at(form)) fail_expecting(what);
  return take();
}

void Lexer::skip_line(std::uint32_t line) {
  while (!at(Token::Form::end) && ahead_.line == line) scan();
}

void Lexer::skip_statement() {
  while (!at(Token::Form::end) && !at(";")) scan();
  expect(";");
}

void Lexer::fail(const Token& token, const std::string& cause, const std::string& remedy) const {
  throw InputError({origin_, token.line, token.column}, cause, remedy);
}

void Lexer::fail_expecting(std::string_view what) const {
  const bool ended = at(Token::Form::end);
  const std::string found = ended ? "the end of the file" : "'" + std::string(ahead_.text.substr(0, 60)) + "'";
  fail(ahead_, "PTX syntax error: expected " + std::string(what) + " but found " + found,
       ended ? "is the file cut off?" : "correct the PTX here or just before");
}

void Lexer::check_nesting(int depth) const {
  if (depth > max_nesting) fail(ahead_, "nested more than " + std::to_string(max_nesting) + " deep", "flatten it");
}

Operand Lexer::literal(const Token& token) const {
  std::string_view digits = token.text;
  Operand result{.form = Operand::Form::integer};
  const int prefix = digits.size() > 2 && digits[0] == '0' ? digits[1] | 32 : 0;
  int base = 10;
  if (prefix == 'f' || prefix == 'd' || prefix == 'x' || prefix == 'b') {
    if (prefix == 'f') result.form = Operand::Form::single;
    if (prefix == 'd') result.form = Operand::Form::real;
    base = prefix == 'b' ? 2 : 16;
    digits.remove_prefix(2);
  } else if (digits.find_first_of(".eE") != std::string_view::npos) {
    result.form = Operand::Form::real;
  } else if (digits[0] == '0') {
    base = 8;
  }
  if (digits.ends_with('U')) digits.remove_suffix(1);
  const char* end = digits.data() + digits.size();
  std::uint64_t bits = 0;
  double real = 0;
  const bool decimal = result.form == Operand::Form::real && base == 10;
  const auto read =
      decimal ? std::from_chars(digits.data(), end, real) : std::from_chars(digits.data(), end, bits, base);
  if (read.ec != std::errc{} || read.ptr != end)
    fail(token, "'" + std::string(token.text.substr(0, 60)) + "' is not a number of at most 64 bits", "correct it");
  result.value = decimal ? std::bit_cast<std::int64_t>(real) : static_cast<std::int64_t>(bits);
  return result;
}

Operand Lexer::unary(int depth) {
  check_nesting(depth);
  if (accept("WARP_SZ")) return {.form = Operand::Form::integer, .value = warp_size};
  if (accept("(")) {
    Operand inner = binary(1, depth + 1);
    expect(")");
    return inner;
  }
  if (!at("-") && !at("+") && !at("~") && !at("!")) return literal(expect(Token::Form::number, "a number"));
  const char sign = take().text[0];
  Operand result = unary(depth + 1);
  auto bits = static_cast<std::uint64_t>(result.value);
  if (sign == '~') bits = ~bits;
  if (sign == '!') bits = bits == 0 ? 1 : 0;
  if (sign == '-' && result.form == Operand::Form::integer) bits = 0 - bits;
  if (sign == '-' && result.form != Operand::Form::integer)
    bits ^= std::uint64_t{1} << (result.form == Operand::Form::single ? 31 : 63);
  result.value = static_cast<std::int64_t>(bits);
  return result;
}

Operand Lexer::binary(int lowest, int depth) {
  Operand left = unary(depth);
  while (precedence(ahead_) >= lowest) {
    const Token operation = take();
    const Operand right = binary(precedence(operation) + 1, depth + 1);
    if (left.form != Operand::Form::integer || right.form != Operand::Form::integer)
      fail(operation, "arithmetic on floating-point constants is not read", "write the result instead");
    if (operation.text == "/" && right.value == 0) fail(operation, "a constant is divided by zero", "correct it");
    left.value = static_cast<std::int64_t>(
        apply(operation.text[0], static_cast<std::uint64_t>(left.value), static_cast<std::uint64_t>(right.value)));
  }
  return left;
}

Operand Lexer::constant() { return binary(1, 0); }

std::int64_t Lexer::integer() {
  const Token start = ahead_;
  const Operand result = constant();
  if (result.form != Operand::Form::integer) fail(start, "PTX syntax error: expected an integer", "correct it");
  return result.value;
}

std::uint32_t Lexer::count() {
  const Token token = expect(Token::Form::number, "a number");
  const Operand result = literal(token);
  if (result.form != Operand::Form::integer || !std::in_range<std::uint32_t>(result.value))
    fail(token, "expected a whole number below 2^32", "correct it");
  return static_cast<std::uint32_t>(result.value);
}

}  // namespace warpcast::ptx
