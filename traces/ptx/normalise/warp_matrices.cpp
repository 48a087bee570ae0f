// A wmma fragment's layout is ptxas's to choose. It uses that of mma.sync, made of 8-row tiles of 16 bytes a row.
#include <algorithm>
#include <optional>

#include "traces/ptx/normalise/builder.hpp"
#include "traces/ptx/normalise/passes.hpp"
#include "traces/ptx/parse/types.hpp"

namespace warpcast::ptx {
namespace {

struct Shape {
  unsigned m = 0, n = 0, k = 0;
};

// A tile's first element, as (row or column of the result, the other index).
struct Tile {
  unsigned outer = 0, inner = 0;
};

std::optional<Shape> shape_of(const Node& node) {
  if (node.has("m16n16k16")) return Shape{16, 16, 16};
  if (node.has("m32n8k16")) return Shape{32, 8, 16};
  if (node.has("m16n16k8")) return Shape{16, 16, 8};
  if (node.has("m8n8k4")) return Shape{8, 8, 4};
  return std::nullopt;
}

// An 8 by 32 product is the transpose of a 32 by 8 one, in which A and B change places.
Node transposed(Node node) {
  std::vector<std::string>& words = node.statement.modifiers;
  constexpr std::pair<std::string_view, std::string_view> opposites[] = {
      {"a", "b"}, {"row", "col"}, {"m8n32k16", "m32n8k16"}};
  std::vector<std::string*> types;
  for (std::string& word : words) {
    if (type_named(word)) types.push_back(&word);
    for (const auto& [one, other] : opposites)
      if (word == one || word == other) word = word == one ? other : one;
  }
  if (types.size() == 4) std::swap(*types[1], *types[2]);
  if (node.has("mma") && node.statement.operands.size() == 4) std::swap(node.operand(1), node.operand(2));
  return node;
}

class FragmentMover {
 public:
  FragmentMover(Code& code, const Node& node, Shape shape, std::vector<Node>& out)
      : code_(code),
        node_(node),
        build_(code, node, out),
        shape_(shape),
        size_(node.type.bytes),
        registers_(node.operand(node.has_result ? 0 : 1).parts),
        by_rows_(node.has("row")) {}

  // False, with nothing written, for the forms that are not handled.
  bool expand() {
    const bool a = node_.has("a"), input = a || node_.has("b");
    const unsigned rows = node_.has("b") ? shape_.k : shape_.m, columns = a ? shape_.k : shape_.n;
    straight_ = by_rows_ != node_.has("b");
    std::vector<Tile> tiles;
    if (size_ == 0 || size_ > 8 || (size_ == 8) != (shape_.m == 8)) return false;
    const unsigned width = input ? std::max(16 / size_, 4U) : 8, height = node_.has("b") ? 8 : std::min(rows, 16U);
    for (unsigned outer = 0; outer < (node_.has("b") ? columns : rows); outer += height)
      for (unsigned inner = 0; inner < (node_.has("b") ? rows : columns); inner += width)
        for (unsigned half = 0; half < height; half += 8) tiles.push_back({outer + half, inner});
    const std::size_t needed = tiles.size() * (input || size_ == 2 ? 1 : 2);
    if ((size_ == 1 && !straight_) || registers_.size() < needed || node_.address()->parts.size() != 1) return false;
    stride_ = node_.statement.operands.size() > 2 ? node_.operand(2) : immediate(by_rows_ ? columns : rows);
    lane_ = build_.special("%laneid");
    if (input && node_.space == StateSpace::shared && (straight_ || size_ == 2) &&
        (tiles.size() == 2 || tiles.size() % 4 == 0))
      load_matrices(tiles);
    else
      move_tiles(tiles, width / 4);
    // Fragments of halves hold every element more than once.
    for (std::size_t n = needed; node_.has_result && n < registers_.size(); ++n)
      build_.add("mov.b32", {registers_[n], registers_[n % needed]});
    return true;
  }

 private:
  Operand lane_field(unsigned shift, unsigned mask, unsigned scale) {
    const Operand field =
        build_.compute("and.b32", {build_.compute("shr.u32", {lane_, immediate(shift)}), immediate(mask)});
    return build_.compute("mul.lo.u32", {field, immediate(scale)});
  }

  Operand plus(const Operand& a, const Operand& b) { return build_.compute("add.u32", {a, b}); }

  Operand address_of(const Operand& line, const Operand& place) {
    Operand address = *node_.address();
    const Operand element = plus(build_.compute("mul.lo.u32", {line, stride_}), place), base = address.parts[0];
    if (base.form == Form::integer || (base.form == Form::reg && code_.registers[base.index].bytes == 4)) {
      address.parts[0] = plus(build_.compute("mul.lo.u32", {element, immediate(size_)}), base);
    } else {
      const Type wide{Kind::bits, 8};
      address.parts[0] = build_.compute(
          "add.u64",
          {build_.compute("mov.u64", {base}, wide), build_.compute("mul.wide.u32", {element, immediate(size_)}, wide)},
          wide);
    }
    return address;
  }

  void load_matrices(const std::vector<Tile>& tiles) {
    const std::size_t count = std::min<std::size_t>(tiles.size(), 4);
    for (std::size_t first = 0; first < tiles.size(); first += count) {
      // Each eight lanes name the rows of one tile.
      const auto coordinate = [&](unsigned Tile::*part) {
        const unsigned start = tiles[first].*part;
        const Operand second = lane_field(3, 1, tiles[first + 1].*part - start);
        return plus(count == 2 ? second : plus(second, lane_field(4, 1, tiles[first + 2].*part - start)),
                    immediate(start));
      };
      const Operand outer = coordinate(&Tile::outer), inner = coordinate(&Tile::inner), row = lane_field(0, 7, 1);
      const Operand address = straight_ ? address_of(plus(outer, row), inner) : address_of(plus(inner, row), outer);
      const auto start = registers_.begin() + static_cast<std::ptrdiff_t>(first);
      build_.add("ldmatrix.sync.aligned.m8n8.x" + std::to_string(count) + (straight_ ? "" : ".trans") + ".shared.b16",
                 {list_of({start, start + static_cast<std::ptrdiff_t>(count)}), address});
    }
  }

