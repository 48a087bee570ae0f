#include "traces/language/element.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#include "traces/language/operators.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

constexpr std::array<std::string_view, 12> scalar_names = {"u8",  "i8",  "u16", "i16",  "u32", "i32",
                                                           "u64", "i64", "f16", "bf16", "f32", "f64"};

std::optional<ScalarType> cuda_scalar(std::string_view name) {
  using enum ScalarType;
  static constexpr std::pair<std::string_view, ScalarType> names[] = {
      {"uchar", u8},     {"char", i8},     {"ushort", u16},   {"short", i16},        {"uint", u32},
      {"unsigned", u32}, {"int", i32},     {"ulong", u64},    {"long", i64},         {"size_t", u64},
      {"half", f16},     {"__half", f16},  {"float", f32},    {"double", f64},       {"__nv_bfloat16", bf16},
      {"uint8_t", u8},   {"int8_t", i8},   {"uint16_t", u16}, {"int16_t", i16},      {"uint32_t", u32},
      {"int32_t", i32},  {"int64_t", i64}, {"uint64_t", u64}, {"nv_bfloat16", bf16}, {"bool", u8}};
  for (const auto& [known, type] : names)
    if (known == name) return type;
  return std::nullopt;
}

// A 16-bit float with this many bits of fraction, rounded to nearest and ties to even.
template <int fraction_bits>
[[gnu::always_inline]] inline std::uint16_t short_float(double value) {
  constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  constexpr std::uint64_t infinity = 0x7FFF >> fraction_bits << fraction_bits;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const int exponent = static_cast<int>(bits >> 52 & 0x7FF) - 1023 + bias;
  if (exponent > 0 && exponent <= 2 * bias) [[likely]] {
    constexpr int spare = 52 - fraction_bits;
    const std::uint64_t size = (bits << 1 >> 1) - (std::uint64_t{1023 - bias} << 52);
    return static_cast<std::uint16_t>(bits >> 63 << 15 |
                                      (size + (1ULL << (spare - 1)) - 1 + (size >> spare & 1)) >> spare);
  }
  if (std::isnan(value)) return 0x7FFF;
  const int dropped = std::min(52 - fraction_bits + std::max(1 - exponent, 0), 63);
  const std::uint64_t digits = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
  const std::uint64_t rounded = (digits + (1ULL << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
  const std::uint64_t size = (static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << fraction_bits) + rounded;
  return static_cast<std::uint16_t>(bits >> 63 << 15 | std::min(size, infinity));
}

template <class From, class Convert>
void store_each(const From* values, std::size_t count, std::byte* out, Convert convert) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto converted = convert(values[i]);
    std::memcpy(out + i * sizeof converted, &converted, sizeof converted);
  }
}

template <class To, class From>
void store_as(const From* values, std::size_t count, std::byte* out) {
  store_each(values, count, out, [](From value) {
    if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) return static_cast<To>(truncated(value));
    return static_cast<To>(value);
  });
}

template <class From>
void store_any(ScalarType type, const From* values, std::size_t count, std::byte* out) {
  switch (type) {
    case ScalarType::u8:
    case ScalarType::i8: return store_as<std::uint8_t>(values, count, out);
    case ScalarType::u16:
    case ScalarType::i16: return store_as<std::uint16_t>(values, count, out);
    case ScalarType::u32:
    case ScalarType::i32: return store_as<std::uint32_t>(values, count, out);
    case ScalarType::u64:
    case ScalarType::i64: return store_as<std::uint64_t>(values, count, out);
    case ScalarType::f16:
      return store_each(values, count, out, [](From value) { return short_float<10>(static_cast<double>(value)); });
    case ScalarType::bf16:
      return store_each(values, count, out, [](From value) { return short_float<7>(static_cast<double>(value)); });
    case ScalarType::f32: return store_as<float>(values, count, out);
    case ScalarType::f64: return store_as<double>(values, count, out);
  }
}

double half_value(std::uint64_t bits) {
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  const double special = fraction == 0 ? HUGE_VAL : std::nan("");
  const double size =
      exponent == 31 ? special : std::ldexp(fraction + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25);
  return (bits & 0x8000) != 0 ? -size : size;
}

}  // namespace

std::string Element::name() const {
  return std::string(scalar_names[static_cast<std::size_t>(type)]) + (lanes > 1 ? "x" + std::to_string(lanes) : "");
}

std::optional<Element> element_named(std::string_view name) {
  static constexpr std::pair<std::string_view, unsigned> vectors[] = {{"", 1},   {"x1", 1}, {"x2", 2},  {"x3", 3},
                                                                      {"x4", 4}, {"x8", 8}, {"x16", 16}};
  for (std::size_t type = 0; type < scalar_names.size(); ++type) {
    if (!name.starts_with(scalar_names[type])) continue;
    for (const auto& [ending, lanes] : vectors)
      if (name.substr(scalar_names[type].size()) == ending) return Element{static_cast<ScalarType>(type), lanes};
  }
  if (const auto type = cuda_scalar(name)) return Element{*type, 1};
  if (name.empty() || name.back() < '2' || name.back() > '4') return std::nullopt;
  const auto type = cuda_scalar(name.substr(0, name.size() - 1));
  return type ? std::optional(Element{*type, static_cast<unsigned>(name.back() - '0')}) : std::nullopt;
}

std::string suggest_element(std::string_view given) {
  std::vector<std::string> names(scalar_names.begin(), scalar_names.end());
  names.insert(names.end(), {"u8x4", "f32x2", "f32x4"});
  return suggest_name(given, names);
}

void store_scalars(ScalarType type, const std::int64_t* values, std::size_t count, std::byte* out) {
  store_any(type, values, count, out);
}

void store_scalars(ScalarType type, const double* values, std::size_t count, std::byte* out) {
  store_any(type, values, count, out);
}

void store_number(ScalarType type, const Value& number, std::byte* out) {
  if (const auto* integer = std::get_if<std::int64_t>(&number)) return store_any(type, integer, 1, out);
  store_any(type, &std::get<double>(number), 1, out);
}

double load_scalar(ScalarType type, const std::byte* scalar) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, scalar, size_of(type));
  switch (type) {
    case ScalarType::i8: return static_cast<std::int8_t>(bits);
    case ScalarType::i16: return static_cast<std::int16_t>(bits);
    case ScalarType::i32: return static_cast<std::int32_t>(bits);
    case ScalarType::i64: return static_cast<double>(static_cast<std::int64_t>(bits));
    case ScalarType::f16: return half_value(bits);
    case ScalarType::bf16: return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
    case ScalarType::f32: return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case ScalarType::f64: return std::bit_cast<double>(bits);
    default: return static_cast<double>(bits);
  }
}

Value fitted_integer(const Value& number, unsigned bytes, const Place& place) {
  const auto* real = std::get_if<double>(&number);
  const std::int64_t whole = real != nullptr ? truncated(*real) : std::get<std::int64_t>(number);
  if (real != nullptr && static_cast<double>(whole) != *real)
    throw InputError{place, to_text(number) + " is given where an integer is needed",
                     "check the order of the arguments"};
  if (bytes < 8 && (whole < -(std::int64_t{1} << (8 * bytes - 1)) || whole >= std::int64_t{1} << 8 * bytes))
    throw InputError{place, to_text(number) + " does not fit " + std::to_string(8 * bytes) + " bits",
                     "check the order of the arguments, and their types"};
  return whole;
}

}  // namespace warpcast::launch
