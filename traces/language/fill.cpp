#include "traces/language/fill.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>

#include "traces/language/data_file.hpp"
#include "traces/language/formula.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

using FillKind = FillSyntax::Kind;

struct FillName {
  std::string_view name, example;
  FillKind kind;
  std::size_t fewest, most;
};

constexpr FillName fill_names[] = {{"iota", "iota, or iota(24)", FillKind::iota, 0, 1},
                                   {"random", "random(256)", FillKind::random, 1, 1},
                                   {"fill", "fill(1500)", FillKind::fill, 1, 1},
                                   {"uniform", "uniform(-1, 1)", FillKind::uniform, 2, 2},
                                   {"permutation", "permutation", FillKind::permutation, 0, 0},
                                   {"expr", "expr(i / 2 * 1500)", FillKind::expr, 1, 1}};

// A generator from a function of the scalar's index.
template <class Function>
Generator each_scalar(ScalarType type, Function function) {
  return [type, function](std::uint64_t first, std::size_t count, std::byte* out) {
    std::array<decltype(function(first)), fill_batch> values;
    for (std::size_t done = 0; done < count; done += fill_batch) {
      const std::size_t size = std::min(fill_batch, count - done);
      for (std::size_t i = 0; i < size; ++i) values[i] = function(first + done + i);
      store_scalars(type, values.data(), size, out + done * size_of(type));
    }
  };
}

Generator iota(ScalarType type, const Value& step) {
  if (const auto* whole = std::get_if<std::int64_t>(&step))
    return each_scalar(
        type, [by = static_cast<std::uint64_t>(*whole)](std::uint64_t i) { return static_cast<std::int64_t>(i * by); });
  return each_scalar(type, [by = as_real(step)](std::uint64_t i) { return static_cast<double>(i) * by; });
}

Generator random_below(const FillTarget& target, std::int64_t bound, const Place& place) {
  if (bound < 1)
    throw InputError{place, text_of("no number is below {} and at least 0", bound), "give random a bound of 1 or more"};
  const auto modulus = static_cast<std::uint64_t>(bound);
  const RandomStream stream = target.stream;
  if (std::has_single_bit(modulus))
    return each_scalar(target.type,
                       [=](std::uint64_t i) { return static_cast<std::int64_t>(stream.draw(i) & (modulus - 1)); });
  // A multiplication gives the quotient or one less, several times sooner than a division.
  return each_scalar(target.type, [=, reciprocal = ~std::uint64_t{0} / modulus](std::uint64_t i) {
    const std::uint64_t number = stream.draw(i);
    const std::uint64_t rest = number - static_cast<std::uint64_t>(__uint128_t{number} * reciprocal >> 64) * modulus;
    return static_cast<std::int64_t>(rest >= modulus ? rest - modulus : rest);
  });
}

Generator uniform(const FillTarget& target, double low, double high, const Place& place) {
  if (!(low <= high))
    throw InputError{place, text_of("{} is above {}", low, high), "give uniform its lower bound first"};
  const auto draw = [=, stream = target.stream](std::uint64_t i) {
    return low + static_cast<double>(static_cast<std::int64_t>(stream.draw(i) >> 11)) * 0x1p-53 * (high - low);
  };
  if (is_floating(target.type)) return each_scalar(target.type, draw);
  return each_scalar(target.type, [draw](std::uint64_t i) { return std::floor(draw(i)); });
}

// Each round can be undone within the mask, so together they permute it; results past the end are shuffled again.
Generator permutation(const FillTarget& target) {
  const auto bits = static_cast<int>(std::bit_width(target.scalars - 1));
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  std::array<std::uint64_t, 4> keys;
  for (std::size_t round = 0; round < keys.size(); ++round) keys[round] = target.stream.draw(round);
  return each_scalar(target.type, [=, end = target.scalars](std::uint64_t value) {
    if (value >= end) return std::int64_t{0};
    do {
      for (const std::uint64_t key : keys) {
        value = (value * (key | 1) + (key >> 32)) & mask;
        value ^= value >> (bits / 2 + 1);
      }
    } while (value >= end);
    return static_cast<std::int64_t>(value);
  });
}

