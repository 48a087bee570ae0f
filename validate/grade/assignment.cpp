#include "validate/grade/assignment.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "traces/launch/sequence.hpp"
#include "traces/sketch/sketch.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::grading {
namespace {

using launch::Text;

class KeyReader {
 public:
  KeyReader(const toml::table& table, std::string origin) : table_(table), origin_(std::move(origin)) {}

  [[nodiscard]] Place place_of(const toml::node& node) const {
    return {origin_, node.source().begin.line, node.source().begin.column};
  }

  template <class T>
  [[nodiscard]] std::optional<T> value(std::string_view key, std::string_view wanted) const {
    const toml::node* node = table_.get(key);
    return node == nullptr ? std::nullopt : std::optional(converted<T>(*node, key, wanted));
  }

  [[nodiscard]] std::optional<double> amount(std::string_view key) const {
    const std::optional<double> number = value<double>(key, "a number");
    if (number && !(std::isfinite(*number) && *number >= 0))
      throw InputError{place_of(*table_.get(key)), text_of("'{}' is {}", key, *number), "give it 0 or more"};
    return number;
  }

  // One text is a list of one.
  [[nodiscard]] std::vector<Text> texts(std::string_view key) const {
    std::vector<Text> list;
    const auto add = [&](const toml::node& item) {
      list.push_back({converted<std::string>(item, key, "text in quotation marks"), place_of(item)});
    };
    const toml::node* node = table_.get(key);
    if (node != nullptr && node->is_array()) std::ranges::for_each(*node->as_array(), add);
    if (node != nullptr && !node->is_array()) add(*node);
    return list;
  }

 private:
  template <class T>
  [[nodiscard]] T converted(const toml::node& node, std::string_view key, std::string_view wanted) const {
    if (std::optional<T> read = node.value<T>()) return std::move(*read);
    throw InputError{place_of(node), text_of("'{}' has the wrong kind of value", key), text_of("give it {}", wanted)};
  }

  const toml::table& table_;
  std::string origin_;
};

Requirement read_check(const toml::node& node, const std::string& origin) {
  const Place place{origin, node.source().begin.line};
  if (!node.is_table()) throw InputError{place, "a check is not a table", "head each with [[check]]"};
  const std::vector<std::string> keys = {"name", "expect", "points", "case"};
  for (const auto& entry : *node.as_table())
    if (std::ranges::count(keys, entry.first.str()) == 0)
      throw InputError{place, text_of("a check has no key '{}'", entry.first.str()),
                       suggest_name(entry.first.str(), keys)};
  const KeyReader reader(*node.as_table(), origin);
  Requirement check{.expectation = {place, "true"}};
  const std::vector<Text> conditions = reader.texts("expect");
  for (const Text& text : conditions) {
    const Expectation before = std::exchange(check.expectation, parse_expectation(text.text, text.place));
    if (&text == conditions.data()) continue;
    if (before.gpus != check.expectation.gpus)
      throw InputError{text.place, "the conditions of one check name different GPUs", "give each a check of its own"};
    check.expectation.condition = text_of("({}) && ({})", before.condition, check.expectation.condition);
  }
  check.name =
      reader.value<std::string>("name", "text").value_or(conditions.empty() ? "correct" : check.expectation.condition);
  check.cases = reader.value<std::string>("case", "a name or a pattern").value_or("*");
  check.points = reader.amount("points").value_or(1);
  return check;
}

std::size_t label_length(std::string_view argument) {
  const std::size_t colon = argument.find(':');
  return colon != std::string_view::npos && launch::is_identifier(trimmed(argument.substr(0, colon))) ? colon : 0;
}

// A sketch has arrays where a kernel has parameters.
class SketchBinding {
 public:
  SketchBinding(bool by_name, bool numbers_buffers) : by_name_(by_name), numbers_buffers_(numbers_buffers) {}

  void apply(launch::StepSpec& step) const {
    if (step.settings.source) return;
    apply(step.settings);
    for (launch::StepSpec& inner : step.steps) apply(inner);
  }

  void apply(launch::Settings& settings) const {
    if (!settings.arguments) return;
    std::vector<Text> buffers;
    for (std::size_t number = 0; number < settings.arguments->size(); ++number) {
      Text argument = (*settings.arguments)[number];
      const std::size_t opening = argument.text.find_first_of("[$@"), label = label_length(argument.text);
      if (opening == std::string::npos) continue;
      if (by_name_ && label != 0)
        settings.buffers.push_back(
            {std::string(trimmed(argument.text.substr(0, label))), {argument.text.substr(label + 1), argument.place}});
      if (numbers_buffers_ && argument.text[opening] == '[' && launch::is_identifier(argument.text.substr(0, opening)))
        argument.text = text_of("arg{}:{}", number, argument.text);
      if (!by_name_) buffers.push_back(std::move(argument));
    }
    settings.arguments = std::move(buffers);
  }

