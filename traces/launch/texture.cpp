#include "traces/launch/texture.hpp"

#include <algorithm>

#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

struct Option {
  std::string_view name;
  void (*apply)(TextureRequest&);
};

constexpr Option options[] = {{"linear", [](TextureRequest& request) { request.filtered = true; }},
                              {"point", [](TextureRequest& request) { request.filtered = false; }},
                              {"pitch", [](TextureRequest& request) { request.memory = ImageMemory::pitched; }},
                              {"array", [](TextureRequest& request) { request.memory = ImageMemory::array; }},
                              {"normalized", [](TextureRequest& request) { request.normalized = true; }},
                              {"clamp", [](TextureRequest& request) { request.mode = AddressMode::clamp; }},
                              {"wrap", [](TextureRequest& request) { request.mode = AddressMode::wrap; }},
                              {"mirror", [](TextureRequest& request) { request.mode = AddressMode::mirror; }},
                              {"border", [](TextureRequest& request) { request.mode = AddressMode::border; }},
                              {"readfloat", [](TextureRequest& request) { request.read_float = true; }},
                              {"layered", [](TextureRequest& request) { request.layered = true; }}};

// Flattens what a 1D texture is given, and takes an image's last size as its channels, as NumPy users store them.
Shape texel_shape(Shape shape, const TextureRequest& request, const Place& place) {
  const unsigned wanted = request.dimensions + (request.layered ? 1 : 0);
  if (wanted == 1) shape.sizes = {shape.items()};
  if (shape.sizes.size() == wanted + 1 && shape.element.lanes == 1 && shape.sizes.back() <= 4 && !request.layered &&
      shape.sizes.front() > 4) {
    shape.element.lanes = static_cast<unsigned>(shape.sizes.back());
    shape.sizes.pop_back();
  }
  if (shape.sizes.size() != wanted || wanted > 3)
    throw InputError{place, text_of("{} does not have the {} dimensions of this texture", shape.text(), wanted),
                     "write it like tex2d(f32[H,W]), tex2d(f32[LAYERS,H,W], layered) or tex3d(f32[D,H,W])"};
  // CUDA programs fetch 64-bit values as pairs of integers.
  if (size_of(shape.element.type) == 8) shape.element = {ScalarType::u32, 2 * shape.element.lanes};
  if (shape.element.type == ScalarType::bf16) shape.element.type = ScalarType::u16;
  if (shape.struct_bytes != 0 || shape.element.lanes == 3 || shape.element.lanes > 4)
    throw InputError{place, "a texel has 1, 2 or 4 channels, and at most 16 bytes",
                     "use a type such as f32, u8x4 or f32x4"};
  return shape;
}

void check_options(const Texture& texture, const TextureRequest& request, const Place& place) {
  const auto require = [&](bool holds, const char* cause, const char* remedy) {
    if (!holds) throw InputError{place, cause, remedy};
  };
  const ImageMemory memory = texture.image.memory;
  require(memory != ImageMemory::pitched || (request.dimensions == 2 && !request.layered && !request.surface),
          "only a plain 2D texture can lie in pitched memory", "leave out `pitch`");
  require(!request.surface || !(request.filtered || request.normalized || request.read_float),
          "a surface neither filters nor converts", "leave out `linear`, `normalized` and `readfloat`");
  require(memory != ImageMemory::linear || !(request.filtered || request.normalized),
          "a texture over linear memory has neither filtering nor normalized coordinates", "add the option `array`");
  require(!request.read_float || is_floating(texture.type) || size_of(texture.type) <= 2,
          "`readfloat` converts only 8 and 16-bit integers", "leave it out, or use a narrower type");
  require(!request.filtered || is_floating(texture.type) || request.read_float, "only floats can be filtered",
          "use a float type, or add `readfloat` to 8 or 16-bit integers");
}

// The largest that any GPU takes.
void check_sizes(const Shape& shape, const TextureRequest& request, ImageMemory memory, const Place& place) {
  const std::uint64_t most = memory == ImageMemory::linear ? 1 << 28
                             : request.dimensions == 3     ? 1 << 14
                             : request.layered             ? 1 << 15
                                                           : 1 << 17;
  if (const std::uint64_t longest = std::ranges::max(shape.sizes); longest > most)
    throw InputError{place, text_of("this texture is {} texels long, and CUDA allows its kind {}", longest, most),
                     "make it smaller, or give it more dimensions"};
}

}  // namespace

std::optional<TextureRequest> texture_named(std::string_view name) {
  for (const bool surface : {false, true})
    for (unsigned dimensions = 1; dimensions <= 3; ++dimensions)
      if (name.size() <= 6 && name == text_of("{}{}d", surface ? "surf" : "tex", dimensions))
        return TextureRequest{.dimensions = dimensions, .surface = surface};
  return std::nullopt;
}

void parse_texture_option(Cursor& cursor, TextureRequest& request) {
  const Token& word = cursor.expect_name("an option", "tex2d(f32[H,W], linear)");
  const auto* option = std::ranges::find(options, word.text, &Option::name);
  if (option != std::end(options)) return option->apply(request);
  std::vector<std::string> names;
  for (const Option& known : options) names.emplace_back(known.name);
  throw InputError{cursor.place_of(word), text_of("'{}' is not an option of a texture", word.text),
                   suggest_name(word.text, names)};
}

Texture describe_texture(Shape shape, const TextureRequest& request, const Place& place) {
  shape = texel_shape(std::move(shape), request, place);
  const bool linear = shape.sizes.size() == 1 && !request.surface;
  Image image{.memory = request.memory.value_or(linear ? ImageMemory::linear : ImageMemory::array),
              .dimensions = static_cast<std::uint8_t>(shape.sizes.size()),
              .texel_bytes = static_cast<std::uint8_t>(shape.element.bytes()),
              .filtered = request.filtered,
              .layered = request.layered,
              .mode = request.mode};
  check_sizes(shape, request, image.memory, place);
  if (!request.normalized && image.mode != AddressMode::border) image.mode = AddressMode::clamp;
  // A fetch from outside linear memory gives zero.
  if (image.memory == ImageMemory::linear) image.mode = AddressMode::border;
  std::ranges::reverse(shape.sizes);
  shape.sizes.resize(3, 1);
  image.width = static_cast<std::uint32_t>(shape.sizes[0]);
  image.height = static_cast<std::uint32_t>(shape.sizes[1]);
  image.depth = static_cast<std::uint32_t>(shape.sizes[2]);
  const Texture texture{.image = image,
                        .type = shape.element.type,
                        .channels = static_cast<std::uint8_t>(shape.element.lanes),
                        .surface = request.surface,
                        .normalized = request.normalized,
                        .read_float = request.read_float && !is_floating(shape.element.type)};
  check_options(texture, request, place);
  return texture;
}

}  // namespace warpcast::launch
