// PTX as parsed: names resolved and scopes flattened, but no meaning given to any opcode yet.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "traces/record/trace.hpp"

namespace warpcast::ptx {

enum class Kind : std::uint8_t { bits, unsigned_integer, signed_integer, floating, predicate };

struct Type {
  Kind kind = Kind::bits;
  std::uint8_t bytes = 4;
};

enum class StateSpace : std::uint8_t { generic, global, shared, local, constant, param };

struct Variable {
  // Eight bytes of `initial` that hold the address of a variable or function of the module.
  struct Pointer {
    std::uint64_t offset = 0;
    std::string target;
    std::int64_t addend = 0;
    bool generic = false;
  };

  std::string name;
  StateSpace space = StateSpace::global;
  Type type;
  std::uint64_t bytes = 0;
  std::uint32_t alignment = 1;
  bool array = false, external = false;  // an external shared array is the dynamic shared memory
  bool pointer = false;                  // a parameter declared .ptr
  std::vector<std::byte> initial;        // may be shorter than `bytes`: the rest is zero
  std::vector<Pointer> pointers;
};

struct Operand {
  enum class Form : std::uint8_t {
    reg,              // Function::registers[index]; `name` holds a video selector such as ".b0"
    integer,          // `value`
    single,           // `value` holds the bits of a float (0f...)
    real,             // `value` holds the bits of a double (0d..., or a decimal)
    special,          // `name`: "%tid.x"
    variable,         // Function::variables[index], plus `value`
    module_variable,  // Module::variables[index], plus `value`
    function,         // Module::functions[index]
    label,            // Function::body[index]; the body's size means its end
    sink,             // _
    list,             // `parts`: {a, b}, a|p, a call's (a, b), or the labels of a branch table
    address,          // [parts[0] + value]; a texture's is [parts[0], parts[1]]
  };

  Form form = Form::sink;
  bool negated = false;  // !p
  std::uint32_t index = 0;
  std::int64_t value = 0;
  std::string name;
  std::vector<Operand> parts;
};

struct SourcePosition {
  std::uint32_t file = 0, line = 0, column = 0;  // Module::files[file]; line 0 if there is no .loc
  std::uint32_t caller = 0;  // where it was inlined: Module::inlined_at[caller - 1], or 0 for nowhere
};

struct Statement {
  std::string opcode;                  // "ld"
  std::vector<std::string> modifiers;  // "global", "L1::no_allocate", "v4", "f32"
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  std::uint32_t line = 0, column = 0;  // in the PTX
  SourcePosition position;             // the innermost one outside the toolkit's own headers
  bool no_unroll = false;              // follows .pragma "nounroll"

  [[nodiscard]] bool has(std::string_view modifier) const {
    for (const std::string& own : modifiers)
      if (own == modifier) return true;
    return false;
  }
};

struct Function {
  std::string name;
  bool kernel = false, defined = false;
  std::uint32_t line = 0;
  // `variables` starts with the parameters, then the return values, then what the body declares.
  std::uint32_t parameter_count = 0, return_count = 0;
  std::vector<Variable> variables;
  std::vector<Type> registers;  // only those that are used
  std::vector<Statement> body;
  std::optional<Dim3> required_block;
  std::optional<std::uint32_t> max_threads, max_registers, min_blocks;
  std::optional<Dim3> cluster;  // .reqnctapercluster
};

// What a sketch knows of an access, and its PTX cannot say.
struct SketchedAccess {
  bool value_unused = false;
  bool may_overrun = false;
  // The array lies `offset` bytes into `holder`: a variable, or what a parameter of that name points to.
  std::string array, holder;
  std::uint64_t offset = 0, elements = 0, element_bytes = 0;
};

struct Module {
  std::string origin;  // the file name for messages
  std::string text;
  std::string target;  // "sm_90a"
  std::vector<std::string> files;
  std::vector<std::string> file_texts;  // beside `files`; empty where unreadable
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::vector<SourcePosition> inlined_at;
  std::map<std::pair<std::uint32_t, std::uint32_t>, SketchedAccess> sketched;  // by source line and column

  [[nodiscard]] const Function* find(std::string_view name) const {
    for (const Function& function : functions)
      if (function.defined && function.name == name) return &function;
    return nullptr;
  }
  [[nodiscard]] const SketchedAccess* sketched_at(const SourcePosition& position) const {
    const auto found = sketched.find({position.line, position.column});
    return found == sketched.end() ? nullptr : &found->second;
  }
};

// Throws InputError with the line and column. Leaves `file_texts` empty: it opens no file.
[[nodiscard]] Module parse(std::string text, std::string origin);

}  // namespace warpcast::ptx
