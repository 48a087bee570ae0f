// A model as a TOML file.
#include <algorithm>

#include "models/catalog.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

std::string toml_string(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') result += '\\';
    result += code < ' ' || code == 0x7F ? text_of("\\u{:04X}", unsigned{code}) : std::string(1, letter);
  }
  return result + '"';
}

std::string toml_literal(const ModelValue& value) {
  using Kind = ModelValue::Kind;
  if (value.kind == Kind::choice) return toml_string(value.text);
  if (value.kind == Kind::bytes && value.text.ends_with('B')) return toml_string(value.text);
  if (value.kind != Kind::sizes) return value.text;
  std::string list = "[\"";
  for (const char letter : value.text) list += letter == ',' ? "\", \"" : std::string(1, letter);
  return list + "\"]";
}

std::string toml_entry(const ModelValue& value) {
  const Provenance& provenance = value.provenance;
  std::string entry = text_of("{} = {{ value = {}, origin = \"{}\"", value.key.substr(value.key.find('.') + 1),
                              toml_literal(value), name_of(provenance.origin));
  if (provenance.uncertainty) entry += text_of(", uncertainty = {:.3g}", *provenance.uncertainty);
  if (!provenance.evidence.empty()) entry += ", evidence = " + toml_string(provenance.evidence);
  return entry + " }\n";
}

}  // namespace

std::string model_toml(const GpuModel& gpu, std::string_view base) {
  std::string text =
      text_of("version = {}\nname = {}\ndescription = {}\ncompute_capability = {}\n", model_format_version,
              toml_string(gpu.name), toml_string(gpu.description), toml_string(gpu.compute_capability));
  if (!base.empty()) text += "base = " + toml_string(base) + "\n";
  text += text_of("checked_on_hardware = {}\n", gpu.checked_on_hardware);

  const std::vector<ModelValue> values = model_values(gpu);
  const std::vector<ModelValue> of_base = base.empty() ? std::vector<ModelValue>{} : model_values(load_model(base));
  std::vector<std::pair<std::string, std::string>> sections;  // TOML lets a table be opened only once
  for (std::size_t i = 0; i < values.size(); ++i) {
    const ModelValue& value = values[i];
    if (!base.empty() && value.provenance.origin == Origin::inherited && value.text == of_base[i].text) continue;
    const std::string name = value.key.substr(0, value.key.find('.'));
    auto section = std::find_if(sections.begin(), sections.end(), [&](const auto& one) { return one.first == name; });
    if (section == sections.end()) section = sections.emplace(section, name, "");
    section->second += toml_entry(value);
  }
  for (const auto& [name, entries] : sections) text += text_of("\n[{}]\n{}", name, entries);
  return text;
}

}  // namespace warpcast
