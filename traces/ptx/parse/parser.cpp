// Reads a module's top level: its header, variables and functions.
#include <algorithm>
#include <map>
#include <utility>

#include "traces/ptx/parse/body_parser.hpp"
#include "traces/ptx/parse/constants.hpp"
#include "traces/ptx/parse/dump.hpp"
#include "traces/ptx/parse/module.hpp"
#include "traces/support/files.hpp"

namespace warpcast::ptx {
namespace {

// From an alias's place in Module::functions to its original's.
using Aliases = std::map<std::uint32_t, std::uint32_t>;

void follow_aliases(std::vector<Operand>& operands, const Aliases& aliases) {
  for (Operand& operand : operands) {
    if (operand.form == Operand::Form::function && aliases.contains(operand.index))
      operand.index = aliases.at(operand.index);
    follow_aliases(operand.parts, aliases);
  }
}

class ModuleParser {
 public:
  explicit ModuleParser(Module& module) : context_{module, Lexer(module.text, module.origin)} {
    context_.read_shared_directive = [this] { return read_shared_directive(); };
  }

  // Which of the module's registers its calls must carry is known only after a first reading.
  void carry_registers_of(const ModuleParser& first, const std::vector<Function>& functions) {
    context_.registers = first.context_.registers;
    for (const auto& [name, declarator] : first.used_by_callees_) context_.carried.push_back(declarator);
    for (const Function& function : functions) context_.defined.push_back(function.defined);
  }
  [[nodiscard]] bool callees_use_registers() const { return !used_by_callees_.empty(); }

  void read() {
    while (!lexer_.at(Token::Form::end))
      if (!read_header_line() && !read_shared_directive()) read_definition();
    context_.positions.resolve(module_);
    if (!aliases_.empty()) resolve_aliases();
  }

 private:
  bool read_header_line() {
    if (lexer_.accept(".version")) {
      const std::string_view version = lexer_.expect(Token::Form::number, "a version number").text;
      context_.parameters_in_body = version.starts_with("1.") && version < "1.4";
    } else if (lexer_.accept(".address_size")) {
      const Token size = lexer_.peek();
      if (read_count(lexer_) != 64) lexer_.fail(size, "only 64-bit PTX is read", "compile with -m64");
      context_.states_address_size = true;
    } else if (lexer_.accept(".pragma")) {
      no_unroll_ |= read_pragma(lexer_);
    } else if (lexer_.accept(".section")) {
      while (lexer_.at(Token::Form::directive) || lexer_.at(Token::Form::name)) lexer_.take();
      lexer_.skip_brackets("{", "}");
    } else if (lexer_.accept(".loc")) {
      context_.positions.read_loc(lexer_);
    } else {
      return lexer_.accept(";");
    }
    return true;
  }

  bool read_shared_directive() {
    if (lexer_.accept(".target")) {
      const std::string_view target = lexer_.expect(Token::Form::name, "a target such as sm_90").text;
      if (module_.target.empty() || target.starts_with("sm_")) module_.target = target;
      while (lexer_.accept(",")) lexer_.take();
    } else if (lexer_.accept(".file")) {
      context_.positions.read_file(lexer_);
    } else if (lexer_.accept(".alias")) {
      read_alias();
    } else if (lexer_.at(".func") || (is_linkage(lexer_.peek()) && lexer_.peek_second().text == ".func")) {
      read_definition();
    } else {
      return false;
    }
    return true;
  }

  static bool is_linkage(const Token& token) {
    return token.text == ".visible" || token.text == ".weak" || token.text == ".common" || token.text == ".extern";
  }

  std::uint32_t read_function_name() {
    const Token name = lexer_.expect(Token::Form::name, "a function");
    const auto known = symbols_.find(name.text);
    if (known == symbols_.end() || known->second.form != Operand::Form::function)
      lexer_.fail(name, "the alias names no function", "declare both functions first");
    return known->second.index;
  }

  void read_alias() {
    const std::uint32_t alias = read_function_name();
    lexer_.expect(",");
    aliases_[alias] = read_function_name();
    lexer_.expect(";");
  }

  // Compilers put .alias last, after the calls.
  void resolve_aliases() {
    for (Function& function : module_.functions)
      for (Statement& statement : function.body) follow_aliases(statement.operands, aliases_);
    std::map<std::string_view, std::string_view> names;
    for (const auto& [alias, original] : aliases_)
      names[module_.functions[alias].name] = module_.functions[original].name;
    for (Variable& variable : module_.variables)
      for (Variable::Pointer& pointer : variable.pointers)
        if (const auto name = names.find(pointer.target); name != names.end()) pointer.target = name->second;
  }

