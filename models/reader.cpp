#include "models/reader.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "models/catalog.hpp"
#include "models/fields.hpp"
#include "traces/support/format.hpp"
#include "traces/support/limits.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

constexpr std::string_view heading_keys[] = {
    "version", "name", "description", "compute_capability", "base", "checked_on_hardware", "values"};
constexpr std::string_view provenance_keys[] = {"origin", "evidence", "uncertainty"};

// Format 1 had these factors where there are mechanisms now, most of them in the warp scheduler.
constexpr std::string_view retired_keys[] = {
    "issue.overlap",       "issue.contention",          "issue.stall_wait",
    "l1.queue_depth",      "l1.store_crowding",         "issue.write_back_interval",
    "launch.cold_code_us", "l2.atomic_return_interval", "l2.least_atomic_interval"};

bool is_one_of(std::string_view key, std::span<const std::string_view> keys) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

toml::table parse_toml(std::string_view text, const std::string& file) {
  // toml++ bounds the nesting of brackets, but not of dotted keys.
  int dots = 0;
  std::uint64_t line = 1;
  for (const char letter : text) {
    if (letter == '\n') dots = 0, ++line;
    if (letter == '.' && ++dots > max_nesting) {
      throw InputError({file, line}, text_of("more than {} dots on one line", max_nesting), "a key is SECTION.NAME");
    }
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    throw InputError({file, error.source().begin.line, error.source().begin.column}, std::string(error.description()),
                     "a GPU model is a TOML file");
  }
}

class ModelReader {
 public:
  ModelReader(std::string_view text, const std::string& file) : file_(file), root_(parse_toml(text, file)) {}

  GpuModel read(const BaseFinder& find_base) {
    check_version();
    const std::string name = typed<std::string>(root_, "name").value_or(std::filesystem::path(file_).stem().string());
    if (const auto base = typed<std::string>(root_, "base")) {
      gpu_ = derive_model(find_base(*base, place_of(*root_.get("base"))), name);
      gpu_.description = "Based on " + *base;
    }
    gpu_.name = name;
    gpu_.description = typed<std::string>(root_, "description").value_or(gpu_.description);
    if (const toml::node* node = root_.get("compute_capability")) {
      gpu_.compute_capability = node->is_number() ? text_of("{:.1f}", node->value_or(0.0)) : literal(*node);
    }
    gpu_.checked_on_hardware = typed<bool>(root_, "checked_on_hardware").value_or(false);

    fields_ = fields_of(gpu_);
    const Provenance provenance = provenance_in(root_, {});
    read_table(root_, "", provenance);
    read_groups(provenance);
    return std::move(gpu_);
  }

 private:
  [[nodiscard]] Place place_of(const toml::node& node) const {
    return {file_, node.source().begin.line, node.source().begin.column};
  }

  template <class Value>
  [[nodiscard]] std::optional<Value> typed(const toml::table& table, std::string_view key) const {
    const toml::node* node = table.get(key);
    if (node == nullptr) return std::nullopt;
    if (auto value = node->value<Value>()) return value;
    throw InputError(place_of(*node), text_of("'{}' has the wrong type", key),
                     std::is_same_v<Value, std::string> ? "give text in quotes"
                     : std::is_same_v<Value, bool>      ? "give true or false"
                                                        : "give a number");
  }

  void check_version() {
    version_ = typed<double>(root_, "version").value_or(1);
    if (version_ >= 1 && version_ <= model_format_version) return;
    throw InputError(
        place_of(*root_.get("version")), text_of("this model has format version {}", version_),
        text_of("this warpcast reads up to version {}; a later one needs a newer warpcast", model_format_version));
  }

  // What a table says of its origin holds for every value in it.
  [[nodiscard]] Provenance provenance_in(const toml::table& table, Provenance provenance) const {
    if (const auto origin = typed<std::string>(table, "origin")) {
      std::vector<std::string> names;
      for (int i = 0; i <= static_cast<int>(Origin::overridden); ++i)
        names.emplace_back(name_of(static_cast<Origin>(i)));
      const auto found = std::find(names.begin(), names.end(), lower_case(*origin));
      if (found == names.end()) {
        throw InputError(place_of(*table.get("origin")), text_of("unknown origin '{}'", *origin),
                         suggest_name(*origin, names));
      }
      provenance = {static_cast<Origin>(found - names.begin())};
    }
    if (auto evidence = typed<std::string>(table, "evidence")) provenance.evidence = std::move(*evidence);
    if (const auto uncertainty = typed<double>(table, "uncertainty")) {
      if (!(*uncertainty >= 0 && *uncertainty <= 1e9)) {
        throw InputError(place_of(*table.get("uncertainty")), text_of("an uncertainty cannot be {}", *uncertainty),
                         "give a fraction: 0.02 is 2%");
      }
      provenance.uncertainty = uncertainty;
    }
    return provenance;
  }

  void read_groups(const Provenance& outer) {
    const toml::node* groups = root_.get("values");
    if (groups == nullptr) return;
    if (!groups->is_array_of_tables()) {
      throw InputError(place_of(*groups), "'values' is not a list of tables", "start each group with [[values]]");
    }
    for (const toml::node& group : *groups->as_array()) {
      read_table(*group.as_table(), "", provenance_in(*group.as_table(), outer));
    }
  }

  void read_table(const toml::table& table, const std::string& prefix, const Provenance& provenance) {
    for (const auto& [name, node] : table) {
      if (is_one_of(name.str(), provenance_keys) || (&table == &root_ && is_one_of(name.str(), heading_keys))) continue;
      const std::string key = prefix + (prefix.empty() ? "" : ".") + std::string(name.str());
      if (const toml::table* inner = node.as_table(); inner != nullptr && key.size() < max_nesting) {
        read_table(*inner, key, provenance_in(*inner, provenance));
      } else if (key.find('.') == std::string::npos) {
        std::vector<std::string> valid = model_keys();
        valid.insert(valid.end(), std::begin(heading_keys), std::end(heading_keys));
        throw InputError(place_of(node), text_of("unknown key '{}'", key), suggest_name(key, valid));
      } else {
        read_value(name.str() == "value" ? prefix : key, node, provenance);
      }
    }
  }

  void read_value(const std::string& key, const toml::node& node, const Provenance& provenance) {
    if (version_ < 2 && is_one_of(lower_case(key), retired_keys)) return gpu_.retired.push_back(key);
    const Place place = place_of(node);
    const Field& field = find_field(fields_, key, place);
    if (!stated_.insert(field.key).second) throw InputError(place, key + " is given twice", "remove one");
    if (node.is_array() && field.kind() != ModelValue::Kind::sizes) {
      throw InputError(place, key + " is not a list", "give one value");
    }
    field.set_text(literal(node), place);
    gpu_.provenance[std::string(field.key)] = provenance;
  }

  // The value as --set would spell it.
  [[nodiscard]] std::string literal(const toml::node& node) const {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
    if (const auto* real = node.as_floating_point()) return text_of("{}", real->get());
    if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
    if (!node.is_array()) throw InputError(place_of(node), "this is not a value", "give a number, a size or a word");
    std::vector<std::string> parts;
    for (const toml::node& part : *node.as_array()) parts.push_back(literal(part));
    return joined(parts, ",");
  }

  std::string file_;
  toml::table root_;
  double version_ = 1;
  GpuModel gpu_;
  std::vector<Field> fields_;
  std::set<std::string_view> stated_;
};

}  // namespace

GpuModel read_model_file(std::string_view text, const std::string& file, const BaseFinder& find_base) {
  return ModelReader(text, file).read(find_base);
}

}  // namespace warpcast
