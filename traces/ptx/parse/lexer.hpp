// Splits PTX into tokens on demand, and reads its constant expressions.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "traces/ptx/parse/module.hpp"

namespace warpcast::ptx {

struct Token {
  enum class Form : std::uint8_t { end, name, directive, number, string, symbol };
  Form form = Form::end;
  std::string_view text;  // a directive keeps its dot, a string loses its quotes
  std::uint32_t line = 0, column = 0;
  bool joined = false;  // no space stands before it
};

class Lexer {
 public:
  Lexer(std::string_view text, std::string origin);

  [[nodiscard]] const Token& peek() const { return ahead_; }
  [[nodiscard]] bool at(std::string_view text) const {
    return ahead_.text == text && ahead_.form != Token::Form::string;
  }
  [[nodiscard]] bool at(Token::Form form) const { return ahead_.form == form; }
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  Token expect(Token::Form form, std::string_view what);
  void skip_line(std::uint32_t line);
  void skip_statement();

  // An integer, single or real operand.
  Operand constant();
  std::int64_t integer();
  // A literal that counts something, so at most 2^32 - 1.
  std::uint32_t count();

  [[noreturn]] void fail(const Token& token, const std::string& cause, const std::string& remedy = "") const;
  [[noreturn]] void fail_expecting(std::string_view what) const;
  void check_nesting(int depth) const;

 private:
  [[nodiscard]] char letter(std::size_t ahead = 0) const;
  void skip_space();
  void skip_number();
  void scan();
  Operand literal(const Token& token) const;
  Operand unary(int depth);
  Operand binary(int lowest, int depth);

  std::string_view text_;
  std::string origin_;
  std::size_t at_ = 0, line_start_ = 0;
  std::uint32_t line_ = 1;
  Token ahead_;
};

}  // namespace warpcast::ptx
