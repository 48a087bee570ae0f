#include "models/catalog.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <tuple>

#include "models/fields.hpp"
#include "models/names.hpp"
#include "models/reader.hpp"
#include "traces/support/embedded.hpp"
#include "traces/support/files.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {

std::span<const EmbeddedFile> embedded_models();

namespace {

constexpr int most_bases = 32;
constexpr std::uint64_t most_model_bytes = 1 << 20;

using Capability = std::pair<int, int>;

std::optional<Capability> parse_capability(std::string_view text) {
  Capability capability;
  const char* end = text.data() + text.size();
  const auto [dot, error] = std::from_chars(text.data(), end, capability.first);
  if (error != std::errc{} || dot == end || *dot != '.') return std::nullopt;
  if (std::from_chars(dot + 1, end, capability.second).ec != std::errc{}) return std::nullopt;
  return capability;
}

struct Builtin {
  std::string name;
  Capability capability;
};

std::vector<Builtin> builtins() {
  constexpr std::string_view marker = "\ncompute_capability = \"";
  std::vector<Builtin> models;
  for (const EmbeddedFile& file : embedded_models()) {
    const auto capability = parse_capability(file.text.substr(file.text.find(marker) + marker.size()));
    models.push_back({std::string(file.name.substr(0, file.name.rfind('.'))), capability.value_or(Capability{})});
  }
  // The default's own generation leads the list, and a chip's usual board comes before its variants.
  const auto standard =
      std::find_if(models.begin(), models.end(), [](const Builtin& one) { return one.name == default_model; });
  const auto rank = [first = standard->capability](const Builtin& one) {
    return std::tuple(one.name == default_model, one.capability == first, one.capability,
                      one.name.find('-') == std::string::npos, one.name);
  };
  std::sort(models.begin(), models.end(), [&](const Builtin& a, const Builtin& b) { return rank(a) > rank(b); });
  return models;
}

// "RTX 4090" and "rtx-4090" both name rtx4090.
std::string folded(std::string_view name) {
  std::string result = lower_case(name);
  std::erase_if(result, [](char letter) { return letter == ' ' || letter == '-' || letter == '_'; });
  return result;
}

// A file without a base takes what it leaves out from its generation, so it outlives the addition of new values.
void fill_missing(GpuModel& gpu, const std::string& file, bool builtin) {
  const std::vector<Field> fields = fields_of(gpu);
  if (gpu.provenance.size() == fields.size()) return;
  const auto capability = builtin ? std::nullopt : parse_capability(gpu.compute_capability);
  std::optional<GpuModel> relative;
  if (capability) relative = derive_model(load_model(nearest_builtin_model(capability->first, capability->second)), "");
  for (const Field& field : fields) {
    if (gpu.provenance.contains(std::string(field.key))) continue;
    if (!relative) {
      throw InputError({file}, text_of("the model does not give {}", field.key),
                       "add it, or start from another model with base = \"h100\"");
    }
    ModelValue value = model_value(*relative, field.key);
    field.set_text(value.text, {file});
    gpu.provenance[value.key] = std::move(value.provenance);
  }
}

GpuModel find_model(std::string_view name, const Place& named_at, int depth);

GpuModel model_from(std::string_view text, const std::string& file, bool builtin, int depth) {
  GpuModel gpu = read_model_file(text, file, [&](const std::string& base, const Place& place) {
    if (depth == most_bases) {
      throw InputError(place, text_of("the chain of base models is over {} long", most_bases),
                       "see that no model is its own base");
    }
    return find_model(base, place, depth + 1);
  });
  fill_missing(gpu, file, builtin);
  return gpu;
}

GpuModel find_model(std::string_view name, const Place& named_at, int depth) {
  const std::string wanted = folded(name);
  for (const EmbeddedFile& file : embedded_models()) {
    if (folded(file.name) == wanted + ".toml") return model_from(file.text, std::string(file.name), true, depth);
  }
  const std::filesystem::path path = std::filesystem::path(named_at.file).parent_path() / name;
  std::error_code ignored;
  if (wanted.ends_with(".toml") || name.find('/') != std::string_view::npos ||
      std::filesystem::is_regular_file(path, ignored)) {
    return model_from(read_text_file(path, most_model_bytes), path.string(), false, depth);
  }
  if (const auto spelled = model_named_in(name)) {
    GpuModel gpu = find_model(*spelled, named_at, depth);
    if (describes(name, gpu)) return gpu;
    throw InputError(
        named_at, text_of("there is no model of '{}'", name),
        text_of("the nearest is {}, the {}; warpcast calibrate makes one of your own card", *spelled, gpu.description));
  }
  throw InputError(named_at, text_of("unknown GPU '{}'", name), suggest_name(lower_case(name), builtin_model_names()));
}

}  // namespace

std::vector<std::string> builtin_model_names() {
  std::vector<std::string> names;
  for (const Builtin& model : builtins()) names.push_back(model.name);
  return names;
}

GpuModel load_model(std::string_view name_or_file, std::span<const std::string> overrides) {
  GpuModel gpu = find_model(name_or_file, {}, 0);
  check_model(gpu);
  apply_overrides(gpu, overrides);
  return gpu;
}

GpuModel parse_model(std::string_view text, const std::string& file) {
  GpuModel gpu = model_from(plain_text(std::string(text), file), file, false, 0);
  check_model(gpu);
  return gpu;
}

std::string nearest_builtin_model(int major, int minor) {
  const auto distance = [&](const Builtin& model) {
    const std::int64_t majors = std::int64_t{model.capability.first} - major;
    const std::int64_t minors = std::int64_t{model.capability.second} - minor;
    return std::tuple(majors > 0, std::abs(majors), majors == 0 ? std::abs(minors) : -minors, minors > 0);
  };
  const std::vector<Builtin> models = builtins();
  return std::min_element(models.begin(), models.end(),
                          [&](const Builtin& a, const Builtin& b) { return distance(a) < distance(b); })
      ->name;
}

}  // namespace warpcast
