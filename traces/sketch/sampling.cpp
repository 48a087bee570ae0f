// Reads at real coordinates. A CUDA array leaves them to the texture unit. In other memory they take the loads and the
// arithmetic that a kernel would need for the same result.
#include <algorithm>

#include "traces/sketch/accesses.hpp"

namespace warpcast::sketch {
namespace {

Number literal_real(double value) { return {.kind = Number::Kind::literal, .literal = value}; }

}  // namespace

// `taps` has for each axis its two texels and the second's weight; `texel` has the indices that are chosen so far.
Numbers Accesses::blend(const std::vector<Tap>& taps, Item texel) {
  if (texel.indices.size() == taps.size()) return load(texel, false, false);
  const Tap& tap = taps[texel.indices.size()];
  texel.indices.push_back(tap.first);
  Numbers value = blend(taps, texel);
  if (!array_of(texel).declaration->filtered) return value;
  texel.indices.back() = tap.second;
  const Numbers other = blend(taps, texel);
  Numbers result;
  for (std::size_t lane = 0; lane < value.lanes.size(); ++lane) {
    const Number low = arithmetic_.cast(value.lanes[lane], ScalarType::f32);
    const Number rise =
        arithmetic_.apply(Operator::subtract, arithmetic_.cast(other.lanes[lane], ScalarType::f32), low, texel.place);
    const Number part = arithmetic_.apply(Operator::multiply, tap.weight, rise, texel.place);
    result.lanes.push_back(arithmetic_.apply(Operator::add, part, low, texel.place));
  }
  return result;
}

Numbers Accesses::sample_by_loads(const Item& item, bool bare) {
  const Array& array = array_of(item);
  const auto apply = [&](Operator op, const Number& a, const Number& b) {
    return arithmetic_.apply(op, a, b, item.place);
  };
  std::vector<Tap> taps;
  for (Number at : item.coordinates) {
    // A texel's centre is at a half.
    if (array.declaration->filtered) at = apply(Operator::subtract, at, literal_real(0.5));
    const Number texel = arithmetic_.cast(apply(Operator::floor, at, at), ScalarType::i32);
    const Sum last{static_cast<std::int64_t>(array.shape.sizes[taps.size()]) - 1};
    const auto clamped = [&](const Sum& index) {
      return integers_.apply(Operator::min, integers_.apply(Operator::max, index, {}), last);
    };
    taps.push_back({clamped(texel.sum), clamped(texel.sum.plus({1})), apply(Operator::subtract, at, texel)});
  }
  Numbers value =
      blend(taps, {.array = item.array, .element = item.element, .offset = item.offset, .place = item.place});
  const ScalarType type = item.element.type;
  for (Number& lane : value.lanes) {
    if (array.declaration->filtered && !launch::is_floating(type))
      lane = apply(Operator::multiply, lane, literal_real(1.0 / static_cast<double>(range_of(type).high)));
  }
  if (!bare) return value;
  frame_.access_at(item.place).value_unused = true;
  const launch::Element kept{array.declaration->filtered ? ScalarType::f32 : type, item.element.lanes};
  for (const Operand& word : arithmetic_.pack(value, kept, 4)) keeper_.await(word);
  return value;
}

}  // namespace warpcast::sketch