Generator formula(const Node& node, const FillTarget& target, const Scope& scope) {
  return [type = target.type, compiled = std::make_shared<const Formula>(node, scope, target.stream)](
             std::uint64_t first, std::size_t count, std::byte* out) {
    for (std::size_t done = 0; done < count; done += fill_batch)
      compiled->write(type, first + done, std::min(fill_batch, count - done), out + done * size_of(type));
  };
}

Generator repeated(const FillSyntax& fill, const FillTarget& target, const Scope& scope,
                   std::vector<std::string>& notes) {
  const std::size_t listed = fill.operands.size(), size = size_of(target.type);
  if (listed == 0 || listed > target.scalars)
    throw InputError{fill.place, text_of("{} values are listed for {} scalars", listed, target.scalars),
                     "list at least one, and no more than fit"};
  if (listed > 1 && listed < target.scalars)
    notes.push_back(
        text_of("{}: the {} listed values repeat over {} scalars", fill.place.text(), listed, target.scalars));
  const std::size_t period = (fill_batch + listed - 1) / listed * listed;
  std::vector<std::byte> pattern(period * size);
  for (std::size_t i = 0; i < listed; ++i)
    store_number(target.type, number_of(fill.operands[i], scope), &pattern[i * size]);
  for (std::size_t i = listed * size; i < pattern.size(); ++i) pattern[i] = pattern[i - listed * size];
  return [=](std::uint64_t first, std::size_t count, std::byte* out) {
    for (std::size_t done = 0, at = first % period; done < count; done += period - at, at = 0)
      std::memcpy(out + done * size, &pattern[at * size], std::min(period - at, count - done) * size);
  };
}

// What follows a '['. Inner brackets only group the values for the reader.
void parse_rows(Cursor& cursor, std::vector<Node>& values) {
  const Cursor::Nesting nesting(cursor);
  while (!cursor.accept("]")) {
    if (cursor.accept("[")) {
      parse_rows(cursor, values);
    } else {
      values.push_back(parse_expression(cursor));
    }
    if (!cursor.accept(",") && !cursor.at("]")) cursor.unexpected("',' or ']'", "[1, 2, 3]");
  }
}

Generator from_file(const FillSyntax& fill, const FillTarget& target, std::vector<std::string>& notes) {
  const DataFile file = map_data_file(target.folder / fill.path, fill.place);
  const std::size_t size = size_of(target.type);
  // NumPy has no bf16, so its bits are saved as 16-bit integers.
  if (file.element && file.element->type != target.type &&
      !(target.type == ScalarType::bf16 && size_of(file.element->type) == 2))
    throw InputError{fill.place,
                     text_of("{} holds {}, not {}", fill.path, file.element->name(), Element{target.type}.name()),
                     "declare that type, or convert the file with astype"};
  if (file.bytes < target.scalars * size)
    throw InputError{
        fill.place,
        text_of("{} has {} bytes of data, but the buffer has {}", fill.path, file.bytes, target.scalars * size),
        "make the two sizes equal"};
  if (file.bytes > target.scalars * size)
    notes.push_back(
        text_of("only the first {} of the {} bytes in {} are used", target.scalars * size, file.bytes, fill.path));
  return [data = file.data, size, end = target.scalars](std::uint64_t first, std::size_t count, std::byte* out) {
    const std::size_t present = first < end ? std::min<std::uint64_t>(count, end - first) : 0;
    if (present > 0) std::memcpy(out, data.get() + first * size, present * size);
    std::memset(out + present * size, 0, (count - present) * size);
  };
}

}  // namespace

