#include "traces/launch/kernels.hpp"

#include <algorithm>

#include "traces/support/format.hpp"
#include "traces/support/symbols.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

int depth_change(char letter) { return (letter == '<' || letter == '(') - (letter == '>' || letter == ')'); }

// The places of `wanted` outside all brackets.
std::vector<std::size_t> outer_places(std::string_view text, char wanted) {
  std::vector<std::size_t> places;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); depth += depth_change(text[at++]))
    if (depth == 0 && text[at] == wanted) places.push_back(at);
  return places;
}

// Without spaces or the suffixes of integers, so that k<128u, 16> is k<128,16>.
std::string comparable(std::string_view name) {
  std::string result;
  bool in_number = false;
  for (const char letter : name) {
    const bool digit = letter >= '0' && letter <= '9';
    if (in_number && (letter == 'u' || letter == 'l')) continue;
    in_number = digit && (in_number || result.empty() || !is_name_letter(result.back()));
    if (letter != ' ') result += letter;
  }
  return result;
}

// Its spellings, from the most exact to the loosest.
std::vector<std::string> spellings(const std::string& mangled) {
  const Signature signature = signature_of(mangled);
  const std::string& name = signature.name;
  const std::vector<std::size_t> colons = outer_places(name, ':');
  const std::string own = colons.empty() ? name : name.substr(colons.back() + 1);
  const std::string parameters = "(" + joined(signature.parameters) + ")";
  return {mangled,
          name + parameters,
          "void " + name + parameters,
          name,
          own,
          name.substr(0, name.find('<')),
          own.substr(0, own.find('<'))};
}

// The indices of the names that match best.
std::vector<std::size_t> matching(const std::vector<std::string>& names, std::string_view wanted) {
  const std::string pattern = comparable(wanted);
  std::vector<std::vector<std::string>> all;
  for (const std::string& name : names) all.push_back(spellings(name));
  std::vector<std::size_t> found;
  for (std::size_t kind = 0; !all.empty() && kind < all[0].size() && found.empty(); ++kind)
    for (std::size_t i = 0; i < all.size(); ++i)
      if (comparable(all[i][kind]) == pattern) found.push_back(i);
  if (!found.empty()) return found;
  // A pattern tries the names that people read first, and then the mangled ones.
  for (const std::size_t kind : {4, 3, 6, 1, 0}) {
    for (std::size_t i = 0; i < all.size(); ++i)
      if (matches_pattern(pattern, comparable(all[i][kind]))) found.push_back(i);
    if (!found.empty()) break;
  }
  return found;
}

std::string shortest(const std::vector<std::string>& names, std::size_t index) {
  constexpr std::size_t longest_readable = 60;
  const std::vector<std::string> own = spellings(names[index]);
  for (const std::size_t kind : {4, 6, 3, 1})
    if ((kind != 4 || own[kind].size() <= longest_readable) && matching(names, own[kind]) == std::vector{index})
      return own[kind];
  return names[index];
}

std::size_t find_one(const std::vector<std::string>& names, const Text& wanted, std::string_view what) {
  constexpr std::size_t most_listed = 40;
  if (const auto exact = std::ranges::find(names, wanted.text); exact != names.end())
    return static_cast<std::size_t>(exact - names.begin());
  const std::vector<std::size_t> found = matching(names, wanted.text.empty() ? "*" : wanted.text);
  if (found.size() == 1) return found[0];
  std::vector<std::string> choices;
  if (found.empty()) {
    for (const std::string& name : names) choices.push_back(signature_of(name).name);
    throw InputError{wanted.place, text_of("there is no {} '{}'", what, wanted.text),
                     suggest_name(wanted.text, choices)};
  }
  for (std::size_t i = 0; i < found.size() && i < most_listed; ++i) choices.push_back(shortest(names, found[i]));
  throw InputError{wanted.place,
                   wanted.text.empty() ? text_of("there are {} {}s", found.size(), what)
                                       : text_of("'{}' matches {} {}s", wanted.text, found.size(), what),
                   text_of("name one{}: {}", wanted.text.empty() ? " with --kernel, or kernel in a launch file" : "",
                           joined(choices))};
}

std::vector<std::string> kernel_names(const ptx::Module& module) {
  std::vector<std::string> names;
  for (const ptx::Function& function : module.functions)
    if (function.kernel && function.defined) names.push_back(function.name);
  return names;
}

}  // namespace

Signature signature_of(const std::string& mangled) {
  const std::string text = demangled(mangled);
  const std::vector<std::size_t> opens = outer_places(text, '(');
  if (opens.empty() || !text.ends_with(')')) return {text};
  Signature signature{text.substr(0, opens.back())};
  if (signature.name.starts_with("void ")) signature.name.erase(0, 5);
  const std::string list = text.substr(opens.back() + 1, text.size() - opens.back() - 2) + ",";
  std::size_t start = 0;
  for (const std::size_t comma : outer_places(list, ',')) {
    if (comma > start) signature.parameters.emplace_back(trimmed(std::string_view(list).substr(start, comma - start)));
    start = comma + 1;
  }
  return signature;
}

bool names_an_instance(std::string_view kernel) {
  const std::string name = comparable(kernel);
  const std::size_t open = name.find('<');
  if (open == std::string::npos || name.find('*') < open || !name.ends_with('>') ||
      name.find_first_of("\n;#") != std::string::npos)
    return false;
  // Within the brackets a star is a pointer or a product, unless nothing stands before it or a number runs into it.
  for (std::size_t at = name.find('*'); at != std::string::npos; at = name.find('*', at + 1)) {
    const std::size_t word = name.find_last_of("<,", at) + 1;
    const bool ends_argument = name[at + 1] == '>' || name[at + 1] == ',';
    if (word == at || (ends_argument && name[word] >= '0' && name[word] <= '9')) return false;
  }
  return true;
}

const ptx::Function& find_kernel(const ptx::Module& module, const Text& name) {
  const std::vector<std::string> names = kernel_names(module);
  if (names.empty())
    throw InputError{name.place, "the source defines no kernel",
                     "a template becomes one when it is named with its arguments, as in --kernel 'k<128>'"};
  return *module.find(names[find_one(names, name, "kernel")]);
}

std::string short_name(const ptx::Module& module, const ptx::Function& kernel) {
  if (!kernel.name.starts_with("_Z")) return kernel.name;
  const std::vector<std::string> names = kernel_names(module);
  return shortest(names, static_cast<std::size_t>(std::ranges::find(names, kernel.name) - names.begin()));
}

const ptx::Variable& find_symbol(const ptx::Module& module, const Text& name) {
  std::vector<const ptx::Variable*> variables;
  std::vector<std::string> names;
  for (const ptx::Variable& variable : module.variables) {
    if (variable.space != ptx::StateSpace::global && variable.space != ptx::StateSpace::constant) continue;
    variables.push_back(&variable);
    names.push_back(variable.name);
  }
  return *variables[find_one(names, name, "__constant__ or __device__ variable")];
}

}  // namespace warpcast::launch
