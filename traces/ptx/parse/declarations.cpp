#include "traces/ptx/parse/declarations.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "traces/ptx/parse/constants.hpp"
#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

constexpr std::uint64_t most_variable_bytes = std::uint64_t{1} << 40;

class InitialiserReader {
 public:
  InitialiserReader(Lexer& lexer, Variable& variable) : lexer_(lexer), variable_(variable) {}

  // Returns how many entries the outermost braces hold. ptxas does not pad a short row: the next one follows at once.
  std::uint64_t read(int depth) {
    lexer_.check_nesting(depth);
    if (!lexer_.accept("{")) {
      read_element();
      return 1;
    }
    std::uint64_t entries = 0;
    for (bool more = !lexer_.at("}"); more; more = lexer_.accept(","), ++entries) read(depth + 1);
    lexer_.expect("}");
    return entries;
  }

 private:
  void read_pointer(bool keep) {
    Variable::Pointer pointer{.offset = variable_.initial.size(),
                              .generic = lexer_.at("generic") && lexer_.peek_second().text == "("};
    if (pointer.generic) {
      lexer_.take();
      lexer_.take();
    }
    pointer.target = lexer_.expect(Token::Form::name, "a variable or a function").text;
    if (pointer.generic) lexer_.expect(")");
    if (lexer_.at("+") || lexer_.at("-")) pointer.addend = read_integer(lexer_);
    if (keep) variable_.pointers.push_back(std::move(pointer));
  }

  [[nodiscard]] std::uint64_t bits_of(const Operand& constant) const {
    const auto bits = static_cast<std::uint64_t>(constant.value);
    const bool integer = constant.form == Operand::Form::integer;
    const Type type = variable_.type;
    if ((integer && type.kind != Kind::floating) || type.bytes < 4 || constant.form == Operand::Form::single)
      return bits;
    const double real = integer ? static_cast<double>(constant.value) : std::bit_cast<double>(bits);
    return type.bytes == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(real))
                           : std::bit_cast<std::uint64_t>(real);
  }

  void read_element() {
    std::uint64_t bits = 0;
    if (!starts_constant(lexer_.peek())) {
      if (lexer_.at(Token::Form::name) && variable_.type.bytes < 8)
        lexer_.fail(lexer_.peek(), "an address in an initialiser needs 64 bits", "declare the variable .u64");
      read_pointer(true);
    } else if (bits = bits_of(read_constant(lexer_)); lexer_.accept("(")) {
      // A packed struct holds a pointer as eight masked bytes: 0xFF(x), 0xFF00(x) and so on.
      const std::uint64_t mask = bits;
      bits = 0;
      if (!starts_constant(lexer_.peek()))
        read_pointer(mask == 0xFF);
      else if (const auto value = static_cast<std::uint64_t>(read_integer(lexer_)); mask != 0)
        bits = (value & mask) >> std::countr_zero(mask);
      lexer_.expect(")");
    }
    for (unsigned n = 0; n < variable_.type.bytes; ++n, bits >>= 8)
      variable_.initial.push_back(static_cast<std::byte>(bits & 0xFF));
  }

  Lexer& lexer_;
  Variable& variable_;
};

