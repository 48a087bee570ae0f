// Textures and surfaces.
#include <bit>

#include "traces/exec/machine/accesses.hpp"
#include "traces/exec/ops/image_ops.hpp"

namespace warpcast::exec::machine {
namespace {

// A uniform register, a word of the parameters' bank, or `none` where it is among the vector registers.
Id take_handle(Lifter& in) {
  if (in.at(Form::uniform)) {
    const Id handle = in.words(in.next(), 1)[0];
    if (in.at(Form::integer) && in.number() != 0) in.refuse("the handle");
    return handle;
  }
  if (in.operands_left() < 2 || !in.at(Form::integer)) return none;
  const auto bank = static_cast<std::uint32_t>(in.number());
  const std::optional<Id> handle = in.bank_word(bank, 4 * in.number());
  if (!handle) in.refuse("the handle");
  return *handle;
}

ImageUse geometry_named(const Lifter& in, std::string_view name) {
  const bool layered = name.starts_with("ARRAY_");
  if (layered) name.remove_prefix(6);
  if (name != "1D" && name != "2D" && (name != "3D" || layered)) in.refuse("the geometry");
  return {.coordinates = static_cast<std::uint8_t>(name[0] - '0' + layered), .layered = layered};
}

// The first two components that are asked for go to the second destination, and the others to the first.
void write_components(Lifter& in, const Operand& rest, const Operand& first, const std::vector<Id>& values, Wide mask) {
  std::array<std::vector<Id>, 2> groups;
  for_lanes(mask & 15, [&](unsigned n) { groups[groups[0].size() / 2].push_back(values[n]); });
  in.write(first, groups[0]);
  in.write(rest, groups[1]);
}

Node& add_image_access(Lifter& in, Handler move, Role role, const ImageUse& use, Id handle,
                       const std::vector<Id>& coordinates, std::vector<Id> outputs) {
  std::vector<Id> address{in.terms.pair(handle, in.terms.constant(0))};
  address.insert(address.end(), coordinates.begin(), coordinates.begin() + use.coordinates);
  Node& node = in.add(move, role, std::move(outputs), address);
  node.locate = locate_texels_code(in.isa);
  node.address = address;
  node.image = true;
  node.op.immediate = node.offset = std::bit_cast<Wide>(use);
  node.op.site = in.site(use.outside == ImageUse::Outside::by_address_mode ? Space::texture : Space::surface,
                         role == Role::store ? Op::store : Op::load);
  node.op.traced = true;
  return node;
}

}  // namespace

// The sources are the layer and the coordinates, then any handle and level of detail. With .SCR they are shared evenly
// between the two operands. Images here have one level, so the level of detail changes nothing.
void fetch_texture(Lifter& in) {
  const Operand &resident = in.next_if_predicate(), &rest = in.next(), &first = in.next(), &front = in.next();
  const Operand* back = in.at(Form::reg) ? &in.next() : nullptr;
  const bool bindless = in.take("B"), has_level = in.take_one({"LZ", "LL", "LB"}) >= 1U;
  Id handle = bindless ? none : take_handle(in);
  ImageUse use = geometry_named(in, in.next().name);
  const Wide mask = in.operands_left() != 0 ? in.number() : 15;
  use.real = !in.is("TLD");
  use.gathers = in.is("TLD4");
  if (use.gathers) use.component = static_cast<std::uint8_t>(in.need_one({"R", "G", "B", "A"}));
  const unsigned total = use.coordinates + (bindless ? 1U : 0U) + (has_level ? 1U : 0U);
  const unsigned in_front = in.take("SCR") && total <= 4 ? (total + 1) / 2 : use.coordinates;
  std::vector<Id> sources = in.words(front, in_front);
  if ((total > in_front && back == nullptr) || (handle == none && !bindless) || (bindless && in.is("TXD"))) in.refuse();
  if (back != nullptr)
    for (const Id word : in.words(*back, in.is("TXD") ? 2U * (use.coordinates - use.layered) : total - in_front))
      sources.push_back(word);
  if (bindless) handle = sources[use.coordinates];
  if (use.layered) std::rotate(sources.begin(), sources.begin() + 1, sources.begin() + use.coordinates);
  const std::vector<Id> values = in.results(4);
  add_image_access(in, fetch_texels, Role::load, use, handle, sources, values);
  in.described.width = static_cast<std::uint8_t>(4 * std::popcount(mask & 15));
  write_components(in, rest, first, values, mask);
  in.write(resident, in.terms.truth(false));
}

void query_texture(Lifter& in) {
  const Operand &rest = in.next(), &first = in.next();
  const bool bindless = in.take("B");
  const Id given = in.words(in.next(), 1)[0];
  if (in.next().name != "TEX_HEADER_DIMENSION") in.refuse("the question");
  const Id handle = bindless ? given : take_handle(in);
  if (handle == none) in.refuse("the handle");
  std::vector<Id> values;
  for (const unsigned what : {0U, 1U, 2U, 4U})
    values.push_back(in.observe(query_image, Width::word, {in.terms.pair(handle, in.terms.constant(0))}, what));
  write_components(in, rest, first, values, in.operands_left() != 0 ? in.number() : 15);
}

void access_surface_memory(Lifter& in) {
  in.need_one({"D"});
  in.need_one({"BA"});
  const unsigned geometry = in.need_one({"1D", "2D", "3D", "1D_ARRAY", "2D_ARRAY"});
  constexpr ImageUse::Outside outside[] = {ImageUse::Outside::clamp, ImageUse::Outside::trap, ImageUse::Outside::zero};
  const ImageUse use{.coordinates = std::array<std::uint8_t, 5>{1, 2, 3, 2, 3}[geometry],
                     .layered = geometry >= 3,
                     .outside = outside[in.take_one({"NEAR", "TRAP", "IGN"}).value_or(0)]};
  const Shape shape = take_shape(in);
  const bool loads = in.is("SULD");
  const Operand &first = in.next(), &second = in.next(), &address = loads ? second : first;
  const Id handle = in.at(Form::reg) ? in.words(in.next(), 1)[0] : take_handle(in);
  if (handle == none || address.parts.size() != 1 || address.parts[0].form != Form::reg || shape.count > 4 ||
      is_signed(shape.type))
    in.refuse();
  const std::vector<Id> coordinates = in.words(address.parts[0], use.coordinates);
  const std::vector<Id> values = loads ? in.results(shape.count) : in.words(second, shape.count);
  Node& node = add_image_access(in, loads ? load_surface : store_surface, loads ? Role::load : Role::store, use, handle,
                                coordinates, loads ? values : std::vector<Id>{});
  in.described.width = node.op.bytes = static_cast<std::uint8_t>(shape.bytes());
  if (loads) return in.write(first, values);
  node.inputs.insert(node.inputs.end(), values.begin(), values.end());
}

}  // namespace warpcast::exec::machine