 private:
  bool by_name_, numbers_buffers_;
};

bool names_every_buffer(const launch::Settings& settings) {
  return std::ranges::all_of(settings.arguments.value_or(std::vector<Text>{}), [](const Text& argument) {
    return argument.text.find_first_of("[@") == std::string::npos || argument.text.find(':') != std::string::npos;
  });
}

}  // namespace

Assignment::Assignment(const std::filesystem::path& path, const InputOptions& options)
    : place{path.string()}, options_(std::make_shared<const InputOptions>(options)) {
  const std::string text = read_text_file(path, options.limits.file_bytes);
  constexpr std::string_view example = R"(an assignment has reference = "solution.cu" and outputs = ["out"])";
  if (!launch::mentions(text, "reference"))
    throw InputError{place, "there is no reference solution", std::string(example)};
  file_ = launch::parse_launch_file(text, place.file);
  sources_ =
      std::make_shared<const launch::Sources>(launch::SourceFile{path, launch::Language::toml, text}, options.limits);
  const toml::table table = toml::parse(text);
  const KeyReader reader(table, place.file);
  for (const Text& output : reader.texts("outputs"))
    outputs.push_back(output.text.substr(output.text.starts_with('$') ? 1 : 0));
  const std::optional<std::string> solution = reader.value<std::string>("reference", "a file's name");
  if (!solution || outputs.empty()) throw InputError{place, "it lacks 'reference' or 'outputs'", std::string(example)};
  reference = std::filesystem::absolute(path.parent_path() / *solution);
  gpu = reader.value<std::string>("gpu", "a model's name");
  tolerance = reader.amount("tolerance");
  scrambles = reader.value<bool>("scramble", "true or false").value_or(true);
  if (const toml::node* checks = table.get("check"); checks != nullptr && checks->is_array()) {
    for (const toml::node& check : *checks->as_array()) requirements.push_back(read_check(check, place.file));
  } else if (checks != nullptr) {
    requirements.push_back(read_check(*checks, place.file));
  }
  if (requirements.empty()) requirements.push_back({"correct", {place, "true"}});
  for (const Expectation& stated : file_.settings.expectations)
    requirements.push_back({stated.condition, stated, "*", 0});
  for (std::size_t number = 0; number < case_count(); ++number)
    for (const Expectation& stated : file_.cases[number].settings.expectations)
      requirements.push_back({stated.condition, stated, case_name(number), 0});
}

std::string Assignment::case_name(std::size_t number) const {
  const Text& name = file_.cases[number].name;
  return name.text.empty() ? text_of("case {}", number + 1) : launch::substituted(name, scope_of(parameters(number)));
}

Definitions Assignment::parameters(std::size_t number) const {
  launch::Settings settings = file_.settings;
  settings.override_with(file_.cases[number].settings);
  return launch::names_of(settings, *options_);
}

Case Assignment::load(std::size_t number, const std::filesystem::path& solution,
                      const std::string& compute_capability) const {
  launch::Settings settings = file_.settings;
  launch::StepSpec spec = file_.cases[number];
  if (spec.settings.source)
    throw InputError{spec.place, "this case has a source of its own, so it would not run the solution", "leave it out"};
  settings.source = {solution.string(), place};
  if (const auto source = sources_->file(settings.source); source->language == launch::Language::sketch) {
    const sketch::Sketch parsed = sketch::parse(source->text, source->path.string());
    for (const sketch::Declaration& array : parsed.arrays)
      if (array.fill.kind == launch::FillSyntax::Kind::file && solution != reference)
        throw InputError{array.fill.place, "a submission may not read a file",
                         "leave the fill out: the assignment gives the data"};
    const auto is_declared = [&](const std::string& name) {
      return std::ranges::count(parsed.arrays, name, &sketch::Declaration::name) != 0;
    };
    const SketchBinding binding(spec.steps.empty() && std::ranges::all_of(outputs, is_declared) &&
                                    names_every_buffer(spec.settings.arguments ? spec.settings : settings),
                                launch::language_by_ending(reference) != launch::Language::sketch);
    binding.apply(settings);
    binding.apply(spec);
  }
  Case work = *load_case({sources_, &settings, &spec, case_name(number), options_}, compute_capability).work;
  for (auto& step : work.steps)
    if (auto* launch = std::get_if<Launch>(&step); launch != nullptr && launch->as_written && !launch->machine_code)
      launch->resources.reset();  // a sketch may state any register count
  return work;
}

}  // namespace warpcast::grading
