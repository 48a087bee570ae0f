#include "traces/sketch/arrangement.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "traces/launch/memory.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::sketch {
namespace {

using launch::Operator;

// More than any buffer holds, and far from overflowing.
constexpr std::uint64_t most_arranged_items = std::uint64_t{1} << 48;

Sum whole(std::uint64_t number) { return {static_cast<std::int64_t>(number)}; }

std::uint64_t capped_product(std::uint64_t a, std::uint64_t b) {
  return static_cast<std::uint64_t>(std::min<__uint128_t>(__uint128_t{a} * b, most_arranged_items));
}

void require_one_each(const launch::Node& choice, std::size_t dimensions) {
  if (choice.operands.size() != dimensions)
    throw InputError{choice.place,
                     text_of("`{}` is given {} values for an array of {} dimensions", choice.name,
                             choice.operands.size(), dimensions),
                     "give one for each, as in order(1, 0) or tiled(8, 8)"};
}

std::vector<std::size_t> axes_in(const launch::Node& choice, std::size_t dimensions, const Scope& scope) {
  std::vector<std::size_t> axes;
  for (const launch::Node& operand : choice.operands) {
    const auto axis = static_cast<std::size_t>(launch::integer_of(operand, scope));
    if (axis >= dimensions || std::ranges::count(axes, axis) != 0)
      throw InputError{operand.place, text_of("`{}` names a dimension twice, or one that the array lacks", choice.name),
                       text_of("they are numbered from 0 to {}", dimensions - 1)};
    axes.push_back(axis);
  }
  return axes;
}

// Moves bit i to i * spacing by halving, as programs for Morton order do.
Sum spaced_out(Sum value, unsigned bits, unsigned spacing, Integers& integers) {
  for (unsigned run = std::bit_ceil(bits) / 2; run != 0; run /= 2) {
    std::uint64_t mask = 0;
    for (unsigned bit = 0; bit < bits; ++bit) mask |= std::uint64_t{1} << (bit / run * run * spacing + bit % run);
    const Sum moved = integers.apply(Operator::shift_left, value, whole(std::uint64_t{run} * (spacing - 1)));
    value = integers.apply(Operator::bit_and, integers.apply(Operator::bit_or, value, moved), whole(mask));
  }
  return value;
}

std::uint64_t closed_up(std::uint64_t spaced, std::uint64_t count, unsigned spacing) {
  if (spacing == 1) return spaced % count;
  std::uint64_t value = 0;
  for (std::uint64_t bit = 1; bit < count; bit *= 2, spaced >>= spacing) value |= (spaced & 1) * bit;
  return value;
}

}  // namespace

const std::vector<std::string>& arrangement_names() {
  static const std::vector<std::string> names = {"rows", "order", "tiled", "morton"};
  return names;
}

Arrangement::Arrangement(const launch::Node& choice, Sizes sizes, const Scope& scope) {
  const std::string name = lower_case(choice.name);
  const std::size_t dimensions = sizes.size();
  if (name == "rows" && choice.operands.empty()) return;
  sizes_ = std::move(sizes);
  if (name == "order") {
    require_one_each(choice, dimensions);
    const std::vector<std::size_t> axes = axes_in(choice, dimensions, scope);
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) add_digit(*axis, 1, sizes_[*axis]);
  } else if (name == "tiled") {
    require_one_each(choice, dimensions);
    add_tiles(launch::sizes_of(choice.operands, scope));
  } else if (name == "morton") {
    std::vector<std::size_t> axes = axes_in(choice, dimensions, scope);
    if (axes.empty()) {
      axes.resize(dimensions);
      std::iota(axes.begin(), axes.end(), 0);
    }
    add_interleaved(axes);
    for (std::size_t axis = dimensions; axis-- > 0;)
      if (std::ranges::count(axes, axis) == 0) add_digit(axis, 1, sizes_[axis]);
  } else {
    throw InputError{choice.place, "this is not a layout", "write rows, order(1, 0), tiled(8, 8) or morton"};
  }
  if (items_ == most_arranged_items)
    throw InputError{choice.place, "no memory holds the array in this layout", "make it, or its tiles, smaller"};
}

