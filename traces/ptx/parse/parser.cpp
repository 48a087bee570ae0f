// Reads a module's top level: its header, variables and functions.
#include <algorithm>
#include <utility>

#include "traces/ptx/parse/body_parser.hpp"
#include "traces/ptx/parse/module.hpp"
#include "traces/support/files.hpp"

namespace warpcast::ptx {
namespace {

class ModuleParser {
 public:
  explicit ModuleParser(Module& module) : module_(module), lexer_(module.text, module.origin) {}

  void read() {
    while (!lexer_.at(Token::Form::end))
      if (!read_header_line()) read_definition();
    positions_.resolve(module_);
  }

 private:
  bool read_header_line() {
    const std::uint32_t line = lexer_.peek().line;
    if (lexer_.accept(".version")) {
      lexer_.expect(Token::Form::number, "a version number");
    } else if (lexer_.accept(".target")) {
      module_.target = lexer_.expect(Token::Form::name, "a target such as sm_90").text;
      while (lexer_.accept(",")) lexer_.take();
    } else if (lexer_.accept(".address_size")) {
      const Token size = lexer_.peek();
      if (lexer_.count() != 64) lexer_.fail(size, "only 64-bit PTX is read", "compile with -m64");
    } else if (lexer_.accept(".file")) {
      positions_.read_file(lexer_, line);
    } else if (lexer_.accept(".pragma")) {
      no_unroll_ |= read_pragma(lexer_);
    } else if (lexer_.accept(".section")) {
      while (!lexer_.at(Token::Form::end) && !lexer_.at("}")) lexer_.take();
      lexer_.expect("}");
    } else if (lexer_.accept(".alias")) {
      read_alias();
    } else if (lexer_.at("@") || lexer_.at(".loc")) {
      lexer_.skip_line(line);  // @@DWARF
    } else {
      return lexer_.accept(";");
    }
    return true;
  }

  void read_alias() {
    const Token alias = lexer_.expect(Token::Form::name, "a function");
    lexer_.expect(",");
    const Token original = lexer_.expect(Token::Form::name, "a function");
    lexer_.expect(";");
    const auto known = symbols_.find(original.text);
    if (known == symbols_.end()) lexer_.fail(original, "the alias names no function", "declare the function first");
    const ModuleSymbol symbol = known->second;
    symbols_[alias.text] = symbol;
  }

  void read_definition() {
    bool external = false;
    while (lexer_.at(".visible") || lexer_.at(".weak") || lexer_.at(".common") || lexer_.at(".extern"))
      external |= lexer_.take().text == ".extern";
    if (lexer_.at(".entry") || lexer_.at(".func")) return read_function();
    if (!starts_declaration(lexer_.peek())) lexer_.fail_expecting("a directive such as .entry, .func or .global");
    const Token start = lexer_.peek();
    Qualifiers qualifiers = read_qualifiers(lexer_);
    if (qualifiers.prototype.space == StateSpace::param)
      lexer_.fail(start, "registers and parameters belong to a function", "move the declaration into one");
    qualifiers.prototype.external = external;
    do {
      Declarator declarator = read_declarator(lexer_, qualifiers);
      const std::uint32_t index = index_of(declarator.name, Operand::Form::module_variable, module_.variables);
      if (!external || module_.variables[index].name.empty()) module_.variables[index] = std::move(declarator.variable);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  // A declaration and the later definition share one entry.
  template <class Entry>
  std::uint32_t index_of(const Token& name, Operand::Form form, std::vector<Entry>& entries) {
    const auto [symbol, added] =
        symbols_.emplace(name.text, ModuleSymbol{form, static_cast<std::uint32_t>(entries.size())});
    if (added) entries.emplace_back();
    if (symbol->second.form != form)
      lexer_.fail(name, "'" + std::string(name.text) + "' names both a variable and a function", "rename one");
    return symbol->second.index;
  }

  std::vector<Parameter> read_parameters() {
    std::vector<Parameter> parameters;
    if (!lexer_.accept("(") || lexer_.accept(")")) return parameters;
    do {
      const Token start = lexer_.peek();
      const Qualifiers qualifiers = read_qualifiers(lexer_);
      if (qualifiers.prototype.space != StateSpace::param)
        lexer_.fail(start, "a parameter must be .param or .reg", "correct it");
      parameters.push_back({qualifiers, read_declarator(lexer_, qualifiers)});
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return parameters;
  }

  Dim3 read_shape() {
    Dim3 shape{.x = lexer_.count()};
    if (lexer_.accept(",")) shape.y = lexer_.count();
    if (lexer_.accept(",")) shape.z = lexer_.count();
    return shape;
  }

  // Returns whether they forbid unrolling.
  bool read_performance_directives(Function& function) {
    bool no_unroll = no_unroll_;
    while (true) {
      if (lexer_.accept(".reqntid")) {
        function.required_block = read_shape();
      } else if (lexer_.accept(".maxntid")) {
        function.max_threads = static_cast<std::uint32_t>(std::min<std::uint64_t>(read_shape().count(), 1U << 31));
      } else if (lexer_.accept(".maxnreg")) {
        function.max_registers = lexer_.count();
      } else if (lexer_.accept(".minnctapersm") || lexer_.accept(".maxnctapersm")) {
        function.min_blocks = lexer_.count();
      } else if (lexer_.accept(".reqnctapercluster")) {
        function.cluster = read_shape();
      } else if (lexer_.accept(".maxclusterrank") || lexer_.accept(".abi_preserve") ||
                 lexer_.accept(".abi_preserve_control")) {
        lexer_.count();
      } else if (lexer_.accept(".pragma")) {
        no_unroll |= read_pragma(lexer_);
      } else if (!lexer_.accept(".noreturn") && !lexer_.accept(".explicitcluster") &&
                 !lexer_.accept(".blocksareclusters")) {
        return no_unroll;
      }
    }
  }

  void read_function() {
    const Token start = lexer_.take();
    const std::vector<Parameter> results = read_parameters();
    const Token name = lexer_.expect(Token::Form::name, "the function's name");
    std::vector<Parameter> parameters = read_parameters();
    Function function{.name = std::string(name.text),
                      .kernel = start.text == ".entry",
                      .line = start.line,
                      .parameter_count = static_cast<std::uint32_t>(parameters.size()),
                      .return_count = static_cast<std::uint32_t>(results.size())};
    parameters.insert(parameters.end(), results.begin(), results.end());
    for (const Parameter& parameter : parameters) function.variables.push_back(parameter.declarator.variable);
    const bool no_unroll = read_performance_directives(function);
    const std::uint32_t index = index_of(name, Operand::Form::function, module_.functions);
    function.defined = lexer_.at("{");
    if (module_.functions[index].defined) {
      if (function.defined) lexer_.fail(name, "'" + function.name + "' is defined twice", "remove or rename one");
      return;
    }
    if (function.defined)
      BodyParser(lexer_, module_, symbols_, positions_, function).read(parameters);
    else if (!lexer_.at(";") && !lexer_.at(Token::Form::directive))
      lexer_.fail_expecting("'{' or ';'");
    for (Statement& statement : function.body) statement.no_unroll |= no_unroll;
    module_.functions[index] = std::move(function);
  }

  Module& module_;
  Lexer lexer_;
  SymbolTable symbols_;
  Positions positions_;
  bool no_unroll_ = false;
};

}  // namespace

Module parse(std::string text, std::string origin) {
  Module module;
  module.text = plain_text(std::move(text), origin);
  module.origin = std::move(origin);
  ModuleParser(module).read();
  return module;
}

}  // namespace warpcast::ptx
