#include "models/fields.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <type_traits>

#include "models/async_fields.hpp"
#include "models/rule_fields.hpp"
#include "models/timing_fields.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast {
namespace {

using Kind = ModelValue::Kind;
using Sizes = std::vector<std::uint64_t>;
constexpr std::size_t most_sizes = 64;

template <class Value>
Field::Target target_of(Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    static constexpr auto names = choice_names(Value{});
    return Field::Choice{reinterpret_cast<std::uint8_t*>(&value), names};
  } else {
    return &value;
  }
}

// Unlike format_bytes(), this loses nothing.
std::string exact_size(std::uint64_t bytes) {
  if (bytes == 0 || bytes % 1024 != 0) return std::to_string(bytes);
  return bytes % (1 << 20) == 0 ? text_of("{}MiB", bytes >> 20) : text_of("{}KiB", bytes >> 10);
}

void check_range(const Field& field, double value, const Place& place) {
  if (value >= field.least && value <= field.most) return;
  const bool size = field.kind() == Kind::bytes || field.kind() == Kind::sizes;
  const auto limit = [&](double bound) {
    return size ? exact_size(static_cast<std::uint64_t>(bound)) : text_of("{}", bound);
  };
  throw InputError(place, text_of("{} cannot be {}", field.key, value),
                   text_of("give a value from {} to {}", limit(field.least), limit(field.most)));
}

[[noreturn]] void refuse(const Field& field, std::string_view text, const Place& place, std::string remedy) {
  throw InputError(place, text_of("{} cannot be '{}'", field.key, text), std::move(remedy));
}

std::uint64_t size_from(const Field& field, std::string_view text, const Place& place) {
  const auto bytes = parse_bytes(text);
  if (!bytes) refuse(field, text, place, "give a size such as 4096, 48KiB or 1.5MiB");
  check_range(field, static_cast<double>(*bytes), place);
  return *bytes;
}

Sizes sizes_from(const Field& field, std::string_view text, const Place& place) {
  Sizes sizes;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    if (sizes.size() == most_sizes) {
      throw InputError(place, text_of("{} has too many sizes", field.key), text_of("list at most {}", most_sizes));
    }
    sizes.push_back(size_from(field, text.substr(start, end - start), place));
    start = end + 1;
  }
  std::sort(sizes.begin(), sizes.end());
  return sizes;
}

std::uint8_t choice_from(const Field& field, std::string_view text, const Place& place) {
  const auto names = std::get<Field::Choice>(field.target).names;
  std::string wanted = lower_case(text);
  std::replace(wanted.begin(), wanted.end(), '_', '-');
  const auto found = std::find(names.begin(), names.end(), wanted);
  if (found == names.end()) {
    refuse(field, text, place, suggest_name(wanted, std::vector<std::string>(names.begin(), names.end())));
  }
  return static_cast<std::uint8_t>(found - names.begin());
}

bool flag_from(const Field& field, std::string_view text, const Place& place) {
  const std::string word = lower_case(text);
  if (word != "true" && word != "false" && word != "1" && word != "0") refuse(field, text, place, "give true or false");
  return word == "true" || word == "1";
}

double number_from(const Field& field, std::string_view text, const Place& place) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) {
    refuse(field, text, place, "give a number with no unit, and a point for decimals");
  }
  if (field.kind() == Kind::count && value != std::floor(value)) refuse(field, text, place, "give a whole number");
  return value;
}

}  // namespace

std::optional<double> Field::number() const {
  switch (kind()) {
    case Kind::flag: return *std::get<bool*>(target) ? 1 : 0;
    case Kind::count: return *std::get<std::uint32_t*>(target);
    case Kind::bytes: return static_cast<double>(*std::get<std::uint64_t*>(target));
    case Kind::real: return *std::get<double*>(target);
    default: return std::nullopt;
  }
}

std::string Field::text() const {
  switch (kind()) {
    case Kind::flag: return *std::get<bool*>(target) ? "true" : "false";
    case Kind::count: return std::to_string(*std::get<std::uint32_t*>(target));
    case Kind::bytes: return exact_size(*std::get<std::uint64_t*>(target));
    case Kind::real: return text_of("{}", *std::get<double*>(target));
    case Kind::choice: return std::string(std::get<Choice>(target).names[*std::get<Choice>(target).index]);
    case Kind::sizes: break;
  }
  std::vector<std::string> sizes;
  for (const std::uint64_t bytes : *std::get<Sizes*>(target)) sizes.push_back(exact_size(bytes));
  return joined(sizes, ",");
}

void Field::set_number(double value, const Place& place) const {
  if (!number()) throw InputError(place, text_of("{} is not a number", key), "set it as text");
  if (kind() != Kind::real) value = std::round(value);
  check_range(*this, value, place);
  switch (kind()) {
    case Kind::flag: *std::get<bool*>(target) = value != 0; break;
    case Kind::count: *std::get<std::uint32_t*>(target) = static_cast<std::uint32_t>(value); break;
    case Kind::bytes: *std::get<std::uint64_t*>(target) = static_cast<std::uint64_t>(value); break;
    default: *std::get<double*>(target) = value;
  }
}

void Field::set_text(std::string_view value, const Place& place) const {
  value = trimmed(value);
  switch (kind()) {
    case Kind::flag: *std::get<bool*>(target) = flag_from(*this, value, place); break;
    case Kind::bytes: *std::get<std::uint64_t*>(target) = size_from(*this, value, place); break;
    case Kind::choice: *std::get<Choice>(target).index = choice_from(*this, value, place); break;
    case Kind::sizes: *std::get<Sizes*>(target) = sizes_from(*this, value, place); break;
    default: set_number(number_from(*this, value, place), place);
  }
}

std::vector<Field> fields_of(GpuModel& gpu) {
  std::vector<Field> fields;
  const auto add = [&](std::string_view key, auto& value, double least, double most, std::string_view meaning) {
    fields.push_back({key, meaning, target_of(value), least, most});
  };
  visit_rule_fields(gpu, add);
  visit_timing_fields(gpu, add);
  visit_async_fields(gpu, add);
  return fields;
}

const Field& find_field(std::span<const Field> fields, std::string_view key, const Place& place) {
  const std::string wanted = lower_case(trimmed(key));
  for (const Field& field : fields) {
    if (field.key == wanted) return field;
  }
  throw InputError(place, text_of("a GPU model has no value '{}'", key), suggest_name(wanted, model_keys()));
}

}  // namespace warpcast
