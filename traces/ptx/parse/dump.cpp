#include "traces/ptx/parse/dump.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::ptx {
namespace {

struct DumpedModule {
  std::size_t start = 0, end = 0;
  std::uint32_t line = 0;
  unsigned architecture = 0;
  bool has_kernel = false;
};

bool starts_banner(std::string_view line) {
  return (line.starts_with("Fatbin ") && line.ends_with(" code:")) ||
         (line.starts_with("member ") && line.ends_with(':'));
}

// Empty unless a banner comes before the first module.
std::optional<std::vector<DumpedModule>> dumped_modules(std::string_view text) {
  std::vector<DumpedModule> modules;
  bool has_banner = false, in_module = false;
  std::uint32_t number = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end) {
    end = std::min(text.find('\n', start), text.size() - 1) + 1;
    const std::string_view line = trimmed(text.substr(start, end - start));
    ++number;
    if (starts_banner(line)) {
      has_banner = true;
      in_module = false;
    } else if (!in_module && line.starts_with(".version")) {
      if (!has_banner) break;
      modules.push_back({.start = start, .line = number});
      in_module = true;
    }
    if (!in_module) continue;
    DumpedModule& module = modules.back();
    module.end = end;
    module.has_kernel |= line.starts_with('.') && line.find(".entry") != std::string_view::npos;
    if (const std::size_t mark = line.find('_'); line.starts_with(".target") && mark != std::string_view::npos)
      std::from_chars(line.data() + mark + 1, line.data() + line.size(), module.architecture);
  }
  return has_banner ? std::optional(std::move(modules)) : std::nullopt;
}

}  // namespace

std::string module_in_dump(std::string text, const std::string& origin, unsigned gpu) {
  std::optional<std::vector<DumpedModule>> modules = dumped_modules(text);
  if (!modules) return text;
  std::erase_if(*modules, [](const DumpedModule& module) { return !module.has_kernel; });
  if (modules->empty())
    throw InputError({origin}, "this output of cuobjdump has no PTX of a kernel",
                     "build the program with PTX, as -arch=sm_90 does, and dump it with cuobjdump -ptx");
  const auto distance = [&](const DumpedModule& module) {
    const bool newer = module.architecture > gpu;
    return std::pair(newer, newer ? module.architecture - gpu : gpu - module.architecture);
  };
  const DumpedModule chosen = std::ranges::min(*modules, {}, distance);
  for (const DumpedModule& other : *modules)
    if (other.architecture == chosen.architecture && other.start != chosen.start)
      throw InputError({origin, other.line},
                       text_of("this output of cuobjdump has kernels for sm_{} in several modules, here and at line {}",
                               chosen.architecture, chosen.line),
                       "give one of the files that cuobjdump -xptx all writes");
  return std::string(chosen.line - 1, '\n') + text.substr(chosen.start, chosen.end - chosen.start);
}

}  // namespace warpcast::ptx
