#include "models/names.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "models/catalog.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

using Words = std::vector<std::string>;

Words words_of(std::string_view name) {
  Words words(1);
  for (const char c : lower_case(name)) {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0)
      words.back() += c;
    else if (!words.back().empty())
      words.emplace_back();
  }
  return words;
}

// "RTX 4090" spells rtx4090, and so does "4090".
bool spells(const Words& words, const std::string& wanted) {
  for (std::size_t first = 0; first < words.size(); ++first) {
    std::string run;
    for (std::size_t n = first; n < words.size() && run.size() < wanted.size(); ++n) run += words[n];
    // One more letter names a board of the same chip: K40c, V100S.
    const bool variant = run.size() == wanted.size() + 1 && std::isalpha(static_cast<unsigned char>(run.back())) != 0;
    if (run == wanted || "rtx" + words[first] == wanted || (variant && run.starts_with(wanted))) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> model_named_in(std::string_view text) {
  const Words words = words_of(text);
  std::optional<std::string> best;
  for (const std::string& model : builtin_model_names()) {
    const auto spelled = [&](const std::string& part) { return spells(words, part); };
    if (std::ranges::all_of(words_of(model), spelled) && (!best || model.size() > best->size())) best = model;
  }
  return best;
}

bool describes(std::string_view text, const GpuModel& gpu) {
  const Words known = words_of("NVIDIA GeForce Tesla " + gpu.name + " " + gpu.description);
  const bool states_size = std::ranges::any_of(known, [](const std::string& word) { return word.ends_with("gb"); });
  const auto names_it = [&](const std::string& word) {
    const auto same_socket = [&](const std::string& own) { return own.starts_with("sxm") && word.starts_with("sxm"); };
    // The K40c and K40m differ only in their cooling.
    const bool cooling = word.size() == gpu.name.size() + 1 && word.starts_with(gpu.name) &&
                         (word.ends_with('c') || word.ends_with('m'));
    return word.empty() || cooling || (word.ends_with("gb") && !states_size) || std::ranges::count(known, word) > 0 ||
           std::ranges::any_of(known, same_socket);
  };
  return model_named_in(text) == gpu.name && std::ranges::all_of(words_of(text), names_it);
}

}  // namespace warpcast
