#include "traces/ptx/parse/declarations.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

constexpr std::uint64_t most_variable_bytes = std::uint64_t{1} << 40;
// An initialiser that leaves rows short is padded, so a few letters could ask for any amount of memory.
constexpr std::uint64_t most_padding_bytes = std::uint64_t{1} << 20;

class InitialiserReader {
 public:
  InitialiserReader(Lexer& lexer, Variable& variable, std::vector<std::uint64_t> row_bytes)
      : lexer_(lexer), variable_(variable), row_bytes_(std::move(row_bytes)) {}

  void read(std::size_t depth) {
    lexer_.check_nesting(static_cast<int>(depth));
    if (!lexer_.accept("{")) return read_element();
    const std::uint64_t start = offset_;
    if (!lexer_.at("}")) {
      do read(depth + 1);
      while (lexer_.accept(","));
    }
    lexer_.expect("}");
    if (depth > 0 && depth < row_bytes_.size()) offset_ = std::max(offset_, start + row_bytes_[depth]);
    if (offset_ > written_ + most_padding_bytes)
      lexer_.fail(lexer_.peek(), "an initialiser leaves out too much", "write its zeros out");
  }

 private:
  void read_pointer(bool keep) {
    Variable::Pointer pointer{.offset = offset_, .generic = lexer_.accept("generic")};
    if (pointer.generic) lexer_.expect("(");
    pointer.target = lexer_.expect(Token::Form::name, "a variable or a function").text;
    if (pointer.generic) lexer_.expect(")");
    if (lexer_.at("+") || lexer_.at("-")) pointer.addend = lexer_.integer();
    if (keep) variable_.pointers.push_back(std::move(pointer));
  }

  [[nodiscard]] std::uint64_t bits_of(const Operand& constant) const {
    const auto bits = static_cast<std::uint64_t>(constant.value);
    const bool integer = constant.form == Operand::Form::integer, single = constant.form == Operand::Form::single;
    const Type type = variable_.type;
    if ((integer && type.kind != Kind::floating) || type.bytes < 4 || (single && type.bytes == 4)) return bits;
    const double real = integer  ? static_cast<double>(constant.value)
                        : single ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                 : std::bit_cast<double>(bits);
    return type.bytes == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(real))
                           : std::bit_cast<std::uint64_t>(real);
  }

  void read_element() {
    std::uint64_t bits = 0;
    if (lexer_.at(Token::Form::name)) {
      read_pointer(true);
    } else if (bits = bits_of(lexer_.constant()); lexer_.accept("(")) {
      // A packed struct holds a pointer as eight masked bytes: 0xFF(x), 0xFF00(x) and so on.
      const std::uint64_t mask = bits;
      bits = 0;
      if (lexer_.at(Token::Form::name))
        read_pointer(mask == 0xFF);
      else if (const auto value = static_cast<std::uint64_t>(lexer_.integer()); mask != 0)
        bits = (value & mask) >> std::countr_zero(mask);
      lexer_.expect(")");
    }
    variable_.initial.resize(offset_ + variable_.type.bytes);
    for (unsigned n = 0; n < variable_.type.bytes; ++n, bits >>= 8)
      variable_.initial[offset_++] = static_cast<std::byte>(bits & 0xFF);
    written_ += variable_.type.bytes;
  }

  Lexer& lexer_;
  Variable& variable_;
  std::vector<std::uint64_t> row_bytes_;  // by depth of braces
  std::uint64_t offset_ = 0, written_ = 0;
};