// The bytes of the whole, then of a row, and so on down to an element. An unstated size makes the whole 0.
std::vector<std::uint64_t> read_dimensions(Lexer& lexer, const Token& name, std::uint64_t element_bytes) {
  std::vector<std::uint64_t> bytes;
  while (lexer.accept("[")) {
    bytes.push_back(lexer.at("]") ? 0 : static_cast<std::uint64_t>(read_integer(lexer)));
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

// What the names of one declaration share: ".shared .align 16 .v2 .f32".
class Qualifiers {
 public:
  explicit Qualifiers(Lexer& lexer) : lexer_(lexer) {
    if (!starts_declaration(lexer.peek())) lexer.fail_expecting("a state space such as .param or .reg");
    while (lexer.at(Token::Form::directive)) read_word(lexer.take());
    if (!has_space_) lexer.fail_expecting("a state space such as .param or .reg");
    if (!has_type_) lexer.fail_expecting("a type such as .b32");
    Variable& variable = common_.variable;
    variable.alignment = std::max(variable.alignment, variable.type.bytes * common_.lanes);
  }

  [[nodiscard]] Declarator read_declarator() const {
    Declarator result = common_;
    result.name = lexer_.expect(Token::Form::name, "a name");
    Variable& variable = result.variable;
    variable.name = result.name.text;
    if (lexer_.accept("<")) {
      result.family = read_count(lexer_);
      lexer_.expect(">");
    }
    const auto bytes = read_dimensions(lexer_, result.name, std::uint64_t{variable.type.bytes} * result.lanes);
    variable.bytes = bytes.front();
    variable.array = bytes.size() > 1;
    if (result.family || !lexer_.accept("=")) return result;
    if (opaque_) {
      lexer_.skip_brackets("{", "}");  // the fields of a reference, whose every use is refused
      return result;
    }
    const std::uint64_t entries = InitialiserReader(lexer_, variable).read(0);
    if (variable.bytes == 0 && bytes[1] <= most_variable_bytes / std::max<std::uint64_t>(entries, 1))
      variable.bytes = entries * bytes[1];
    const bool pointer_fits = variable.pointers.empty() || variable.pointers.back().offset + 8 <= variable.bytes;
    if (variable.initial.size() > variable.bytes || !pointer_fits)
      lexer_.fail(result.name, "the initialiser is larger than '" + variable.name + "'",
                  "shorten it or enlarge the array");
    return result;
  }

 private:
  void read_word(const Token& token) {
    const std::string_view word = token.text.substr(1);
    Variable& variable = common_.variable;
    if (word == "align") {
      const std::uint32_t alignment = read_count(lexer_);
      if (!std::has_single_bit(alignment)) lexer_.fail(token, "an alignment must be a power of two", "correct it");
      if (!variable.pointer) variable.alignment = alignment;  // after .ptr it speaks of what is pointed to
    } else if (word == "v2" || word == "v4" || word == "v8") {
      common_.lanes = static_cast<std::uint32_t>(word[1] - '0');
    } else if (word == "ptr") {
      variable.pointer = true;
    } else if (word == "attribute") {
      lexer_.skip_brackets("(", ")");
    } else if (!has_space_ && starts_declaration(token)) {
      has_space_ = true;
      common_.is_register = word == "reg";
      variable.space = space_named(word).value_or(common_.is_register ? StateSpace::param : StateSpace::global);
      if (word == "const" && lexer_.at("[")) lexer_.skip_brackets("[", "]");  // a bank, before PTX 2.2
    } else if (!variable.pointer || !space_named(word)) {
      opaque_ = is_opaque(word);
      const std::optional<Type> type = opaque_ ? Type{Kind::bits, 8} : type_named(word);
      if (!type) lexer_.fail(token, "unknown type '" + std::string(token.text) + "'", "use one such as .b32 or .f32");
      variable.type = *type;
      has_type_ = true;
    }
  }

  Lexer& lexer_;
  Declarator common_;
  bool has_space_ = false, has_type_ = false, opaque_ = false;
};

}  // namespace

bool starts_declaration(const Token& token) {
  if (token.form != Token::Form::directive) return false;
  const std::string_view word = token.text.substr(1);
  return word == "reg" || word == "tex" || word == "align" || word == "attribute" || space_named(word).has_value();
}

std::vector<Declarator> read_declarators(Lexer& lexer) {
  const Qualifiers qualifiers(lexer);
  std::vector<Declarator> all;
  do {
    Declarator one = qualifiers.read_declarator();
    if (one.is_register || !one.family) {
      all.push_back(std::move(one));
      continue;
    }
    for (const Token& name : lexer.numbered(one.name, *one.family)) {
      all.push_back({one.variable, name, one.lanes});
      all.back().variable.name = name.text;
    }
  } while (lexer.accept(","));
  lexer.expect(";");
  return all;
}

Declarator read_parameter(Lexer& lexer) {
  const Token start = lexer.peek();
  Declarator parameter = Qualifiers(lexer).read_declarator();
  if (parameter.variable.space != StateSpace::param || parameter.family)
    lexer.fail(start, "a parameter must be one .param or .reg", "correct it");
  return parameter;
}

bool read_pragma(Lexer& lexer) {
  bool no_unroll = false;
  do no_unroll |= lexer.expect(Token::Form::string, "a pragma in quotes").text == "nounroll";
  while (lexer.accept(","));
  lexer.expect(";");
  return no_unroll;
}

}  // namespace warpcast::ptx
