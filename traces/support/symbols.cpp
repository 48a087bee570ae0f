#include "traces/support/symbols.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <vector>

#include "traces/support/text.hpp"

namespace warpcast {
namespace {

// Numba's names end in a suffix that the demangler refuses, but begin as C++'s do: _ZN8__main__4axpyB2v1...
std::string leading_names(std::string_view mangled) {
  std::vector<std::string> parts;
  for (std::size_t at = mangled.starts_with("_ZN") ? 3 : 2;;) {
    std::size_t length = 0;
    for (; at < mangled.size() && mangled[at] >= '0' && mangled[at] <= '9' && length < mangled.size(); ++at)
      length = 10 * length + static_cast<std::size_t>(mangled[at] - '0');
    if (length == 0 || at + length > mangled.size()) break;
    parts.emplace_back(mangled.substr(at, length));
    at += length;
  }
  return parts.empty() ? std::string(mangled) : joined(parts, "::");
}

// Where the last parameter list opens and closes, leaving aside those within template arguments.
std::pair<std::size_t, std::size_t> last_parameters(std::string_view text) {
  std::size_t open = std::string_view::npos, close = open;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' && depth == 0) open = at;
    depth += (text[at] == '(' || text[at] == '<') - (text[at] == ')' || text[at] == '>');
    if (text[at] == ')' && depth == 0) close = at;
  }
  return {open, close};
}

bool is_symbol_letter(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

}  // namespace

std::string demangled(const std::string& name) {
  constexpr std::size_t longest = 4096;
  if (!name.starts_with("_Z") || name.size() > longest) return name;
  const std::unique_ptr<char, void (*)(void*)> result(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                      std::free);
  std::string text = result ? result.get() : leading_names(name);
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  for (std::size_t at; (at = text.find(unnamed)) != std::string::npos;) text.erase(at, unnamed.size());
  for (std::size_t at; (at = text.find("[abi:")) != std::string::npos && text.find(']', at) != std::string::npos;)
    text.erase(at, text.find(']', at) + 1 - at);
  return text;
}

std::string readable_name(const std::string& name) {
  std::string text = demangled(name);
  if (text == name) return text;
  if (const auto [open, close] = last_parameters(text); close != std::string::npos) {
    const std::size_t member = text.find("::", close);
    text = member != std::string::npos ? text.substr(member + 2) : text.substr(0, open);
  }
  if (text.starts_with("void ")) text.erase(0, 5);
  // nvcc's own namespace for what is static.
  if (text.starts_with("_INTERNAL_") && text.find("::") != std::string::npos) text.erase(0, text.find("::") + 2);
  return text;
}

std::string with_readable_names(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_symbol_letter) - text.begin());
    const std::string word(text.substr(0, std::max<std::size_t>(length, 1)));
    result += result.ends_with('\'') ? word : readable_name(word);
    text.remove_prefix(word.size());
  }
  return result;
}

}  // namespace warpcast
