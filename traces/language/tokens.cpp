#include "traces/language/tokens.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>

#include "traces/support/format.hpp"
#include "traces/support/limits.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

constexpr std::size_t most_tokens = 1'000'000;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool starts_name(char letter) { return is_name_letter(letter) && !is_digit(letter); }

Place shifted(Place start, const Token& token) {
  if (start.line == 0) return start;
  start.column = token.line == 1 ? start.column + token.column - 1 : token.column;
  start.line += token.line - 1;
  return start;
}

class Lexer {
 public:
  Lexer(const Text& source, Grammar grammar)
      : text_(source.text), start_(source.place), statements_(grammar == Grammar::statements) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    do {
      skip_blanks();
      begin_token();
      if (tokens.size() == most_tokens)
        fail(text_of("there are more than {} words", most_tokens), "put data in a file, and name it after @");
      read_token();
      token_.end = at_;
      tokens.push_back(token_);
    } while (token_.kind != Token::Kind::end);
    return tokens;
  }

 private:
  [[nodiscard]] char letter(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : 0; }
  [[nodiscard]] std::string_view rest() const { return text_.substr(at_); }
  [[noreturn]] void fail(std::string cause, std::string remedy) const {
    throw InputError{shifted(start_, token_), std::move(cause), std::move(remedy)};
  }

  void begin_token() {
    token_ = {.line = line_, .column = static_cast<std::uint32_t>(at_ - line_start_ + 1), .offset = at_};
  }

  void advance(std::size_t count) {
    for (const std::size_t end = at_ + std::min(count, text_.size() - at_); at_ < end; ++at_) {
      if (text_[at_] != '\n') continue;
      ++line_;
      line_start_ = at_ + 1;
    }
  }

  void take(Token::Kind kind, std::size_t count) {
    token_.kind = kind;
    token_.text = rest().substr(0, count);
    advance(count);
  }

  void skip_blanks() {
    while (at_ < text_.size()) {
      const char next = letter();
      if (next == ' ' || next == '\t' || next == '\r' || (next == '\n' && (!statements_ || brackets_ > 0))) {
        advance(1);
      } else if (rest().starts_with("\xC2\xA0")) {  // the no-break space of text pasted from a web page
        advance(2);
      } else if (statements_ && (next == '#' || rest().starts_with("//"))) {
        advance(rest().find('\n'));
      } else if (statements_ && rest().starts_with("/*")) {
        begin_token();
        const std::size_t close = rest().find("*/", 2);
        if (close == std::string_view::npos) fail("this comment never ends", "close it with */");
        advance(close + 2);
      } else {
        return;
      }
    }
  }

  void read_token() {
    if (at_ == text_.size()) return;
    if (letter() == '\n') return take(Token::Kind::line_end, 1);
    if (starts_name(letter())) return read_name();
    if (is_digit(letter()) || (letter() == '.' && is_digit(letter(1)))) return read_number();
    if (letter() == '"' || letter() == '\'') return read_quoted(Token::Kind::quoted);
    if (letter() == '@') return read_path();
    read_symbol();
  }

  void read_name() {
    std::size_t count = 1;
    while (is_name_letter(letter(count)) || (letter(count) == '.' && starts_name(letter(count + 1)))) ++count;
    take(Token::Kind::name, count);
  }

  void read_number() {
    const bool hexadecimal = letter() == '0' && (letter(1) == 'x' || letter(1) == 'X');
    std::size_t count = 1;
    for (;; ++count) {
      const char next = letter(count), last = letter(count - 1);
      const bool exponent_sign = !hexadecimal && (next == '-' || next == '+') && (last == 'e' || last == 'E');
      if (!is_name_letter(next) && !exponent_sign && !(next == '.' && letter(count + 1) != '.')) break;
    }
    take(Token::Kind::integer, count);
    std::string digits = lower_case(token_.text);
    std::erase(digits, '_');
    if (read_integer(digits, hexadecimal) || (!hexadecimal && read_real(digits))) return;
    token_.kind = Token::Kind::quoted;  // a word such as 8800gtx
    if (digits.find_first_not_of("0123456789.e+-") == std::string::npos)
      fail(text_of("'{}' is not a number that fits 64 bits", token_.text), "write one like 4096, 0x1F, 0.5 or 16KiB");
  }

  bool read_integer(std::string_view digits, bool hexadecimal) {
    if (const auto bytes = !hexadecimal && digits.ends_with('b') ? parse_bytes(digits) : std::nullopt) {
      token_.integer = static_cast<std::int64_t>(*bytes);
      return true;
    }
    digits = digits.substr(0, digits.find_last_not_of("ul") + 1).substr(hexadecimal ? 2 : 0);
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, hexadecimal ? 16 : 10);
    token_.integer = static_cast<std::int64_t>(value);
    return error == std::errc{} && end == digits.end();
  }

  bool read_real(std::string_view digits) {
    if (digits.find_first_of(".ef") == std::string_view::npos) return false;
    if (digits.ends_with('f')) digits.remove_suffix(1);
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), token_.real);
    token_.kind = Token::Kind::real;
    return error == std::errc{} && end == digits.end();
  }

  void read_quoted(Token::Kind kind) {
    const std::size_t close = rest().find(letter(), 1);
    if (close == std::string_view::npos) fail("this quotation never ends", "close it with the same mark");
    advance(1);
    take(kind, close - 1);
    advance(1);
  }

  void read_path() {
    advance(1);
    if (letter() == '"' || letter() == '\'') return read_quoted(Token::Kind::path);
    const std::string_view stops = statements_ ? ",; \t\n" : brackets_ > 0 ? ",)]}" : "\n";
    take(Token::Kind::path, rest().find_first_of(stops));
    token_.text = std::string(trimmed(token_.text));
    if (token_.text.empty()) fail("no file follows '@'", "write it like @values.npy");
  }

  void read_symbol() {
    static constexpr std::array<std::string_view, 23> long_symbols = {
        "<<=", ">>=", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "..", "+=",
        "-=",  "*=",  "/=", "%=", "&=", "|=", "^=", "++", "--", "**", "//"};
    for (const std::string_view symbol : long_symbols)
      if (rest().starts_with(symbol)) return take(Token::Kind::symbol, symbol.size());
    const char next = letter();
    if (std::string_view("+-*/%&|^~!<>=?:,;()[]{}$.").find(next) == std::string_view::npos)
      fail(next > ' ' && next <= '~' ? text_of("'{}' has no meaning here", next)
                                     : text_of("the byte 0x{:02X} has no meaning here", next & 0xFF),
           "remove it; names and operators are plain ASCII");
    if (next == '(' || next == '[' || (next == '{' && !statements_)) ++brackets_;
    if (next == ')' || next == ']' || (next == '}' && !statements_)) --brackets_;
    take(Token::Kind::symbol, 1);
  }

  std::string_view text_;
  Place start_;
  bool statements_;
  Token token_;
  std::size_t at_ = 0, line_start_ = 0;
  std::uint32_t line_ = 1;
  int brackets_ = 0;
};

}  // namespace

