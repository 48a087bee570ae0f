// The words that expressions, arguments and sketches share, and a cursor that reports errors at their place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "traces/support/error.hpp"

namespace warpcast::launch {

// A piece of the user's input, and where it starts.
struct Text {
  std::string text;
  Place place;
};

struct Token {
  enum class Kind : std::uint8_t { name, integer, real, quoted, path, symbol, line_end, end };

  Kind kind = Kind::end;
  std::string text;
  std::int64_t integer = 0;
  double real = 0;
  std::uint32_t line = 1, column = 1;
  std::size_t offset = 0, end = 0;  // in the text
};

// Statements have comments, and line ends outside brackets are tokens.
enum class Grammar : std::uint8_t { expression, statements };

class Cursor {
 public:
  Cursor(const Text& source, Grammar grammar);

  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  [[nodiscard]] const Token& previous() const { return tokens_[next_ == 0 ? 0 : next_ - 1]; }
  const Token& take();
  // Whether the token is this symbol or this name.
  [[nodiscard]] bool at(std::string_view text, std::size_t ahead = 0) const;
  [[nodiscard]] bool at_end() const { return peek().kind == Token::Kind::end; }
  bool accept(std::string_view text);
  void expect(std::string_view text, std::string_view example);
  const Token& expect_name(std::string_view what, std::string_view example);
  void expect_end(std::string_view example) const;
  void skip_line_ends();

  [[nodiscard]] std::size_t position() const { return next_; }
  void rewind(std::size_t position) { next_ = position; }

  [[nodiscard]] Place place() const { return place_of(peek()); }
  [[nodiscard]] Place place_of(const Token& token) const;
  // "expected WHAT, not 'token'; write it like EXAMPLE".
  [[noreturn]] void unexpected(std::string_view what, std::string_view example) const;

  // Counts one level of recursion for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Cursor& cursor);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --cursor_.depth_; }

   private:
    Cursor& cursor_;
  };

 private:
  Place start_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

[[nodiscard]] bool is_name_letter(char letter);
[[nodiscard]] bool is_identifier(std::string_view text);
// Whether `name` stands in `text` as a whole word.
[[nodiscard]] bool mentions(std::string_view text, std::string_view name);

}  // namespace warpcast::launch
