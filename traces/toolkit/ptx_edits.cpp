#include "traces/toolkit/ptx_edits.hpp"

#include <algorithm>
#include <cctype>
#include <span>
#include <vector>

#include "traces/support/format.hpp"

namespace warpcast::toolkit {
namespace {

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$' || letter == '%';
}

// The length of the comment, string or blank that starts the text, or 0.
std::size_t filler_length(std::string_view text) {
  const auto through = [&](std::string_view end, std::size_t from) {
    return std::min(text.find(end, from), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("//")) return through("\n", 2);
  if (text.starts_with("/*")) return through("*/", 2);
  if (text.starts_with('"')) return through("\"", 1);
  return std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

// Names, directives and modifiers with their dot, and single symbols.
std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    std::size_t length = filler_length(text);
    if (length == 0) {
      const bool is_word = text[0] == '.' || is_word_letter(text[0]);
      for (length = 1; is_word && length < text.size(); ++length) {
        if (text[0] == '.' && text.substr(length).starts_with("::"))
          ++length;
        else if (!is_word_letter(text[length]))
          break;
      }
      words.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return words;
}

// Copies a text, with some of its words replaced. They must come in order.
class Editor {
 public:
  explicit Editor(std::string_view text) : rest_(text) {}

  void replace(std::string_view word, std::string_view replacement) {
    const auto before = static_cast<std::size_t>(word.data() - rest_.data());
    result_.append(rest_.substr(0, before)).append(replacement);
    rest_.remove_prefix(before + word.size());
  }

  [[nodiscard]] std::string finish() { return std::move(result_.append(rest_)); }

 private:
  std::string_view rest_;
  std::string result_;
};

using Words = std::span<const std::string_view>;

bool is_any(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::ranges::find(choices, word) != choices.end();
}

// An access that states its ordering or its eviction, or lies in another space, takes no cache operator.
bool excludes_operator(std::string_view modifier, std::string_view wanted) {
  return is_any(modifier, {".local", ".const", ".volatile", ".relaxed", ".acquire", ".release", ".async", ".bulk"}) ||
         modifier.starts_with(".shared") || modifier.starts_with(".param") || modifier.starts_with(".L1::") ||
         modifier.starts_with(".L2::evict") || (modifier == ".nc" && wanted != "cs");
}

// `words` starts at the opcode.
void set_operator(Editor& editor, Words words, const CacheOperator& wanted) {
  const Words modifiers(words.begin() + 1, std::find_if(words.begin() + 1, words.end(),
                                                        [](std::string_view word) { return word[0] != '.'; }));
  if (wanted.name.empty() || modifiers.empty() ||
      std::ranges::any_of(modifiers, [&](std::string_view one) { return excludes_operator(one, wanted.name); }))
    return;
  const auto stated = std::ranges::find_if(modifiers, [](std::string_view one) {
    return is_any(one, {".ca", ".cg", ".cs", ".lu", ".cv", ".wb", ".wt"});
  });
  if (stated == modifiers.end())
    editor.replace(words[0], text_of("{}.{}", words[0].substr(0, 2), wanted.name));
  else if (wanted.forced)
    editor.replace(*stated, "." + wanted.name);
}

// `words` starts at .entry. A kernel's own bounds stand above the option.
void limit_registers(Editor& editor, Words words, unsigned most) {
  const auto end = std::ranges::find_if(words, [](std::string_view word) {
    return is_any(word, {"{", ".entry", ".func", ".maxntid", ".reqntid", ".maxnreg"});
  });
  if (end != words.end() && *end == "{") editor.replace(*end, text_of(".maxnreg {} {{", most));
}

}  // namespace

std::string with_options(std::string ptx, const PtxasOptions& options) {
  if (!options.changes_code()) return ptx;
  const std::vector<std::string_view> words = words_of(ptx);
  Editor editor(ptx);
  for (Words rest = words; !rest.empty(); rest = rest.subspan(1)) {
    if (rest[0] == "ld" || rest[0] == "ldu") set_operator(editor, rest, options.loads);
    if (rest[0] == "st") set_operator(editor, rest, options.stores);
    if (rest[0] == ".entry" && options.most_registers)
      limit_registers(editor, rest.subspan(1), *options.most_registers);
  }
  return editor.finish();
}

std::string retargeted(std::string_view ptx, Architecture gpu) {
  Editor editor(ptx);
  for (const std::string_view word : words_of(ptx)) {
    const auto target =
        word.starts_with("sm_") || word.starts_with("compute_") ? Architecture::named(word) : std::nullopt;
    if (!target) continue;
    if (!target->runs_on(gpu))
      editor.replace(word, (target->number > gpu.number ? gpu : Architecture{target->number}).name());
    break;
  }
  return editor.finish();
}

}  // namespace warpcast::toolkit
