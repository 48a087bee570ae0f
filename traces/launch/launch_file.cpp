#include "traces/launch/launch_file.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

constexpr std::int64_t format_version = 1;

enum class Level : std::uint8_t { file, of_case, launch };

std::vector<std::string> keys_of(Level level) {
  std::vector<std::string> keys = {"source",      "kernel",       "grid",    "block",      "shared",  "carveout",
                                   "cooperative", "args",         "params",  "defines",    "symbols", "place",
                                   "arch",        "include_dirs", "include", "nvcc_flags", "cluster"};
  if (level == Level::file) keys.insert(keys.end(), {"version", "case", "buffers", "expect", "cache"});
  if (level == Level::of_case) keys.insert(keys.end(), {"name", "launch", "for", "buffers", "expect"});
  if (level == Level::launch) keys.insert(keys.end(), {"launch", "for", "copy"});
  return keys;
}

// A file with a `reference` is an assignment. Only `grade` reads these.
bool is_assignment_key(std::string_view key) {
  constexpr std::string_view keys[] = {"reference", "outputs", "check", "gpu", "tolerance", "scramble"};
  return std::ranges::count(keys, key) != 0;
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// toml++ recurses once for each part of a dotted key, without a limit.
void refuse_deep_keys(std::string_view text, const std::string& origin) {
  std::uint64_t line = 1;
  int dots = 0;
  char quote = 0;
  for (const char letter : text) {
    if (letter == '\n') ++line, quote = 0;
    if (quote == 0 && (letter == '"' || letter == '\''))
      quote = letter;
    else if (letter == quote)
      quote = 0;
    if (letter == '\n' || (quote == 0 && (letter == '=' || letter == ','))) dots = 0;
    if (quote == 0 && letter == '.' && ++dots > max_nesting)
      throw InputError{{origin, line},
                       text_of("a key is nested more than {} deep", max_nesting),
                       "a launch file needs only a few levels"};
  }
}

class Reader {
 public:
  explicit Reader(std::string origin) : origin_(std::move(origin)) {}

  [[nodiscard]] LaunchFile read_file(const toml::table& table) const {
    if (const toml::node* version = table.get("version"); version != nullptr && version->value_or(0) != format_version)
      throw InputError{place_of(*version),
                       text_of("this warpcast reads launch files of version {} only", format_version),
                       "use a newer warpcast for a newer file"};
    StepSpec top = read_step(table, Level::file);
    if (const toml::node* reference = table.get("reference"); reference != nullptr && !top.settings.source)
      top.settings.source = read_text(*reference, "reference");
    if (top.steps.empty() && !top.settings.source)
      throw InputError{{origin_}, "the file has no case", "add a [[case]]; `warpcast init` writes one"};
    if (top.steps.empty()) top.steps.push_back({.place = {origin_}});
    std::set<std::string_view> names;
    for (const StepSpec& spec : top.steps)
      if (!spec.name.text.empty() && spec.name.text.find('{') == std::string::npos &&
          !names.insert(spec.name.text).second)
        throw InputError{spec.name.place, text_of("two cases are named '{}'", spec.name.text), "rename one"};
    const toml::node* cache = table.get("cache");
    const std::string state = cache != nullptr ? read_text(*cache, "cache").text : "cold";
    if (state != "cold" && state != "warm") wrong_kind(*cache, "cache", R"("cold" or "warm")");
    return {std::move(top.settings), std::move(top.steps), state == "warm"};
  }

 private:
  template <class Sourced>
  [[nodiscard]] Place place_of(const Sourced& item) const {
    return {origin_, item.source().begin.line, item.source().begin.column};
  }

  [[noreturn]] void wrong_kind(const toml::node& node, std::string_view key, std::string_view wanted) const {
    throw InputError{place_of(node), text_of("'{}' has the wrong kind of value", key), text_of("give it {}", wanted)};
  }

  [[nodiscard]] Text read_text(const toml::node& node, std::string_view key) const {
    Place place = place_of(node);
    if (const auto* integer = node.as_integer()) return {to_text(integer->get()), place};
    if (const auto* real = node.as_floating_point()) return {to_text(real->get()), place};
    if (const auto* truth = node.as_boolean()) return {truth->get() ? "true" : "false", place};
    if (!node.is_string()) wrong_kind(node, key, "a number, or text in quotation marks");
    ++place.column;
    return {node.as_string()->get(), place};
  }

  // One value is a list of one.
  [[nodiscard]] std::vector<Text> read_list(const toml::node& node, std::string_view key) const {
    if (!node.is_array()) return {read_text(node, key)};
    std::vector<Text> list;
    for (const toml::node& item : *node.as_array()) list.push_back(read_text(item, key));
    return list;
  }

  [[nodiscard]] std::vector<std::string> read_words(const toml::node& node, std::string_view key) const {
    std::vector<std::string> words;
    for (Text& item : read_list(node, key)) words.push_back(std::move(item.text));
    return words;
  }

  // A table, or a list of "NAME=VALUE", in the order written.
  [[nodiscard]] std::vector<NamedText> read_pairs(const toml::node& node, std::string_view key) const {
    std::vector<NamedText> pairs;
    if (const toml::table* table = node.as_table()) {
      for (const auto& [name, value] : *table) pairs.push_back({std::string(name.str()), read_text(value, name.str())});
      std::ranges::sort(
          pairs, {}, [](const NamedText& pair) { return std::pair(pair.value.place.line, pair.value.place.column); });
      return pairs;
    }
    for (const Text& item : read_list(node, key)) {
      const std::size_t equals = item.text.find('=');
      if (equals == std::string::npos) wrong_kind(node, key, "a table such as { n = 4096 }");
      pairs.push_back({std::string(trimmed(item.text.substr(0, equals))), {item.text.substr(equals + 1), item.place}});
    }
    return pairs;
  }

  [[nodiscard]] Definitions read_definitions(const toml::node& node, std::string_view key) const {
    Definitions definitions;
    for (const NamedText& pair : read_pairs(node, key)) {
      if (!is_identifier(pair.name))
        throw InputError{pair.value.place, text_of("'{}' cannot be used as a name", pair.name),
                         "use letters, digits and _"};
      definitions[pair.name] = pair.value.text;
    }
    return definitions;
  }

  [[nodiscard]] std::vector<Text> read_defines(const toml::node& node, std::string_view key) const {
    if (!node.is_table()) return read_list(node, key);
    std::vector<Text> defines;
    for (const NamedText& pair : read_pairs(node, key))
      defines.push_back({pair.name + "=" + pair.value.text, pair.value.place});
    return defines;
  }

  [[nodiscard]] std::vector<StepSpec> read_steps(const toml::node& node, std::string_view key, Level level) const {
    if (const toml::table* table = node.as_table()) return {read_step(*table, level)};
    if (!node.is_array_of_tables()) wrong_kind(node, key, "tables headed [[case]] or [[case.launch]]");
    std::vector<StepSpec> steps;
    for (const toml::node& item : *node.as_array()) steps.push_back(read_step(*item.as_table(), level));
    return steps;
  }

  void read_setting(Settings& settings, std::string_view key, const toml::node& node) const {
    if (key == "source") settings.source = read_text(node, key);
    if (key == "kernel") settings.kernel = read_text(node, key);
    if (key == "shared") settings.shared = read_text(node, key);
    if (key == "carveout") settings.carveout = read_text(node, key);
    if (key == "arch") settings.arch = read_text(node, key);
    if (key == "grid") settings.grid = read_list(node, key);
    if (key == "block") settings.block = read_list(node, key);
    if (key == "cluster") settings.cluster = read_list(node, key);
    if (key == "args") settings.arguments = read_list(node, key);
    if (key == "cooperative" && !node.is_boolean()) wrong_kind(node, key, "true or false");
    if (key == "cooperative") settings.cooperative = node.value_or(false);
    if (key == "params") settings.parameters = read_definitions(node, key);
    if (key == "place") settings.places = read_definitions(node, key);
    if (key == "defines") settings.defines = read_defines(node, key);
    for (const Text& text : key == "expect" ? read_list(node, key) : std::vector<Text>{})
      settings.expectations.push_back(parse_expectation(text.text, text.place));
    if (key == "buffers") settings.buffers = read_pairs(node, key);
    if (key == "symbols") settings.symbols = read_pairs(node, key);
    if (key == "include_dirs") settings.include_dirs = read_words(node, key);
    if (key == "include") settings.includes = read_words(node, key);
    if (key == "nvcc_flags") settings.nvcc_flags = read_words(node, key);
  }

  [[noreturn]] void unknown_key(const toml::key& key, Level level) const {
    constexpr const char* homes[] = {"the top of the file", "a [[case]]", "a [[case.launch]]"};
    for (const Level other : {Level::of_case, Level::launch, Level::file})
      if (const auto keys = keys_of(other); std::ranges::find(keys, key.str()) != keys.end())
        throw InputError{place_of(key),
                         text_of("'{}' does not belong to {}", key.str(), homes[static_cast<int>(level)]),
                         text_of("move it to {}", homes[static_cast<int>(other)])};
    throw InputError{place_of(key), text_of("unknown key '{}'", key.str()), suggest_name(key.str(), keys_of(level))};
  }

  [[nodiscard]] StepSpec read_step(const toml::table& table, Level level) const {
    StepSpec step{.place = {origin_, table.source().begin.line}};
    const std::vector<std::string> keys = keys_of(level);
    for (const auto& [name, node] : table) {
      const std::string_view key = name.str();
      if (level == Level::file && table.contains("reference") && is_assignment_key(key)) continue;
      if (std::ranges::find(keys, key) == keys.end()) unknown_key(name, level);
      if (key == "case" || key == "launch")
        step.steps = read_steps(node, key, key == "case" ? Level::of_case : Level::launch);
      if (key == "name") step.name = read_text(node, key);
      if (key == "for") step.loop = read_text(node, key);
      if (key == "copy") step.copy = read_list(node, key);
      if (key == "copy" && (step.copy.size() < 2 || step.copy.size() > 3))
        wrong_kind(node, key, "[FROM, TO] or [FROM, TO, BYTES]");
      read_setting(step.settings, key, node);
    }
    if (!step.copy.empty() && table.size() > (step.loop ? 2U : 1U))
      throw InputError{step.place, "a copy takes no key but 'for'",
                       "start the launch with a [[case.launch]] of its own"};
    return step;
  }

  std::string origin_;
};

Text option_text(std::string_view option, const std::string& value) {
  return {value, {text_of("{} '{}'", option, value.substr(0, 80))}};
}

}  // namespace

