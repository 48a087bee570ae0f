#include "traces/launch/macros.hpp"

#include <algorithm>
#include <set>

#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "traces/toolkit/tools.hpp"

namespace warpcast::launch {
namespace {

namespace fs = std::filesystem;

// The words of a source and of the user's own headers, comments aside.
class Vocabulary {
 public:
  Vocabulary(const SourceFile& source, const Settings& settings, const fs::path& folder) {
    for (const std::string& name : settings.include_dirs) folders_.push_back(folder / name);
    for (const std::string& name : settings.includes) include(name, folder);
    scan(source.text, source.path.parent_path());
    while (!waiting_.empty()) {
      const fs::path header = std::move(waiting_.back());
      waiting_.pop_back();
      scan(read_text_file(header), header.parent_path());
    }
  }

  [[nodiscard]] bool has(std::string_view name) const { return words_.contains(name); }
  [[nodiscard]] bool declares(std::string_view name) const {
    return declared_.contains(name) && !tested_.contains(name);
  }
  [[nodiscard]] bool defines_outright(std::string_view name) const {
    return defined_.contains(name) && !tested_.contains(name);
  }
  [[nodiscard]] std::vector<std::string> words() const { return {words_.begin(), words_.end()}; }

 private:
  void include(std::string_view name, const fs::path& beside) {
    constexpr std::size_t most_headers = 500;
    std::vector<fs::path> folders = {beside};
    folders.insert(folders.end(), folders_.begin(), folders_.end());
    for (const fs::path& folder : folders) {
      const fs::path path = (folder / name).lexically_normal();
      if (!toolkit::stamp_of(path)) continue;
      if (seen_.size() < most_headers && seen_.insert(path.string()).second) waiting_.push_back(path);
      return;
    }
  }

  void meet(std::string_view word, std::string_view before, bool in_condition) {
    constexpr std::string_view not_types[] = {"return",   "case",   "else",   "unroll", "sizeof",    "and",
                                              "or",       "not",    "undef",  "new",    "do",        "const",
                                              "volatile", "static", "extern", "inline", "constexpr", "typedef"};
    words_.emplace(word);
    if (in_condition) {
      tested_.emplace(word);
    } else if (before == "define") {
      defined_.emplace(word);
    } else if (!before.empty() && !before.ends_with("__") &&
               std::ranges::find(not_types, before) == std::end(not_types)) {
      declared_.emplace(word);
    }
  }

  void scan_line(std::string_view line, const fs::path& folder) {
    const std::string_view directive = line.starts_with('#') ? trimmed(line.substr(1)) : "";
    if (const std::size_t open = directive.find_first_of("\"<");
        directive.starts_with("include") && open != std::string::npos)
      return include(directive.substr(open + 1, directive.find_first_of("\">", open + 1) - open - 1), folder);
    const bool in_condition = directive.starts_with("if") || directive.starts_with("elif");
    std::string_view before;
    for (std::size_t at = 0; at < line.size(); ++at) {
      const std::size_t start = at;
      while (at < line.size() && is_name_letter(line[at])) ++at;
      if (at > start) meet(line.substr(start, at - start), before, in_condition);
      // In "#define A B", A is no type.
      if (at > start) before = before == "define" ? "" : line.substr(start, at - start);
      if (at < line.size() && line[at] != ' ' && line[at] != '\t') before = "";
    }
  }

  void scan(std::string_view text, const fs::path& folder) {
    std::string line;
    for (std::size_t at = 0; at <= text.size(); ++at) {
      if (text.substr(at).starts_with("//")) at = std::min(text.find('\n', at), text.size());
      if (text.substr(at).starts_with("/*")) {
        at = std::min(text.find("*/", at + 2), text.size() - 2) + 1;
      } else if (at == text.size() || text[at] == '\n') {
        scan_line(trimmed(line), folder);
        line.clear();
      } else {
        line += text[at];
      }
    }
  }

  std::vector<fs::path> folders_, waiting_;
  std::set<std::string, std::less<>> seen_, words_, declared_, defined_, tested_;
};

std::string_view macro_name(const Text& macro) {
  return trimmed(std::string_view(macro.text).substr(0, macro.text.find('=')));
}

// An expression over parameters is worked out, since the compiler does not know them. Other text stays as written.
std::string macro_value(const std::string& name, const Definitions& names, const Scope& scope) {
  const auto found = names.find(name);
  if (found == names.end()) return "1";
  const bool refers =
      std::ranges::any_of(names, [&](const auto& other) { return mentions(found->second, other.first); });
  return refers ? to_text(*scope.lookup(name)) : found->second;
}

}  // namespace

bool uses_name(const Settings& settings, std::string_view name) {
  const auto in = [&](const Text& text) { return mentions(text.text, name); };
  for (const auto* text : {&settings.kernel, &settings.shared, &settings.carveout})
    if (*text && in(**text)) return true;
  for (const auto* list : {&settings.grid, &settings.block, &settings.arguments})
    if (*list && std::ranges::any_of(**list, in)) return true;
  for (const auto* list : {&settings.buffers, &settings.symbols})
    if (std::ranges::any_of(*list, in, &NamedText::value)) return true;
  return std::ranges::any_of(settings.defines, in) ||
         std::ranges::any_of(settings.parameters, [&](const auto& pair) { return mentions(pair.second, name); });
}

std::vector<std::string> option_macros(const PlannedStep& step, const SourceFile& source, const InputOptions& options,
                                       const fs::path& folder, Memory& memory) {
  std::vector<std::string> macros;
  std::optional<Vocabulary> vocabulary;
  for (const auto& definition : options.defines) {
    const std::string& name = definition.first;
    if (step.settings.parameters.contains(name)) continue;
    if (!vocabulary) vocabulary.emplace(source, step.settings, folder);
    const bool used = uses_name(step.settings, name) || std::ranges::any_of(options.defines, [&](const auto& other) {
                        return mentions(other.second, name);
                      });
    if (used && (!vocabulary->has(name) || vocabulary->declares(name))) continue;
    const std::string file = source.path.filename().string();
    if (vocabulary->defines_outright(name))
      memory.note(text_of("{} has its own #define of {}, which wins over -D; put it inside #ifndef", file, name));
    if (is_identifier(name) && !vocabulary->has(name) && name != "NDEBUG") {
      std::vector<std::string> known = vocabulary->words();
      for (const auto& parameter : step.settings.parameters) known.push_back(parameter.first);
      memory.note(
          text_of("-D {0} may change nothing, as {1} never mentions {0}; {2}", name, file, suggest_name(name, known)));
    }
    macros.push_back(name);
  }
  return macros;
}

Definitions macros_of(const PlannedStep& step, const std::vector<std::string>& from_options,
                      const InputOptions& options, const Definitions& names, const Scope& scope) {
  Definitions macros;
  for (const Text& macro : step.settings.defines) {
    const std::string name(macro_name(macro));
    if (macro.text.find('{') == std::string::npos || options.defines.contains(name)) {
      macros[name] = macro_value(name, names, scope);
    } else {
      define(macros, substituted(macro, scope));
    }
  }
  for (const std::string& name : from_options) macros[name] = macro_value(name, names, scope);
  return macros;
}

}  // namespace warpcast::launch
