// Puts found values into a model file that people also edit.
#include <algorithm>
#include <sstream>

#include "models/catalog.hpp"
#include "traces/support/error.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"
#include "validate/calibrate/calibrate.hpp"

namespace warpcast {
namespace {

// A table's header and the lines up to the next one.
struct Passage {
  std::string prefix, text;
  bool has_values = false, lost_values = false;
};

// Without the lines that give one of `keys`, and without the tables that held nothing else.
std::string without_keys(std::string_view text, const std::vector<std::string>& keys) {
  std::vector<Passage> passages{{.has_values = true}};
  std::istringstream in{std::string(text)};
  for (std::string line; std::getline(in, line);) {
    const std::string_view content = trimmed(line);
    if (content.starts_with("[["))
      passages.emplace_back();
    else if (content.starts_with('['))
      passages.push_back({std::string(trimmed(content.substr(1, content.find(']') - 1))) + "."});
    Passage& passage = passages.back();
    const std::string key = passage.prefix + std::string(trimmed(content.substr(0, content.find('='))));
    if (std::ranges::find(keys, key) != keys.end()) {
      passage.lost_values = true;
      continue;
    }
    passage.has_values |= is_model_key(key);
    passage.text += line + "\n";
  }
  std::string kept;
  for (const Passage& passage : passages)
    if (passage.has_values || !passage.lost_values) kept += passage.text;
  return kept;
}

// The lines of those keys in a whole model's file, each under its full name.
std::string entries_of(const GpuModel& gpu, const std::vector<std::string>& keys) {
  std::string entries, section;
  std::istringstream in{model_toml(gpu)};
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with('[')) section = line.substr(1, line.size() - 2) + ".";
    if (std::ranges::find(keys, section + line.substr(0, line.find(' '))) != keys.end())
      entries += section + line + "\n";
  }
  return entries;
}

}  // namespace

std::string updated_model_text(std::string_view text, const std::string& file, const Calibration& calibration) {
  const std::vector<std::string> keys = calibration.found_keys();
  const std::string updated = text_of("{}\n\n[[values]]\n# Written by warpcast calibrate --update.\n{}",
                                      trimmed(without_keys(text, keys)), entries_of(calibration.gpu, keys));
  std::string fault = "another value would change";
  try {
    if (model_hash(parse_model(updated, file)) == model_hash(calibration.gpu)) return updated;
  } catch (const InputError& error) {
    fault = error.what();
  }
  throw InputError({file}, text_of("the model cannot be updated in place ({})", fault),
                   "give each value one line, or write a new file with --base and -o");
}

}  // namespace warpcast