void Settings::override_with(const Settings& inner) {
  for (const auto member :
       {&Settings::source, &Settings::kernel, &Settings::shared, &Settings::carveout, &Settings::arch})
    if (inner.*member) this->*member = inner.*member;
  for (const auto member : {&Settings::grid, &Settings::block, &Settings::cluster, &Settings::arguments})
    if (inner.*member) this->*member = inner.*member;
  if (inner.cooperative) cooperative = inner.cooperative;
  for (const auto& [name, value] : inner.parameters) parameters[name] = value;
  for (const auto& [name, value] : inner.places) add_place(places, name, value);
  append(expectations, inner.expectations);
  for (const auto member : {&Settings::include_dirs, &Settings::includes, &Settings::nvcc_flags})
    append(this->*member, inner.*member);
  append(defines, inner.defines);
  append(buffers, inner.buffers);
  append(symbols, inner.symbols);
}

LaunchFile parse_launch_file(const std::string& text, const std::string& origin) try {
  refuse_deep_keys(text, origin);
  return Reader(origin).read_file(toml::parse(text));
} catch (const toml::parse_error& error) {
  throw InputError{{origin, error.source().begin.line, error.source().begin.column},
                   std::string(error.description()),
                   "a launch file is TOML, where names and expressions stand in quotation marks"};
}

