// The one file that knows Boost.Program_options.
#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "cli/command.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::cli {
namespace {

namespace po = boost::program_options;

std::string see_help(const Command& command) { return text_of("see 'warpcast {} --help'", command.name); }

const Option* find_option(const std::vector<Option>& options, std::string_view long_name) {
  const auto found = std::ranges::find(options, long_name, &Option::long_name);
  return found == options.end() ? nullptr : &*found;
}

std::vector<po::option> split_words(const Command& command, const std::vector<Option>& options,
                                    const std::vector<std::string>& words) {
  po::options_description description;
  for (const Option& option : options)
    description.add_options()(std::string(option.name).c_str(), new po::untyped_value(option.value.empty()));
  // An abbreviation would stop working as soon as another option shared its start.
  constexpr int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  try {
    return po::command_line_parser(words).options(description).style(style).allow_unregistered().run().options;
  } catch (const po::error& error) {
    throw InputError({}, error.what(), see_help(command));
  }
}

[[noreturn]] void refuse_unknown(const Command& command, const std::vector<Option>& options, const po::option& given) {
  const std::string word = given.original_tokens.empty() ? given.string_key : given.original_tokens.front();
  const std::string name = word.substr(0, word.find('='));
  std::vector<std::string> valid;
  for (const Option& option : options) valid.push_back("--" + option.long_name());
  throw InputError({}, text_of("'{}' has no option '{}'", command.name, name),
                   name.size() > 2 ? suggest_name(name, valid) : see_help(command));
}

std::string checked_value(const std::vector<Option>& options, const Option& option, const po::option& given) {
  const std::string text = given.value.empty() ? "" : given.value.front();
  const bool took_next_option =
      given.original_tokens.size() > 1 && text.starts_with("--") && find_option(options, text.substr(2)) != nullptr;
  if (took_next_option)
    throw InputError({}, text_of("--{} lacks its value", option.long_name()),
                     text_of("write --{} {}", option.long_name(), option.value));
  const std::vector<std::string> choices = option.choices();
  if (choices.empty()) return text;
  if (std::ranges::find(choices, lower_case(text)) == choices.end())
    throw InputError({}, text_of("'{}' is no value for --{}", text, option.long_name()), suggest_name(text, choices));
  return lower_case(text);
}

void check_operands(const Command& command, const std::vector<std::string>& operands) {
  if (operands.size() < command.least_operands)
    throw InputError({}, text_of("'{}' needs {}", command.name, command.operands), see_help(command));
  if (operands.size() > command.most_operands)
    throw InputError({}, text_of("'{}' does not expect '{}'", command.name, operands[command.most_operands]),
                     "quote a value that has spaces, or " + see_help(command));
}

bool takes_next_word(const std::vector<Option>& options, const std::string& word) {
  return std::ranges::any_of(options, [&](const Option& option) {
    const bool by_letter = word.size() == 2 && word[1] == option.letter();
    return !option.value.empty() && (by_letter || word == "--" + option.long_name());
  });
}

// A program's own words follow `--`. Without that, they follow the program, or start at the first operand that is no
// source. Takes them out of `words`.
std::vector<std::string> take_passed(const Command& command, std::vector<std::string>& words) {
  const std::vector<Option> options = command.options();
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> own, passed;
  std::size_t operands = 0;
  bool ours = true;
  for (auto word = words.begin(); word != dashes; ++word) {
    const bool is_option = word->size() > 1 && word->starts_with('-');
    const bool is_ours =
        is_option ? ours || dashes != words.end() : ours && (operands++ == 0 || command.is_own_operand(*word));
    (is_ours ? own : passed).push_back(*word);
    if (!is_option) ours = is_ours && command.is_own_operand(*word);
    if (is_option && is_ours && takes_next_word(options, *word) && word + 1 != dashes) own.push_back(*++word);
  }
  if (dashes != words.end()) passed.insert(passed.end(), dashes + 1, words.end());
  if (operands == 0 && !passed.empty()) {
    own.push_back(passed.front());
    passed.erase(passed.begin());
  }
  words = std::move(own);
  return passed;
}

}  // namespace

Arguments parse_arguments(const Command& command, std::vector<std::string> words) {
  const std::vector<Option> options = command.options();
  Arguments arguments;
  if (command.is_own_operand) arguments.passed = take_passed(command, words);
  for (const po::option& given : split_words(command, options, words)) {
    if (given.string_key.empty()) {
      arguments.operands.insert(arguments.operands.end(), given.value.begin(), given.value.end());
      continue;
    }
    const Option* option = find_option(options, given.string_key);
    if (option == nullptr) refuse_unknown(command, options, given);
    std::vector<std::string>& values = arguments.options[given.string_key];
    if (option->value.empty()) continue;
    const std::string value = checked_value(options, *option, given);
    if (option->repeat == Repeat::once && !values.empty() && values.back() != value)
      throw InputError({}, text_of("--{} is given twice, as '{}' and '{}'", given.string_key, values.back(), value),
                       "keep one");
    values.push_back(value);
  }
  if (!arguments.has("help")) check_operands(command, arguments.operands);
  return arguments;
}

}  // namespace warpcast::cli
