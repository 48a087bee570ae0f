#include <array>
#include <utility>

#include "cli/options.hpp"
#include "traces/support/format.hpp"

namespace warpcast::cli {
namespace {

struct LimitFlag {
  Option option;
  std::uint64_t Limits::*limit;
};

constexpr std::array<LimitFlag, 6> limit_flags = {{
    {{"max-file-size", "SIZE", "Largest file that is read whole; traces stream"}, &Limits::file_bytes},
    {{"max-buffer-size", "SIZE", "Largest buffer of a launch"}, &Limits::buffer_bytes},
    {{"max-memory", "SIZE", "Simulated memory that may be held on this machine"}, &Limits::memory_bytes},
    {{"max-warp-instructions", "N", "Instructions after which a warp is checked for an endless loop"},
     &Limits::warp_instructions},
    {{"max-instructions", "N", "Warp instructions that one launch may execute"}, &Limits::launch_instructions},
    {{"max-launches", "N", "Launches in one case"}, &Limits::launches},
}};

Definitions assignments(const Arguments& arguments, std::string_view option, std::string_view form) {
  Definitions result;
  for (const std::string& assignment : arguments.values(option)) {
    if (assignment.find('=') == std::string::npos)
      throw InputError({}, text_of("'{}' is no value for --{}", assignment, option), text_of("write {}", form));
    Definitions one;
    define(option == "place" ? one : result, assignment);
    for (const auto& [array, choice] : one) add_place(result, array, choice);
  }
  return result;
}

CodeChoice code_choice(const Arguments& arguments) {
  const std::optional<std::string> name = arguments.value("code");
  if (!name) return CodeChoice::best;
  if (*name == "ptx") return CodeChoice::ptx;
  if (*name == "sass") return CodeChoice::sass;
  throw InputError({}, text_of("'{}' is no value for --code", *name), "write ptx or sass");
}

}  // namespace

OptionGroup input_group() {
  return {
      "Input",
      {{"sketch,e", "TEXT", "A sketch, in place of INPUT"},
       {"case", "NAME", "Only these cases of a launch file; * matches anything", Repeat::many},
       {"define,D", "NAME=VALUE", "A parameter of a launch file or sketch, or a macro of a .cu", Repeat::many},
       {"place", "ARRAY=SPACE",
        "Move a sketch's array to global, readonly, uncached, streaming, texture or constant; or lay it out as rows, "
        "order(1,0), tiled(8,8) or morton",
        Repeat::many}}};
}

OptionGroup launch_group() {
  return {"A launch with no launch file",
          {{"kernel", "NAME", "A name, a pattern (*axpy*) or a template to instantiate (k<128,16>)"},
           {"grid", "X[,Y[,Z]]", "Blocks in the grid"},
           {"block", "X[,Y[,Z]]", "Threads in a block"},
           {"cluster", "X[,Y[,Z]]", "Blocks in a cluster"},
           {"shared", "BYTES", "Dynamic shared memory of a block"},
           {"arg", "ARGUMENT", "The next argument: 0.5, f32[1024], i32[64]=iota, @data.npy", Repeat::many},
           {"symbol", "NAME=ARGUMENT", "Fill a __constant__ or __device__ variable", Repeat::many}}};
}

OptionGroup compile_group() {
  return {"Compiling CUDA source",
          {{"include-dir,I", "DIR", "Look for headers here too", Repeat::many},
           {"include", "FILE", "Include this header first", Repeat::many},
           {"arch", "SM", "The architecture to compile for, such as sm_80"},
           {"code", "KIND", "Time ptx or sass (machine code) alone; by default sass wherever it can be made"},
           {"nvcc-flag", "FLAG", "Pass this to nvcc: --nvcc-flag=--use_fast_math", Repeat::many}}};
}

OptionGroup limits_group() {
  OptionGroup group{"Limits"};
  for (const LimitFlag& flag : limit_flags) group.options.push_back(flag.option);
  return group;
}

std::vector<OptionGroup> with_input_groups(std::vector<OptionGroup> own) {
  own.insert(own.end(), {input_group(), launch_group(), compile_group(), limits_group()});
  return own;
}

Input open_input(const Arguments& arguments) {
  const std::optional<std::string> sketch = arguments.value("sketch");
  if (sketch && !arguments.operands.empty())
    throw InputError({}, text_of("both -e and '{}' are given as the input", arguments.operands.front()), "keep one");
  if (sketch) return Input::from_text(*sketch);
  if (arguments.operands.empty())
    throw InputError({}, "no input is given", "name a launch file, a .cu, .ptx, .cubin or .sketch, or a trace");
  return Input::from_file(arguments.operands.front(), limits_of(arguments));
}

InputOptions input_options(const Arguments& arguments) {
  InputOptions options;
  options.cases = arguments.values("case");
  for (const std::string& assignment : arguments.values("define")) define(options.defines, assignment);
  options.places = assignments(arguments, "place", "ARRAY=SPACE");
  options.expectations = arguments.values("expect");
  options.include_dirs = arguments.values("include-dir");
  options.includes = arguments.values("include");
  options.nvcc_flags = arguments.values("nvcc-flag");
  options.arch = arguments.value("arch");
  options.code = code_choice(arguments);
  options.kernel = arguments.value("kernel");
  options.grid = arguments.value("grid");
  options.block = arguments.value("block");
  options.cluster = arguments.value("cluster");
  options.shared = arguments.value("shared");
  options.arguments = arguments.values("arg");
  options.symbols = assignments(arguments, "symbol", "NAME=ARGUMENT");
  options.limits = limits_of(arguments);
  return options;
}

Limits limits_of(const Arguments& arguments) {
  Limits limits;
  for (const auto& [option, limit] : limit_flags)
    if (const auto given = option.value == "SIZE" ? arguments.bytes(option.name) : arguments.count(option.name))
      limits.*limit = *given;
  return limits;
}

}  // namespace warpcast::cli
