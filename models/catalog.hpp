// Finding, loading, changing and writing GPU models. docs/models.md describes the file format.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/gpu_model.hpp"

namespace warpcast {

inline constexpr int model_format_version = 2;
inline constexpr std::string_view default_model = "h100";

[[nodiscard]] std::string_view name_of(Origin origin);

// The default first, then from new to old. Parses nothing.
[[nodiscard]] std::vector<std::string> builtin_model_names();

// A built-in name in any letter case, or the path of a model file; then each "key=value" of `overrides`.
// Throws InputError for an unknown name or key, and for a value that is out of range or contradicts another.
[[nodiscard]] GpuModel load_model(std::string_view name_or_file, std::span<const std::string> overrides = {});

// The same from TOML text. `file` is for messages, and for finding a `base` that is a file.
[[nodiscard]] GpuModel parse_model(std::string_view text, const std::string& file);

// Applies each "key=value" and checks the result, which no longer counts as checked on hardware.
void apply_overrides(GpuModel& gpu, std::span<const std::string> overrides);

// Throws InputError if values contradict each other. Loading and overriding call it; the setters below do not.
void check_model(const GpuModel& gpu);

// A copy to build another model on: every value is marked as inherited, and no hardware check is claimed.
[[nodiscard]] GpuModel derive_model(const GpuModel& base, std::string name);

// The built-in model of that compute capability, else the closest one of its major version, else the newest older one.
[[nodiscard]] std::string nearest_builtin_model(int major, int minor);

struct ModelValue {
  enum class Kind : std::uint8_t { flag, count, bytes, real, choice, sizes };

  std::string key, text, meaning;  // `text` is what --set accepts: "132", "50MiB", "true", "sectors", "32KiB,64KiB"
  Kind kind = Kind::real;
  std::optional<double> number;  // none for a choice or a list of sizes
  double least = 0, most = 0;
  std::vector<std::string> choices;
  Provenance provenance;
};

// Every value, section by section.
[[nodiscard]] std::vector<ModelValue> model_values(const GpuModel& gpu);
[[nodiscard]] std::vector<std::string> model_keys();
[[nodiscard]] bool is_model_key(std::string_view key);

// These throw InputError for an unknown key or a value outside its range. A number is rounded where the value is whole.
// Setting clears `checked_on_hardware`.
[[nodiscard]] ModelValue model_value(const GpuModel& gpu, std::string_view key);
[[nodiscard]] double model_number(const GpuModel& gpu, std::string_view key);
void set_model_number(GpuModel& gpu, std::string_view key, double number, Provenance provenance = {Origin::overridden});
void set_model_text(GpuModel& gpu, std::string_view key, std::string_view text,
                    Provenance provenance = {Origin::overridden});

// A file that loads as the same model, with each value's origin, evidence and uncertainty. If `base` names a built-in
// model, inherited values that equal its own are left to it.
[[nodiscard]] std::string model_toml(const GpuModel& gpu, std::string_view base = {});

// 16 hex digits that depend on the values alone.
[[nodiscard]] std::string model_hash(const GpuModel& gpu);

}  // namespace warpcast