Settings settings_of(const InputOptions& options) {
  Settings settings{.places = options.places, .nvcc_flags = options.nvcc_flags};
  for (const std::string& text : options.expectations)
    settings.expectations.push_back(parse_expectation(text, {"--expect"}));
  if (options.kernel) settings.kernel = option_text("--kernel", *options.kernel);
  if (options.shared) settings.shared = option_text("--shared", *options.shared);
  if (options.arch) settings.arch = option_text("--arch", *options.arch);
  if (options.grid) settings.grid = {{option_text("--grid", *options.grid)}};
  if (options.block) settings.block = {{option_text("--block", *options.block)}};
  if (options.cluster) settings.cluster = {{option_text("--cluster", *options.cluster)}};
  if (!options.arguments.empty()) settings.arguments.emplace();
  for (const std::string& argument : options.arguments) settings.arguments->push_back(option_text("--arg", argument));
  for (const auto& [name, value] : options.symbols) settings.symbols.push_back({name, option_text("--symbol", value)});
  // The launch file's own paths are relative to it; these are relative to where the user stands.
  for (const std::string& folder : options.include_dirs)
    settings.include_dirs.push_back((std::filesystem::current_path() / folder).string());
  std::error_code error;
  for (const std::string& file : options.includes)
    settings.includes.push_back(std::filesystem::exists(file, error) ? std::filesystem::absolute(file).string() : file);
  return settings;
}

}  // namespace warpcast::launch