  void read_definition() {
    bool external = false;
    while (is_linkage(lexer_.peek())) external |= lexer_.take().text == ".extern";
    if (lexer_.at(".entry") || lexer_.at(".func")) return read_function();
    if (!starts_declaration(lexer_.peek())) lexer_.fail_expecting("a directive such as .entry, .func or .global");
    for (Declarator& declarator : read_declarators(lexer_)) {
      if (declarator.is_register) {
        if (context_.carried.empty()) context_.registers.push_back(std::move(declarator));
        continue;
      }
      if (declarator.variable.space == StateSpace::param)
        lexer_.fail(declarator.name, "parameters belong to a function", "move the declaration into one");
      declarator.variable.external = external;
      const std::uint32_t index = index_of(declarator.name, Operand::Form::module_variable, module_.variables);
      if (!external || module_.variables[index].name.empty()) module_.variables[index] = std::move(declarator.variable);
    }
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

  std::vector<Declarator> read_parameters(bool of_kernel) {
    std::vector<Declarator> parameters;
    if (lexer_.accept("(") && !lexer_.accept(")")) {
      do parameters.push_back(read_parameter(lexer_));
      while (lexer_.accept(","));
      lexer_.expect(")");
    }
    if (!of_kernel) parameters.insert(parameters.end(), context_.carried.begin(), context_.carried.end());
    return parameters;
  }

  Dim3 read_shape() {
    Dim3 shape{.x = read_count(lexer_)};
    if (lexer_.accept(",")) shape.y = read_count(lexer_);
    if (lexer_.accept(",")) shape.z = read_count(lexer_);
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
        function.max_registers = read_count(lexer_);
      } else if (lexer_.accept(".minnctapersm") || lexer_.accept(".maxnctapersm")) {
        function.min_blocks = read_count(lexer_);
      } else if (lexer_.accept(".reqnctapercluster")) {
        function.cluster = read_shape();
      } else if (lexer_.accept(".maxclusterrank") || lexer_.accept(".abi_preserve") ||
                 lexer_.accept(".abi_preserve_control") || lexer_.accept(".local_maxnreg")) {
        read_count(lexer_);
      } else if (lexer_.accept(".language")) {
        do lexer_.take();
        while (lexer_.accept(","));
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
    const bool kernel = start.text == ".entry";
    if (lexer_.accept(".attribute")) lexer_.skip_brackets("(", ")");
    const std::vector<Declarator> results = read_parameters(kernel);
    const Token name = lexer_.expect(Token::Form::name, "the function's name");
    std::vector<Declarator> parameters = read_parameters(kernel);
    Function function{.name = std::string(name.text),
                      .kernel = kernel,
                      .line = start.line,
                      .parameter_count = static_cast<std::uint32_t>(parameters.size()),
                      .return_count = static_cast<std::uint32_t>(results.size())};
    parameters.insert(parameters.end(), results.begin(), results.end());
    for (const Declarator& parameter : parameters) function.variables.push_back(parameter.variable);
    const bool no_unroll = read_performance_directives(function);
    const std::uint32_t index = index_of(name, Operand::Form::function, module_.functions);
    function.defined = lexer_.at("{");
    if (module_.functions[index].defined) {
      if (function.defined) lexer_.fail(name, "'" + function.name + "' is defined twice", "remove or rename one");
      return;
    }
    if (function.defined)
      read_body(function, parameters);
    else if (!lexer_.at(";") && !lexer_.at(Token::Form::directive))
      lexer_.fail_expecting("'{' or ';'");
    for (Statement& statement : function.body) statement.no_unroll |= no_unroll;
    module_.functions[index] = std::move(function);
  }

  void read_body(Function& function, const std::vector<Declarator>& parameters) {
    if (std::exchange(in_body_, true))
      lexer_.fail(lexer_.peek(), "'" + function.name + "' is defined inside another function", "close that one with }");
    BodyParser body(context_, function);
    body.read(parameters);
    in_body_ = false;
    if (function.kernel) return;
    for (Declarator& used : body.module_registers()) {
      used.name.line = function.line;
      used_by_callees_.emplace(used.name.text, used);
    }
  }

  ModuleContext context_;
  Module& module_ = context_.module;
  Lexer& lexer_ = context_.lexer;
  SymbolTable& symbols_ = context_.symbols;
  Aliases aliases_;
  std::map<std::string_view, Declarator> used_by_callees_;
  bool no_unroll_ = false, in_body_ = false;
};

}  // namespace

Module parse(std::string text, std::string origin) {
  Module module;
  module.text = module_in_dump(plain_text(std::move(text), origin), origin);
  module.origin = std::move(origin);
  ModuleParser first(module);
  first.read();
  if (!first.callees_use_registers()) return module;
  ModuleParser second(module);
  second.carry_registers_of(first, std::exchange(module.functions, {}));
  module.variables.clear();
  module.files.clear();
  second.read();
  return module;
}

}  // namespace warpcast::ptx
