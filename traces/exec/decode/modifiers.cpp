#include <algorithm>

#include "traces/exec/decode/builder.hpp"
#include "traces/support/format.hpp"

namespace warpcast::exec {
namespace {

constexpr std::pair<std::string_view, TypeName> type_names[] = {
    {"b32", {Type::u32}},
    {"u32", {Type::u32}},
    {"s32", {Type::s32}},
    {"f32", {Type::f32}},
    {"b64", {Type::u64}},
    {"u64", {Type::u64}},
    {"s64", {Type::s64}},
    {"f64", {Type::f64}},
    {"b16", {Type::u16}},
    {"u16", {Type::u16}},
    {"s16", {Type::s16}},
    {"f16", {Type::f16}},
    {"b8", {Type::u8}},
    {"u8", {Type::u8}},
    {"s8", {Type::s8}},
    {"pred", {Type::pred}},
    {"bf16", {Type::bf16}},
    {"tf32", {Type::tf32}},
    {"e4m3", {Type::e4m3}},
    {"e5m2", {Type::e5m2}},
    {"u4", {Type::u4}},
    {"s4", {Type::s4}},
    {"f16x2", {Type::f16, true}},
    {"bf16x2", {Type::bf16, true}},
    {"u16x2", {Type::u16, true}},
    {"s16x2", {Type::s16, true}},
    {"e4m3x2", {Type::e4m3, true}},
    {"e5m2x2", {Type::e5m2, true}},
    {"b128", {Type::u64, false, true}},
};

bool names_type(std::string_view word) {
  return std::ranges::any_of(type_names, [&](const auto& known) { return known.first == word; });
}

}  // namespace

void Builder::refuse(const std::string& why, const std::string& remedy) const {
  const std::string name = ptx::spelling_of(statement());
  const Place source = lowered.place_of(index_);
  const std::string from =
      source.file == module.origin && source.line == statement().line ? "" : " (from " + source.text() + ")";
  throw InputError({module.origin, statement().line, statement().column}, text_of("'{}'{} {}", name, from, why),
                   remedy);
}

void Builder::finish() const {
  for (std::size_t n = 0; n < taken_.size(); ++n) {
    const std::string& word = statement().modifiers[n];
    if (!ptx::lists(kind_->hints, word) && !(taken_[n] && (names_type(word) || ptx::lists(kind_->modifiers, word))))
      refuse(text_of("has the modifier .{}, which is unknown or not supported here", word));
  }
}

bool Builder::take(std::string_view modifier) {
  for (std::size_t n = 0; n < taken_.size(); ++n)
    if (!taken_[n] && statement().modifiers[n] == modifier) return taken_[n] = true;
  return false;
}

std::optional<unsigned> Builder::take_one(std::initializer_list<std::string_view> choices) {
  for (unsigned n = 0; n < choices.size(); ++n)
    if (take(choices.begin()[n])) return n;
  return std::nullopt;
}

unsigned Builder::need_one(std::initializer_list<std::string_view> choices) {
  if (const std::optional<unsigned> found = take_one(choices)) return *found;
  std::string names;
  for (const std::string_view choice : choices) names += text_of(" .{}", choice);
  refuse("is not supported in this form", "it needs one of" + names);
}

std::optional<TypeName> Builder::take_type() {
  for (std::size_t n = 0; n < taken_.size(); ++n) {
    for (const auto& [name, type] : type_names) {
      if (taken_[n] || statement().modifiers[n] != name) continue;
      taken_[n] = true;
      return type;
    }
  }
  return std::nullopt;
}

TypeName Builder::need_type() {
  if (const std::optional<TypeName> type = take_type()) return *type;
  refuse("lacks a type that is supported");
}

Mode Builder::take_mode(TypeName type) {
  Mode mode{.type = type.type, .from = type.type, .pairs = type.pairs};
  const std::optional<unsigned> to_whole = take_one({"rni", "rzi", "rmi", "rpi"});
  mode.integral = to_whole.has_value();
  mode.rounding = static_cast<Rounding>(to_whole ? *to_whole : take_one({"rn", "rz", "rm", "rp", "rna"}).value_or(0));
  mode.flush = take("ftz");
  mode.saturate = take("sat");
  mode.finite = take("satfinite");
  mode.relu = take("relu");
  mode.keep_nan = take("NaN");
  mode.xor_sign = take("xorsign") && take("abs");
  return mode;
}

unsigned Builder::take_vector() {
  const std::optional<unsigned> found = take_one({"v2", "v4", "v8"});
  return found ? 2U << *found : 1;
}

std::optional<Area> Builder::take_area() {
  if (take_one({"shared::cta", "shared::cluster"})) return Area::shared;
  if (take_one({"param::entry", "param::func"})) return Area::parameter;
  const std::optional<unsigned> found = take_one({"global", "shared", "local", "const", "param"});
  return found ? std::optional(static_cast<Area>(*found)) : std::nullopt;
}

}  // namespace warpcast::exec
