#include <bit>
#include <cmath>

#include "traces/exec/decode/builder.hpp"
#include "traces/exec/ops/image_ops.hpp"
#include "traces/exec/ops/scalar_ops.hpp"

namespace warpcast::exec {
namespace {

using Form = ptx::Operand::Form;

ImageUse take_geometry(Builder& b) {
  constexpr std::uint8_t coordinates[] = {1, 2, 3, 2, 3};
  const unsigned geometry = b.need_one({"1d", "2d", "3d", "a1d", "a2d"});
  return {.coordinates = coordinates[geometry], .layered = geometry >= 3};
}

Reg handle_of(Builder& b, const ptx::Operand& address) {
  if (address.form != Form::address || address.parts.empty() || address.parts[0].form != Form::reg)
    b.refuse("needs a texture or surface object in a register", "texture references are not supported; pass an object");
  return b.source(address.parts[0], Type::u64);
}

// The handle, then the coordinates with the layer moved from first to last.
std::vector<Reg> image_address(Builder& b, const ptx::Operand& address, const ImageUse& use) {
  std::vector<Reg> inputs = {handle_of(b, address)};
  const ptx::Operand& list = address.parts.back();
  const std::vector<ptx::Operand> given = list.form == Form::list ? list.parts : std::vector{list};
  if (address.parts.size() != 2 || given.size() < use.coordinates) b.refuse("has the wrong number of coordinates");
  for (unsigned n = use.layered ? 1 : 0; n < use.coordinates; ++n)
    inputs.push_back(b.source(given[n], use.real ? Type::f32 : Type::s32));
  if (use.layered) inputs.push_back(b.source(given[0], Type::u32));
  return inputs;
}

// Where a direction (x, y, z) meets the cube that the fourth input numbers. Mode::variant picks s, t or the layer.
Wide point_on_cube(const Inputs& in, const Mode& mode) {
  const auto real = [&](unsigned n) { return std::bit_cast<float>(static_cast<Word>(in[n])); };
  const float x = real(0), y = real(1), z = real(2);
  const unsigned axis = std::abs(z) >= std::max(std::abs(x), std::abs(y)) ? 2 : std::abs(y) >= std::abs(x) ? 1 : 0;
  const unsigned face = 2 * axis + (real(axis) < 0 ? 1 : 0);
  if (mode.variant == 2) return 6 * in[3] + face;
  const float on_face[6][2] = {{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}};
  return std::bit_cast<Word>((on_face[face][mode.variant] / std::abs(real(axis)) + 1) / 2);
}

// A cubemap is a normalized image with six layers for each cube.
std::vector<Reg> cube_address(Builder& b, const ptx::Operand& address, bool several) {
  const ImageUse direction{.coordinates = static_cast<std::uint8_t>(several ? 4 : 3), .real = true, .layered = several};
  std::vector<Reg> given = image_address(b, address, direction), inputs = {given[0]};
  given.erase(given.begin());
  if (!several) given.push_back(b.constant(0));
  for (std::uint8_t part = 0; part < 3; ++part)
    inputs.push_back(b.function(point_on_cube, {.type = Type::u32, .variant = part}, Type::u32, given));
  return inputs;
}

Node& add_image_access(Builder& b, Handler move, Role role, const ImageUse& use, const std::vector<Reg>& address,
                       std::vector<Reg> outputs) {
  Node& node = b.add_guarded(move, role, std::move(outputs), address);
  node.locate = locate_texels_code(b.linkage.isa);
  node.address = address;
  node.image = true;
  node.op.immediate = node.offset = std::bit_cast<Wide>(use);
  node.op.site =
      b.tracing()
          .site[static_cast<int>(use.outside == ImageUse::Outside::by_address_mode ? Space::texture : Space::surface)];
  node.op.traced = b.tracing().traced;
  return node;
}

void fetch(Builder& b) {
  const std::optional<unsigned> cubes = b.take_one({"cube", "acube"});
  ImageUse use = cubes ? ImageUse{.coordinates = 3, .layered = true} : take_geometry(b);
  use.gathers = b.is(Opcode::tld4);
  if (use.gathers) use.component = static_cast<std::uint8_t>(b.need_one({"r", "g", "b", "a"}));
  // Images here have one level, so the level of detail changes nothing.
  constexpr std::size_t detail_operands[] = {0, 1, 2};
  const std::size_t operands = 2 + detail_operands[b.take_one({"base", "level", "grad"}).value_or(0)];
  if (b.operand_count() > operands)
    b.refuse("has an offset or a depth to compare, which are not supported", "add the offset to the coordinates");
  b.need_one({"v4"});
  const Type type = b.need_type().whole();
  use.real = is_float(b.need_type().type);
  const ptx::Operand& results = b.operand(0);
  const bool reports_residence = results.parts.size() == 2 && results.parts[0].form == Form::list;
  const std::vector<ptx::Operand> destinations = b.elements(reports_residence ? results.parts[0] : results, 4);
  const std::vector<Reg> address =
      cubes ? cube_address(b, b.operand(1), cubes == 1U) : image_address(b, b.operand(1), use);
  const std::vector<Reg> values = {b.temporary(Width::word), b.temporary(Width::word), b.temporary(Width::word),
                                   b.temporary(Width::word)};
  add_image_access(b, fetch_texels, Role::load, use, address, values);
  for (unsigned n = 0; n < 4; ++n)
    b.assign(destinations[n],
             type == Type::f16 ? b.function(convert_number, {.type = type, .from = Type::f32}, type, {values[n]})
                               : values[n],
             type);
  if (reports_residence) b.assign(results.parts[1], b.constant(1, Type::pred), Type::pred);
}

void access_surface(Builder& b) {
  b.need_one({"b"});
  ImageUse use = take_geometry(b);
  use.outside = static_cast<ImageUse::Outside>(1 + b.take_one({"trap", "clamp", "zero"}).value_or(0));
  const Type type = b.need_type().whole();
  const unsigned count = b.take_vector();
  if (count > 4 || bits_of(type) < 8) b.refuse("has a width that no access can have");
  const bool loads = b.is(Opcode::suld);
  const std::vector<ptx::Operand> data = b.elements(b.operand(loads ? 0 : 1), count);
  const std::vector<Reg> address = image_address(b, b.operand(loads ? 1 : 0), use);
  std::vector<Reg> values;
  for (const ptx::Operand& part : data) values.push_back(loads ? b.temporary(width_of(type)) : b.source(part, type));
  Node& node = add_image_access(b, loads ? load_surface : store_surface, loads ? Role::load : Role::store, use, address,
                                loads ? values : std::vector<Reg>{});
  node.op.bytes = static_cast<std::uint8_t>(bits_of(type) / 8 * count);
  if (!loads) node.inputs.insert(node.inputs.end(), values.begin(), values.end());
  for (unsigned n = 0; loads && n < count; ++n) b.assign(data[n], values[n], type);
}

void query(Builder& b) {
  const unsigned what =
      b.need_one({"width", "height", "depth", "array_size", "num_mipmap_levels", "normalized_coords", "filter_mode"});
  b.need_one({"b32"});
  b.take("level");
  const Reg handle = handle_of(b, b.operand(1)), result = b.temporary(Width::word);
  b.add_guarded(query_image, Role::in_place, {result}, {handle}).op.mode.variant = static_cast<std::uint8_t>(what);
  b.assign(result, Type::u32);
}

}  // namespace

bool translate_image(Builder& b) {
  if (b.is(Opcode::tex) || b.is(Opcode::tld4))
    fetch(b);
  else if (b.is(Opcode::suld) || b.is(Opcode::sust))
    access_surface(b);
  else if (b.is(Opcode::image_query))
    query(b);
  else
    return false;
  return true;
}

}  // namespace warpcast::exec