  void move(const std::string& type, const Operand& data, const Operand& address) {
    const std::string space = node_.space == StateSpace::generic  ? "."
                              : node_.space == StateSpace::shared ? ".shared."
                                                                  : ".global.";
    build_.add((node_.has_result ? "ld" : "st") + space + type,
               node_.has_result ? std::vector{data, address} : std::vector{address, data});
  }

  // Lane l holds `run` neighbouring elements of row l / 4 of each tile.
  void move_tiles(const std::vector<Tile>& tiles, unsigned run) {
    const Operand row = lane_field(2, 7, 1), column = lane_field(0, 3, run);
    const unsigned words = run * size_ / std::max(size_, 4U);
    const std::string word = size_ == 8 ? "b64" : "b32";
    auto data = registers_.begin();
    for (const Tile tile : tiles) {
      const Operand outer = immediate(tile.outer), inner = immediate(tile.inner);
      if (straight_) {
        move(words == 2 ? "v2." + word : word, words == 2 ? list_of({data, data + 2}) : *data,
             address_of(plus(row, outer), plus(column, inner)));
      } else if (size_ >= 4) {
        for (unsigned n = 0; n < words; ++n)
          move(word, data[n], address_of(plus(column, immediate(tile.inner + n)), plus(row, outer)));
      } else {
        constexpr std::string_view transpose = "movmatrix.sync.aligned.m8n8.trans.b16";
        const Operand flipped = node_.has_result ? reg(code_.add_register({})) : build_.compute(transpose, {*data});
        move("b32", flipped, address_of(plus(row, inner), plus(column, outer)));
        if (node_.has_result) build_.add(transpose, {*data, flipped});
      }
      data += words;
    }
  }

  Code& code_;
  const Node& node_;
  Builder build_;
  Shape shape_;
  unsigned size_;
  const std::vector<Operand>& registers_;
  bool by_rows_, straight_ = true;  // straight: a tile's rows lie along memory
  Operand stride_, lane_;
};

// Doubles have one mma of the same shape.
bool expand_double_product(Code& code, const Node& node, std::vector<Node>& out) {
  if (!node.has("f64") || node.has("rz") || node.has("rm") || node.has("rp")) return false;
  Builder(code, node, out).add("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", node.statement.operands);
  return true;
}

bool expand_product(Code& code, const Node& node, Shape shape, std::vector<Node>& out) {
  if (shape.m == 8) return expand_double_product(code, node, out);
  std::vector<std::string> types;
  for (const std::string& word : node.statement.modifiers)
    if (type_named(word)) types.push_back(word);
  if (types.size() == 2) types.insert(types.begin() + 1, 2, "f16");
  if (types.size() != 4 || node.statement.operands.size() != 4 ||
      type_named(types[0])->bytes != type_named(types[3])->bytes)
    return false;
  const unsigned depth = shape.k * type_named(types[1])->bytes / 16, sums = type_named(types[0])->bytes;
  const unsigned across = shape.n / 8, count = shape.m / 16 * across;
  const std::size_t needed[] = {count * sums, shape.m / 8 * depth, across * depth, count * sums};
  for (std::size_t n = 0; n < 4; ++n)
    if (node.operand(n).parts.size() < needed[n]) return false;
  const auto slice = [&](std::size_t operand, unsigned index, unsigned length) {
    const auto start = node.operand(operand).parts.begin() + index * length;
    return list_of({start, start + length});
  };
  const std::string name = "mma.sync.aligned.m16n8k" + std::to_string(shape.k) + ".row.col." +
                           (node.has("satfinite") && node.is_integer() ? "satfinite." : "") + types[0] + "." +
                           types[1] + "." + types[2] + "." + types[3];
  Builder build(code, node, out);
  // The results go through new registers, since they may share theirs with the inputs of a later part.
  std::vector<Operand> results;
  for (unsigned n = 0; n < count * sums; ++n) results.push_back(reg(code.add_register({})));
  for (unsigned n = 0; n < count; ++n)
    build.add(name, {list_of({results.begin() + n * sums, results.begin() + (n + 1) * sums}),
                     slice(1, n / across, 2 * depth), slice(2, n % across, depth), slice(3, n, sums)});
  for (std::size_t n = 0; n < results.size(); ++n) build.add("mov.b32", {node.operand(0).parts[n], results[n]});
  return true;
}

}  // namespace

void expand_warp_matrices(Code& code) {
  Replacements replacements;
  for (const Block& block : code.blocks) {
    for (const Node& written : block.nodes) {
      if (!written.is(Opcode::wmma)) continue;
      const Node node = written.has("m8n32k16") ? transposed(written) : written;
      const std::optional<Shape> shape = shape_of(node);
      if (!shape || node.guarded() || node.statement.operands.size() < 2 || node.effect == Effect::fence) continue;
      std::vector<Node> nodes;
      if (node.has("mma") ? expand_product(code, node, *shape, nodes)
                          : FragmentMover(code, node, *shape, nodes).expand())
        replacements[&written] = std::move(nodes);
    }
  }
  replace_nodes(code, replacements);
}

}  // namespace warpcast::ptx