void Arrangement::add_digit(std::size_t axis, std::uint64_t unit, std::uint64_t count) {
  if (count > 1) digits_.push_back({axis, unit, count, items_});
  items_ = capped_product(items_, count);
}

void Arrangement::add_tiles(const Sizes& tile) {
  for (std::size_t axis = tile.size(); axis-- > 0;) add_digit(axis, 1, tile[axis]);
  for (std::size_t axis = tile.size(); axis-- > 0;) add_digit(axis, tile[axis], (sizes_[axis] - 1) / tile[axis] + 1);
}

// The last axis has the lowest bit. One that runs out of bits leaves the rest to the others.
void Arrangement::add_interleaved(std::vector<std::size_t> axes) {
  const auto padded = [&](std::size_t axis) { return std::bit_ceil(sizes_[axis]); };
  std::ranges::reverse(axes);
  for (std::uint64_t unit = 1;;) {
    std::erase_if(axes, [&](std::size_t axis) { return padded(axis) == unit; });
    if (axes.empty()) return;
    const std::uint64_t count = padded(std::ranges::min(axes, {}, padded)) / unit;
    std::uint64_t stride = items_;
    for (const std::size_t axis : axes) {
      digits_.push_back({axis, unit, count, stride, static_cast<unsigned>(axes.size())});
      stride = capped_product(stride, 2);
      items_ = capped_product(items_, count);
    }
    unit *= count;
  }
}

Sum Arrangement::value_of(const Digit& digit, const Sum& index, Integers& integers) const {
  const std::uint64_t size = sizes_[digit.axis];
  const bool is_top = digit.unit * digit.count >= size;
  if (digit.unit == 1 && is_top && digit.spacing == 1) return index;
  Sum value =
      integers.apply(Operator::divide, integers.assumed(index, {0, whole(size).constant - 1}), whole(digit.unit));
  if (!is_top) value = integers.apply(Operator::remainder, value, whole(digit.count));
  return digit.spacing == 1 ? value : spaced_out(value, std::countr_zero(digit.count), digit.spacing, integers);
}

Sum Arrangement::position(const std::vector<Sum>& indices, Integers& integers) const {
  Sum position;
  for (const Digit& digit : digits_) {
    const Sum& index = indices[digit.axis];
    position = position.plus(value_of(digit, index, integers), whole(digit.stride).constant);
    // Spacing drops the bits that an index should not have. They lead out of the array instead, which is reported.
    if (const std::uint64_t end = digit.unit * digit.count; digit.spacing != 1 && end >= sizes_[digit.axis])
      position =
          position.plus(integers.apply(Operator::shift_right, index, {std::countr_zero(end)}), whole(items_).constant);
  }
  return position;
}

launch::Contents Arrangement::rearranged(launch::Contents rows, std::size_t item_bytes) const {
  if (!rows) return {};
  const auto generate = [*this, rows = std::move(rows), item_bytes](std::uint64_t first, std::size_t count,
                                                                    std::byte* out) {
    Sizes indices;
    for (std::size_t n = 0; n < count; ++n) {
      indices.assign(sizes_.size(), 0);
      for (const Digit& digit : digits_)
        indices[digit.axis] += closed_up((first + n) / digit.stride, digit.count, digit.spacing) * digit.unit;
      std::uint64_t flat = 0;
      for (std::size_t axis = 0; axis < sizes_.size(); ++axis) flat = flat * sizes_[axis] + indices[axis];
      const std::span item(out + n * item_bytes, item_bytes);
      if (std::ranges::equal(indices, sizes_, std::less{})) {
        rows(flat * item_bytes, item);
      } else {
        std::ranges::fill(item, std::byte{0});
      }
    }
  };
  return launch::contents_of(generate, item_bytes);
}

}  // namespace warpcast::sketch