// The bytes of the whole, then of a row, and so on down to an element. An unstated size makes the whole 0.
std::vector<std::uint64_t> read_dimensions(Lexer& lexer, const Token& name, std::uint64_t element_bytes) {
  std::vector<std::uint64_t> bytes;
  while (lexer.accept("[")) {
    bytes.push_back(lexer.at("]") ? 0 : static_cast<std::uint64_t>(lexer.integer()));
    lexer.expect("]");
  }
  bytes.push_back(element_bytes);
  for (std::size_t n = bytes.size() - 1; n-- > 0;) {
    if (bytes[n + 1] != 0 && bytes[n] > most_variable_bytes / bytes[n + 1])
      lexer.fail(name, "the array is larger than any GPU's memory", "make it smaller");
    bytes[n] *= bytes[n + 1];
  }
  return bytes;
}

bool is_opaque(std::string_view word) { return word == "texref" || word == "surfref" || word == "samplerref"; }

}  // namespace

bool starts_declaration(const Token& token) {
  return token.form == Token::Form::directive &&
         (token.text == ".reg" || token.text == ".tex" || space_named(token.text.substr(1)).has_value());
}

Qualifiers read_qualifiers(Lexer& lexer) {
  if (!starts_declaration(lexer.peek())) lexer.fail_expecting("a state space such as .param or .reg");
  const Token first = lexer.take();
  Qualifiers result{.is_register = first.text == ".reg"};
  Variable& variable = result.prototype;
  variable.space =
      space_named(first.text.substr(1)).value_or(result.is_register ? StateSpace::param : StateSpace::global);
  std::optional<Type> type;
  while (lexer.at(Token::Form::directive)) {
    const Token token = lexer.take();
    const std::string_view word = token.text.substr(1);
    if (word == "align") {
      const std::uint32_t alignment = lexer.count();
      if (!std::has_single_bit(alignment)) lexer.fail(token, "an alignment must be a power of two", "correct it");
      if (!variable.pointer) variable.alignment = alignment;  // after .ptr it speaks of what is pointed to
    } else if (word == "v2" || word == "v4" || word == "v8") {
      result.lanes = static_cast<std::uint32_t>(word[1] - '0');
    } else if (word == "ptr") {
      variable.pointer = true;
    } else if (word == "attribute") {
      while (!lexer.at(Token::Form::end) && !lexer.accept(")")) lexer.take();
      lexer.accept(")");
    } else if (!variable.pointer || !space_named(word)) {
      type = is_opaque(word) ? Type{Kind::bits, 8} : type_named(word);
      if (!type) lexer.fail(token, "unknown type '" + std::string(token.text) + "'", "use one such as .b32 or .f32");
    }
  }
  if (!type) lexer.fail_expecting("a type such as .b32");
  variable.type = *type;
  variable.alignment = std::max(variable.alignment, type->bytes * result.lanes);
  return result;
}

Declarator read_declarator(Lexer& lexer, const Qualifiers& qualifiers) {
  Declarator result{.variable = qualifiers.prototype, .name = lexer.expect(Token::Form::name, "a name")};
  Variable& variable = result.variable;
  variable.name = result.name.text;
  if (lexer.accept("<")) {
    result.family = lexer.count();
    lexer.expect(">");
  }
  const auto bytes = read_dimensions(lexer, result.name, std::uint64_t{variable.type.bytes} * qualifiers.lanes);
  variable.bytes = bytes.front();
  variable.array = bytes.size() > 1;
  if (!lexer.accept("=")) return result;
  InitialiserReader(lexer, variable, bytes).read(0);
  if (variable.bytes == 0) variable.bytes = variable.initial.size();
  const bool pointer_fits = variable.pointers.empty() || variable.pointers.back().offset + 8 <= variable.bytes;
  if (variable.initial.size() > variable.bytes || !pointer_fits)
    lexer.fail(result.name, "the initialiser is larger than '" + variable.name + "'",
               "shorten it or enlarge the array");
  return result;
}

bool read_pragma(Lexer& lexer) {
  bool no_unroll = false;
  do no_unroll |= lexer.expect(Token::Form::string, "a pragma in quotes").text == "nounroll";
  while (lexer.accept(","));
  lexer.expect(";");
  return no_unroll;
}

}  // namespace warpcast::ptx
