#include "traces/launch/memory.hpp"

#include <algorithm>

#include "traces/launch/texture.hpp"
#include "traces/support/format.hpp"
#include "traces/support/text.hpp"

namespace warpcast::launch {
namespace {

constexpr Address first_address = 0x7000'0000'0000, address_limit = 0x7E00'0000'0000;
constexpr std::uint64_t small_alignment = 512, page_bytes = 2 << 20, gap_bytes = 4096;
constexpr std::size_t most_buffers = 1 << 20, most_notes = 100;

std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

std::uint64_t Shape::items() const {
  __uint128_t count = 1;
  for (const std::uint64_t size : sizes) count = std::min<__uint128_t>(count * size, address_limit);
  return static_cast<std::uint64_t>(count);
}

std::string Shape::text() const {
  std::vector<std::string> numbers;
  for (const std::uint64_t size : sizes) numbers.push_back(std::to_string(size));
  return text_of("{}[{}]", struct_bytes != 0 ? "{...}" : element.name(), joined(numbers, ","));
}

std::vector<std::uint64_t> sizes_of(const std::vector<Node>& expressions, const Scope& scope) {
  std::vector<std::uint64_t> sizes;
  for (const Node& expression : expressions) {
    const std::int64_t size = integer_of(expression, scope);
    if (size < 1) throw InputError{expression.place, text_of("an array's size is {}", size), "make it 1 or more"};
    sizes.push_back(static_cast<std::uint64_t>(size));
  }
  return sizes;
}

std::uint32_t Memory::add_buffer(std::string name, const Shape& shape, const Place& place, bool named) {
  const std::uint64_t most_bytes = std::min(limits_.buffer_bytes, address_limit - first_address);
  if (shape.items() > most_bytes / shape.item_bytes())
    throw InputError{
        place,
        text_of("{} is larger than the limit of {}", shape.text(), format_bytes(static_cast<double>(most_bytes))),
        "raise it with --max-buffer-size"};
  if (case_.buffers.size() == most_buffers)
    throw InputError{place, text_of("the case has more than {} buffers", most_buffers), "use views of one: $a+OFFSET"};
  case_.buffers.push_back({.name = std::move(name),
                           .bytes = shape.items() * shape.item_bytes(),
                           .type = shape.element.type,
                           .structured = shape.struct_bytes != 0});
  uses_.push_back({.shape = shape, .place = place, .named = named});
  return static_cast<std::uint32_t>(uses_.size() - 1);
}

void Memory::fill(std::uint32_t index, const FillSyntax& fill, RandomStream stream, const std::filesystem::path& folder,
                  const Scope& scope) {
  note_file(fill, folder);
  Buffer& filled = buffer(index);
  const unsigned size = size_of(filled.type);
  std::vector<std::string> notes;
  filled.fill =
      contents_of(make_generator(fill, {filled.type, filled.bytes / size, stream, folder}, scope, notes), size);
  for (std::string& text : notes) note(std::move(text));
}

Reference Memory::pointer_to(std::uint32_t buffer, std::uint64_t offset) {
  uses_[buffer].addressed = true;
  return {.kind = Reference::Kind::buffer, .index = buffer, .addend = offset};
}

Reference Memory::texture_over(std::uint32_t buffer, const TextureRequest& request, const Place& place) {
  Use& use = uses_[buffer];
  for (const std::uint32_t texture : use.textures)
    if (views_[texture].request == request) return {.kind = Reference::Kind::texture, .index = texture};
  Texture texture = describe_texture(use.shape, request, place);
  texture.buffer = buffer;
  if (texture.image.mode != request.mode && texture.image.memory != ImageMemory::linear)
    note(place.text() + ": wrap and mirror need `normalized`; without it CUDA clamps, and so does this prediction");
  use.addressed = use.addressed || texture.image.memory != ImageMemory::array;
  use.textures.push_back(static_cast<std::uint32_t>(views_.size()));
  case_.textures.push_back(texture);
  views_.push_back({request, place});
  return {.kind = Reference::Kind::texture, .index = use.textures.back()};
}

std::uint32_t Memory::buffer_under(const Reference& reference) const {
  return reference.kind == Reference::Kind::buffer ? reference.index : case_.textures[reference.index].buffer;
}

void Memory::note(std::string text) {
  if (case_.notes.size() < most_notes && std::ranges::find(case_.notes, text) == case_.notes.end())
    case_.notes.push_back(std::move(text));
}

void Memory::note_file(const FillSyntax& fill, const std::filesystem::path& folder) {
  if (fill.kind == FillSyntax::Kind::file) case_.files.insert((folder / fill.path).string());
}

void Memory::finish() {
  for (std::uint32_t texture = 0; texture < views_.size(); ++texture) {
    choose_memory(texture);
    if (case_.textures[texture].image.memory == ImageMemory::pitched) pad_rows(texture);
  }
  split_padded_copies();
  give_addresses();
}

void Memory::choose_memory(std::uint32_t index) {
  Texture& texture = case_.textures[index];
  const View& view = views_[index];
  if (texture.image.memory != ImageMemory::array || !uses_[texture.buffer].addressed) return;
  const std::string& name = buffer(texture.buffer).name;
  if (view.request.memory || view.request.surface || view.request.layered || view.request.dimensions != 2)
    throw InputError{view.place,
                     text_of("'{}' is used both as a CUDA array and through its address, but an array has none", name),
                     "give the array a buffer of its own, and fill it with a copy step"};
  texture.image.memory = ImageMemory::pitched;
  note(text_of("the 2D texture over '{}' is pitched memory and not a CUDA array, because a kernel also has its address",
               name));
}

void Memory::pad_rows(std::uint32_t index) {
  constexpr std::uint64_t least_pitch_alignment = 32;
  Texture& texture = case_.textures[index];
  Use& use = uses_[texture.buffer];
  const std::uint64_t row_bytes = std::uint64_t{texture.image.width} * texture.image.texel_bytes;
  texture.image.pitch = use.named ? row_bytes : round_up(row_bytes, small_alignment);
  if (texture.image.pitch % least_pitch_alignment != 0)
    throw InputError{views_[index].place, text_of("a pitched texture's rows are {} bytes apart", row_bytes),
                     text_of("make that a multiple of {}", least_pitch_alignment)};
  if (texture.image.pitch == row_bytes || use.pitch != 0) return;
  use.row_bytes = row_bytes;
  use.pitch = texture.image.pitch;
  Buffer& padded = buffer(texture.buffer);
  padded.bytes = use.pitch * texture.image.height;
  padded.fill = with_pitch(std::move(padded.fill), row_bytes, use.pitch);
}

// Copies count bytes as if rows were packed, so one that meets padded rows becomes one a row.
void Memory::split_padded_copies() {
  const auto locate = [&](std::uint32_t buffer, std::uint64_t& offset, std::uint64_t& bytes) {
    const Use& use = uses_[buffer];
    if (use.pitch == 0) return;
    bytes = std::min(bytes, use.row_bytes - offset % use.row_bytes);
    offset = offset / use.row_bytes * use.pitch + offset % use.row_bytes;
  };
  decltype(case_.steps) steps;
  steps.reserve(case_.steps.size());
  for (auto& step : case_.steps) {
    const Copy* whole = std::get_if<Copy>(&step);
    for (std::uint64_t done = 0; whole != nullptr && done < whole->bytes;) {
      Copy part{whole->from, whole->to, whole->from_offset + done, whole->to_offset + done, whole->bytes - done};
      locate(part.from, part.from_offset, part.bytes);
      locate(part.to, part.to_offset, part.bytes);
      if (steps.size() >= limits_.launches)
        throw InputError{uses_[part.to].place, "copies of padded rows take too many steps",
                         "make each row a multiple of 512 bytes"};
      steps.emplace_back(part);
      done += part.bytes;
    }
    if (whole == nullptr) steps.push_back(std::move(step));
  }
  case_.steps = std::move(steps);
}

void Memory::give_addresses() {
  Address next = first_address;
  // The driver packs small buffers together, which decides how they lie across L2's slices.
  std::uint64_t packed = 0;
  for (std::uint32_t index = 0; index < uses_.size(); ++index) {
    std::uint64_t span = buffer(index).bytes;
    for (const std::uint32_t texture : uses_[index].textures)
      if (const Image& image = case_.textures[texture].image; image.memory == ImageMemory::array)
        span = std::max(span, array_span(image));
    const bool small = span <= page_bytes / 2;
    const Address start = small ? round_up(next, gap_bytes) + packed % gap_bytes : round_up(next, page_bytes);
    if (small) packed += round_up(span, small_alignment);
    next = start + span + gap_bytes;
    if (next > address_limit)
      throw InputError{uses_[index].place, "the case's buffers do not fit the address space", "make them smaller"};
    buffer(index).address = start;
    for (const std::uint32_t texture : uses_[index].textures) case_.textures[texture].image.base = start;
  }
}

}  // namespace warpcast::launch
