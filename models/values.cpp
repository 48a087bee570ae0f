// Reading and changing a model's values by key.
#include <algorithm>

#include "models/catalog.hpp"
#include "models/fields.hpp"
#include "traces/support/format.hpp"

namespace warpcast {
namespace {

const Place nowhere;

// Callers only read through these.
std::vector<Field> fields_to_read(const GpuModel& gpu) { return fields_of(const_cast<GpuModel&>(gpu)); }

ModelValue describe(const Field& field, const GpuModel& gpu) {
  ModelValue value{std::string(field.key),
                   field.text(),
                   std::string(field.meaning),
                   field.kind(),
                   field.number(),
                   field.least,
                   field.most};
  if (const auto* choice = std::get_if<Field::Choice>(&field.target)) {
    value.choices.assign(choice->names.begin(), choice->names.end());
  }
  if (const auto found = gpu.provenance.find(value.key); found != gpu.provenance.end())
    value.provenance = found->second;
  return value;
}

void record_change(GpuModel& gpu, std::string_view key, Provenance provenance) {
  gpu.provenance[std::string(key)] = std::move(provenance);
  gpu.checked_on_hardware = false;
}

// A what-if on one value should not need a second override for each value that merely cannot exceed it.
void shrink_dependents(GpuModel& gpu) {
  const auto overridden = [&](const char* key) { return gpu.provenance[key].origin == Origin::overridden; };
  const auto follows = [&](const char* key, const char* leader) {
    if (overridden(key) || !overridden(leader)) return false;
    record_change(gpu, key, {Origin::overridden, text_of("lowered to fit {}", leader)});
    return true;
  };
  const auto cap = [&](auto& value, const char* key, auto most, const char* leader) {
    if (value > most && follows(key, leader)) value = most;
  };
  cap(gpu.sm.groups, "sm.groups", gpu.sm.count, "sm.count");
  cap(gpu.l1.victim_choices, "l1.victim_choices", gpu.l1.ways, "l1.ways");
  cap(gpu.l2.victim_choices, "l2.victim_choices", gpu.l2.ways, "l2.ways");

  auto& carveouts = gpu.shared.carveouts;
  if (carveouts.empty()) return;
  const std::uint64_t pool = gpu.l1.size;
  if (gpu.l1.pooled && carveouts.front() < pool && carveouts.back() >= pool && follows("shared.carveouts", "l1.size")) {
    std::erase_if(carveouts, [&](std::uint64_t bytes) { return bytes >= pool; });
  }
  const std::uint64_t room = carveouts.back() - std::min(carveouts.back(), gpu.shared.reserved_per_block);
  cap(gpu.shared.max_per_block, "shared.max_per_block", room, "shared.carveouts");
}

}  // namespace

std::string_view name_of(Origin origin) {
  constexpr std::string_view names[] = {"documented", "queried", "measured",  "fitted",
                                        "inherited",  "assumed", "overridden"};
  return names[static_cast<int>(origin)];
}

std::vector<ModelValue> model_values(const GpuModel& gpu) {
  std::vector<ModelValue> values;
  for (const Field& field : fields_to_read(gpu)) values.push_back(describe(field, gpu));
  return values;
}

std::vector<std::string> model_keys() {
  GpuModel any;
  std::vector<std::string> keys;
  for (const Field& field : fields_of(any)) keys.emplace_back(field.key);
  return keys;
}

bool is_model_key(std::string_view key) {
  const auto keys = model_keys();
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

ModelValue model_value(const GpuModel& gpu, std::string_view key) {
  const auto fields = fields_to_read(gpu);
  return describe(find_field(fields, key, nowhere), gpu);
}

double model_number(const GpuModel& gpu, std::string_view key) {
  const auto number = model_value(gpu, key).number;
  if (!number) throw InputError({}, text_of("{} is not a number", key), "read it as text");
  return *number;
}

void set_model_number(GpuModel& gpu, std::string_view key, double number, Provenance provenance) {
  const auto fields = fields_of(gpu);
  const Field& field = find_field(fields, key, nowhere);
  field.set_number(number, {});
  record_change(gpu, field.key, std::move(provenance));
}

void set_model_text(GpuModel& gpu, std::string_view key, std::string_view text, Provenance provenance) {
  const auto fields = fields_of(gpu);
  const Field& field = find_field(fields, key, nowhere);
  field.set_text(text, {});
  record_change(gpu, field.key, std::move(provenance));
}

void apply_overrides(GpuModel& gpu, std::span<const std::string> overrides) {
  if (overrides.empty()) return;
  for (const std::string_view setting : overrides) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string_view::npos) {
      throw InputError({"--set"}, text_of("'{}' has no value", setting), "write KEY=VALUE, as in l2.size=32MiB");
    }
    set_model_text(gpu, setting.substr(0, equals), setting.substr(equals + 1));
  }
  shrink_dependents(gpu);
  check_model(gpu);
}

GpuModel derive_model(const GpuModel& base, std::string name) {
  GpuModel gpu = base;
  gpu.name = std::move(name);
  gpu.checked_on_hardware = false;
  for (auto& entry : gpu.provenance) {
    Provenance& provenance = entry.second;
    if (provenance.origin == Origin::inherited) continue;
    provenance = {Origin::inherited, text_of("from {}, where it is {}", base.name, name_of(provenance.origin))};
  }
  return gpu;
}

std::string model_hash(const GpuModel& gpu) {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const Field& field : fields_to_read(gpu)) {
    for (const char letter : text_of("{}={};", field.key, field.text())) {
      hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3;
    }
  }
  return text_of("{:016x}", hash);
}

}  // namespace warpcast
