// Every value of a model as one list, so that loading, overriding and writing need no list of their own.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "models/catalog.hpp"
#include "traces/support/error.hpp"

namespace warpcast {

struct Field {
  struct Choice {
    std::uint8_t* index = nullptr;
    std::span<const std::string_view> names;
  };
  // In the order of ModelValue::Kind.
  using Target = std::variant<bool*, std::uint32_t*, std::uint64_t*, double*, Choice, std::vector<std::uint64_t>*>;

  std::string_view key, meaning;
  Target target;
  double least = 0, most = 0;

  [[nodiscard]] ModelValue::Kind kind() const { return static_cast<ModelValue::Kind>(target.index()); }
  [[nodiscard]] std::optional<double> number() const;
  [[nodiscard]] std::string text() const;

  // Both throw InputError at `place` for a value that the field cannot take.
  void set_number(double value, const Place& place) const;
  void set_text(std::string_view value, const Place& place) const;
};

// The fields point into `gpu`.
[[nodiscard]] std::vector<Field> fields_of(GpuModel& gpu);

// Throws InputError at `place`, with the nearest key, if there is no such field.
[[nodiscard]] const Field& find_field(std::span<const Field> fields, std::string_view key, const Place& place);

}  // namespace warpcast
