// Splits PTX into tokens on demand.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace warpcast::ptx {

struct Token {
  enum class Form : std::uint8_t { end, name, directive, number, string, symbol };
  Form form = Form::end;
  std::string_view text;  // a directive keeps its dot, a string loses its quotes
  std::uint32_t line = 0, column = 0;
};

class Lexer {
 public:
  Lexer(std::string_view text, std::string origin);

  [[nodiscard]] const Token& peek() const { return ahead_; }
  [[nodiscard]] bool at(std::string_view text) const {
    return ahead_.text == text && ahead_.form != Token::Form::string;
  }
  [[nodiscard]] bool at(Token::Form form) const { return ahead_.form == form; }
  // The token after the next.
  [[nodiscard]] Token peek_second();
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Token expect(Token::Form form, std::string_view what);
  void skip_statement();
  // Up to and with the bracket that closes the one that comes next.
  void skip_brackets(std::string_view open, std::string_view close);
  // The names that name<count> stands for. Their text lasts as long as the lexer.
  [[nodiscard]] std::vector<Token> numbered(const Token& name, std::uint32_t count);

  [[noreturn]] void fail(const Token& token, const std::string& cause, const std::string& remedy = "") const;
  [[noreturn]] void fail_expecting(std::string_view what) const;
  void check_nesting(int depth) const;

 private:
  [[nodiscard]] char letter(std::size_t ahead = 0) const;
  [[nodiscard]] bool at_ignored_line() const;
  [[nodiscard]] bool at_fraction() const;
  void skip_space();
  void skip_number();
  void scan();

  std::string_view text_;
  std::string origin_;
  std::size_t at_ = 0, line_start_ = 0;
  std::uint32_t line_ = 1;
  Token ahead_;
  std::deque<std::string> made_names_;
};

}  // namespace warpcast::ptx