Cursor::Cursor(const Text& source, Grammar grammar) : start_(source.place), tokens_(Lexer(source, grammar).run()) {}

const Token& Cursor::peek(std::size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const Token& Cursor::take() {
  const Token& token = peek();
  if (!at_end()) ++next_;
  return token;
}

bool Cursor::at(std::string_view text, std::size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == Token::Kind::symbol || token.kind == Token::Kind::name) && token.text == text;
}

bool Cursor::accept(std::string_view text) {
  if (!at(text)) return false;
  ++next_;
  return true;
}

void Cursor::expect(std::string_view text, std::string_view example) {
  if (!accept(text)) unexpected(text_of("'{}'", text), example);
}

const Token& Cursor::expect_name(std::string_view what, std::string_view example) {
  if (peek().kind != Token::Kind::name) unexpected(what, example);
  return take();
}

void Cursor::expect_end(std::string_view example) const {
  if (!at_end()) unexpected("the end", example);
}

void Cursor::skip_line_ends() {
  while (peek().kind == Token::Kind::line_end) ++next_;
}

Place Cursor::place_of(const Token& token) const { return shifted(start_, token); }

void Cursor::unexpected(std::string_view what, std::string_view example) const {
  const std::string found = at_end()                               ? "the end of the text"
                            : peek().kind == Token::Kind::line_end ? "the end of the line"
                                                                   : "'" + peek().text.substr(0, 60) + "'";
  throw InputError{place(), text_of("expected {}, not {}", what, found), text_of("write it like {}", example)};
}

Cursor::Nesting::Nesting(Cursor& cursor) : cursor_(cursor) {
  if (cursor.depth_ >= max_nesting)
    throw InputError{cursor.place(), text_of("this is nested more than {} deep", max_nesting), "name its inner parts"};
  ++cursor.depth_;
}

bool is_name_letter(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_name_letter);
}

bool mentions(std::string_view text, std::string_view name) {
  for (std::size_t at = text.find(name); at != std::string_view::npos; at = text.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || !is_name_letter(text[at - 1])) && (end == text.size() || !is_name_letter(text[end]))) return true;
  }
  return false;
}

}  // namespace warpcast::launch
