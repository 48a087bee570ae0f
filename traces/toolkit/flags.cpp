#include "traces/toolkit/flags.hpp"

#include <algorithm>
#include <charconv>
#include <deque>
#include <initializer_list>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::toolkit {
namespace {

using Spellings = std::initializer_list<std::string_view>;

// A command line, read from the front.
class CommandLine {
 public:
  void add(const std::vector<std::string>& more) { words_.insert(words_.end(), more.begin(), more.end()); }
  [[nodiscard]] bool empty() const { return words_.empty(); }

  std::string take() {
    std::string word = std::move(words_.front());
    words_.pop_front();
    return word;
  }

  // Takes "-name=value" or "-name value", and of a name of one letter also "-Nvalue".
  std::optional<std::string> take_option(Spellings names) {
    for (const std::string_view name : names) {
      const std::string& word = words_.front();
      if (!word.starts_with(name)) continue;
      if (word.size() == name.size()) {
        words_.pop_front();
        return empty() ? "" : take();
      }
      const bool has_sign = word[name.size()] == '=';
      if (has_sign || name.size() == 2) return take().substr(name.size() + (has_sign ? 1 : 0));
    }
    return std::nullopt;
  }

 private:
  std::deque<std::string> words_;
};

[[noreturn]] void refuse_option(std::string_view option, const Place& place) {
  throw InputError{place, text_of("the option {} of ptxas cannot be applied", option),
                   "leave it out; -dlcm, -flcm, -dscm, -fscm and -maxrregcount are applied"};
}

// These only ask for messages or debugging records.
bool leaves_code_alone(std::string_view option) {
  while (option.starts_with('-')) option.remove_prefix(1);
  const Spellings harmless = {"v", "verbose", "w", "disable-warnings", "Werror", "lineinfo", "generate-line-info"};
  return option.starts_with("warn") || option.starts_with("suppress-") ||
         std::ranges::find(harmless, option) != harmless.end();
}

bool take_cache_operator(CommandLine& line, Spellings names, Spellings choices, CacheOperator& target,
                         const Place& place) {
  const std::optional<std::string> value = line.take_option(names);
  if (!value) return false;
  const std::string_view name = *names.begin();
  if (std::ranges::find(choices, *value) == choices.end())
    throw InputError{place, text_of("the option {} of ptxas cannot be '{}'", name, *value),
                     suggest_name(*value, std::vector<std::string>(choices.begin(), choices.end()))};
  const bool forced = name.starts_with("-f");
  if (forced || !target.forced) target = {*value, forced};
  return true;
}

bool take_register_limit(CommandLine& line, PtxasOptions& options, const Place& place) {
  const std::optional<std::string> value = line.take_option({"-maxrregcount", "--maxrregcount"});
  if (!value) return false;
  unsigned most = 0;
  const auto [end, error] = std::from_chars(value->data(), value->data() + value->size(), most);
  if (*value != "archmax" && (error != std::errc{} || end != value->data() + value->size()))
    throw InputError{place, text_of("-maxrregcount cannot be '{}'", *value), "give a number of registers"};
  options.most_registers = most != 0 ? std::optional(most) : std::nullopt;
  return true;
}

void read_ptxas_options(CommandLine line, PtxasOptions& options, const Place& place) {
  const Spellings of_loads = {"ca", "cg", "cs", "lu", "cv"}, of_stores = {"wb", "cg", "cs", "wt"};
  while (!line.empty()) {
    if (take_cache_operator(line, {"-dlcm", "--def-load-cache"}, of_loads, options.loads, place) ||
        take_cache_operator(line, {"-flcm", "--force-load-cache"}, of_loads, options.loads, place) ||
        take_cache_operator(line, {"-dscm", "--def-store-cache"}, of_stores, options.stores, place) ||
        take_cache_operator(line, {"-fscm", "--force-store-cache"}, of_stores, options.stores, place) ||
        take_register_limit(line, options, place))
      continue;
    if (const auto level = line.take_option({"-O", "--opt-level"})) {
      if (*level != "3") refuse_option("-O" + *level, place);  // 3 is its default
    } else if (const std::string option = line.take(); !leaves_code_alone(option)) {
      refuse_option(option, place);
    }
  }
}

// Of "sm_80", or "arch=compute_80,code=sm_80". Words such as `native` and `all` leave the choice to the GPU.
void add_architecture(const std::string& value, Flags& flags, const Place& place) {
  if (value == "native" || value.starts_with("all")) return;
  const std::size_t key = value.find("arch="), start = key == std::string::npos ? 0 : key + 5;
  const auto architecture = Architecture::named(value.substr(start, value.find(',', start) - start));
  if (!architecture)
    throw InputError{place, text_of("'{}' names no architecture", value),
                     "write it like -arch=sm_80 or -gencode=arch=compute_80,code=sm_80"};
  flags.architectures.push_back(*architecture);
}

}  // namespace

std::vector<std::string> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (std::size_t start = 0, end; start < text.size(); start = end + 1) {
    end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
  }
  return parts;
}

Flags read_flags(const std::vector<std::string>& flags, const Place& place) {
  CommandLine line, for_ptxas;
  // A flag and its value may have been given as one word.
  for (const std::string& flag : flags)
    line.add(flag.find(' ') < flag.find('=') ? split_at(flag, " ") : std::vector{flag});
  Flags result;
  while (!line.empty()) {
    if (take_register_limit(line, result.ptxas, place) || line.take_option({"-code", "--gpu-code"})) continue;
    if (const auto options = line.take_option({"-Xptxas", "--ptxas-options"})) {
      for_ptxas.add(split_at(*options, ", "));
    } else if (const auto target = line.take_option({"-arch", "--gpu-architecture", "-gencode", "--generate-code"})) {
      add_architecture(*target, result, place);
    } else if (const auto compiler = line.take_option({"-ccbin", "--compiler-bindir"})) {
      result.for_nvcc.push_back("-ccbin=" + (result.host_compiler = *compiler));
    } else if (const auto folders = line.take_option({"-I", "--include-path"})) {
      result.for_nvcc.push_back("-I" + *folders);
      std::ranges::move(split_at(*folders, ","), std::back_inserter(result.include_dirs));
    } else if (const auto installed = line.take_option({"-isystem", "--system-include"})) {
      result.for_nvcc.push_back("-isystem=" + *installed);
      std::ranges::move(split_at(*installed, ","), std::back_inserter(result.include_dirs));
    } else {
      result.for_nvcc.push_back(line.take());
    }
  }
  read_ptxas_options(std::move(for_ptxas), result.ptxas, place);
  return result;
}

}  // namespace warpcast::toolkit