FillSyntax parse_fill(Cursor& cursor) {
  FillSyntax fill{.place = cursor.place()};
  if (cursor.peek().kind == Token::Kind::path) {
    fill.kind = FillKind::file;
    fill.path = cursor.take().text;
  } else if (cursor.accept("[")) {
    fill.kind = FillKind::list;
    parse_rows(cursor, fill.operands);
  } else if (cursor.peek().kind != Token::Kind::name) {
    fill.kind = FillKind::fill;
    fill.operands.push_back(parse_expression(cursor));
  } else {
    const std::string name = cursor.take().text;
    const auto* known = std::ranges::find(fill_names, name, &FillName::name);
    if (known == std::end(fill_names)) {
      std::vector<std::string> names;
      for (const FillName& other : fill_names) names.emplace_back(other.name);
      throw InputError{fill.place, text_of("'{}' is not a fill", name), suggest_name(name, names)};
    }
    fill.kind = known->kind;
    if (cursor.accept("(")) fill.operands = parse_list(cursor, ")", known->example);
    if (fill.operands.size() < known->fewest || fill.operands.size() > known->most)
      throw InputError{fill.place, text_of("{} is given {} values", name, fill.operands.size()),
                       text_of("write it like {}", known->example)};
  }
  return fill;
}

Generator make_generator(const FillSyntax& fill, const FillTarget& target, const Scope& scope,
                         std::vector<std::string>& notes) {
  const auto operand = [&](std::size_t index) { return number_of(fill.operands[index], scope); };
  switch (fill.kind) {
    case FillKind::iota: return iota(target.type, fill.operands.empty() ? Value(std::int64_t{1}) : operand(0));
    case FillKind::random: return random_below(target, integer_of(fill.operands[0], scope), fill.place);
    case FillKind::uniform: return uniform(target, as_real(operand(0)), as_real(operand(1)), fill.place);
    case FillKind::permutation: return permutation(target);
    case FillKind::expr: return formula(fill.operands[0], target, scope);
    case FillKind::fill:
    case FillKind::list: return repeated(fill, target, scope, notes);
    case FillKind::file: return from_file(fill, target, notes);
    case FillKind::none: break;
  }
  return {};
}

Contents contents_of(Generator generator, std::size_t item_bytes) {
  if (!generator) return {};
  return [generator = std::move(generator), item_bytes](std::uint64_t offset, std::span<std::byte> out) {
    while (!out.empty()) {
      const std::size_t skipped = offset % item_bytes;
      std::size_t written = skipped == 0 ? out.size() / item_bytes * item_bytes : 0;
      if (written > 0) {
        generator(offset / item_bytes, written / item_bytes, out.data());
      } else {
        std::vector<std::byte> item(item_bytes);
        generator(offset / item_bytes, 1, item.data());
        written = std::min(item_bytes - skipped, out.size());
        std::memcpy(out.data(), &item[skipped], written);
      }
      offset += written;
      out = out.subspan(written);
    }
  };
}

Contents contents_of(std::vector<std::byte> bytes) {
  return [bytes = std::move(bytes)](std::uint64_t offset, std::span<std::byte> out) {
    for (std::byte& byte : out) {
      byte = offset < bytes.size() ? bytes[offset] : std::byte{0};
      ++offset;
    }
  };
}

Contents with_pitch(Contents packed, std::uint64_t row_bytes, std::uint64_t pitch) {
  if (!packed || row_bytes == pitch) return packed;
  return [packed = std::move(packed), row_bytes, pitch](std::uint64_t offset, std::span<std::byte> out) {
    while (!out.empty()) {
      const std::uint64_t column = offset % pitch;
      const auto part =
          out.first(std::min<std::uint64_t>((column < row_bytes ? row_bytes : pitch) - column, out.size()));
      if (column < row_bytes) {
        packed(offset / pitch * row_bytes + column, part);
      } else {
        std::ranges::fill(part, std::byte{0});
      }
      offset += part.size();
      out = out.subspan(part.size());
    }
  };
}

}  // namespace warpcast::launch
