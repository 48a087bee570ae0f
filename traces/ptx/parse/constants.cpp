#include "traces/ptx/parse/constants.hpp"

#include <bit>
#include <charconv>
#include <optional>
#include <utility>

namespace warpcast::ptx {
namespace {

// Integers have 64 bits, and are signed unless a literal, a cast or an operator says otherwise.
struct Constant {
  Operand::Form form = Operand::Form::integer;
  std::uint64_t bits = 0;
  bool is_unsigned = false;

  [[nodiscard]] bool is_integer() const { return form == Operand::Form::integer; }
  [[nodiscard]] std::int64_t signed_value() const { return static_cast<std::int64_t>(bits); }
  [[nodiscard]] double real() const {
    return form == Operand::Form::single ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                         : std::bit_cast<double>(bits);
  }
};

Constant truth(bool holds) { return {.bits = holds ? 1U : 0U}; }

int precedence(const Token& token) {
  if (token.form != Token::Form::symbol) return 0;
  constexpr std::pair<std::string_view, int> table[] = {
      {"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"<<", 8}, {">>", 8}, {"+", 9}, {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
  for (const auto& [text, level] : table)
    if (token.text == text) return level;
  return 0;
}

template <class Number>
std::optional<Constant> compared(std::string_view operation, Number a, Number b) {
  if (operation == "==") return truth(a == b);
  if (operation == "!=") return truth(a != b);
  if (operation == "<") return truth(a < b);
  if (operation == ">") return truth(a > b);
  if (operation == "<=") return truth(a <= b);
  if (operation == ">=") return truth(a >= b);
  return std::nullopt;
}

std::optional<Constant> applied_to_reals(std::string_view operation, double a, double b) {
  const auto real = [](double value) { return Constant{Operand::Form::real, std::bit_cast<std::uint64_t>(value)}; };
  if (operation == "+") return real(a + b);
  if (operation == "-") return real(a - b);
  if (operation == "*") return real(a * b);
  if (operation == "/") return real(a / b);
  return compared(operation, a, b);
}

Constant applied_to_integers(std::string_view operation, const Constant& left, const Constant& right) {
  const bool is_unsigned = left.is_unsigned || right.is_unsigned;
  const std::uint64_t a = left.bits, b = right.bits;
  const std::int64_t signed_a = left.signed_value(), signed_b = right.signed_value();
  if (const auto result = is_unsigned ? compared(operation, a, b) : compared(operation, signed_a, signed_b))
    return *result;
  if (operation == "&&") return truth(a != 0 && b != 0);
  if (operation == "||") return truth(a != 0 || b != 0);
  const auto shifted = [&](std::uint64_t bits) { return Constant{.bits = bits, .is_unsigned = left.is_unsigned}; };
  const auto usual = [&](std::uint64_t bits) { return Constant{.bits = bits, .is_unsigned = is_unsigned}; };
  switch (operation[0]) {
    case '<': return shifted(a << (b & 63));
    case '>': return shifted(left.is_unsigned ? a >> (b & 63) : static_cast<std::uint64_t>(signed_a >> (b & 63)));
    case '%': return {.bits = a % b, .is_unsigned = true};
    case '|': return usual(a | b);
    case '^': return usual(a ^ b);
    case '&': return usual(a & b);
    case '+': return usual(a + b);
    case '-': return usual(a - b);
    case '*': return usual(a * b);
    default: break;
  }
  if (is_unsigned) return usual(a / b);
  return usual(signed_b == -1 ? 0 - a : static_cast<std::uint64_t>(signed_a / signed_b));
}

class ConstantReader {
 public:
  explicit ConstantReader(Lexer& lexer) : lexer_(lexer) {}

  Constant conditional(int depth) {
    const Token start = lexer_.peek();
    const Constant condition = binary(1, depth);
    if (!lexer_.accept("?")) return condition;
    const Constant first = conditional(depth + 1);
    lexer_.expect(":");
    const Constant second = conditional(depth + 1);
    return integer(condition, start).bits != 0 ? first : second;
  }

  Constant literal() {
    if (lexer_.accept("WARP_SZ")) return {.bits = warp_size};
    const Token token = lexer_.expect(Token::Form::number, "a number");
    std::string_view digits = token.text;
    Constant result{.is_unsigned = digits.ends_with('U')};
    if (result.is_unsigned) digits.remove_suffix(1);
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
    const char* end = digits.data() + digits.size();
    double real = 0;
    const bool decimal = result.form == Operand::Form::real && base == 10;
    const auto read =
        decimal ? std::from_chars(digits.data(), end, real) : std::from_chars(digits.data(), end, result.bits, base);
    if (read.ec != std::errc{} || read.ptr != end)
      lexer_.fail(token, "'" + std::string(token.text.substr(0, 60)) + "' is not a number of at most 64 bits",
                  "correct it");
    if (decimal) result.bits = std::bit_cast<std::uint64_t>(real);
    result.is_unsigned |= result.signed_value() < 0;
    return result;
  }

  [[nodiscard]] Constant integer(const Constant& value, const Token& place) const {
    if (!value.is_integer()) lexer_.fail(place, "PTX syntax error: expected an integer", "correct it");
    return value;
  }

 private:
  Constant after_bracket(int depth) {
    const Token type = lexer_.peek();
    if (lexer_.accept(".s64") || lexer_.accept(".u64")) {
      lexer_.expect(")");
      return {.bits = integer(unary(depth), type).bits, .is_unsigned = type.text == ".u64"};
    }
    if (lexer_.at(Token::Form::directive)) lexer_.fail(type, "a constant cannot be cast to this", "use .s64 or .u64");
    const Constant inner = conditional(depth);
    lexer_.expect(")");
    return inner;
  }

  Constant unary(int depth) {
    lexer_.check_nesting(depth);
    const Token sign = lexer_.peek();
    if (lexer_.accept("(")) return after_bracket(depth + 1);
    if (lexer_.accept("+")) return unary(depth + 1);
    if (lexer_.accept("~")) return {.bits = ~integer(unary(depth + 1), sign).bits, .is_unsigned = true};
    if (lexer_.accept("!")) return truth(integer(unary(depth + 1), sign).bits == 0);
    if (!lexer_.accept("-")) return literal();
    Constant result = unary(depth + 1);
    const std::uint64_t sign_bit = std::uint64_t{1} << (result.form == Operand::Form::single ? 31 : 63);
    result.bits = result.is_integer() ? 0 - result.bits : result.bits ^ sign_bit;
    return result;
  }

  Constant binary(int lowest, int depth) {
    Constant left = unary(depth);
    while (precedence(lexer_.peek()) >= lowest) {
      const Token operation = lexer_.take();
      left = applied(operation, left, binary(precedence(operation) + 1, depth + 1));
    }
    return left;
  }

  [[nodiscard]] Constant applied(const Token& operation, const Constant& left, const Constant& right) const {
    if (left.is_integer() != right.is_integer())
      lexer_.fail(operation, "a constant mixes an integer with a floating-point number", "write 2.0 for 2");
    if ((operation.text == "/" || operation.text == "%") && (right.is_integer() ? right.bits == 0 : right.real() == 0))
      lexer_.fail(operation, "a constant is divided by zero", "correct it");
    if (left.is_integer()) return applied_to_integers(operation.text, left, right);
    if (const std::optional<Constant> result = applied_to_reals(operation.text, left.real(), right.real()))
      return *result;
    lexer_.fail(operation, "'" + std::string(operation.text) + "' needs integers", "correct it");
  }

  Lexer& lexer_;
};

}  // namespace

bool starts_constant(const Token& token) {
  if (token.form == Token::Form::symbol) return token.text.size() == 1 && token.text.find_first_of("+-~!(") == 0;
  return token.form == Token::Form::number || (token.form == Token::Form::name && token.text == "WARP_SZ");
}

Operand read_constant(Lexer& lexer) {
  const Constant result = ConstantReader(lexer).conditional(0);
  return {.form = result.form, .value = result.signed_value()};
}

std::int64_t read_integer(Lexer& lexer) {
  const Token start = lexer.peek();
  ConstantReader reader(lexer);
  return reader.integer(reader.conditional(0), start).signed_value();
}

std::uint32_t read_count(Lexer& lexer) {
  const Token token = lexer.peek();
  const Constant result = ConstantReader(lexer).literal();
  if (!result.is_integer() || !std::in_range<std::uint32_t>(result.bits))
    lexer.fail(token, "expected a whole number below 2^32", "correct it");
  return static_cast<std::uint32_t>(result.bits);
}

}  // namespace warpcast::ptx
