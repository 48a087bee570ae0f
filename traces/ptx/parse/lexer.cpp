#include "traces/ptx/parse/lexer.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "traces/support/error.hpp"
#include "traces/support/limits.hpp"

namespace warpcast::ptx {
namespace {

constexpr std::size_t most_made_names = std::size_t{1} << 16;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$'; }

bool is_double_symbol(std::string_view text) {
  for (const char* symbol : {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||"})
    if (text == symbol) return true;
  return false;
}

}  // namespace

Lexer::Lexer(std::string_view text, std::string origin) : text_(text), origin_(std::move(origin)) { scan(); }

char Lexer::letter(std::size_t ahead) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

// The line markers that cpp leaves, and old compilers' debugging data.
bool Lexer::at_ignored_line() const {
  std::string_view rest = text_.substr(at_);
  if (!rest.starts_with('#')) return rest.starts_with("@@");
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t", 1), rest.size()));
  return rest.starts_with("line") || (!rest.empty() && is_digit(rest[0]));
}

// .5 and .5e3 are numbers, but .2d and .16x64b are modifiers.
bool Lexer::at_fraction() const {
  if (letter() != '.' || !is_digit(letter(1))) return false;
  std::size_t end = 1;
  while (is_digit(letter(end))) ++end;
  return !is_word(letter(end)) || (letter(end) | 32) == 'e';
}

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
    } else if (in_comment || c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v' || c == '\0') {
      ++at_;  // NVRTC ends its text with a zero byte
    } else if ((c == '/' && letter(1) == '/') || ((c == '#' || c == '@') && at_ignored_line())) {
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
  skip_space();
  const std::size_t start = at_;
  ahead_ = {Token::Form::end, {}, line_, static_cast<std::uint32_t>(at_ - line_start_ + 1)};
  if (at_ >= text_.size()) return;
  const char c = letter();
  if (c == '"') {
    for (++at_; letter() != '"'; at_ += letter() == '\\' && letter(1) == '\\' ? 2 : 1)
      if (at_ >= text_.size() || letter() == '\n') fail(ahead_, "a string is never closed", "end it with \"");
    ahead_.form = Token::Form::string;
    ahead_.text = text_.substr(start + 1, at_++ - start - 1);
    return;
  }
  if (is_digit(c) || at_fraction()) {
    ahead_.form = Token::Form::number;
    skip_number();
  } else if (is_word(c) || ((c == '%' || c == '.') && is_word(letter(1)))) {
    ahead_.form = c == '.' ? Token::Form::directive : Token::Form::name;
    for (++at_; is_word(letter()) || (c == '.' && letter() == ':' && letter(1) == ':');) at_ += letter() == ':' ? 2 : 1;
  } else {
    ahead_.form = Token::Form::symbol;
    at_ += is_double_symbol(text_.substr(at_, 2)) ? 2 : 1;
    if (c == '#') fail(ahead_, "PTX with preprocessor directives is not read", "run it through cpp first");
    if (c < ' ' || c > '~') fail(ahead_, "a character that PTX does not allow", "is this a PTX text file?");
  }
  ahead_.text = text_.substr(start, at_ - start);
}

Token Lexer::peek_second() {
  const std::tuple saved(at_, line_start_, line_, ahead_);
  scan();
  const Token second = ahead_;
  std::tie(at_, line_start_, line_, ahead_) = saved;
  return second;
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

void Lexer::skip_statement() {
  while (!at(Token::Form::end) && !at(";")) scan();
  expect(";");
}

void Lexer::skip_brackets(std::string_view open, std::string_view close) {
  expect(open);
  for (std::size_t depth = 1; depth != 0; scan()) {
    if (at(Token::Form::end)) expect(close);
    if (at(open)) ++depth;
    if (at(close)) --depth;
  }
}

std::vector<Token> Lexer::numbered(const Token& name, std::uint32_t count) {
  if (count > most_made_names - made_names_.size() || name.text.size() > 256)
    fail(name, "this stands for too many names, or too long ones", "declare an array");
  std::vector<Token> names(count, name);
  for (std::uint32_t n = 0; n < count; ++n)
    names[n].text = made_names_.emplace_back(std::string(name.text) + std::to_string(n));
  return names;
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

}  // namespace warpcast::ptx
